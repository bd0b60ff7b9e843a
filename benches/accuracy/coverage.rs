//! Which functions keep their counts by default.

use crate::agreement::portable;
use crate::perf::Place;
use crate::support::Saved;
use crate::support::timing::judged;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

const SLOW_CALL_NS: f64 = 100.0;
/// A time per call says nothing if it rests on less than this much time in a run.
const LEAST_NS: f64 = 1e6;

pub struct Coverage {
    ran: usize,
    counted: usize,
    /// The slow functions without a count, and their time per call.
    slow: Vec<(String, f64)>,
}

pub fn place(function: &Value) -> Place {
    let (file, name) = (function["file"].as_str().unwrap(), function["name"].as_str().unwrap());
    portable(&Place { file: file.into(), line: function["line"].as_u64().unwrap(), is_closure: name.ends_with('}') })
}

fn called(saved: &Saved) -> impl Iterator<Item = &Value> {
    saved.functions().iter().filter(|function| function["calls"].as_u64() > Some(0))
}

impl Coverage {
    /// `all` is a run that counted everything, and `total_ns` the time of each function and its callees in a plain run.
    pub fn of(default: &Saved, all: &Saved, total_ns: &BTreeMap<Place, f64>) -> Coverage {
        let site = |function: &Value| (place(function), function["column"].as_u64());
        let counted = BTreeSet::from_iter(called(default).map(site));
        let mut calls = BTreeMap::<Place, f64>::new();
        called(all)
            .for_each(|function| *calls.entry(place(function)).or_default() += function["calls"].as_f64().unwrap());
        let uncounted = Vec::from_iter(called(all).filter(|function| !counted.contains(&site(function))));
        let slow = uncounted.iter().filter_map(|function| {
            let each_ns = total_ns.get(&place(function)).filter(|&&ns| ns >= LEAST_NS)? / calls[&place(function)];
            (each_ns > SLOW_CALL_NS).then(|| (function["name"].as_str().unwrap().into(), each_ns))
        });
        let ran = called(all).count();
        Coverage { ran, counted: ran - uncounted.len(), slow: slow.collect() }
    }

    pub fn print(&self, package: &str, is_parser: bool) {
        let Coverage { ran, counted, slow } = self;
        let verdict = if is_parser { judged(2 * counted >= *ran) } else { "" };
        println!("{package:16}{counted:4} of {ran:3} {verdict:6}{:9} {}", slow.len(), judged(slow.is_empty()));
        slow.iter().for_each(|(name, ns)| println!("    {ns:.0} ns  {name}"));
    }
}
