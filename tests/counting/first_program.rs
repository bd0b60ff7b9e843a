//! A newcomer's first program. No loop here touches memory, so no count can spoil anything. With no option the report must show
//! every count. It is too short for samples, and must make up no share.

struct Meters(u64);

impl From<u64> for Meters {
    fn from(length: u64) -> Meters {
        Meters(length)
    }
}

fn step(number: u64) -> u64 {
    number + 1
}

fn main() {
    println!("{}", (0..1234).map(step).sum::<u64>());
    for length in 0..7 {
        println!("{}", Meters::from(length).0);
    }
}
