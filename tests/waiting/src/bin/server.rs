//! An echo server on two of tokio's threads, with four clients that ask 20,000 times a second in all.
//!
//! Its arguments are the requests of each client, and `stalls` if a few of them are to be slow.

use std::io::{Read, Write};
use std::time::{Duration, Instant};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

const CLIENTS: u64 = 4;
const PERIOD: Duration = Duration::from_micros(200);

async fn query_store() {
    tokio::time::sleep(Duration::from_millis(500)).await;
}

fn read_settings() {
    let watch = waiting::Watch::start();
    std::thread::sleep(Duration::from_millis(400));
    watch.print("read_settings");
}

fn render(id: u64, rounds: u64) -> u64 {
    (0..rounds).fold(id, |sum, round| std::hint::black_box(sum ^ round).wrapping_mul(31))
}

async fn answer(id: u64, stalls: bool) -> u64 {
    match id {
        100 if stalls => query_store().await,
        201 if stalls => read_settings(),
        302 if stalls => _ = render(id, 200_000_000),
        _ => {}
    }
    render(id, 1_000)
}

async fn serve(mut stream: TcpStream, stalls: bool) {
    while let Ok(id) = stream.read_u64_le().await {
        stream.write_u64_le(answer(id, stalls).await).await.unwrap();
    }
}

fn ask(mut stream: std::net::TcpStream, client: u64, requests: u32) {
    let (watch, start) = (waiting::Watch::start(), Instant::now());
    for number in 0..requests {
        std::thread::sleep((PERIOD * number).saturating_sub(start.elapsed()));
        stream.write_all(&(u64::from(number) * CLIENTS + client).to_le_bytes()).unwrap();
        stream.read_exact(&mut [0; 8]).unwrap();
    }
    watch.print(std::thread::current().name().unwrap());
}

fn main() {
    let watch = waiting::Watch::start();
    let (requests, stalls) = (std::env::args().nth(1).unwrap().parse().unwrap(), std::env::args().len() > 2);
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap();
    let (listener, start) = (runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap(), Instant::now());
    std::thread::scope(|scope| {
        for client in 0..CLIENTS {
            let stream = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
            runtime.spawn(serve(runtime.block_on(listener.accept()).unwrap().0, stalls));
            let thread = std::thread::Builder::new().name(format!("client{client}"));
            thread.spawn_scoped(scope, move || ask(stream, client, requests)).unwrap();
        }
    });
    println!("rate {:.0}", f64::from(requests) * CLIENTS as f64 / start.elapsed().as_secs_f64());
    watch.print("main");
}
