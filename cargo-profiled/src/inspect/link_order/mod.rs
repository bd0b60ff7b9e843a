//! `cargo profiled link-order`

mod helpers;

use super::input::Input;
use crate::analysis::arcs;
use crate::base::console::{self, say};
use anyhow::{Context, Result, bail};
use object::{Object, ObjectSymbol, SymbolKind};
use profiler_report::names;
use profiler_report::symbols::{Key, demangled};
use profiler_report::text::grouped;
use profiler_report::{Node, Profile, Thread};
use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};
use std::fs;
use std::path::PathBuf;

/// Write a symbol-ordering file that puts the code that ran together, with hot callers beside their callees
///
/// Give the file to rust-lld, the default linker on x86-64 Linux, in the same build that made the binary. The arcs of
/// short functions are known only from a run with --time all.
#[derive(clap::Args)]
#[command(after_help = "Example:
  cargo profiled run --time all
  cargo build --release
  cargo profiled link-order --binary target/release/app -o order.txt
  cargo rustc --release --bin app -- -Clink-arg=-Wl,--symbol-ordering-file=$PWD/order.txt -Wlinker-messages")]
pub struct LinkOrder {
    #[command(flatten)]
    input: Input,
    /// The plain build, not stripped, whose symbols are to be ordered
    #[arg(long, value_name = "FILE")]
    binary: PathBuf,
    /// Where to write the order [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

/// The symbols that one name stands for: the instances of a generic function, or the closures of one function.
#[derive(Default)]
struct Unit<'a> {
    symbols: Vec<&'a str>,
    bytes: u64,
    calls: u64,
}

impl LinkOrder {
    pub fn run(self) -> Result<()> {
        let (profile, name) = (self.input.load()?, self.binary.display());
        let bytes = fs::read(&self.binary).with_context(|| name.to_string())?;
        let binary = object::File::parse(&*bytes).with_context(|| format!("{name} is not an ELF binary"))?;
        let code = Vec::from_iter(binary.symbols().filter(|own| own.kind() == SymbolKind::Text && own.is_definition()));
        let symbols = Vec::from_iter(code.iter().filter_map(|symbol| Some((symbol.name().ok()?, symbol.size()))));
        if symbols.is_empty() {
            bail!("{name} has no symbols: build it with `strip = false`");
        }
        if symbols.iter().any(|symbol| symbol.0.contains("profiler_rt4live")) {
            bail!("{name} is a profiled build, whose symbols have other names: give the plain one");
        }
        let units = order(&profile, &symbols);
        if units.is_empty() {
            bail!("{name} has no symbol for any function in the profile: it is another program, or all are inlined");
        }
        let ran: Vec<&str> = units.iter().flat_map(|unit| unit.symbols.iter().copied()).collect();
        let crates = profile.functions.iter().map(|function| names::crate_of(&function.name)).collect();
        let helpers = helpers::of(&binary, &code, &ran, &crates);
        console::deliver(self.output.as_deref(), ([&ran[..], &helpers].concat().join("\n") + "\n").as_bytes())?;
        let [all, ran, helpers] = [symbols.len(), ran.len(), helpers.len()].map(|count| grouped(count as u64));
        say("note", &format!("of {all} symbols, ordered {ran} that ran and {helpers} without probes that they use"));
        Ok(())
    }
}

