//! Small vector arithmetic as libraries write it: in traits, and by macros that recurse. None of it loops, and the plain build
//! vectorises `measure` through it. `settle`, a serial chain, takes nine tenths of the time, and must keep that share.

use std::hint::black_box;

trait Space: Copy {
    fn times(self, other: Self) -> Self;
    fn total(self) -> f32;

    fn length_squared(self) -> f32 {
        self.times(self).total()
    }
}

macro_rules! add_up {
    ($last:expr) => { $last };
    ($first:expr, $($rest:expr),+) => { $first + add_up!($($rest),+) };
}

macro_rules! vector {
    ($name:ident: $($field:ident),+) => {
        #[derive(Clone, Copy)]
        struct $name { $($field: f32),+ }

        impl Space for $name {
            fn times(self, other: Self) -> Self {
                $name { $($field: self.$field * other.$field),+ }
            }

            fn total(self) -> f32 {
                add_up!($(self.$field),+)
            }
        }
    };
}

vector!(Pair: x, y);

#[inline(never)]
fn measure(points: &[Pair], lengths: &mut [f32]) {
    for (point, length) in points.iter().zip(lengths) {
        *length = point.length_squared();
    }
}

#[inline(never)]
fn settle(lengths: &[f32]) -> f32 {
    let mut level = 0.0;
    for length in lengths {
        level = level * 0.5 + length;
    }
    level
}

fn main() {
    let (points, mut lengths) = (vec![Pair { x: 3.0, y: 4.0 }; 4096], vec![0.0; 4096]);
    for _ in 0..std::env::args().nth(1).unwrap().parse::<u32>().unwrap() {
        measure(black_box(&points), black_box(&mut lengths));
        black_box(settle(&lengths));
    }
}
