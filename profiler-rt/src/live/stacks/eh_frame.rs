//! The rules for unwinding, from `.eh_frame`.
//!
//! The system's unwinder may take locks, and crashes on a wrong table. This one is safe code that knows the rules
//! which compilers write for ordinary functions, and stops at any other.
#![forbid(unsafe_code)]

use super::machine::REGISTER_NUMBERS;
use super::unwind::Rules;
use std::ops::Range;

/// Version 1, with the search table as pairs of 32-bit offsets from the header.
const USUAL_HEADER: [u8; 4] = [1, 0x1b, 0x03, 0x3b];

/// The segment of a module that has its `.eh_frame_hdr` and its `.eh_frame`.
#[derive(Clone, Copy)]
pub struct Table<'a> {
    pub bytes: &'a [u8],
    /// The address of `bytes`.
    pub start: u64,
    /// The address of `.eh_frame_hdr`.
    pub header: u64,
}

struct Bytes<'a>(&'a [u8]);

impl<'a> Bytes<'a> {
    fn take(&mut self, length: u64) -> Option<&'a [u8]> {
        self.0.split_off(..usize::try_from(length).ok()?)
    }

    fn fixed(&mut self, length: u64) -> Option<u64> {
        Some(self.take(length)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// An LEB128 number, and how many bits it had.
    fn variable(&mut self) -> Option<(u64, u32)> {
        let length = self.0.iter().take(9).position(|byte| byte & 0x80 == 0)? as u32 + 1;
        let number =
            self.take(length.into())?.iter().rev().fold(0, |number, &byte| number << 7 | u64::from(byte & 0x7f));
        Some((number, 7 * length))
    }

    fn unsigned(&mut self) -> Option<u64> {
        Some(self.variable()?.0)
    }

    fn signed(&mut self) -> Option<i64> {
        self.variable().map(|(number, bits)| (number << (64 - bits)).cast_signed() >> (64 - bits))
    }
}

impl<'a> Table<'a> {
    fn at(&self, address: u64) -> Option<Bytes<'a>> {
        self.bytes.get(usize::try_from(address.checked_sub(self.start)?).ok()?..).map(Bytes)
    }

    fn record(&self, address: u64) -> Option<Bytes<'a>> {
        let mut bytes = self.at(address)?;
        bytes.fixed(4).and_then(|length| bytes.take(length)).map(Bytes)
    }

    /// The function that `address` is in, the record that it shares with others, and the rest of its own.
    fn find(&self, address: u64) -> Option<(Range<u64>, Bytes<'a>, Bytes<'a>)> {
        let mut header = self.at(self.header)?;
        header.take(8).filter(|start| start.starts_with(&USUAL_HEADER))?;
        let index = header.fixed(4).and_then(|count| header.take(8 * count))?.as_chunks::<4>().0.as_chunks::<2>().0;
        let absolute = |offset: [u8; 4]| self.header.wrapping_add_signed(i32::from_le_bytes(offset).into());
        let [start, record] =
            index[index.partition_point(|entry| absolute(entry[0]) <= address).checked_sub(1)?].map(absolute);

        let mut own = self.record(record)?;
        let shared = self.record((record + 4).checked_sub(own.fixed(4)?)?)?;
        // If the record agrees on the start, then its addresses are of the usual size.
        let is_usual = (record + 8).wrapping_add_signed((own.fixed(4)? as i32).into()) == start;
        let function = start..start.checked_add(own.fixed(4)?)?;
        (is_usual && function.contains(&address)).then_some((function, shared, own))
    }

    pub fn function_at(&self, address: u64) -> Option<Range<u64>> {
        Some(self.find(address)?.0)
    }

    pub fn rules_at(&self, address: u64) -> Option<Rules> {
        let (function, mut shared, mut own) = self.find(address)?;
        // After its id and version comes a text, which starts with `z` if both records give their extras' length.
        shared.take(6).filter(|start| start.ends_with(b"z"))?;
        shared.take(shared.0.iter().position(|&byte| byte == 0)? as u64 + 1)?;
        let mut program =
            Program { code_unit: shared.unsigned()?, data_unit: shared.signed()?, first: Rules::default() };
        // The number of the return address's register.
        shared.take(1)?;
        for record in [&mut shared, &mut own] {
            record.unsigned().and_then(|length| record.take(length))?;
        }
        program.first = program.run(shared, 0)?;
        program.run(own, address - function.start)
    }
}

