//! Evaluates 500 formulas again and again with evalexpr, an interpreter that walks a tree.

use evalexpr::{ContextWithMutableVariables, HashMapContext, Node, Value, build_operator_tree};
use workloads::Dice;

fn number(dice: &mut Dice, depth: usize) -> String {
    match dice.below(if depth == 0 { 3 } else { 10 }) {
        0 => format!("{}.5", dice.below(100)),
        1 | 2 => ["price", "weight", "rate"][dice.below(3)].into(),
        3 => format!("max({}, {})", number(dice, depth - 1), number(dice, depth - 1)),
        4 => format!("if({}, {}, 1.0)", condition(dice, depth - 1), number(dice, depth - 1)),
        _ => format!("({} {} {})", number(dice, depth - 1), ["+", "-", "*"][dice.below(3)], number(dice, depth - 1)),
    }
}

fn condition(dice: &mut Dice, depth: usize) -> String {
    dice.several(1, " && ", |dice| format!("{} < {}", number(dice, depth), number(dice, depth)))
}

fn main() {
    let mut dice = Dice::default();
    let formulas: Vec<Node> = (0..500).map(|_| build_operator_tree(&number(&mut dice, 4)).unwrap()).collect();
    let (mut context, mut sum) = (HashMapContext::new(), 0.0);
    for _ in 0..workloads::repeats() {
        for name in ["price", "weight", "rate"] {
            context.set_value(name.into(), Value::Float(dice.below(1_000) as f64 / 100.0)).unwrap();
        }
        sum += formulas.iter().map(|formula| formula.eval_number_with_context(&context).unwrap()).sum::<f64>();
    }
    println!("{sum}");
}
