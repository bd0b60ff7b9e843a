//! A program whose time is in one call on one line, in a generic function, and at an await on a lock.

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::Mutex;

const PART: Duration = Duration::from_millis(500);

#[inline(never)]
fn locate(name: &str) -> usize {
    let trimmed = name.trim();
    let path = std::fs::canonicalize(trimmed).unwrap(); // the hot call
    path.as_os_str().len()
}

#[inline(never)]
fn stir<T: Copy + Into<u64>>(seed: T, rounds: u64) -> u64 {
    let mut state = seed.into();
    for _ in 0..rounds {
        state = black_box(state).wrapping_mul(31) ^ 1;
    }
    state
}

fn price() {
    let end = Instant::now() + PART;
    while Instant::now() < end {
        black_box(stir(1u8, 30_000) + stir(1u32, 90_000));
    }
}

async fn restock(stock: Arc<Mutex<u64>>) {
    let mut items = stock.lock().await;
    tokio::time::sleep(Duration::from_millis(50)).await;
    *items += 1;
}

async fn sell(stock: &Mutex<u64>) -> u64 {
    tokio::task::yield_now().await;
    *stock.lock().await // the long await
}

async fn trade() {
    let stock = Arc::new(Mutex::new(0));
    for _ in 0..10 {
        let restocking = tokio::spawn(restock(stock.clone()));
        tokio::time::sleep(Duration::from_millis(1)).await;
        black_box(sell(&stock).await);
        restocking.await.unwrap();
    }
}

/// These block, and keep no task waiting.
fn import() {
    let pause = || std::thread::sleep(Duration::from_millis(60));
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).build().unwrap();
    runtime.block_on(async {
        pause();
        tokio::spawn(async move { tokio::task::block_in_place(pause) }).await.unwrap();
    });
}

fn main() {
    if std::env::args().any(|own| own == "import") {
        return import();
    }
    if std::env::args().len() > 1 {
        return tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(trade());
    }
    let end = Instant::now() + 2 * PART;
    while Instant::now() < end {
        black_box(locate(black_box("/usr/bin/../lib/..")));
    }
    price();
}
