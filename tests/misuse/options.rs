use profiler_rt::profiled;

#[profiled(cuont)]
fn unknown() {}

#[profiled(count, count)]
fn repeated() {}

#[profiled(skip, name = "x")]
fn conflicting() {}

#[profiled(name = 3)]
fn not_a_string() {}

#[profiled(crate = "profiler_rt")]
fn quoted_path() {}

#[profiled]
mod outer {
    #[profiler_rt::profiled(count = true)]
    pub fn nested() {}
}

fn main() {
    // The items survive, so their uses raise no further errors.
    let _ = (unknown, repeated, conflicting, not_a_string, quoted_path, outer::nested);
}
