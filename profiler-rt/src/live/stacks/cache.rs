//! The unwinding rules of recent addresses. Working them out takes a hundred times as long as following them.

use super::modules;
use super::unwind::Rules;
use crate::live::base::SharedU64;

const INDEX_BITS: u32 = 13;
const RULES_BITS: u32 = 29;

/// Each has the rest of its address, and then its rules. As it is one word, any thread may replace it at any time.
static ENTRIES: [SharedU64; 1 << INDEX_BITS] = [const { SharedU64::new(0) }; _];

#[inline]
pub fn rules_at(address: u64) -> Option<Rules> {
    let entry = &ENTRIES[address as usize % ENTRIES.len()];
    match entry.get() {
        word if word >> RULES_BITS == address >> INDEX_BITS => unpacked(word),
        _ => look_up(address, entry),
    }
}

#[inline(never)]
fn look_up(address: u64, entry: &SharedU64) -> Option<Rules> {
    let rules = modules::unwind_table(address).and_then(|table| table.rules_at(address));
    let word = rules.map_or(0, packed) % (1 << RULES_BITS);
    // Those of a very large frame do not fit.
    if unpacked(word) == rules {
        entry.set(address >> INDEX_BITS << RULES_BITS | word);
    }
    rules
}

fn packed(rules: Rules) -> u64 {
    let words = |offset: Option<i64>| offset.map_or(0, |offset| offset.unsigned_abs() / 8 % 32);
    let flags = 1 | u64::from(rules.is_from_frame_pointer) << 1;
    flags | words(rules.frame_pointer) << 2 | words(rules.return_address) << 7 | (rules.size / 8) << 12
}

#[inline]
fn unpacked(word: u64) -> Option<Rules> {
    let offset = |words: u64| Some(-8 * (words % 32).cast_signed()).filter(|&offset| offset != 0);
    (word & 1 == 1).then(|| Rules {
        is_from_frame_pointer: word & 2 == 2,
        frame_pointer: offset(word >> 2),
        return_address: offset(word >> 7),
        size: ((word % (1 << RULES_BITS)) >> 12) * 8,
    })
}
