//! Finding out which code a thread is in.

mod cache;
pub mod machine;
pub mod modules;
mod table;
mod unwind;

pub use machine::{OwnStack, here};
pub use modules::dump as dump_modules;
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
