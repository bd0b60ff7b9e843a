//! Who holds the peak, who leaks and who churns.

use super::Table;
use crate::analysis::{Memory, PlacedBlocks, ranked_blocks};
use crate::base::shortening::fitted;
use crate::base::text::{duration, hidden, percent, printable, quantity, roughly, size};
use crate::base::{OrderBy, vec_of};
use crate::model::{Blocks, Measure};
use std::cmp::Reverse;

/// A row needs this share of its measure.
const LEAST_PERCENT: f64 = 1.0;
/// The standard library leaves less than this behind in any program.
const STDS_BYTES: u64 = 16 << 10;
/// Fewer allocations, or less growth, cost no time that a first report should speak of.
const MANY_BLOCKS: u64 = 1_000;
const LARGE_BYTES: u64 = 1_000_000;
const CHURN_HEADINGS: [&str; 3] = ["allocs", "bytes", "soon freed"];
const TYPE_COLUMNS: usize = 44;
const MEASURES: [Measure; 4] = [Measure::Peak, Measure::Live, Measure::Allocations, Measure::Bytes];

/// The sums of those of `placed` that have a `key`, with the most of `measure` first.
fn ranked<'a, K: Ord + Copy>(
    placed: &'a [PlacedBlocks],
    key: &dyn Fn(&'a PlacedBlocks) -> Option<K>,
    measure: Measure,
) -> Vec<(K, Blocks)> {
    ranked_blocks(placed, &|own| key(own).filter(|_| own.1.figure(measure) > 0), &|sum| sum.figure(measure))
}

fn amount(blocks: &Blocks, measure: Measure) -> String {
    match blocks.figure(measure) {
        0 => "-".into(),
        figure if measure == Measure::Allocations && !blocks.is_exact => format!("~{}", roughly(figure, 3)),
        figure => format!("{}{}", if blocks.is_exact { "" } else { "~" }, measure.show(figure)),
    }
}

fn type_label(name: Option<&str>) -> String {
    name.map_or("unknown type".into(), |name| fitted(&printable(name), TYPE_COLUMNS))
}

