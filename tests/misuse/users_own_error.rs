use profiler_rt::profiled;

#[profiled]
fn half_typed() -> u8 {
    let double = |n: u8| n * 2;
    double("one")
}

fn main() {
    half_typed();
}
