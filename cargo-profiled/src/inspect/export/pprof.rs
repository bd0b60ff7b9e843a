//! pprof's `profile.proto`, gzipped.

mod message;

use super::stacks;
use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use message::{Function, Location, Mapping, Pair, Sample};
use profiler_report::names_with_marks;
use profiler_report::text::printable;
use profiler_report::{Measure, Profile};
use prost::Message;
use std::io::Write;

/// The measures whose paths are not those of the times, with their names.
const FURTHER: [(Measure, &str); 5] = [
    (Measure::Allocations, "alloc_objects"),
    (Measure::Bytes, "alloc_space"),
    (Measure::Live, "inuse_space"),
    (Measure::Peak, "peak_space"),
    (Measure::Wait, "delay"),
];

pub fn render(measured: &Profile, clock: Measure) -> Result<Vec<u8>> {
    let profile = &*measured.on(clock);
    let (mut file, mut strings) = (message::Profile::default(), vec![String::new()]);
    let mut string = |text: &str| {
        strings.push(text.into());
        strings.len() as u64 - 1
    };

    let mut types = vec![("time", "nanoseconds"), ("calls", "count")];
    let further = Vec::from_iter(FURTHER.iter().filter(|(measure, ..)| measured.lacks(*measure).is_none()));
    let first_further = types.len();
    types.extend(further.iter().map(|&&(measure, name)| (name, measure.unit())));
    file.sample_types = types.iter().map(|(name, unit)| Pair(string(name), string(unit))).collect();

    let key = string("thread");
    let labels = Vec::from_iter(profile.threads.iter().map(|thread| Pair(key, string(&printable(&thread.name)))));
    let mut add_sample = |label: Pair, stack: &mut dyn Iterator<Item = usize>, column: usize, figures: &[u64]| {
        let mut values = vec![0; types.len()];
        values[column..][..figures.len()].copy_from_slice(figures);
        let locations = stack.map(|function| function as u64 + 1).collect();
        file.samples.push(Sample { locations, values, labels: vec![label] });
    };
    for (thread, &label) in profile.threads.iter().zip(&labels) {
        stacks::for_each(thread, profile.functions.len(), |node, stack| {
            add_sample(label, &mut stack.iter().rev().copied(), 0, &[node.cost, node.calls]);
        })?;
        thread.untimed.iter().for_each(|entry| add_sample(label, &mut [entry.function].into_iter(), 1, &[entry.calls]));
    }
    for (&&(measure, ..), column) in further.iter().zip(first_further..) {
        // Types and causes are left out, or no function would have a flat figure.
        let (layer, is_function) = (measured.on(measure), |function: &usize| *function < measured.functions.len());
        for (thread, &label) in layer.threads.iter().zip(&labels) {
            stacks::for_each(thread, layer.functions.len(), |node, stack| {
                if node.cost > 0 {
                    add_sample(label, &mut stack.iter().rev().copied().filter(is_function), column, &[node.cost]);
                }
            })?;
        }
    }

    // A mapping that has its functions, files and lines keeps pprof from looking for a binary.
    let name = string("profiler-rt");
    file.mappings.push(Mapping { id: 1, file: name, has_functions: true, has_files: true, has_lines: true });
    for ((function, name), id) in profile.functions.iter().zip(names_with_marks(&profile.functions)).zip(1..) {
        let line = function.line.into();
        file.locations.push(Location { id, mapping: 1, lines: vec![Pair(id, line)] });
        file.functions.push(Function { id, name: string(&name), file: string(&printable(&function.file)), line });
    }
    (file.strings, file.duration_ns, file.default_sample_type) = (strings, profile.wall_ns, file.sample_types[0].0);

    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(&file.encode_to_vec())?;
    Ok(gzip.finish()?)
}
