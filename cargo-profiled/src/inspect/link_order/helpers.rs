//! The code without probes that the code that ran refers to: instances of std's generics, drop glue and the like.
//! No profile names it, and left where it is, it would keep most of the old pages in use.

use object::{File, Object, ObjectSection, ObjectSymbol, Symbol, SymbolFlags, elf};
use profiler_report::names;
use profiler_report::symbols::demangled;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

/// Further away than this is mostly what a panic needs.
const STEPS: usize = 2;

/// The helpers of `ran`, those with the most references for their size first. A function of one of the `profiled`
/// crates is none, as the profile shows that it did not run. Only x86-64's references are recognised.
pub fn of<'a>(binary: &File, symbols: &[Symbol<'a, '_>], ran: &[&'a str], profiled: &HashSet<&str>) -> Vec<&'a str> {
    let mut targets: HashMap<u64, usize> =
        symbols.iter().enumerate().map(|(index, symbol)| (symbol.address(), index)).collect();
    // Calls to other crates go through a table of addresses.
    for (slot, relocation) in binary.dynamic_relocations().into_iter().flatten() {
        targets.extend(targets.get(&relocation.addend().cast_unsigned()).map(|&target| (slot, target)));
    }
    let name = |index: usize| symbols[index].name().unwrap_or_default();
    let code = |index: usize| {
        let symbol = &symbols[index];
        binary.section_by_index(symbol.section_index()?).ok()?.data_range(symbol.address(), symbol.size()).ok()?
    };

    let mut listed: HashSet<&str> = ran.iter().copied().collect();
    let mut callers: Vec<usize> = (0..symbols.len()).filter(|&index| listed.contains(name(index))).collect();
    let mut helpers = Vec::new();
    for _ in 0..STEPS {
        let mut references: HashMap<usize, u64> = HashMap::new();
        for caller in callers {
            // Any four bytes may be an offset from their end. Few others lead exactly to the start of a function.
            for (bytes, end) in code(caller).unwrap_or_default().windows(4).zip(4u64..) {
                let offset = bytes.try_into().map_or(0, i32::from_le_bytes);
                let target = symbols[caller].address().wrapping_add(end).wrapping_add_signed(offset.into());
                targets.get(&target).into_iter().for_each(|&callee| *references.entry(callee).or_default() += 1);
            }
        }
        let is_unprofiled = |&index: &usize| !profiled.contains(names::crate_of(&demangled(name(index))));
        callers =
            references.keys().copied().filter(|&index| is_unique(&symbols[index])).filter(is_unprofiled).collect();
        callers.sort_by_key(|&index| (Reverse((references[&index] << 20) / symbols[index].size().max(1)), name(index)));
        callers.retain(|&index| listed.insert(name(index)));
        helpers.extend(callers.iter().map(|&index| name(index)));
    }
    helpers
}

/// A symbol that was private to its object file may have twins that the linker drops, and then warns about.
fn is_unique(symbol: &Symbol) -> bool {
    symbol.is_global()
        || matches!(symbol.flags(), SymbolFlags::Elf { st_other, .. } if st_other.visibility() == elf::STV_HIDDEN)
}
