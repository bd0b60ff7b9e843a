//! Handing numbers from many processes to one, so that each is either received or known to be refused. A sender may
//! die at any point.

use super::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

/// In `taken`: the owner will read no more.
const CLOSED: u64 = 1 << 63;
/// A slot is 0 until its number is posted, then the number, then this.
const SPENT: u64 = u64::MAX;

/// All zeroes is valid.
pub struct Slots<const N: usize> {
    taken: AtomicU64,
    /// The owner has read every slot before this.
    first_unread: AtomicU64,
    slots: [AtomicU64; N],
}

impl<const N: usize> Slots<N> {
    /// Posts `number`, which is neither 0 nor the largest, and says whether the owner is going to read it.
    pub fn post(&self, number: u64) -> bool {
        // Once they are closed, the index is out of range.
        let slot = usize::try_from(self.taken.fetch_add(1, SeqCst)).ok().and_then(|index| self.slots.get(index));
        slot.is_some_and(|slot| slot.compare_exchange(0, number, SeqCst, SeqCst).is_ok())
    }

    /// Passes on each number that has been posted since the last call. Only the owner may.
    pub fn collect(&self, mut receive: impl FnMut(u64)) {
        let taken = self.taken.load(SeqCst);
        let mut all_read = true;
        for index in self.first_unread.load(SeqCst)..(taken & !CLOSED).min(N as u64) {
            // Once they are closed, a slot that is still empty is spent too, and its sender learns of that.
            let spend = |slot| (slot != 0 || taken & CLOSED != 0).then_some(SPENT);
            match self.slots[index as usize].fetch_update(SeqCst, SeqCst, spend) {
                Ok(0 | SPENT) => {}
                Ok(number) => receive(number),
                Err(_) => all_read = false,
            }
            self.first_unread.fetch_add(u64::from(all_read), SeqCst);
        }
    }

    /// The next `collect` is the last.
    pub fn close(&self) {
        self.taken.fetch_or(CLOSED, SeqCst);
    }

    pub fn is_closed(&self) -> bool {
        self.taken.load(SeqCst) & CLOSED != 0
    }

    pub fn is_unused(&self) -> bool {
        self.taken.load(SeqCst) & !CLOSED == 0
    }
}

#[cfg(test)]
impl<const N: usize> Default for Slots<N> {
    fn default() -> Self {
        Slots {
            taken: AtomicU64::new(0),
            first_unread: AtomicU64::new(0),
            slots: std::array::from_fn(|_| AtomicU64::new(0)),
        }
    }
}