impl Table<'_> {
    fn placed_blocks(&self) -> Vec<PlacedBlocks> {
        let mut placed = self.profile.placed_blocks();
        placed.retain(|own| self.selects(own.0) || own.1.type_name.as_deref().is_some_and(|name| self.names(name)));
        placed
    }

    #[inline(never)]
    pub(super) fn memory_sections(&mut self) {
        if !self.profile.has_allocations() {
            return;
        }
        let (whole, placed) = (self.analysis.memory.whole.clone(), self.placed_blocks());
        let growth_bytes = whole.peak_bytes.max(whole.bytes / 2);
        self.heap_line(&whole);
        self.resident_line();
        let left =
            if self.profile.heap.has_returned { "never freed" } else { "still live, as `main` had not returned" };
        for (measure, brief_rows, title) in [
            (Measure::Peak, 3, "held at the peak"),
            (Measure::Live, 2, left),
            (Measure::Allocations, 3, "allocated most often"),
            (Measure::Bytes, 1, "grown by reallocation, which `with_capacity` avoids"),
        ] {
            let only_growth = measure == Measure::Bytes;
            let counts = |own: &PlacedBlocks| own.1.is_growth || !only_growth;
            let share_of = |sum: &Blocks, measure| percent(sum.figure(measure), whole.figure(measure));
            let is_notable = |sum: &Blocks| match only_growth {
                true => share_of(sum, Measure::Allocations).max(percent(sum.bytes, growth_bytes)) >= LEAST_PERCENT,
                false => share_of(sum, measure) >= LEAST_PERCENT,
            };
            let is_decisive = |sum: &Blocks| match measure {
                Measure::Live => {
                    sum.live_bytes > STDS_BYTES && percent(sum.live_bytes, whole.peak_bytes) >= LEAST_PERCENT
                }
                Measure::Allocations => sum.allocations >= MANY_BLOCKS,
                Measure::Bytes => sum.allocations >= MANY_BLOCKS || sum.bytes >= LARGE_BYTES,
                _ => sum.peak_bytes > STDS_BYTES,
            };
            let mut rows = ranked(&placed, &|own| counts(own).then_some(own.0), measure);
            rows.retain(|(function, sum)| {
                let is_stds = measure == Measure::Live && function.is_none() && sum.live_bytes <= STDS_BYTES;
                is_notable(sum) && !is_stds && (!self.style.is_brief || is_decisive(sum))
            });
            rows.truncate(if self.style.is_brief { brief_rows } else { self.fewer_rows() });
            for (position, &(function, ref sum)) in rows.iter().enumerate() {
                let soon_freed = format!("{:.0}%", percent(sum.short_lived, sum.allocations));
                let soon_freed = if self.profile.knows_heap() { soon_freed } else { "-".into() };
                let figure = amount(sum, measure);
                let (headings, cells): (&[&str], _) = match measure {
                    Measure::Allocations => (&CHURN_HEADINGS, vec![figure, amount(sum, Measure::Bytes), soon_freed]),
                    Measure::Bytes => (&CHURN_HEADINGS[..2], vec![amount(sum, Measure::Allocations), figure]),
                    _ => (&[measure.word(), "share"], vec![figure, format!("{:.0}%", share_of(sum, measure))]),
                };
                if position == 0 {
                    self.grid.columns(&[11, 8]);
                    self.grid.heading(headings.iter().copied(), title);
                }
                let is_its = |own: &PlacedBlocks| counts(own) && own.0 == function;
                let types = ranked(&placed, &|own| is_its(own).then_some(own.1.type_name.as_deref()), measure);
                let mostly =
                    if percent(types[0].1.figure(measure), sum.figure(measure)) < 90.0 { " and more" } else { "" };
                let kind = types[0].0.map(|name| format!(": {}{mostly}", type_label(Some(name)))).unwrap_or_default();
                let kind = match percent(sum.untouched_bytes, sum.figure(measure)).min(100.0) {
                    share @ 10.0.. if measure == Measure::Peak => format!("{kind}, {share:.0}% never touched"),
                    _ => kind,
                };
                self.grid.row(cells, self.analysis.label(function)).between("", &kind);
            }
        }
        if !self.style.is_brief || placed.iter().all(|own| own.1.type_name.is_none()) {
            self.types_section(&placed, &whole);
        }
    }

    fn heap_line(&mut self, whole: &Blocks) {
        let all = format!("{} of {}", quantity(whole.allocations, "allocation", "allocations"), size(whole.bytes));
        let when = duration(self.profile.heap.peak_at_ns.saturating_sub(self.profile.start_ns));
        let which = if self.profile.processes.len() > 1 { " in one process" } else { "" };
        let (peak, live) = (size(whole.peak_bytes), size(whole.live_bytes));
        let levels = format!("a peak of {peak}{which} after {when}, {live} live at the end, ");
        self.grid.title(&format!("Heap: {}{all}", if self.profile.knows_heap() { &levels } else { "" }));
    }

    fn resident_line(&mut self) {
        if self.profile.resident_bytes == 0 || !self.profile.knows_heap() || !self.style.filter.is_empty() {
            return;
        }
        let [rust, c, rest] = self.profile.resident_parts();
        // Where `malloc` has no hook, C seems to hold nothing.
        let (of_c, among_rest) = if c > 0 { (format!(" {} C's,", size(c)), "") } else { (String::new(), "C's heap, ") };
        let [whole, rust, rest] = [self.profile.resident_bytes, rust, rest].map(size);
        self.grid.text(format!(
            "In RAM at most: {whole}, of which {rust} Rust's heap,{of_c} and {rest} {among_rest}code, stacks, mappings and free blocks"
        ));
    }

    fn types_section(&mut self, placed: &[PlacedBlocks], whole: &Blocks) {
        if placed.iter().all(|own| own.1.type_name.is_none()) {
            return self.grid.note(
                "Types need the binary's debug information: `debug = 1` under `[profile.release]` in Cargo.toml.",
            );
        }
        let memory = &self.analysis.memory;
        let rows = ranked_blocks(placed, &|own| Some(own.1.type_name.as_deref()), &|sum| memory.main_measure(sum).1);
        self.grid.columns(&[11, 8, 10, 8]);
        self.grid.heading(MEASURES.map(Measure::word), "by type");
        for (name, sum) in rows.into_iter().take(self.section_rows()) {
            // Whoever holds it matters more than whoever makes it most often.
            let holds = percent(sum.peak_bytes, whole.peak_bytes) >= LEAST_PERCENT;
            let measure = if holds { Measure::Peak } else { memory.main_measure(&sum).0 };
            let cells = MEASURES.map(|measure| amount(&sum, measure));
            let makers = ranked(placed, &|own| (own.1.type_name.as_deref() == name).then_some(own.0), measure);
            let Some((maker, made)) = makers.first() else { continue };
            let part = percent(made.figure(measure), sum.figure(measure));
            let part = if part < 95.0 { format!("{part:.0}% ") } else { String::new() };
            let is_makers = |own: &PlacedBlocks| own.0 == *maker && own.1.type_name.as_deref() == name;
            let allocations: u64 = placed.iter().filter(|own| is_makers(own)).map(|own| own.1.allocations).sum();
            let is_only_holder = matches!(measure, Measure::Peak | Measure::Live) && allocations < sum.allocations / 2;
            let before = format!("{}, {part}{} ", type_label(name), if is_only_holder { "held by" } else { "from" });
            self.grid.row(cells, &self.analysis.name(*maker)).between(&before, "");
        }
    }

    /// The table for an order by memory.
    pub(super) fn on_memory(&mut self, measure: Measure) {
        let (Memory { own, total, whole }, labels) = (&self.analysis.memory, &self.analysis.labels);
        let is_shown = |&index: &usize| total[index].figure(measure) > 0 && self.selects(Some(index));
        let mut rows = vec_of((0..labels.len()).filter(is_shown));
        rows.order_by(|&index| (Reverse([own, total].map(|sums| sums[index].figure(measure))), &labels[index]));
        self.heap_line(whole);
        self.grid.columns(&[8; 5]);
        self.grid.spare(&[4]);
        self.grid.heading(
            MEASURES.map(|own| own.word().to_owned()).into_iter().chain([format!("total {}", measure.word())]),
            "function",
        );
        for &index in rows.iter().take(self.style.rows) {
            let cells = MEASURES.map(|measure| amount(&own[index], measure));
            self.grid.row(cells.into_iter().chain([amount(&total[index], measure)]), &self.analysis.labels[index]);
        }
        hidden(rows.len().saturating_sub(self.style.rows), self.style.all_rows)
            .inspect(|sentence| self.grid.note(sentence));
        self.types_section(&self.placed_blocks(), whole);
    }
}