/// Joins chains of units along the busiest arcs first, as Pettis and Hansen do, and then sorts the chains by their
/// calls per byte.
fn order<'a>(profile: &Profile, symbols: &[(&'a str, u64)]) -> Vec<Unit<'a>> {
    let (mut units, unit_of) = units(profile, symbols);
    let mut arcs = arcs::arcs(&tree_of_units(&profile.combined_tree(), &unit_of), units.len());
    arcs.sort_by_key(|arc| Reverse(arc.calls));
    let mut chains: Vec<VecDeque<usize>> = (0..units.len()).map(|unit| [unit].into()).collect();
    let mut chain_of: Vec<usize> = (0..units.len()).collect();
    for (caller, callee) in arcs.iter().filter_map(|arc| Some((arc.caller?, arc.callee))) {
        if chain_of[caller] == chain_of[callee] {
            continue;
        }
        // The shorter chain moves, to whichever end of the other brings the two closer.
        let is_caller_shorter = chains[chain_of[caller]].len() < chains[chain_of[callee]].len();
        let [staying, moving] = if is_caller_shorter { [callee, caller] } else { [caller, callee] };
        let mut moved = Vec::from(std::mem::take(&mut chains[chain_of[moving]]));
        if 2 * moved.iter().take_while(|&&unit| unit != moving).count() >= moved.len() {
            moved.reverse();
        }
        let (target, chain) = (chain_of[staying], &mut chains[chain_of[staying]]);
        let goes_first = if chain.len() == 1 { moving == caller } else { chain.front() == Some(&staying) };
        for unit in moved {
            chain_of[unit] = target;
            if goes_first { chain.push_front(unit) } else { chain.push_back(unit) }
        }
    }
    chains.sort_by_cached_key(|chain| {
        let sum = |figure: fn(&Unit) -> u64| chain.iter().map(|&unit| u128::from(figure(&units[unit]))).sum::<u128>();
        Reverse((sum(|unit| unit.calls) << 32) / sum(|unit| unit.bytes).max(1))
    });
    chains.iter().flatten().map(|&unit| std::mem::take(&mut units[unit])).collect()
}

/// The units of the functions that ran, and each function's, unless it has been inlined everywhere.
fn units<'a>(profile: &Profile, symbols: &[(&'a str, u64)]) -> (Vec<Unit<'a>>, Vec<Option<usize>>) {
    let keys: Vec<Option<Key>> = profile.functions.iter().map(|function| Key::all_of(&function.name).next()).collect();
    let mut known: HashMap<&Key, Option<usize>> = keys.iter().flatten().map(|key| (key, None)).collect();
    let mut units: Vec<Unit> = Vec::new();
    let mut distinct = symbols.to_vec();
    distinct.sort_unstable();
    distinct.dedup_by_key(|symbol| symbol.0);
    for (symbol, bytes) in distinct {
        let name = demangled(symbol);
        let Some((&key, _)) = Key::all_of(&name).find_map(|key| known.get_key_value(&key)) else { continue };
        let index = *known.entry(key).or_default().get_or_insert(units.len());
        units.resize_with(units.len().max(index + 1), Unit::default);
        units[index].symbols.push(symbol);
        units[index].bytes = units[index].bytes.saturating_add(bytes);
    }
    let unit_of: Vec<Option<usize>> = keys.iter().map(|key| known[key.as_ref()?]).collect();
    for (unit, summary) in unit_of.iter().zip(profile.summaries()) {
        unit.inspect(|&unit| units[unit].calls += summary.calls);
    }
    (units, unit_of)
}

/// The tree with units for functions. An inlined function's calls are made by the one that it is inlined into.
fn tree_of_units(tree: &Thread, unit_of: &[Option<usize>]) -> Thread {
    let (mut nodes, mut host): (Vec<Node>, Vec<Option<usize>>) = Default::default();
    for node in &tree.nodes {
        let parent = node.parent.and_then(|parent| host[parent]);
        nodes.extend(unit_of[node.function].map(|function| Node { parent, function, ..*node }));
        host.push(unit_of[node.function].map_or(parent, |_| Some(nodes.len() - 1)));
    }
    Thread { nodes, ..Thread::default() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use profiler_report::examples::profile;

    #[test]
    fn hot_callers_are_beside_their_callees_across_inlined_functions() {
        let sample = profile(&[
            ("a::main", 1, 1),
            ("a::main;a::rare", 2, 1),
            ("a::main;a::hot", 50, 1),
            ("a::main;a::hot;a::inlined", 900, 1),
            ("a::main;a::hot;a::inlined;a::leaf", 900, 1),
        ]);
        let symbols = ["_ZN1a4coldE", "_ZN1a3hotE", "_ZN1a4leafE", "_ZN1a4mainE", "_ZN1a4rareE", "_ZN1a4leafE.llvm.12"];
        let order: Vec<&str> =
            order(&sample, &symbols.map(|name| (name, 8))).into_iter().flat_map(|unit| unit.symbols).collect();
        assert_eq!(order, ["_ZN1a4rareE", "_ZN1a4mainE", "_ZN1a3hotE", "_ZN1a4leafE", "_ZN1a4leafE.llvm.12"]);
    }
}
