//! The amounts of each measure on a page. Each is at a node and a thread, so that the page can select by both.

use super::Subject;
use super::tree::Tree;
use crate::analysis::lines;
use profiler_report::{Analysis, Concern, Kind, Measure, Profile};
use serde::Serialize;
use std::borrow::Cow;
use std::collections::BTreeMap;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Layer {
    id: &'static str,
    title: &'static str,
    unit: &'static str,
    is_estimate: bool,
    sample_ns: f64,
    sides: Vec<Vec<u64>>,
    factors: Vec<f64>,
    pub lines: Vec<[u64; 7]>,
    bounds: BTreeMap<usize, [Option<u64>; 2]>,
    doubt_ns: Option<u64>,
    notes: Vec<String>,
}

pub struct Layers<'a> {
    pub subject: &'a Subject<'a>,
    pub analysis: &'a Analysis<'a>,
    /// As [`lines::listings`] gives them.
    pub listed_in: &'a [Option<usize>],
    pub tree: &'a mut Tree,
}

impl<'a> Layers<'a> {
    /// The subject's clock comes first, and calls last.
    pub fn gather(mut self) -> Vec<Layer> {
        let has = |own: &Profile, measure| {
            own.lacks(measure).is_none() && (measure != Measure::Cpu || own.usable_samples().next().is_some())
        };
        let mut measures =
            Vec::from_iter(Measure::ALL.into_iter().filter(|&measure| self.sides().all(|side| has(side, measure))));
        measures.sort_by_key(|&measure| measure != self.subject.clock);
        let mut layers = Vec::from_iter(measures.into_iter().map(|measure| self.layer(measure)));
        layers.retain(|layer| layer.sides.iter().any(|side| !side.is_empty()));
        let notes = self.warnings(Concern::All).chain(self.analysis.uncounted_note(true)).collect();
        let sides = self.sides().map(|profile| flat(self.tree.calls(profile))).collect();
        let (id, title, unit) = ("calls", "Calls, counted exactly", "count");
        layers.push(Layer { id, title, unit, sides, factors: self.factors(None), notes, ..Layer::default() });
        layers
    }

    /// This profile, and then any older one.
    fn sides(&self) -> impl Iterator<Item = &'a Profile> + use<'a> {
        [&self.subject.profile].into_iter().chain(self.subject.older.as_ref().map(|older| older.profile))
    }

    fn factors(&self, measure: Option<Measure>) -> Vec<f64> {
        let factor = |(profile, side): (&Profile, usize)| match (&self.subject.older, measure) {
            (None, _) | (_, Some(Measure::Peak | Measure::Live)) => 1.0,
            (Some(older), Some(Measure::Cpu)) => {
                older.comparison.cpu.own_ns[side] / profile.estimates().whole_ns.max(1) as f64
            }
            (Some(older), _) => older.factors[side],
        };
        self.sides().zip([1, 0]).map(factor).collect()
    }

    /// A comparison has these measures as probes saw them, of the functions that both runs timed.
    fn folded(&self, profile: &Profile, measure: Measure) -> Option<Profile> {
        let is_by_probes = matches!(measure, Measure::Elapsed | Measure::Allocations | Measure::Bytes);
        let (older, mut folded) =
            self.subject.older.as_ref().filter(|_| is_by_probes).map(|own| (own, profile.clone()))?;
        folded.fold(&older.comparison.folded);
        for node in folded.threads.iter_mut().flat_map(|thread| &mut thread.nodes).filter(|_| !measure.is_time()) {
            node.cost = if measure == Measure::Bytes { node.bytes } else { node.allocations };
        }
        Some(folded)
    }

    fn layer(&mut self, measure: Measure) -> Layer {
        let factors = self.factors(Some(measure));
        let mut layer = Layer { id: measure.word(), unit: measure.unit(), factors, ..Layer::default() };
        let mut has_stacks = true;
        for profile in self.sides() {
            let folded = self.folded(profile, measure).inspect(|_| has_stacks = false);
            let extended = folded.map_or_else(|| profile.on(measure), Cow::Owned);
            let rows = self.tree.rows(&extended);
            layer.sides.push(flat(self.tree.amounts(&extended, &rows)));
            let mut blocks = profile.threads.iter().flat_map(|own| &own.blocks);
            layer.is_estimate |=
                measure == Measure::Cpu || has_stacks && blocks.any(|own| !own.is_exact && own.figure(measure) > 0);
        }
        layer.lines = if has_stacks { self.lines(measure) } else { Vec::new() };
        let Analysis { profile, cpu, bounds, .. } = self.analysis;
        let (title, concern, note) = match measure {
            Measure::Cpu => ("CPU time, from samples", Concern::CpuTime, cpu.inference_note()),
            Measure::Elapsed => ("Elapsed time, from probes", Concern::ElapsedTime, profile.unwatched_note()),
            Measure::Wait => ("Elapsed time blocked", Concern::All, None),
            _ => (measure.title(), Concern::All, None),
        };
        let distortion = (concern != Concern::All).then(|| profile.distortion(measure == Measure::Cpu)).flatten();
        let notes = distortion.into_iter().chain(note).map(Into::into);
        (layer.title, layer.notes) = (title, self.warnings(concern).chain(notes).collect());
        if measure == Measure::Cpu {
            layer.sample_ns = cpu.sample_ns() * layer.factors[0];
            layer.notes.extend(cpu.missed_note());
        }
        // Bounds of two runs would give no bound on their difference.
        if let Some(bounds) = bounds.as_ref().filter(|_| measure == Measure::Cpu && self.subject.older.is_none()) {
            layer.bounds.extend(
                bounds.total_ns.iter().map(|(own, &ns)| (own + 1, [bounds.self_ns.get(own).copied(), Some(ns)])),
            );
            layer.doubt_ns = Some(bounds.whole_ns.saturating_sub(cpu.whole_ns));
        }
        layer
    }

    fn warnings(&self, concern: Concern) -> impl Iterator<Item = String> + use<> {
        let all = self.analysis.warnings().into_iter();
        all.filter(move |own| [concern, Concern::All].contains(&own.0)).map(|own| own.1)
    }

    fn lines(&mut self, measure: Measure) -> Vec<[u64; 7]> {
        let (profile, mut sums) = (&self.subject.profile, BTreeMap::<_, [u64; 3]>::new());
        for own @ (place, _) in lines::amounts(profile, measure) {
            let running = profile.running_at(&profile.threads[place.thread], place.node, place.stack);
            let (nodes, mut position) = (self.tree.nodes_of(&running), 0);
            for charge in lines::charges(profile, self.listed_in, own) {
                position += running[position..].iter().position(|&own| own == charge.function).unwrap_or(0);
                // What falls in a span is that span's own, and on a line of the function around it.
                let is_in_span = charge.costs[0] > 0 && profile.functions[running[0]].kind == Kind::Span;
                let node = nodes[if is_in_span { 0 } else { position }];
                let key = [node, place.thread, charge.listing + 1, charge.line as usize].map(|own| own as u64);
                sums.entry(key).or_default().iter_mut().zip(charge.costs).for_each(|(sum, cost)| *sum += cost);
            }
        }
        let entry = |([node, thread, listing, line], [own, total, kernel]): ([u64; 4], [u64; 3])| {
            [node, thread, listing, line, own, total, kernel]
        };
        sums.into_iter().map(entry).collect()
    }
}

fn flat(entries: Vec<[u64; 3]>) -> Vec<u64> {
    entries.into_iter().filter(|entry| entry[2] > 0).flatten().collect()
}