#[cfg(test)]
mod tests {
    use crate::examples::allocating;
    use crate::views::table::{Style, render};

    #[test]
    fn the_report_leads_with_who_holds_leaks_churns_and_grows() {
        let expected = "Heap: a peak of 9.00 kB after 70 ns, 320 B live at the end, 1,006 allocations of 24.1 kB
       peak     share  held at the peak
    8.00 kB       89%  outer (src/main.rs:3): Vec<u8>
   ~1.00 kB       11%  inner (src/main.rs:4): Box<Node>
       live     share  never freed
     ~320 B      100%  inner (src/main.rs:4): Box<Node>
     allocs     bytes  soon freed  allocated most often
     ~1,000  ~16.0 kB         50%  inner (src/main.rs:4): Box<Node>
     allocs     bytes  grown by reallocation, which `with_capacity` avoids
          1   8.00 kB  outer (src/main.rs:3): Vec<u8>
       peak      live      allocs     bytes  by type
   ~1.00 kB    ~320 B      ~1,000  ~16.0 kB  Box<Node>, from inner
    8.00 kB         -           1   8.00 kB  Vec<u8>, from outer
          -         -           5      50 B  unknown type, from main
";
        let (mut sample, table) = (allocating(), render(&allocating(), Style::default()));
        assert!(table.starts_with(expected), "{table}");
        sample.heap.has_returned = false;
        assert!(!render(&sample, Style::default()).contains("never freed"));
    }

    #[test]
    fn a_type_is_not_said_to_come_from_one_who_holds_it_and_makes_little_of_it() {
        let mut sample = allocating();
        sample.threads[0].blocks[1].type_name = Some("Vec<u8>".into());
        let table = render(&sample, Style::default());
        assert!(table.contains("Vec<u8>, 89% held by outer\n"), "{table}");
    }
}
