use profiler_rt::span;

async fn awaits() {
    span!("wait", std::future::ready(()).await);
    span!("spawn", drop(async { std::future::ready(()).await }));
}

fn main() {
    let name = "parse";
    span!(name);
    drop(awaits());
}
