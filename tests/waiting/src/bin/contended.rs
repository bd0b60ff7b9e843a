//! Four threads that do little but take one lock: std's, or with an argument parking_lot's.

use std::hint::black_box;

static STD: std::sync::Mutex<u64> = std::sync::Mutex::new(0);
static PARKING: parking_lot::Mutex<u64> = parking_lot::Mutex::new(0);

fn stir(value: &mut u64) {
    for round in 0..200 {
        *value = black_box(*value ^ round).wrapping_mul(31);
    }
}

fn work(parks: bool) {
    let mut own = 0;
    for _ in 0..500_000 {
        stir(&mut own);
        if parks { stir(&mut PARKING.lock()) } else { stir(&mut STD.lock().unwrap()) }
    }
}

fn main() {
    let parks = std::env::args().len() > 1;
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(|| work(parks))));
}
