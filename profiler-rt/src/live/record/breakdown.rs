//! How the time of one long call divides, in a fixed and small room.

use super::site::{MAX_SITES, Site};
use crate::live::base::{SharedArray, SharedU64};
use profiler_report::{Cause, PartKind};

const PARTS: usize = 6;
const KINDS: [PartKind; 4] = [PartKind::Callee, PartKind::Blocked, PartKind::Awaiting, PartKind::Ready];
const ID_BITS: u32 = MAX_SITES.ilog2();
const SUBJECT_BITS: u32 = ID_BITS + 4 + 2;
/// A part has room for hours in these.
const UNIT_TICKS: u64 = 16;

/// What time went on: a site, or a wait with its stack.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Subject(pub u32);

impl Subject {
    pub fn site(site: &Site) -> Subject {
        Subject(site.id() % (1 << ID_BITS))
    }

    pub fn wait(stack: u16, cause: Cause) -> Subject {
        Subject((cause as u32 + 1) << ID_BITS | u32::from(stack))
    }

    pub fn as_wait(self) -> Option<(u16, Cause)> {
        Some((self.0 as u16, *Cause::ALL.get(((self.0 >> ID_BITS) as usize).checked_sub(1)?)?))
    }
}

/// Times are in ticks.
#[derive(Clone, Copy, Default)]
pub struct Breakdown {
    pub blocked: u64,
    pub ready: u64,
    /// Each is a time, a subject and a kind; or 0.
    parts: [u64; PARTS],
}

impl Breakdown {
    /// A new part takes the place of the shortest, so one that is long, or that recurs, stays.
    pub fn add(&mut self, kind: PartKind, subject: Subject, ticks: u64) {
        let key = u64::from(subject.0) << 2 | KINDS.iter().position(|&known| known == kind).unwrap_or(0) as u64;
        let is_other = |part: u64| part % (1 << SUBJECT_BITS) != key;
        if let Some(part) = self.parts.iter_mut().min_by_key(|part| (is_other(**part), **part)) {
            let units = ticks / UNIT_TICKS + if is_other(*part) { 0 } else { *part >> SUBJECT_BITS };
            *part = units.min(u64::MAX >> SUBJECT_BITS) << SUBJECT_BITS | key;
        }
    }

    pub fn parts(self) -> impl Iterator<Item = (PartKind, Subject, u64)> {
        self.parts.into_iter().filter(|part| part >> SUBJECT_BITS > 0).map(|part| {
            let subject = Subject((part % (1 << SUBJECT_BITS)) as u32 >> 2);
            (KINDS[part as usize % KINDS.len()], subject, (part >> SUBJECT_BITS) * UNIT_TICKS)
        })
    }

    /// Adds that of a stretch of the same call.
    pub fn append(&mut self, stretch: Breakdown) {
        self.blocked += stretch.blocked;
        stretch.parts().for_each(|(kind, subject, ticks)| self.add(kind, subject, ticks));
    }
}

/// A [`Breakdown`] that one thread at a time writes.
#[derive(Default)]
pub struct SharedBreakdown([SharedU64; 2 + PARTS]);

impl SharedBreakdown {
    pub fn get(&self) -> Breakdown {
        let [blocked, ready, parts @ ..] = self.0.get_all();
        Breakdown { blocked, ready, parts }
    }

    pub fn set(&self, breakdown: Breakdown) {
        let [blocked, ready, parts @ ..] = &self.0;
        blocked.set(breakdown.blocked);
        ready.set(breakdown.ready);
        parts.set_all(breakdown.parts);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_parts_survive_any_number_of_short_ones() {
        let (mut breakdown, lock) = (Breakdown::default(), Subject::wait(u16::MAX, Cause::Child));
        for id in 0..1_000 {
            breakdown.add(PartKind::Blocked, lock, 1_600);
            breakdown.add(PartKind::Callee, Subject(id), if id == 500 { 80_000 } else { 32 });
        }
        let long = breakdown.parts().filter(|part| part.2 > 32);
        let long = Vec::from_iter(long.map(|(kind, subject, ticks)| {
            (kind, subject.as_wait().is_none().then_some(subject.0), subject.as_wait(), ticks)
        }));
        let blocked = (PartKind::Blocked, None, Some((u16::MAX, Cause::Child)), 1_600_000);
        assert_eq!(long, [blocked, (PartKind::Callee, Some(500), None, 80_000)]);
    }
}
