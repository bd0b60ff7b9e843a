//! Bars that are operators or patterns are left alone, and closures are found wherever they stand.
//! calls: operators::{closure} 0
//! calls: after_a_block::{closure} 1
//! calls: with_commas::{closure} 4
//! calls: in_guard::{closure} 2
//! calls: fragments::{closure} 1
//! calls: sized 1
use profiler_rt::profiled;
use std::collections::HashMap;

enum Shape {
    Dot {},
    Line {},
    Arc {},
}

#[profiled]
#[rustfmt::skip]
fn operators(shape: Shape, a: u8, b: u8) -> bool {
    let mut bits = if a > 0 { a } else { b } | a | b;
    bits |= Some(a).map_or(0, u8::from) | b | None::<u8>.unwrap_or(0) | a;
    let is_known = match shape {
        | Shape::Dot {} | Shape::Line {} if a > 9 => { false }
        | Shape::Arc {} | Shape::Dot {} | Shape::Line {} => true,
    };
    if let | 0 | 1 = a { return false; }
    is_known && match bits { 1.. => true, 0 => false } || a < b || b > a
}

#[profiled]
#[rustfmt::skip]
fn after_a_block(step: u8) -> impl Fn(u8) -> u8 {
    if step == 0 { panic!() }
    |n| n + 1
}

#[profiled]
fn with_commas() -> usize {
    let (make, curried) = (|| HashMap::<u8, u8>::new(), |a: usize| move |b: usize, c: usize| a + b + c);
    let typed = |pair: HashMap<u8, u8>| -> Result<usize, ()> { Ok(pair.len()) };
    typed(make()).unwrap() + curried(1)(2, 3)
}

#[profiled]
fn in_guard(value: Option<u8>) -> bool {
    matches!(value.map(|n| n + 1), Some(n) if (|| n > 1)())
}

macro_rules! beside_a_closure {
    ($sum:expr, $negative:literal, $list:ty, $object:ty, $small:pat) => {
        #[profiled]
        fn fragments() -> i32 {
            let scaled = |n: i32| n * $sum;
            let shown: &$object = &1;
            let found @ $small = 2 else { panic!("{shown:?}") };
            scaled(2) + $negative.pow(2) + <$list>::new().len() as i32 + 2 * $sum + found
        }
    };
}

beside_a_closure!(1 + 2, -3i32, Vec<u8>, dyn std::fmt::Debug + Send, 1 | 2);

struct Buffer<const N: usize>;

#[profiled]
fn sized<F: Fn() -> u8>(_: F) -> Buffer<{ 1 + 1 }> {
    Buffer
}

fn main() {
    assert!([Shape::Dot {}, Shape::Line {}, Shape::Arc {}].into_iter().all(|shape| operators(shape, 2, 4)));
    assert_eq!((after_a_block(1)(1), with_commas(), in_guard(Some(1)), fragments()), (2, 6, true, 23));
    let Buffer::<2> = sized(u8::default);
}
