//! Turning recorders into a [`Profile`]: self times are derived here, and the probes' cost is taken off.

use super::record::{Recorder, Settle, Site};
use profiler_report::{Function, Node, Profile, Thread, Untimed, Verdict};
use std::collections::HashMap;
use std::ptr;

/// What probes cost, in ticks.
#[derive(Clone, Copy, Default)]
pub struct Costs {
    /// The part of a timed probe that falls between its two clock reads, and so in the callee's time.
    pub inside: f64,
    /// The rest of it, which falls in the caller's.
    pub outside: f64,
    /// The probe of a directly recursive call.
    pub recursive: f64,
    /// The probe of a call that is only counted.
    pub counted: f64,
}

/// One pass over the recorders.
pub struct Reading {
    now: u64,
    enabled: bool,
    settle: Settle,
    ns_per_tick: f64,
    costs: Costs,
    profile: Profile,
    function_index: HashMap<*const Site, usize>,
}

impl Reading {
    pub fn new(now: u64, enabled: bool, settle: Settle, ns_per_tick: f64, costs: Costs) -> Self {
        Reading {
            now,
            enabled,
            settle,
            ns_per_tick,
            costs,
            profile: Profile::default(),
            function_index: HashMap::new(),
        }
    }

    /// Reads `recorder` into the empty record `thread`.
    pub fn add_thread(&mut self, recorder: &Recorder, mut thread: Thread) {
        thread.nodes = self.read_tree(recorder);
        for tally in recorder.tallies() {
            let fast_calls = tally.fast_calls(self.settle);
            let calls = fast_calls + tally.refused.pending(self.settle);
            self.profile.probe_ns += self.ns(fast_calls as f64 * self.costs.counted);
            if calls > 0 {
                thread.untimed.push(Untimed { function: self.function(tally.site), calls });
            }
            if let Some(&index) = self.function_index.get(&ptr::from_ref(tally.site)) {
                let verdict = &mut self.profile.functions[index].verdict;
                *verdict = tally.verdict().max(*verdict);
            }
        }
        self.profile.calls_past_limits += recorder.past_limits.pending(self.settle);
        self.push(thread);
    }

    /// Reads the calls that no recorder could take into the empty record `thread`.
    pub fn add_strays(&mut self, sites: impl Iterator<Item = &'static Site>, mut thread: Thread) {
        for site in sites {
            if let calls @ 1.. = site.strays(self.settle) {
                thread.untimed.push(Untimed { function: self.function(site), calls });
            }
        }
        self.push(thread);
    }

    /// The profile, in which short functions are yet to be folded by [`Profile::merged`].
    pub fn finish(self) -> Profile {
        self.profile
    }

    fn push(&mut self, thread: Thread) {
        if !(thread.nodes.is_empty() && thread.untimed.is_empty()) {
            self.profile.threads.push(thread);
        }
    }

    fn read_tree(&mut self, recorder: &Recorder) -> Vec<Node> {
        struct Figures {
            site: &'static Site,
            parent: Option<usize>,
            calls: u64,
            self_ticks: f64,
            probe_ticks: f64,
            is_used: bool,
        }
        let Costs { inside, outside, recursive, .. } = self.costs;
        let mut paths: Vec<Figures> = Vec::new();
        for node in recorder.nodes() {
            let [calls, recursions, resumptions] =
                [&node.calls, &node.recursions, &node.resumptions].map(|counter| counter.pending(self.settle));
            let ticks = node.time.pending(node.ticks(self.now), self.enabled, self.settle) as f64;
            let entries = (calls + resumptions) as f64;
            let parent = node.parent.and_then(|parent| (parent.index as usize).checked_sub(1));
            match parent {
                Some(parent) => {
                    paths[parent].self_ticks -= ticks;
                    paths[parent].probe_ticks += entries * outside;
                }
                None => self.profile.probe_ns += self.ns(entries * outside),
            }
            paths.push(Figures {
                site: node.site,
                parent,
                calls: calls + recursions,
                self_ticks: ticks,
                probe_ticks: entries * inside + recursions as f64 * recursive,
                is_used: calls + recursions > 0 || ticks > 0.0,
            });
        }
        for index in (0..paths.len()).rev() {
            if let Figures { parent: Some(parent), is_used: true, .. } = paths[index] {
                paths[parent].is_used = true;
            }
        }

        let mut nodes = Vec::new();
        let mut new_index = Vec::with_capacity(paths.len());
        for path in &paths {
            new_index.push(nodes.len());
            if path.is_used {
                let subtracted_ns = self.ns(path.probe_ticks.min(path.self_ticks));
                self.profile.probe_ns += subtracted_ns;
                self.profile.subtracted_ns += subtracted_ns;
                nodes.push(Node {
                    parent: path.parent.map(|parent| new_index[parent]),
                    function: self.function(path.site),
                    calls: path.calls,
                    self_ns: self.ns(path.self_ticks - path.probe_ticks),
                });
            }
        }
        nodes
    }

    /// Negative times become 0.
    fn ns(&self, ticks: f64) -> u64 {
        (ticks * self.ns_per_tick).round() as u64
    }

    fn function(&mut self, site: &'static Site) -> usize {
        let functions = &mut self.profile.functions;
        *self.function_index.entry(site).or_insert_with(|| {
            let &Site { name, file, line, column, kind, .. } = site;
            functions.push(Function {
                name: name.to_string(),
                file: file.into(),
                line,
                column,
                kind,
                verdict: Verdict::Timed,
            });
            functions.len() - 1
        })
    }
}

/// Drains `recorder` into nothing, without allocating.
pub fn discard(recorder: &Recorder, now: u64, enabled: bool) {
    for node in recorder.nodes() {
        for counter in [&node.calls, &node.recursions, &node.resumptions] {
            counter.pending(Settle::Drain);
        }
        node.time.pending(node.ticks(now), enabled, Settle::Drain);
    }
    for tally in recorder.tallies() {
        tally.fast_calls(Settle::Drain);
        tally.refused.pending(Settle::Drain);
    }
    recorder.past_limits.pending(Settle::Drain);
}

/// Starts or stops the time of `recorder`'s open frames.
pub fn switch(recorder: &Recorder, now: u64, enabled: bool) {
    recorder.nodes().for_each(|node| node.time.switch(node.ticks(now), enabled));
}
