//! Code whose control flow or stack a probe could upset. Its argument names the part to run.

profiler_rt::whole_crate!();

use std::hint::black_box;
use std::time::{Duration, Instant};

fn spin(milliseconds: u64) {
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(milliseconds) {}
}

/// All of this is a loop in an optimised build, and overflows the stack in any other.
mod tail_calls {
    const DEPTH: usize = 3_000_000;

    fn lines(bytes: &[u8], so_far: usize) -> usize {
        match bytes {
            // Its probes' cost is taken off its time, and would leave none.
            [] => (std::thread::sleep(super::Duration::from_millis(300)), so_far).1,
            [first, rest @ ..] => lines(rest, so_far + usize::from(*first == b'\n')),
        }
    }

    #[profiler_rt::profiled]
    fn marked_sum(bytes: &[u8]) -> usize {
        let Some((first, rest)) = bytes.split_first() else { return 0 };
        usize::from(*first) + marked_sum(rest)
    }

    #[inline(never)]
    fn is_even(n: usize) -> bool {
        n == 0 || is_odd(n - 1)
    }

    #[inline(never)]
    fn is_odd(n: usize) -> bool {
        n != 0 && is_even(n - 1)
    }

    struct Cursor<'a>(&'a [u8]);

    impl<'a> Cursor<'a> {
        fn skip(&mut self, (byte, _): (u8, ())) -> &'a [u8] {
            if self.0.first() != Some(&byte) {
                return self.0;
            }
            self.0 = &self.0[1..];
            self.skip((byte, ()))
        }
    }

    static STEPS: [fn(&[u8], usize) -> usize; 2] = [|_, steps| steps, step];

    fn step(code: &[u8], steps: usize) -> usize {
        STEPS[usize::from(code.len() > 1)](&code[1..], steps + 1)
    }

    pub fn run() {
        let text = super::black_box(vec![b'\n'; DEPTH]);
        assert_eq!([lines(&text, 0), marked_sum(&text) / 10, step(&text, 0)], [DEPTH; 3]);
        assert!(is_even(text.len()) && Cursor(&text).skip((b'\n', ())).is_empty());
    }
}

/// Prints the bytes of stack that each level of some recursions takes.
mod frames {
    use super::black_box;

    #[inline(always)]
    fn here() -> usize {
        std::ptr::from_ref(black_box(&black_box(0u8))).addr()
    }

    #[inline(never)]
    fn bare(depth: usize) -> usize {
        if depth == 0 { here() } else { black_box(bare(depth - 1)) }
    }

    #[inline(never)]
    fn with_locals(depth: usize, name: &str) -> usize {
        let label = black_box(name.repeat(depth % 2));
        let deepest = if depth == 0 { here() } else { with_locals(depth - 1, name) };
        black_box((deepest, label.len())).0
    }

    pub fn run() {
        let levels: [fn(usize) -> usize; 2] = [bare, |depth| with_locals(depth, "a")];
        levels.iter().for_each(|level| println!("{}", (level(black_box(10)) - level(black_box(110))) / 100));
    }
}

mod jumps {
    unsafe extern "C" {
        fn _setjmp(buffer: *mut u64) -> i32;
        fn _longjmp(buffer: *mut u64, value: i32) -> !;
    }

    #[inline(never)]
    fn thrower(buffer: *mut u64) {
        // SAFETY: the function that filled the buffer is still running.
        unsafe { _longjmp(buffer, 1) }
    }

    #[inline(never)]
    fn protected(buffer: *mut u64) {
        // SAFETY: the buffer is large enough, and no local is used after the jump.
        if unsafe { _setjmp(buffer) } == 0 {
            thrower(buffer);
        }
    }

    pub fn run() {
        let start = super::Instant::now();
        (0..3).for_each(|_| protected([0; 64].as_mut_ptr()));
        println!("{}", start.elapsed().as_nanos());
        super::spin(200);
    }
}

#[cfg(target_env = "gnu")]
mod coroutine {
    /// The context of the coroutine, and then that of its caller.
    // SAFETY: zeroes are a valid context.
    static mut CONTEXTS: [libc::ucontext_t; 2] = unsafe { std::mem::zeroed() };

    fn switch_to(context: usize) {
        // SAFETY: one thread uses the contexts, and the one that is switched to has been filled.
        unsafe { libc::swapcontext(&raw mut CONTEXTS[1 - context], &raw const CONTEXTS[context]) };
    }

    fn produce() {
        super::spin(1);
        switch_to(1);
    }

    extern "C" fn producer() {
        loop {
            produce();
        }
    }

    fn consume() {
        super::spin(3);
    }

    pub fn run(stack: &mut [u8]) {
        // SAFETY: the stack outlives the last switch, and `producer` never returns.
        unsafe {
            libc::getcontext(&raw mut CONTEXTS[0]);
            CONTEXTS[0].uc_stack =
                libc::stack_t { ss_sp: stack.as_mut_ptr().cast(), ss_flags: 0, ss_size: stack.len() };
            libc::makecontext(&raw mut CONTEXTS[0], producer, 0);
        }
        for _ in 0..20 {
            switch_to(0);
            consume();
        }
    }
}

/// Prints the least and the most that each may have lasted.
fn overlapping_spans() {
    let mut open = std::collections::VecDeque::new();
    for _ in 0..13 {
        open.push_back((Instant::now(), profiler_rt::span!("request"), Instant::now()));
        spin(5);
        if let Some((before, span, after)) = (open.len() > 4).then(|| open.pop_front()).flatten() {
            let least = after.elapsed();
            span.end();
            println!("{} {}", least.as_nanos(), before.elapsed().as_nanos());
        }
    }
    open.into_iter().for_each(std::mem::forget);
}

fn main() {
    match std::env::args().nth(1).unwrap().as_str() {
        "tail calls" => tail_calls::run(),
        "frames" => frames::run(),
        "longjmp" => jumps::run(),
        #[cfg(target_env = "gnu")]
        "coroutine" => coroutine::run(&mut vec![0; 1 << 20]),
        // Its stack is mapped first, and so lies above the thread's.
        #[cfg(target_env = "gnu")]
        "coroutine on a thread" => {
            let mut stack = vec![0; 1 << 20];
            std::thread::spawn(move || coroutine::run(&mut stack)).join().unwrap();
        }
        "overlapping spans" => overlapping_spans(),
        other => panic!("unknown: {other}"),
    }
}
