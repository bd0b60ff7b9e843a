//! Telling a lock from a channel or a join, which all wait by the same system call, by the code that made it.

use super::located::Located;
use crate::base::names;
use crate::model::{Cause, Profile};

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
pub fn clue(Located { name, .. }: &Located) -> Option<Cause> {
    let name = &names::without_arguments(name);
    let is_channel = names::is_of_channel(name);
    Some(match names::short(name).0 {
        own if LOCKS.contains(&own) => Cause::Lock,
        "call" | "call_once_slow" if name.contains("::once::") => Cause::Lock,
        own if is_channel && own.contains("send") => Cause::FullChannel,
        own if is_channel && own.contains("recv") => Cause::Channel,
        "scope" if name.contains("thread::scoped::") => Cause::Join,
        _ if PROCESSES.iter().any(|module| name.contains(module)) => Cause::Child,
        _ => return None,
    })
}

/// The outermost clue holds, as a channel has locks of its own. But a scope runs any code before it joins.
fn cause(clues: impl Iterator<Item = Cause>) -> Option<Cause> {
    clues.reduce(|inner, outer| if outer == Cause::Join { inner } else { outer })
}

/// Corrects the causes of the waits by the `clues` of each address.
pub fn refine(profile: &mut Profile, clues: &[Vec<Cause>]) {
    let refine = |stack: Option<usize>, known: Option<&mut Cause>| {
        let (Some(stack), Some(known)) = (stack, known) else { return };
        let found = cause(profile.sampling.inside_probes(stack).iter().flat_map(|&address| &clues[address]).copied());
        *known = found.filter(|&found| *known == Cause::Channel || found == Cause::Child).unwrap_or(*known);
    };
    for thread in &mut profile.threads {
        for wait in &mut thread.waits {
            refine(Some(wait.stack), Some(&mut wait.cause));
            refine(wait.holder_stack, wait.holder_cause.as_mut());
        }
        for call in &mut thread.slowest {
            call.parts.iter_mut().for_each(|part| refine(part.stack, part.cause.as_mut()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_outermost_primitive_is_the_cause() {
        let of = |names: &[&str]| {
            cause(names.iter().filter_map(|&name| clue(&Located { name: name.into(), ..Located::default() })))
        };
        let (lock, scope) = ("<std::sys::sync::mutex::futex::Mutex>::lock_contended", "std::thread::scoped::scope");
        assert_eq!(of(&[lock, scope]), Some(Cause::Lock));
        assert_eq!(of(&["std::thread::park", scope]), Some(Cause::Join));
        assert_eq!(of(&[lock, "std::sync::mpsc::SyncSender<T>::send"]), Some(Cause::FullChannel));
        assert_eq!(of(&["app::lock"]), None);
    }
}
