//! pprof's `profile.proto`, gzipped.

mod message;

use super::stacks;
use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use message::{Function, Location, Mapping, Pair, Sample};
use profiler_report::Profile;
use profiler_report::text::{distinct_names, printable};
use prost::Message;
use std::io::Write;

pub fn render(profile: &Profile) -> Result<Vec<u8>> {
    let (mut file, mut strings) = (message::Profile::default(), vec![String::new()]);
    let mut string = |text: &str| {
        strings.push(text.into());
        strings.len() as u64 - 1
    };

    let types = [("time", "nanoseconds"), ("calls", "count"), ("alloc_objects", "count"), ("alloc_space", "bytes")];
    let types = &types[..if profile.has_allocations() { 4 } else { 2 }];
    file.sample_types = types.iter().map(|(name, unit)| Pair(string(name), string(unit))).collect();

    let key = string("thread");
    for thread in &profile.threads {
        let label = Pair(key, string(&printable(&thread.name)));
        let mut add_sample = |stack: &[usize], values: [u64; 4]| {
            let locations = stack.iter().rev().map(|&function| function as u64 + 1).collect();
            file.samples.push(Sample { locations, values: values[..types.len()].into(), labels: vec![label] });
        };
        stacks::for_each(thread, profile.functions.len(), |node, stack| {
            add_sample(stack, [node.self_ns, node.calls, node.allocations, node.bytes]);
        })?;
        thread.untimed.iter().for_each(|entry| add_sample(&[entry.function], [0, entry.calls, 0, 0]));
    }

    // A mapping that has its functions, files and lines keeps pprof from looking for a binary.
    file.mappings.push(Mapping {
        id: 1,
        file: string("profiler-rt"),
        has_functions: true,
        has_files: true,
        has_lines: true,
    });
    for ((function, name), id) in profile.functions.iter().zip(distinct_names(&profile.functions)).zip(1..) {
        let line = function.line.into();
        file.locations.push(Location { id, mapping: 1, lines: vec![Pair(id, line)] });
        file.functions.push(Function { id, name: string(&name), file: string(&printable(&function.file)), line });
    }
    (file.strings, file.duration_ns, file.default_sample_type) = (strings, profile.wall_ns, file.sample_types[0].0);

    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(&file.encode_to_vec())?;
    Ok(gzip.finish()?)
}
