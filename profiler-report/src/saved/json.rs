//! The saved form of a profile. `docs/format.md` describes it; a change that old readers would misread needs a new
//! [`VERSION`].

use super::checks;
use super::records::{Await, Futures, Heap, Kind, Run, Sampling, Saved, SourceFile, Thread, Timing, Track, object};
use crate::model::{self, Durations, Function, Profile};
use crate::saved::Totals;
use miniserde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::io::{self, Read};

const FORMAT: &str = "profiler-rt";
/// The version of the format that this release writes. The first is the same but that every function has a count.
pub const VERSION: u64 = 2;
/// Longer input is refused. A million call paths take about 100 MB.
const MAX_INPUT_BYTES: u64 = 2 << 30;

#[derive(Deserialize)]
struct Header {
    format: String,
    version: u64,
}

object! {
    /// Keys that have been added since the first release are optional, here and below.
    struct Document {
        format: String,
        version: u64,
        processes: Vec<u32>,
        start_ns: u64,
        wall_ns: u64,
        cpu_ns: u64,
        plain_cpu_ns: Option<u64>,
        children_cpu_ns: Option<u64>,
        runs: Option<Vec<Run>>,
        probe_ns: u64,
        subtracted_ns: u64,
        silent_children: u64,
        lost_processes: Option<u64>,
        cut_processes: Option<u64>,
        cut_ns: Option<u64>,
        sandboxed_ns: Option<u64>,
        calls_past_limits: u64,
        lacks_line_tables: Option<bool>,
        page_faults: Option<u64>,
        peak_resident_bytes: Option<u64>,
        peak_bytes: Option<u64>,
        live_bytes: Option<u64>,
        heap: Option<Heap>,
        functions: Vec<FunctionRecord>,
        sources: Option<Vec<SourceFile>>,
        threads: Vec<Thread>,
        awaits: Option<Vec<Await>>,
        sampling: Sampling,
        tracks: Vec<Track>,
    }
}

object! {
    /// Sums and percentiles are for other readers, such as jq. Ours derives them again from the trees and the histogram.
    struct FunctionRecord {
        name: String,
        file: String,
        line: u32,
        column: u32,
        kind: Kind,
        digest: Option<u32>,
        tiny: Option<bool>,
        reply_lines: Option<Vec<u32>>,
        verdict: Timing,
        calls: Option<u64>,
        calls_may_be_short: Option<bool>,
        timed_calls: u64,
        requested: Option<bool>,
        sample_group: Option<String>,
        abandoned_calls: Option<u64>,
        self_ns: Option<u64>,
        total_ns: Option<u64>,
        sampled_self_ns: Option<u64>,
        sampled_total_ns: Option<u64>,
        self_wait_ns: Option<u64>,
        total_wait_ns: Option<u64>,
        allocations: u64,
        bytes: u64,
        total_allocations: u64,
        total_bytes: u64,
        peak_bytes: Option<u64>,
        live_bytes: Option<u64>,
        total_peak_bytes: Option<u64>,
        total_live_bytes: Option<u64>,
        short_lived_allocations: Option<u64>,
        memory_is_estimated: Option<bool>,
        p50_ns: Option<u64>,
        p95_ns: Option<u64>,
        p99_ns: Option<u64>,
        p999_ns: Option<u64>,
        max_ns: Option<u64>,
        histogram: Vec<(u64, u64)>,
        futures: Option<Futures>,
    }
}

