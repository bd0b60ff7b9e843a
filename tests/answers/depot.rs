//! A program with several locks, an idle thread, a function that two callers share, and recursion.

use std::hint::black_box;
use std::sync::{Barrier, Mutex, mpsc};
use std::thread::{Builder, scope, sleep};
use std::time::Duration;

const HOLD: Duration = Duration::from_millis(300);

static SHELVES: Mutex<u64> = Mutex::new(0);
static LEDGER: Mutex<u64> = Mutex::new(0);

#[inline(never)]
fn stir(rounds: u64) -> u64 {
    let mut state = 1u64;
    for round in 0..rounds {
        state = black_box(state ^ round).wrapping_mul(31);
    }
    state
}

#[inline(never)]
fn label(number: u64) -> String {
    format!("{:e}", number as f64 / 7.0)
}

#[inline(never)]
fn routes(stops: &[u8]) -> u64 {
    if stops.len() < 2 { 1 } else { routes(black_box(&stops[1..])) ^ black_box(routes(&stops[2..])) }
}

fn seal(parcel: u64) -> usize {
    (0..4_000).map(|number| label(parcel + number).len()).sum()
}

fn pack(parcel: u64) -> u64 {
    stir(1_000_000) + seal(parcel) as u64
}

fn hold(lock: &Mutex<u64>, ready: &Barrier) {
    let _guard = lock.lock();
    ready.wait();
    sleep(HOLD);
}

fn restock(parcels: u64, ready: &Barrier) -> u64 {
    ready.wait();
    let stock = *SHELVES.lock().unwrap();
    (0..parcels).map(pack).fold(stock, u64::wrapping_add)
}

fn audit(ready: &Barrier) -> u64 {
    ready.wait();
    let entries = *LEDGER.lock().unwrap();
    entries + stir(60_000_000) + routes(&[0; 36])
}

fn await_orders(orders: mpsc::Receiver<()>) {
    while orders.recv().is_ok() {}
}

fn main() {
    let parcels = std::env::args().nth(1).unwrap().parse().unwrap();
    let (ready, (sender, orders)) = ([(); 2].map(|()| Barrier::new(2)), mpsc::channel());
    let named = |name: &str| Builder::new().name(name.into());
    let clerk = named("clerk").spawn(|| await_orders(orders)).unwrap();
    scope(|scope| {
        named("packer").spawn_scoped(scope, || black_box(restock(parcels, &ready[0]))).unwrap();
        named("auditor").spawn_scoped(scope, || black_box(audit(&ready[1]))).unwrap();
        named("keeper").spawn_scoped(scope, || hold(&SHELVES, &ready[0])).unwrap();
        hold(&LEDGER, &ready[1]);
    });
    // A spike in the heap.
    black_box(vec![1u8; 20_000_000]);
    black_box((0..parcels / 2).map(pack).fold(survey(), u64::wrapping_add));
    drop(sender);
    clerk.join().unwrap();
}
