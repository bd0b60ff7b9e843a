//! Waits that are easily taken for the lack of a core. It prints how long `main` took, and for how long the kernel
//! has had it ready without one.

fn poll() {
    for _ in 0..4_000 {
        std::thread::sleep(std::time::Duration::from_micros(10));
    }
}

fn main() {
    let start = std::time::Instant::now();
    poll();
    unsafe { libc::system(c"sleep 0.5".as_ptr()) };
    println!("{}", start.elapsed().as_nanos());
    println!("{}", std::fs::read_to_string("/proc/self/schedstat").unwrap().split(' ').nth(1).unwrap());
}