/// `profile`, which must be as it was observed, as one line of JSON.
pub fn render(profile: &Profile) -> String {
    let (estimates, waiting) = (profile.inferred().estimates(), profile.knows_waits().then(|| profile.waiting()));
    let (memory, if_known) = (profile.memory(), |figure: u64| profile.knows_heap().then_some(figure));
    let rows = profile.functions.iter().cloned().zip(profile.summaries()).enumerate();
    let records = rows.map(|(index, (function, summary))| FunctionRecord {
        name: function.name,
        file: function.file,
        line: function.line,
        column: function.column,
        kind: Saved::save(&function.kind),
        digest: Some(function.digest),
        tiny: Some(function.is_tiny),
        reply_lines: Some(function.reply_lines),
        // The first release has no such verdict.
        verdict: Saved::save(if function.timing == model::Timing::Requested {
            &model::Timing::Timed
        } else {
            &function.timing
        }),
        calls: summary.count(),
        calls_may_be_short: Some(function.may_lack_calls),
        timed_calls: summary.timed_calls,
        requested: Some(function.timing == model::Timing::Requested),
        sample_group: function.sample_group,
        abandoned_calls: Some(function.abandoned_calls),
        self_ns: summary.timed.then_some(summary.own),
        total_ns: summary.timed.then_some(summary.total),
        sampled_self_ns: (estimates.whole_ns > 0).then(|| estimates.self_ns[index]),
        sampled_total_ns: (estimates.whole_ns > 0).then(|| estimates.total_ns[index]),
        self_wait_ns: waiting.as_ref().map(|waiting| waiting.self_ns[index]),
        total_wait_ns: waiting.as_ref().map(|waiting| waiting.total_ns[index]),
        allocations: memory.own[index].allocations,
        bytes: memory.own[index].bytes,
        total_allocations: memory.total[index].allocations,
        total_bytes: memory.total[index].bytes,
        peak_bytes: if_known(memory.own[index].peak_bytes),
        live_bytes: if_known(memory.own[index].live_bytes),
        total_peak_bytes: if_known(memory.total[index].peak_bytes),
        total_live_bytes: if_known(memory.total[index].live_bytes),
        short_lived_allocations: if_known(memory.own[index].short_lived),
        memory_is_estimated: profile.knows_heap().then_some(!memory.total[index].is_exact),
        p50_ns: function.durations.percentile_ns(50.0),
        p95_ns: function.durations.percentile_ns(95.0),
        p99_ns: function.durations.percentile_ns(99.0),
        p999_ns: function.durations.percentile_ns(99.9),
        max_ns: function.durations.percentile_ns(100.0),
        histogram: function.durations.histogram,
        futures: (function.kind == crate::model::Kind::Async).then(|| Saved::save(&function.futures)),
    });
    let document = Document {
        format: FORMAT.into(),
        version: VERSION,
        processes: profile.processes.clone(),
        start_ns: profile.start_ns,
        wall_ns: profile.wall_ns,
        cpu_ns: profile.cpu_ns,
        plain_cpu_ns: Some(profile.plain_cpu_ns).filter(|&ns| ns > 0),
        children_cpu_ns: Some(profile.children_cpu_ns),
        runs: Some(Saved::save(&profile.runs)),
        probe_ns: profile.probe_ns,
        subtracted_ns: profile.subtracted_ns,
        silent_children: profile.silent_children,
        lost_processes: Some(profile.lost_processes).filter(|&count| count > 0),
        cut_processes: Some(profile.cut_processes).filter(|&count| count > 0),
        cut_ns: Some(profile.cut_ns).filter(|&ns| ns > 0),
        sandboxed_ns: Some(profile.sandboxed_ns).filter(|&ns| ns > 0),
        calls_past_limits: profile.calls_past_limits,
        lacks_line_tables: Some(profile.lacks_line_tables),
        page_faults: Some(profile.page_faults).filter(|&faults| faults > 0),
        peak_resident_bytes: Some(profile.resident_bytes).filter(|&bytes| bytes > 0),
        peak_bytes: if_known(memory.whole.peak_bytes),
        live_bytes: if_known(memory.whole.live_bytes),
        heap: profile.knows_heap().then(|| Saved::save(&profile.heap)),
        functions: records.collect(),
        sources: Some(Saved::save(&profile.sources)),
        threads: Saved::save(&profile.threads),
        awaits: Some(Saved::save(&profile.awaits)),
        sampling: Saved::save(&profile.sampling),
        tracks: Saved::save(&profile.tracks),
    };
    miniserde::json::to_string(&document) + "\n"
}

/// Reads to the end of `reader`, which holds one profile or several in a row.
pub fn read(reader: impl Read) -> io::Result<Vec<Profile>> {
    let mut bytes = Vec::new();
    let mut reader = reader.take(1024);
    reader.read_to_end(&mut bytes)?;
    // A large file of another kind is refused on its first bytes.
    if bytes.iter().find(|byte| byte.is_ascii_graphic()).map_or(bytes.contains(&0), |&first| first != b'{') {
        return Err(foreign());
    }
    reader.set_limit(MAX_INPUT_BYTES);
    reader.read_to_end(&mut bytes)?;
    if reader.limit() == 0 {
        return Err(invalid("the profile is larger than the limit of 2 GiB"));
    }

    let text = decode(&bytes)?;
    let mut rest = text.trim();
    if rest.is_empty() {
        return Err(invalid("the profile is empty"));
    }
    let mut profiles = Vec::new();
    while !rest.is_empty() {
        let (document, following) = rest.split_at(object_length(rest)?);
        profiles.push(parse(document)?);
        rest = following.trim_start();
    }
    Totals::default().with(&profiles)?;
    Ok(profiles)
}

