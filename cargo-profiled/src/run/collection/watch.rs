//! Seeing how long the processes with checkpoints live, since one that is killed cannot say so.

use super::mailbox::Mailbox;
use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::Duration;

/// How often to look. The time of a kill is known to within this.
pub const PERIOD: Duration = Duration::from_millis(50);
/// Each takes a descriptor.
const MOST_WATCHED: usize = 256;

/// Times are on the monotonic clock.
#[derive(Clone, Copy, Default)]
pub struct Life {
    /// When it was last seen running, or 0.
    pub seen_at_ns: u64,
    pub gone_at_ns: Option<u64>,
    pub resident_bytes: u64,
}

/// Both tables go by the offsets of slots.
#[derive(Default)]
pub struct Watch {
    newest_slot: u64,
    /// An open file stays that of its process when the id is used again.
    statuses: HashMap<u64, File>,
    lives: HashMap<u64, Life>,
}

pub fn now_ns() -> u64 {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::Monotonic);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

impl Watch {
    pub fn life(&self, slot: u64) -> Option<Life> {
        self.lives.get(&slot).copied()
    }

    pub fn look(&mut self, mailbox: &Mailbox) {
        let slots = mailbox.slots(self.newest_slot);
        self.newest_slot = slots.first().map_or(self.newest_slot, |newest| newest.0);
        for (slot, process) in slots {
            // In a namespace of its own, a process has an id that is nobody's here, or another's.
            match File::open(format!("/proc/{process}/status")) {
                Ok(status) if self.statuses.len() < MOST_WATCHED && mailbox.is_mapped_by(process) => {
                    self.statuses.insert(slot, status);
                }
                _ => {}
            }
        }
        self.statuses.retain(|&slot, status| {
            let (life, before_ns, resident_bytes) =
                (self.lives.entry(slot).or_default(), now_ns(), resident_bytes(status));
            match resident_bytes {
                Some(resident_bytes) => *life = Life { seen_at_ns: before_ns, gone_at_ns: None, resident_bytes },
                None => life.gone_at_ns = Some(now_ns()),
            }
            resident_bytes.is_some()
        });
    }
}

/// Its peak, unless the process has ended.
fn resident_bytes(status: &File) -> Option<u64> {
    let mut bytes = [0; 4096];
    let length = status.read_at(&mut bytes, 0).ok()?;
    let text = String::from_utf8_lossy(&bytes[..length]);
    let number = |name: &str| text.split_once(name)?.1.split_whitespace().next()?.parse::<u64>().ok();
    // A main thread that has ended before the others shows no memory.
    number("\nVmHWM:").map(|kilobytes| kilobytes * 1024).or((number("\nThreads:")? > 1).then_some(0))
}
