//! The rows of functions by CPU time, and their hot spots.

use super::{Analysis, HotSpot, LineCost};
use crate::base::shortening::fitted;
use crate::base::text::printable;
use crate::base::{Interner, OrderBy, vec_of};
use std::cmp::Reverse;

/// A function, or several whose samples cannot be told apart.
#[derive(Clone, Copy, Debug, Default)]
pub struct Row {
    /// The one that has the samples, or `None` for what is outside all functions.
    pub function: Option<usize>,
    /// How many more share the row.
    pub others: u64,
    /// CPU time without callees that have probes.
    pub self_ns: u64,
    /// The same with them.
    pub total_ns: u64,
    /// Those of its functions that have a count.
    pub calls: u64,
    /// Whether any has none.
    pub is_uncounted: bool,
    /// Whether there may have been more.
    pub may_lack_calls: bool,
    /// The most that `self_ns` truly is, if counts have distorted it.
    pub self_bound: Option<u64>,
    /// The same for `total_ns`.
    pub total_bound: Option<u64>,
    /// Time blocked, and not idle.
    pub blocked_ns: u64,
}

impl Analysis<'_> {
    /// The rows that have a function which `is_wanted`, by falling self time.
    pub fn rows(&self, is_wanted: &dyn Fn(Option<usize>) -> bool) -> Vec<Row> {
        let mut order = vec_of((0..self.labels.len()).filter(|&own| self.is_seen(own)));
        // The first of a group has its samples, and gives it its name.
        order.order_by(|&index| Reverse(self.cpu.total_ns[index]));
        let (mut rows, mut places) = (Vec::<(Row, bool)>::new(), Interner::default());
        for index in order {
            let place = places.index(self.profile.functions[index].sample_group.as_deref().ok_or(index));
            match rows.get_mut(place) {
                Some((row, _)) => row.others += 1,
                None => rows.push((Row { function: Some(index), ..Row::default() }, false)),
            }
            let (row, is_selected) = &mut rows[place];
            row.self_ns += self.cpu.self_ns[index];
            row.total_ns = row.total_ns.max(self.cpu.total_ns[index]).max(row.self_ns);
            row.blocked_ns += self.waiting.stalled_ns[index];
            row.calls = row.calls.saturating_add(self.summaries[index].calls);
            row.is_uncounted |= self.summaries[index].is_uncounted;
            row.may_lack_calls |= self.summaries[index].may_lack_calls;
            if let Some(bounds) = &self.bounds {
                row.self_bound = row.self_bound.max(bounds.self_ns.get(&index).copied());
                row.total_bound = row.total_bound.max(bounds.total_ns.get(&index).copied());
            }
            *is_selected |= is_wanted(Some(index));
        }
        let outside_ns = self.cpu.whole_ns - self.cpu.self_ns.iter().sum::<u64>();
        let is_notable = outside_ns > 0 && outside_ns >= self.cpu.whole_ns / 100;
        rows.push((Row { self_ns: outside_ns, total_ns: outside_ns, ..Row::default() }, is_notable && is_wanted(None)));
        let mut rows = vec_of(rows.into_iter().filter(|row| row.1).map(|row| row.0));
        rows.order_by(|row| (Reverse([row.self_ns, row.total_ns, row.calls]), self.label(row.function)));
        rows
    }

    /// What shares are of. With bounds it is too long, and so they are the least that they can be.
    pub fn shared_ns(&self) -> u64 {
        self.bounds.as_ref().map_or(self.cpu.whole_ns, |bounds| bounds.whole_ns)
    }

    /// That of a function, or of what is outside all.
    pub fn hot_spot(&self, function: Option<usize>) -> Option<HotSpot> {
        let Some(function) = function else {
            let row = self.cpu.unprobed.iter().find(|row| row.caller.is_none())?;
            let place = format!("in {}", printable(&fitted(&row.frame.symbol, 50)));
            return Some(self.profile.cost_outside(&row.frame).hot_spot(place, row.ns, self.cpu.sample_ns()));
        };
        if self.cpu.missed_ns[function] > self.cpu.self_ns[function] / 2 {
            let words = "missed by samples, and measured with its short callees".into();
            return Some(HotSpot { words, ns: self.cpu.missed_ns[function] });
        }
        let spot = self.spot_at(self.lines[function].iter().find(|own| own.line > 0 || own.call.is_some())?);
        (spot.ns >= self.cpu.self_ns[function] / 8).then_some(spot)
    }

    /// One line of a function as a hot spot.
    pub fn spot_at(&self, cost @ LineCost { line, ns, call, .. }: &LineCost) -> HotSpot {
        let (words, ns) = match call.as_ref().map(|(name, ns)| (printable(name), *ns)) {
            Some((name, ns)) if *line == 0 => (format!("in {name}"), ns),
            Some((name, ns)) if name.contains(' ') => (format!("in {name}, at line {line}"), ns),
            Some((name, ns)) => (format!("in {name}, called at line {line}"), ns),
            None => (format!("at line {line}"), *ns),
        };
        cost.hot_spot(words, ns, self.cpu.sample_ns())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples;

    #[test]
    fn functions_that_samples_cannot_tell_apart_share_a_row_and_the_rest_has_one() {
        let mut sample = examples::blocked();
        sample.functions[2..].iter_mut().for_each(|own| own.sample_group = Some("group".into()));
        sample.functions[3].may_lack_calls = true;
        sample.sampling.stacks.push(vec![3]);
        let outside = crate::Sample { node: None, stack: 8, ns: 6, ..sample.threads[0].samples[0] };
        sample.threads[0].samples.push(outside);
        let analysis = Analysis::of(&sample);
        let rows = analysis.rows(&|_| true);
        let figures =
            rows.iter().map(|row| (row.function, [row.others, row.self_ns, row.total_ns, row.calls, row.blocked_ns]));
        let expected = [
            (Some(2), [1, 400, 400, 205, 6_000]),
            (Some(0), [0, 100, 600, 1, 0]),
            (Some(1), [0, 100, 500, 1, 0]),
            (None, [0, 6, 6, 0, 0]),
        ];
        assert_eq!(Vec::from_iter(figures), expected);
        assert!(rows[0].may_lack_calls && !rows[0].is_uncounted && analysis.shared_ns() == 606);
        assert_eq!(Vec::from_iter(analysis.rows(&|own| own == Some(3)).iter().map(|row| row.function)), [Some(2)]);
        assert_eq!(analysis.hot_spot(None).unwrap().words, "in memcpy");
    }

    #[test]
    fn a_function_that_samples_mostly_missed_has_no_hot_line() {
        let words = |missed: usize| {
            let mut sample = examples::sampled();
            sample.threads[0].samples[3..3 + missed].iter_mut().for_each(|own| own.is_missed = true);
            Analysis::of(&sample).hot_spot(Some(3)).unwrap().words
        };
        assert_eq!([0, 2].map(words), ["at line 4", "missed by samples, and measured with its short callees"]);
    }

    #[test]
    fn a_hot_spot_is_worded_by_what_is_known_and_has_the_time_of_its_call() {
        let sample = examples::sampled();
        let spot = |line, call: Option<&str>| {
            let call = call.map(|name| (name.into(), 70));
            let cost = LineCost { line, ns: 90, call, kernel_ns: None, kernel_cause: None };
            let HotSpot { words, ns } = Analysis::of(&sample).spot_at(&cost);
            format!("{ns} {words}")
        };
        assert_eq!(
            [spot(7, None), spot(7, Some("Vec::push")), spot(0, Some("Vec::push")), spot(7, Some("dropping Row"))],
            ["90 at line 7", "70 in Vec::push, called at line 7", "70 in Vec::push", "70 in dropping Row, at line 7"]
        );
    }

    #[test]
    fn a_hot_spot_has_a_known_place_and_an_eighth_of_its_functions_time() {
        let words = |lines: &[u32]| {
            let mut sample = examples::profile(&[("main", 1, 0)]);
            for (stack, &line) in lines.iter().enumerate() {
                let frames = vec![crate::Frame::probed(0, line)];
                sample.sampling.addresses.push(crate::Address { module: 0, offset: 1, frames });
                sample.sampling.stacks.push(vec![stack]);
                sample.threads[0].samples.push(crate::Sample { stack, ns: 100, ..Default::default() });
            }
            Analysis::of(&sample).hot_spot(Some(0)).map(|spot| spot.words)
        };
        assert_eq!(words(&[0, 0, 0, 0, 0, 0, 0, 5]).as_deref(), Some("at line 5"));
        assert_eq!(words(&[0, 0, 0, 0, 0, 0, 0, 0, 5]), None);
    }
}
