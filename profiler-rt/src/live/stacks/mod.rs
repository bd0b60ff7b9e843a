//! Finding out which code a thread is in.

mod cache;
#[cfg(unix)]
mod eh_frame;
#[cfg_attr(windows, path = "windows/machine.rs")]
pub mod machine;
#[cfg_attr(windows, path = "windows/modules.rs")]
pub mod modules;
#[cfg(any(windows, test))]
mod pdata;
mod peek;
mod table;
mod unwind;

pub use machine::OwnStack;
pub use modules::{dump as dump_modules, note_those_at_start as start};
pub use peek::{here, peek};
pub use table::{StackId, cut, frames, note_cut, number, number_outer};
pub use unwind::Registers;

/// Waits and allocations come too often for a longer walk.
pub const MOST_FRAMES: usize = 1_024;

/// The address in each frame, innermost first. `read` gives the words of the stack.
pub fn walk(innermost: Option<Registers>, read: impl FnMut(u64) -> Option<u64>) -> impl Iterator<Item = u64> {
    unwind::stack(innermost, cache::rules_at, read)
}

/// The same for code that a signal interrupted. There are no frames in the stub of a probe.
#[cfg(unix)]
pub fn walk_interrupted(innermost: Option<Registers>, stack: &OwnStack) -> impl Iterator<Item = u64> {
    innermost.inspect(|own| stack.extend_to(own.stack));
    let mut memory = machine::Memory::new();
    let (unknown, known) = match innermost {
        Some(own) if modules::lacks_rules(own.counter) => {
            let is_in_musl = cfg!(all(target_arch = "x86_64", target_env = "musl", target_feature = "crt-static"));
            (is_in_musl.then_some(own.counter), is_in_musl.then(|| guess_caller(own, &mut memory)).flatten())
        }
        _ => (None, innermost),
    };
    unknown.into_iter().chain(walk(known, move |address| stack.word(address).or_else(|| memory.word(address))))
}

/// musl has no rules for unwinding, but small frames. So its caller is taken to be the nearest return address on the
/// stack that is in code with rules.
#[cfg(unix)]
fn guess_caller(callee: Registers, memory: &mut machine::Memory) -> Option<Registers> {
    const MOST_WORDS: usize = 48;
    (callee.stack..).step_by(8).take(MOST_WORDS).find_map(|place| {
        let counter = memory.word(place)?.checked_sub(1)?;
        // The address of a function is on the stack as a pointer, and the byte before it is in no function or another.
        let function = modules::unwind_table(counter)?.function_at(counter)?;
        function.contains(&(counter + 1)).then_some(Registers { counter, stack: place + 8, ..callee })
    })
}

/// The number of the calling thread's stack, from the frame that `registers` are of. This may change `errno`.
pub fn capture(registers: Registers, own: &OwnStack) -> StackId {
    let mut elsewhere = machine::Memory::new();
    own.extend_to(registers.stack);
    number(walk(Some(registers), |address| own.word(address).or_else(|| elsewhere.word(address))).take(MOST_FRAMES))
}

/// Whether the calling thread is inside `function`, as far as its stack can be read.
pub fn is_inside(function: *const ()) -> bool {
    let (start, mut memory) = (function as u64, machine::Memory::new());
    let code = modules::unwind_table(start).and_then(|table| table.function_at(start));
    code.is_some_and(|code| walk(Some(here()), |address| memory.word(address)).take(64).any(|own| code.contains(&own)))
}
