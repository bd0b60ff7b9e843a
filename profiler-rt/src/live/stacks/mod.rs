//! Finding out which code a thread is in.

mod cache;
mod eh_frame;
pub mod machine;
pub mod modules;
mod table;
mod unwind;

pub use machine::{OwnStack, here};
pub use modules::{dump as dump_modules, note_those_at_start as start};
pub use table::{StackId, frames, number};
pub use unwind::Registers;

/// The address in each frame, innermost first. `read` gives the words of the stack.
pub fn walk(innermost: Option<Registers>, read: impl FnMut(u64) -> Option<u64>) -> impl Iterator<Item = u64> {
    unwind::stack(innermost, cache::rules_at, read)
}

/// The number of the calling thread's stack, from the frame that `registers` are of. This may change `errno`.
pub fn capture(registers: Registers, own: &OwnStack) -> StackId {
    let mut elsewhere = machine::Memory::new();
    own.extend_to(registers.stack);
    number(walk(Some(registers), |address| own.word(address).or_else(|| elsewhere.word(address))))
}

/// Whether the calling thread is inside `function`, as far as its stack can be read.
pub fn is_inside(function: *const ()) -> bool {
    let (start, mut memory) = (function as u64, machine::Memory::new());
    let code = modules::unwind_table(start).and_then(|table| table.function_at(start));
    code.is_some_and(|code| walk(Some(here()), |address| memory.word(address)).take(64).any(|own| code.contains(&own)))
}
