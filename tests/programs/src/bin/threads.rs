//! Many threads that have ended, with many names, and one that is still running.

use profiler_rt::profiled;
use std::sync::mpsc;

#[profiled]
fn ended() {}

#[profiled]
fn still_running(started: mpsc::Sender<()>) {
    started.send(()).unwrap();
    loop {
        std::thread::park();
    }
}

#[profiled]
fn main() {
    for number in 0..1_000 {
        std::thread::Builder::new().name(format!("worker {number}")).spawn(ended).unwrap().join().unwrap();
    }
    let (sender, started) = mpsc::channel();
    std::thread::spawn(move || still_running(sender));
    started.recv().unwrap();
}
