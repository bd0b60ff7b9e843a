//! A panic hook ends the program, as in many servers. The call of `at` that panicked must be counted.

fn at(values: &[u64], index: usize) -> u64 {
    values[index]
}

fn main() {
    std::panic::set_hook(Box::new(|_| std::process::exit(3)));
    let values = vec![1; std::hint::black_box(1_000)];
    let mut sum = 0;
    for index in 0..=values.len() {
        sum += at(&values, index);
    }
    println!("{sum}");
}
