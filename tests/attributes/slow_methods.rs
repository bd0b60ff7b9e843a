//! Each method of `Users` blocks for 100 ms behind a name that sounds quick. `cached` does so only after many quick calls.
//! `work` takes enough CPU time for samples.

use std::hint::black_box;

struct Client;

impl Client {
    fn get(&self, is_far: bool) -> u32 {
        if is_far {
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
        1
    }

    fn len(&self) -> u32 {
        self.get(true)
    }

    fn is_ready(&self) -> bool {
        self.get(true) > 0
    }

    fn fetch(&self, is_far: bool) -> u32 {
        if black_box(is_far) {
            std::thread::sleep(std::time::Duration::from_micros(20));
        }
        1
    }
}

struct Users(Client);

#[profiler_rt::profiled]
impl Users {
    #[inline]
    fn name(&self) -> u32 {
        self.0.get(true)
    }

    fn count(&self) -> u32 {
        self.0.len()
    }

    fn is_up(&self) -> bool {
        self.0.is_ready()
    }

    fn cached(&self, is_far: bool) -> u32 {
        self.0.fetch(is_far)
    }

    fn work(&self) -> u64 {
        (0..100_000_000).fold(1u64, |sum, step| black_box(sum ^ step).rotate_left(5))
    }
}

fn main() {
    let users = Users(Client);
    black_box((users.name(), users.count(), users.is_up(), users.work()));
    for call in 0..1_020_000 {
        black_box(users.cached(call >= 1_000_000));
    }
}
