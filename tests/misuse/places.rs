use profiler_rt::profiled;

#[profiled]
pub struct Point;

#[profiled(name = "points")]
impl Point {}

pub trait Shape {
    #[profiled]
    fn area(&self);
}

profiler_rt::whole_crate!(everything);

fn main() {}
