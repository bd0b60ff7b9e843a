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
/// What threads may take to fall asleep after a checkpoint. One that is sent no ticks shows only by this that it runs on.
const MOST_IDLE_CPU_NS: u64 = 10_000_000;

/// Times are on the monotonic clock.
#[derive(Clone, Copy, Default)]
pub struct Life {
    /// When it was last seen alive and to have done no work since its latest dump, or 0.
    pub idle_at_ns: u64,
    pub gone_at_ns: Option<u64>,
    pub resident_bytes: u64,
}

/// Both tables go by the offsets of slots.
#[derive(Default)]
pub struct Watch {
    newest_slot: u64,
    /// An open file stays that of its process when the id is used again.
    statuses: HashMap<u64, (u32, File)>,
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
            let status = File::open(format!("/proc/{process}/status")).ok();
            let status = status.filter(|_| self.statuses.len() < MOST_WATCHED && mailbox.is_mapped_by(process));
            self.statuses.extend(status.map(|status| (slot, (process, status))));
        }
        self.statuses.retain(|&slot, (process, status)| {
            let (life, before_ns) = (self.lives.entry(slot).or_default(), now_ns());
            let most_cpu_ns = mailbox.cpu_ns_at_dump(slot).saturating_add(MOST_IDLE_CPU_NS);
            let is_idle = cpu_ns(*process).is_some_and(|cpu_ns| cpu_ns <= most_cpu_ns);
            let Some(resident_bytes) = resident_bytes(status) else {
                life.gone_at_ns = Some(now_ns());
                return false;
            };
            life.resident_bytes = life.resident_bytes.max(resident_bytes);
            if is_idle {
                life.idle_at_ns = before_ns;
            }
            true
        });
    }
}

fn cpu_ns(process: u32) -> Option<u64> {
    let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
    // SAFETY: each call writes only to its last argument.
    let is_read = unsafe {
        libc::clock_getcpuclockid(process.cast_signed(), &mut clock) == 0 && libc::clock_gettime(clock, &mut time) == 0
    };
    is_read.then(|| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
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
