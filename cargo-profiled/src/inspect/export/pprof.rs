//! pprof's `profile.proto`, gzipped. The numbers below are those of its fields.

use super::stacks;
use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use profiler_report::Profile;
use profiler_report::text::{distinct_names, printable};
use std::io::Write;

/// A protocol buffer that is being written.
#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    fn varint(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
    }

    fn of(fields: &[(u64, u64)]) -> Message {
        Message::packed(fields.iter().flat_map(|&(field, number)| [field << 3, number]))
    }

    fn packed(numbers: impl IntoIterator<Item = u64>) -> Message {
        let mut message = Message::default();
        numbers.into_iter().for_each(|number| message.varint(number));
        message
    }

    fn nest(&mut self, field: u64, bytes: &[u8]) {
        self.varint(field << 3 | 2);
        self.varint(bytes.len() as u64);
        self.0.extend(bytes);
    }
}

pub fn render(profile: &Profile) -> Result<Vec<u8>> {
    let (mut file, mut strings) = (Message::default(), vec![String::new()]);
    let mut string = |text: &str| {
        strings.push(text.into());
        strings.len() as u64 - 1
    };

    let types = [("time", "nanoseconds"), ("calls", "count"), ("alloc_objects", "count"), ("alloc_space", "bytes")];
    let types: Vec<_> = types[..if profile.has_allocations() { 4 } else { 2 }]
        .iter()
        .map(|(name, unit)| (string(name), string(unit)))
        .collect();
    types.iter().for_each(|&(name, unit)| file.nest(1, &Message::of(&[(1, name), (2, unit)]).0));

    let key = string("thread");
    for thread in &profile.threads {
        let label = Message::of(&[(1, key), (2, string(&printable(&thread.name)))]);
        let mut add_sample = |stack: &[usize], values: [u64; 4]| {
            let mut sample = Message::default();
            sample.nest(1, &Message::packed(stack.iter().rev().map(|&function| function as u64 + 1)).0);
            sample.nest(2, &Message::packed(values.into_iter().take(types.len())).0);
            sample.nest(3, &label.0);
            file.nest(2, &sample.0);
        };
        stacks::for_each(thread, profile.functions.len(), |node, stack| {
            add_sample(stack, [node.self_ns, node.calls, node.allocations, node.bytes]);
        })?;
        thread.untimed.iter().for_each(|entry| add_sample(&[entry.function], [0, entry.calls, 0, 0]));
    }

    // A mapping that has its functions, files and lines keeps pprof from looking for a binary.
    file.nest(3, &Message::of(&[(1, 1), (5, string("profiler-rt")), (7, 1), (8, 1), (9, 1)]).0);
    for ((function, name), id) in profile.functions.iter().zip(distinct_names(&profile.functions)).zip(1..) {
        let mut location = Message::of(&[(1, id), (2, 1)]);
        location.nest(4, &Message::of(&[(1, id), (2, function.line.into())]).0);
        file.nest(4, &location.0);
        // With a system name, pprof would strip `<...>` from the name as if it were C++.
        let (name, source) = (string(&name), string(&printable(&function.file)));
        file.nest(5, &Message::of(&[(1, id), (2, name), (4, source), (5, function.line.into())]).0);
    }
    strings.iter().for_each(|text| file.nest(6, text.as_bytes()));
    file.0.extend(Message::of(&[(10, profile.wall_ns), (14, types[0].0)]).0);

    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(&file.0)?;
    Ok(gzip.finish()?)
}