struct Program {
    code_unit: u64,
    data_unit: i64,
    /// The rules at a function's first instruction.
    first: Rules,
}

impl Program {
    /// Follows DWARF's call frame instructions to `offset` bytes into the function.
    fn run(&self, mut code: Bytes, offset: u64) -> Option<Rules> {
        let [stack_pointer, frame_pointer, return_address] = REGISTER_NUMBERS;
        let (mut rules, mut remembered, mut reached) = (self.first, None, 0u64);
        let is_frame_pointer =
            |register| [stack_pointer, frame_pointer].contains(&register).then_some(register == frame_pointer);
        while let Some(operation) = code.fixed(1).filter(|_| reached <= offset) {
            let mut advance = |units: u64| reached = reached.saturating_add(units.saturating_mul(self.code_unit));
            let mut save = |register: u64, units: Option<i64>| {
                let place = units.map(|units| units.saturating_mul(self.data_unit));
                if register == frame_pointer {
                    rules.frame_pointer = place.or(self.first.frame_pointer);
                } else if register == return_address {
                    rules.return_address = place.or(self.first.return_address);
                }
            };
            match operation {
                // advance_loc, and its longer forms
                0x40..0x80 => advance(operation & 0x3f),
                0x02..=0x04 => advance(code.fixed(1 << (operation - 2))?),
                // offset, offset_extended and offset_extended_sf
                0x80..0xc0 => save(operation & 0x3f, Some(code.unsigned()?.cast_signed())),
                0x05 => save(code.unsigned()?, Some(code.unsigned()?.cast_signed())),
                0x11 => save(code.unsigned()?, Some(code.signed()?)),
                // restore, restore_extended and same_value
                0xc0.. => save(operation & 0x3f, None),
                0x06 | 0x08 => save(code.unsigned()?, None),
                // remember_state and restore_state, which compilers do not nest
                0x0a if remembered.is_none() => remembered = Some(rules),
                0x0b => rules = remembered.take()?,
                // def_cfa, def_cfa_register and def_cfa_offset
                0x0c => {
                    (rules.is_from_frame_pointer, rules.size) = (is_frame_pointer(code.unsigned()?)?, code.unsigned()?)
                }
                0x0d => rules.is_from_frame_pointer = is_frame_pointer(code.unsigned()?)?,
                0x0e => rules.size = code.unsigned()?,
                // nop, negate_ra_state and GNU_args_size
                0x00 | 0x2d => {}
                0x2e => drop(code.unsigned()?),
                _ => return None,
            }
        }
        Some(rules)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::live::stacks::unwind::{Registers, stack};

    /// One function at 0x2000, which pushes the frame pointer in its first byte, and uses it from its fourth.
    fn table() -> Vec<u8> {
        let [stack, frame, link] = REGISTER_NUMBERS.map(|number| number as u8);
        let numbers = |numbers: &[i32]| numbers.iter().flat_map(|number| number.to_le_bytes()).collect::<Vec<_>>();
        let shared = [1, b'z', b'R', 0, 1, 0x78, link, 1, 0x1b, 0x0c, stack, 8, 0x80 | link, 1, 0, 0];
        let own = [0, 0x41, 0x0e, 16, 0x80 | frame, 2, 0x43, 0x0d, frame];
        [&USUAL_HEADER[..], &numbers(&[0, 1, 0x1000, 44, 20, 0]), &shared, &numbers(&[21, 28, 0x1000 - 52, 32]), &own]
            .concat()
    }

    fn callers(bytes: Vec<u8>, counter: u64) -> Vec<u64> {
        let table = Table { bytes: &bytes, start: 0x1000, header: 0x1000 };
        let registers = Registers { counter, stack: 800, frame: 900, link: None };
        // Each word of the stack holds its own address.
        stack(Some(registers), |address| table.rules_at(address), Some).take(9).collect()
    }

    #[test]
    fn the_return_address_is_found_at_every_point_of_a_function() {
        let found =
            [0x1fff, 0x2000, 0x2001, 0x2003, 0x2004, 0x2020].map(|counter| callers(table(), counter).get(1).copied());
        assert_eq!(found, [None, Some(799), Some(807), Some(807), Some(907), None]);
    }

    #[test]
    fn a_damaged_table_never_panics() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let mut bytes = table();
            (0..3).for_each(|_| *random.choice(&mut bytes).unwrap() = random.u8(..));
            assert_eq!(callers(bytes, 0x2008)[0], 0x2008);
        }
    }
}
