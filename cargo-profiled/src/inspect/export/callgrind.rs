//! Callgrind's format.

use crate::analysis::arcs::{self, Arc};
use anyhow::Result;
use profiler_report::names_with_marks;
use profiler_report::text::printable;
use profiler_report::{Profile, Summary};
use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

/// Counts exist only on calls, so the calls that have no known caller are given these.
const STAND_INS: [&str; 2] = ["(outside timed code)", "(unknown callers)"];

/// Gives each text a number, and spells it out only the first time. A plain `(2)::f` would be misread.
#[derive(Default)]
struct Numbered<'a>(HashMap<&'a str, usize>);

impl<'a> Numbered<'a> {
    fn of(&mut self, text: &'a str) -> String {
        let next = self.0.len() + 1;
        match *self.0.entry(text).or_insert(next) {
            number if number == next => format!("({number}) {text}"),
            number => format!("({number})"),
        }
    }
}

pub fn render(profile: &Profile) -> Result<String> {
    let (tree, count) = (profile.combined_tree(), profile.functions.len());
    let mut summaries = profile.summaries();
    let mut places: Vec<(String, String, u32)> = (profile.functions.iter().zip(names_with_marks(&profile.functions)))
        .map(|(function, name)| (name, printable(function.file.trim()), function.line))
        .collect();
    places.extend(STAND_INS.map(|name| (name.into(), String::new(), 0)));
    places.iter_mut().filter(|place| place.1.is_empty()).for_each(|place| place.1 = "???".into());
    summaries.extend([Summary::default(); STAND_INS.len()]);

    let mut arcs = arcs::arcs(&tree, count);
    // Readers misread `calls=0`. An arc that only samples have seen had at least one of the untimed calls.
    let mut untimed: BTreeMap<usize, u64> = tree.untimed.iter().map(|entry| (entry.function, entry.calls)).collect();
    for arc in arcs.iter_mut().filter(|arc| arc.calls == 0) {
        arc.calls = 1;
        untimed.entry(arc.callee).and_modify(|calls| *calls = calls.saturating_sub(1));
    }
    let unknown = untimed.into_iter().filter(|&(_, calls)| calls > 0);
    arcs.extend(unknown.map(|(callee, calls)| Arc { caller: Some(count + 1), callee, calls, ..Arc::default() }));
    let mut callees = vec![Vec::new(); places.len()];
    arcs.into_iter().for_each(|arc| callees[arc.caller.unwrap_or(count)].push(arc));

    let own = |summary: &Summary| [summary.own, summary.allocations, summary.bytes];
    let totals = [0, 1, 2].map(|event| summaries.iter().map(|summary| own(summary)[event]).sum::<u64>());
    let events = if totals[1] > 0 { 3 } else { 1 };
    let costs = |costs: [u64; 3]| costs.map(|cost| cost.to_string())[..events].join(" ");
    let mut text = format!(
        "# callgrind format\nversion: 1\ncreator: profiler-rt\npositions: line\nevents: {}\nsummary: {}\n",
        ["ns", "Allocations", "Bytes"][..events].join(" "),
        costs(totals),
    );
    let (mut files, mut names) = (Numbered::default(), Numbered::default());
    for (((name, file, line), summary), callees) in places.iter().zip(&summaries).zip(&callees) {
        if summary.ran() || !callees.is_empty() {
            writeln!(text, "\nfl={}\nfn={}\n{line} {}", files.of(file), names.of(name), costs(own(summary)))?;
        }
        for arc in callees {
            let (name, file, callees_line) = &places[arc.callee];
            // Readers add up the calls into a function, so one back into it has no cost.
            writeln!(text, "cfi={}\ncfn={}", files.of(file), names.of(name))?;
            writeln!(text, "calls={} {callees_line}\n{line} {}", arc.calls, costs(arc.outermost))?;
        }
    }
    Ok(text)
}
