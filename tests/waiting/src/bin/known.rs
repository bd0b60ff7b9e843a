//! Each `on_` function blocks in one way, and prints its name and for how long.

use std::hint::black_box;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Barrier, Mutex, RwLock, mpsc};
use std::thread::{self, sleep};
use std::time::Duration;
use waiting::Watch;

const LONG: Duration = Duration::from_millis(600);

static TABLE: Mutex<u64> = Mutex::new(0);
static INDEX: parking_lot::Mutex<u64> = parking_lot::Mutex::new(0);

/// Not a function, which would have the wait for its own.
macro_rules! timed {
    ($name:literal, $work:expr) => {{
        let watch = Watch::start();
        let _ = $work;
        watch.print($name);
    }};
}

fn hold_table(ready: &Barrier) {
    let _guard = TABLE.lock();
    ready.wait();
    sleep(LONG);
}

fn hold_index(ready: &Barrier) {
    let _guard = INDEX.lock();
    ready.wait();
    sleep(LONG);
}

fn rewrite(settings: &RwLock<u64>, ready: &Barrier) {
    let _guard = settings.write();
    ready.wait();
    sleep(LONG);
}

/// So short that it is only counted by the time that it blocks.
fn peek() -> u64 {
    *TABLE.lock().unwrap()
}

fn on_mutex(ready: &Barrier) {
    ready.wait();
    timed!("peek", peek());
}

fn on_parking_lot() {
    timed!("on_parking_lot", *INDEX.lock());
}

fn on_rwlock(settings: &RwLock<u64>) {
    timed!("on_rwlock", *settings.read().unwrap());
}

fn on_sleep() {
    timed!("on_sleep", sleep(LONG));
}

fn on_channel(messages: mpsc::Receiver<()>) {
    timed!("on_channel", messages.recv());
}

fn on_full_channel(messages: mpsc::SyncSender<()>) {
    timed!("on_full_channel", (messages.send(()), messages.send(())));
}

fn on_socket(mut stream: TcpStream) {
    timed!("on_socket", stream.read(&mut [0]).unwrap());
}

fn on_pipe(mut pipe: std::io::PipeReader) {
    timed!("on_pipe", pipe.read(&mut [0]).unwrap());
}

fn on_join() {
    let worker = thread::spawn(|| sleep(LONG));
    timed!("on_join", worker.join());
}

fn on_child() {
    let mut child = std::process::Command::new("sleep").arg("0.6").spawn().unwrap();
    timed!("on_child", child.wait());
}

/// Spends its time in a call that could block, and does not.
fn copy_zeroes() {
    let (mut zeroes, mut buffer) = (std::fs::File::open("/dev/zero").unwrap(), vec![0; 1 << 22]);
    (0..200).for_each(|_| zeroes.read_exact(&mut buffer).unwrap());
}

/// These calls fail with EINTR on any signal, whatever its handler asks for.
fn never_interrupted() {
    for _ in 0..300 {
        (0..200_000).for_each(|number| _ = black_box(number));
        let time = libc::timespec { tv_sec: 0, tv_nsec: 100_000 };
        // SAFETY: the calls only read their arguments.
        assert_eq!(
            unsafe { (libc::nanosleep(&time, std::ptr::null_mut()), libc::poll(std::ptr::null_mut(), 0, 1)) },
            (0, 0)
        );
    }
}

fn for_ever() {
    sleep(Duration::from_secs(3_600));
}

fn main() {
    let watch = Watch::start();
    thread::spawn(for_ever);
    (0..3_000_000).for_each(|_| _ = black_box(peek()));
    let (settings, ready) = (Arc::new(RwLock::new(0)), [(); 3].map(|()| Barrier::new(2)));
    let ((sender, receiver), (full, drain), (pipe, mut pipes_end)) =
        (mpsc::channel(), mpsc::sync_channel(1), std::io::pipe().unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (mut client, server) =
        (TcpStream::connect(listener.local_addr().unwrap()).unwrap(), listener.accept().unwrap().0);
    thread::scope(|scope| {
        scope.spawn(|| hold_table(&ready[0]));
        scope.spawn(|| hold_index(&ready[1]));
        scope.spawn(|| rewrite(&settings, &ready[2]));
        scope.spawn(|| (ready[1].wait(), on_parking_lot()));
        scope.spawn(|| (ready[2].wait(), on_rwlock(&settings)));
        scope.spawn(|| on_channel(receiver));
        scope.spawn(|| on_full_channel(full));
        scope.spawn(|| on_socket(server));
        scope.spawn(|| on_pipe(pipe));
        for work in [on_sleep, on_join, on_child] {
            scope.spawn(work);
        }
        let wake = move || {
            let watch = Watch::start();
            sleep(LONG);
            sender.send(()).unwrap();
            drain.iter().count();
            client.write_all(b"x").unwrap();
            pipes_end.write_all(b"x").unwrap();
            watch.print("waker");
        };
        thread::Builder::new().name("waker".into()).spawn_scoped(scope, wake).unwrap();
        on_mutex(&ready[0]);
    });
    copy_zeroes();
    never_interrupted();
    watch.print("main");
}
