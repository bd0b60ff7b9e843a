//! The rules for unwinding, from the tables of x86-64 Windows.
//!
//! The system's unwinder takes a lock that a suspended thread may hold. This one is safe code, and takes none.
#![forbid(unsafe_code)]

use super::unwind::Rules;
use std::ops::Range;

const FRAME_POINTER: u8 = 5;
/// The flag of a part of a function whose record goes on in that of another.
const IS_CHAINED: u8 = 4 << 3;
const MAX_CHAIN: usize = 32;
/// Enough to pop every register and return.
const EPILOGUE_BYTES: u32 = 18;

/// The start of a function, its end and its record.
type Entry = [[u8; 4]; 3];

/// Gives that many bytes from an offset.
pub trait Bytes<'a>: Fn(u32, u32) -> Option<&'a [u8]> {}

impl<'a, F: Fn(u32, u32) -> Option<&'a [u8]>> Bytes<'a> for F {}

pub struct Table<'a, F> {
    /// The address of the module. Everything else is an offset from there.
    pub base: u64,
    /// Its `.pdata`.
    pub functions: &'a [u8],
    pub bytes: F,
}

fn entries(bytes: &[u8]) -> &[Entry] {
    bytes.as_chunks().0.as_chunks().0
}

impl<'a, F: Bytes<'a>> Table<'a, F> {
    fn find(&self, offset: u32) -> Option<[u32; 3]> {
        let all = entries(self.functions);
        let entry = all[..all.partition_point(|entry| u32::from_le_bytes(entry[0]) <= offset)].last()?;
        Some(entry.map(u32::from_le_bytes)).filter(|&[_, end, _]| offset < end)
    }

    pub fn function_at(&self, address: u64) -> Option<Range<u64>> {
        let [start, end, _] = self.find(u32::try_from(address.checked_sub(self.base)?).ok()?)?;
        Some(self.base + u64::from(start)..self.base + u64::from(end))
    }

    pub fn rules_at(&self, address: u64) -> Option<Rules> {
        let offset = u32::try_from(address.checked_sub(self.base)?).ok()?;
        // A function that leaves the stack alone has no entry.
        let Some([start, _, record]) = self.find(offset) else { return Some(Frame::default().rules()) };
        let epilogue = (self.bytes)(offset, EPILOGUE_BYTES).and_then(Frame::of_epilogue);
        epilogue.or_else(|| self.undo_prologue(record, offset - start)).map(Frame::rules)
    }

    /// Undoes, last first, the steps that lie within `reached` bytes of the function's start.
    fn undo_prologue(&self, mut record: u32, mut reached: u32) -> Option<Frame> {
        let mut frame = Frame::default();
        for _ in 0..MAX_CHAIN {
            let &[flags, _, slots, frame_register] = (self.bytes)(record, 4)? else { return None };
            let mut codes = (self.bytes)(record.checked_add(4)?, 2 * u32::from(slots))?.as_chunks().0.iter();
            while let Some(&[end, code]) = codes.next() {
                let (operation, detail) = (code & 15, code >> 4);
                let mut operand = |slots: usize| {
                    (0..slots).try_fold(0, |sum, slot| {
                        Some(sum | i64::from(u16::from_le_bytes(*codes.next()?)) << (16 * slot))
                    })
                };
                let mut undone = frame;
                match (operation, detail) {
                    // PUSH_NONVOL
                    (0, register) => undone.pop(register),
                    // ALLOC_LARGE and ALLOC_SMALL
                    (1, 0) => undone.size += 8 * operand(1)?,
                    (1, _) => undone.size += operand(2)?,
                    (2, words) => undone.size += 8 * i64::from(words) + 8,
                    // SET_FPREG
                    (3, _) if frame_register & 15 == FRAME_POINTER => {
                        (undone.is_from_frame_pointer, undone.size) = (true, -16 * i64::from(frame_register >> 4));
                    }
                    // SAVE_NONVOL
                    (4, FRAME_POINTER) => undone.frame_pointer = Some(undone.size + 8 * operand(1)?),
                    // The same for other registers, SAVE_XMM128, and their far forms
                    (4 | 8, _) => _ = operand(1)?,
                    (5 | 9, _) => _ = operand(2)?,
                    // EPILOG
                    (6, _) => {}
                    _ => return None,
                }
                if u32::from(end) <= reached {
                    frame = undone;
                }
            }
            if flags & IS_CHAINED == 0 {
                return Some(frame);
            }
            let parent = (self.bytes)(record.checked_add(4 + 2 * u32::from(slots).next_multiple_of(2))?, 12)?;
            (record, reached) = (u32::from_le_bytes(entries(parent).first()?[2]), u32::MAX);
        }
        None
    }
}

