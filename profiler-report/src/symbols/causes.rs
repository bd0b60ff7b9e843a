//! Telling a lock from a channel or a join, which all wait by the same system call, by the code that made it.

use super::located::Located;
use crate::base::names;
use crate::model::{Cause, Profile};
use std::collections::HashMap;

/// The slow paths of the locks of std and of parking_lot.
const LOCKS: [&str; 9] = [
    "lock_contended",
    "read_contended",
    "write_contended",
    "lock_slow",
    "lock_shared_slow",
    "lock_exclusive_slow",
    "lock_upgradable_slow",
    "upgrade_slow",
    "wait_for_readers",
];
/// These wait for a child by its pipes.
const PROCESSES: [&str; 4] =
    ["std::process::Command", "std::process::Child>::wait", "std::process::Child::wait", "std::sys::process::"];

/// What one function says of a wait inside it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Clue(Cause);

impl Clue {
    pub fn at(Located { name, .. }: &Located) -> Option<Clue> {
        let name = &names::without_arguments(name);
        let is_channel = names::is_of_channel(name);
        Some(Clue(match names::short(name).0 {
            own if LOCKS.contains(&own) => Cause::Lock,
            "call" | "call_once_slow" if name.contains("::once::") => Cause::Lock,
            own if is_channel && own.contains("send") => Cause::FullChannel,
            own if is_channel && own.contains("recv") => Cause::Channel,
            "scope" if name.contains("thread::scoped::") => Cause::Join,
            _ if PROCESSES.iter().any(|module| name.contains(module)) => Cause::Child,
            _ => return None,
        }))
    }
}

/// The outermost clue holds, as a channel has locks of its own. But a scope runs any code before it joins.
fn cause(clues: impl Iterator<Item = Clue>) -> Option<Cause> {
    clues.map(|clue| clue.0).reduce(|inner, outer| if outer == Cause::Join { inner } else { outer })
}

/// Corrects the causes of the waits whose addresses have `clues`.
pub fn refine(profile: &mut Profile, clues: &HashMap<usize, Vec<Clue>>) {
    let refine = |stack: usize, known: &mut Cause| {
        let inside = profile.sampling.inside_probes(stack);
        let found = cause(inside.iter().filter_map(|address| clues.get(address)).flatten().copied());
        *known = found.filter(|&found| *known == Cause::Channel || found == Cause::Child).unwrap_or(*known);
    };
    for thread in &mut profile.threads {
        let of_waits = thread
            .waits
            .iter_mut()
            .flat_map(|wait| [Some((wait.stack, &mut wait.cause)), wait.holder_stack.zip(wait.holder_cause.as_mut())]);
        let parts = thread.slowest.iter_mut().flat_map(|call| &mut call.parts);
        let of_parts = parts.map(|part| part.stack.zip(part.cause.as_mut()));
        of_waits.chain(of_parts).flatten().for_each(|(stack, known)| refine(stack, known));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_outermost_primitive_is_the_cause() {
        let of = |names: &[&str]| {
            cause(names.iter().filter_map(|&name| Clue::at(&Located { name: name.into(), ..Located::default() })))
        };
        let (lock, scope) = ("<std::sys::sync::mutex::futex::Mutex>::lock_contended", "std::thread::scoped::scope");
        assert_eq!(of(&[lock, scope]), Some(Cause::Lock));
        assert_eq!(of(&["std::thread::park", scope]), Some(Cause::Join));
        assert_eq!(of(&[lock, "std::sync::mpsc::SyncSender<T>::send"]), Some(Cause::FullChannel));
        assert_eq!(of(&["app::lock"]), None);
    }
}