/// Windows tools mark UTF-16, and often UTF-8, at the start.
fn decode(bytes: &[u8]) -> io::Result<Cow<'_, str>> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>()).ok().map(Cow::Owned)
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => match str::from_utf8(rest) {
            Err(error) if error.error_len().is_none() => return Err(cut_off()),
            text => text.ok().map(Cow::Borrowed),
        },
    };
    text.ok_or_else(|| invalid("the text is neither UTF-8 nor UTF-16: save the profile as UTF-8"))
}

fn cut_off() -> io::Error {
    invalid("the profile is cut off")
}

fn invalid(cause: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.into())
}

fn foreign() -> io::Error {
    invalid("this is not a profiler-rt profile, which is JSON")
}

/// The length of the JSON object that `text` starts with.
fn object_length(text: &str) -> io::Result<usize> {
    if !text.starts_with('{') {
        return Err(foreign());
    }
    let (mut depth, mut in_string, mut escaped) = (0usize, false, false);
    for (position, byte) in text.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = in_string,
            b'"' => in_string = !in_string,
            b'{' if !in_string => depth += 1,
            b'}' if !in_string && depth == 1 => return Ok(position + 1),
            b'}' if !in_string => depth -= 1,
            _ => {}
        }
    }
    Err(cut_off())
}

fn parse(text: &str) -> io::Result<Profile> {
    let document = match miniserde::json::from_str::<Document>(text) {
        Ok(document) => document,
        Err(_) => {
            match miniserde::json::from_str::<Header>(text) {
                Ok(header) => check_header(&header.format, header.version)?,
                Err(_) if text.contains(&format!("\"{FORMAT}\"")) && text.contains("\"wall_ns\"") => {}
                Err(_) => return Err(foreign()),
            }
            return Err(checks::damaged(&fault_in(text)));
        }
    };
    check_header(&document.format, document.version)?;
    let functions = document.functions.into_iter().map(|record| {
        let FunctionRecord { name, file, line, column, kind, verdict, max_ns, histogram, futures, .. } = record;
        let durations = Durations { max_ns: max_ns.unwrap_or(0), histogram };
        let (kind, verdict, futures) = (kind.load(), verdict.load(), futures.load().unwrap_or_default());
        let abandoned_calls = record.abandoned_calls.unwrap_or(0);
        let is_requested = record.requested.unwrap_or(kind != crate::model::Kind::Async && max_ns.is_some());
        Function {
            name,
            file,
            line,
            column,
            kind,
            reply_lines: record.reply_lines.unwrap_or_default(),
            timing: if is_requested { model::Timing::Requested.max(verdict) } else { verdict },
            digest: record.digest.unwrap_or(0),
            is_tiny: record.tiny.unwrap_or(false),
            may_lack_calls: record.calls_may_be_short.unwrap_or(false),
            sample_group: record.sample_group,
            abandoned_calls,
            durations,
            futures,
        }
    });
    let profile = Profile {
        processes: document.processes,
        start_ns: document.start_ns,
        wall_ns: document.wall_ns,
        cpu_ns: document.cpu_ns,
        plain_cpu_ns: document.plain_cpu_ns.unwrap_or(0),
        children_cpu_ns: document.children_cpu_ns.unwrap_or(0),
        mean_of: 0,
        sample_ns: 0,
        selection: String::new(),
        runs: document.runs.load().unwrap_or_default(),
        probe_ns: document.probe_ns,
        subtracted_ns: document.subtracted_ns,
        silent_children: document.silent_children,
        lost_processes: document.lost_processes.unwrap_or(0),
        cut_processes: document.cut_processes.unwrap_or(0),
        cut_ns: document.cut_ns.unwrap_or(0),
        sandboxed_ns: document.sandboxed_ns.unwrap_or(0),
        calls_past_limits: document.calls_past_limits,
        lacks_line_tables: document.lacks_line_tables.unwrap_or(false),
        page_faults: document.page_faults.unwrap_or(0),
        resident_bytes: document.peak_resident_bytes.unwrap_or(0),
        heap: document.heap.load().unwrap_or_default(),
        functions: functions.collect(),
        sources: document.sources.load().unwrap_or_default(),
        threads: document.threads.load(),
        awaits: document.awaits.load().unwrap_or_default(),
        sampling: document.sampling.load(),
        tracks: document.tracks.load(),
    };
    checks::structure(&profile)?;
    Ok(profile)
}