/// What lies between the stack pointer, or the frame pointer, and the return address.
#[derive(Clone, Copy, Default)]
struct Frame {
    is_from_frame_pointer: bool,
    size: i64,
    /// Where in that the caller's is saved.
    frame_pointer: Option<i64>,
}

impl Frame {
    fn pop(&mut self, register: u8) {
        if register == FRAME_POINTER {
            self.frame_pointer = Some(self.size);
        }
        self.size += 8;
    }

    /// The tables do not describe an epilogue, which is known by its code: pops, and then a return.
    fn of_epilogue(mut code: &[u8]) -> Option<Frame> {
        let mut frame = Frame::default();
        loop {
            code = match *code {
                [register @ 0x58..=0x5f, ref rest @ ..] => (frame.pop(register & 7), rest).1,
                [0x41, register @ 0x58..=0x5f, ref rest @ ..] => (frame.pop(8 | register & 7), rest).1,
                [0xc3, ..] => return Some(frame),
                // A jump after pops is a tail call.
                [0xe9, ..] | [0x48, 0xff, ..] if frame.size > 0 => return Some(frame),
                _ => return None,
            };
        }
    }

    fn rules(self) -> Rules {
        let size = self.size + 8;
        Rules {
            is_from_frame_pointer: self.is_from_frame_pointer,
            size: size.cast_unsigned(),
            frame_pointer: self.frame_pointer.map(|place| place - size),
            return_address: Some(-8),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An entry, a record at 16, and a function at 32:
    /// `push rbp; push rbx; sub rsp, 40; lea rbp, [rsp + 32]; nop; add rsp, 40; pop rbx; pop rbp; ret`
    fn module() -> Vec<u8> {
        let entry = [32u32, 51, 16, 0].map(u32::to_le_bytes);
        let record = [1, 11, 4, 0x25, 11, 0x03, 6, 0x42, 2, 0x30, 1, 0x50, 0, 0, 0, 0];
        let code = b"\x55\x53\x48\x83\xec\x28\x48\x8d\x6c\x24\x20\x90\x48\x83\xc4\x28\x5b\x5d\xc3";
        [entry.as_flattened(), &record, code, &[0xcc; 32]].concat()
    }

    fn rules(module: &[u8], offset: u64) -> Option<(bool, u64, Option<i64>)> {
        let bytes = |start: u32, length: u32| module.get(start as usize..)?.get(..length as usize);
        let table = Table { base: 0x1000, functions: &module[..12], bytes };
        assert!(table.function_at(0x1020 + offset).is_none_or(|function| function.contains(&(0x1020 + offset))));
        table.rules_at(0x1020 + offset).map(|rules| (rules.is_from_frame_pointer, rules.size, rules.frame_pointer))
    }

    #[test]
    fn the_frame_is_known_at_every_point_of_a_function() {
        let saved = Some(-16);
        for (offset, expected) in [
            (0, (false, 8, None)),
            (1, (false, 16, saved)),
            (2, (false, 24, saved)),
            (6, (false, 64, saved)),
            (11, (true, 32, saved)),
            (16, (false, 24, saved)),
            (18, (false, 8, None)),
            (19, (false, 8, None)),
        ] {
            assert_eq!(rules(&module(), offset), Some(expected), "{offset}");
        }
    }

    #[test]
    fn a_damaged_table_never_panics() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut damaged = |_| {
            let mut bytes = module();
            (0..3).for_each(|_| bytes[random.usize(..32)] = random.u8(..));
            rules(&bytes, 11)
        };
        assert!((0..20_000).filter_map(&mut damaged).count() > 10_000);
    }
}