/// The library that users' builds get does not say where a document is at fault.
#[cfg(feature = "tool")]
fn fault_in(text: &str) -> String {
    let outcome = serde_path_to_error::deserialize::<_, Document>(&mut serde_json::Deserializer::from_str(text));
    outcome.err().map_or("a field is there twice".into(), |error| error.to_string())
}

#[cfg(not(feature = "tool"))]
fn fault_in(_: &str) -> String {
    "it is no valid JSON, or a field is missing or wrong; `cargo profiled report` says where".into()
}

fn check_header(format: &str, version: u64) -> io::Result<()> {
    match version {
        _ if format != FORMAT => Err(foreign()),
        1..=VERSION => Ok(()),
        _ => Err(invalid(format!("the profile has format version {version}, and this release reads up to {VERSION}"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::profile;

    fn sample() -> Profile {
        profile(&[("a\"}\\", 1, 10), ("a\"}\\;größe\n", 2, 20)])
    }

    #[test]
    fn profiles_in_a_row_read_back_whole() {
        let text =
            format!("\u{feff}{0}\r\n{0}", render(&sample()).replace("\"wall_ns", "\"later\": [{}],\r\n\"wall_ns"));
        assert_eq!(read(text.as_bytes()).unwrap(), [sample(), sample()]);
    }

    #[test]
    fn a_profile_that_windows_saved_reads_the_same_or_is_refused() {
        let marked = format!("\u{feff}{}", render(&sample()));
        for unit in [u16::to_le_bytes, u16::to_be_bytes] {
            let bytes: Vec<u8> = marked.encode_utf16().flat_map(unit).collect();
            assert_eq!(read(&bytes[..]).unwrap(), [sample()]);
        }
        let latin: Vec<u8> = render(&sample()).chars().map(|character| character as u8).collect();
        assert!(read(&latin[..]).unwrap_err().to_string().contains("neither UTF-8 nor UTF-16"));
    }

    #[test]
    #[cfg(feature = "tool")]
    fn bad_input_names_its_cause() {
        let good = render(&sample());
        for (text, cause) in [
            (" \n".into(), "is empty"),
            (good[..good.len() / 2].into(), "is cut off"),
            ("<svg>".into(), "not a profiler-rt profile"),
            (r#"{"traceEvents": []}"#.into(), "not a profiler-rt profile"),
            (good.replace("\"calls\":2,\"rec", "\n \"calls\":2,,\"rec"), "at line 2 column 12"),
            (good.replace("\"main\":", "\"chief\":"), "threads[0]: missing field `main`"),
            (good.replace("\"timed\"", "\"quick\""), "functions[0].verdict: unknown variant"),
            (r#"{"format": "profiler-rt", "version": 7}"#.into(), "format version 7"),
            (good.replace("\"cpu_ns\":", "\"cpu_ns\":-"), "cpu_ns: invalid value"),
            (good.replace("\"parent\":null", "\"parent\":1"), "threads[0].nodes[0].parent is out of range"),
            (good.replace("\"function\":1", "\"function\":2"), "threads[0].nodes[1].function is out of range"),
            (good.replace("\"calls\":2", &format!("\"calls\":{}", u64::MAX)), "counts overflow"),
            (good.replace("\"bytes\":0", &format!("\"bytes\":{}", 1u64 << 61)).repeat(2), "bytes overflow"),
            (
                good.replace("\"recursive_calls\":0", "\"recursive_calls\":2"),
                "nodes[0].recursive_calls is out of range",
            ),
        ] {
            let message = read(String::as_bytes(&text)).unwrap_err().to_string();
            assert!(message.contains(cause), "{text} gave: {message}");
        }
    }

    #[test]
    fn endless_input_of_another_kind_is_refused() {
        assert!(read(io::repeat(0)).unwrap_err().to_string().contains("not a profiler-rt profile"));
    }
}
