//! The saved form of a profile. `docs/format.md` describes it; a change that old readers would misread needs a new
//! [`VERSION`].

use super::checks::{self, Totals};
use super::from_json::{Fault, FromJson, Lexer, read_object};
use crate::base::to_json::{write_list, write_object};
use crate::model::{Function, Kind, Profile, Timing};
use std::borrow::Cow;
use std::io::{self, Read};

const FORMAT: &str = "profiler-rt";
/// The version of the format that this release writes. The first is the same but that every function has a count.
pub const VERSION: u64 = 2;
/// Longer input is refused. A million call paths take about 100 MB.
const MAX_INPUT_BYTES: u64 = 2 << 30;

/// `profile`, which must be as it was observed, as one line of JSON.
pub fn render(profile: &Profile) -> String {
    let (estimates, summaries, memory) = (profile.inferred().estimates(), profile.summaries(), profile.memory());
    let (waiting, knows_heap) = (profile.knows_waits().then(|| profile.waiting()), profile.knows_heap());
    // Sums and percentiles are for other readers, such as jq. Ours derives them again from the trees and the histogram.
    let write_function = |json: &mut String, index: usize| {
        let (function, summary) = (&profile.functions[index], &summaries[index]);
        let (own, total) = (&memory.own[index], &memory.total[index]);
        let is_requested = function.timing == Timing::Requested;
        write_object(
            json,
            &[
                ("name", &function.name),
                ("file", &function.file),
                ("line", &function.line),
                ("column", &function.column),
                ("kind", &function.kind),
                ("digest", &function.digest),
                ("tiny", &function.is_tiny),
                ("reply_lines", &function.reply_lines),
                // The first release has no such verdict.
                ("verdict", if is_requested { &Timing::Timed } else { &function.timing }),
                ("calls", &summary.count()),
                ("calls_may_be_short", &function.may_lack_calls),
                ("timed_calls", &summary.timed_calls),
                ("requested", &is_requested),
                ("sample_group", &function.sample_group),
                ("abandoned_calls", &function.abandoned_calls),
                ("self_ns", &summary.timed.then_some(summary.own)),
                ("total_ns", &summary.timed.then_some(summary.total)),
                ("sampled_self_ns", &(estimates.whole_ns > 0).then_some(estimates.self_ns[index])),
                ("sampled_total_ns", &(estimates.whole_ns > 0).then_some(estimates.total_ns[index])),
                ("self_wait_ns", &waiting.as_ref().map(|waiting| waiting.self_ns[index])),
                ("total_wait_ns", &waiting.as_ref().map(|waiting| waiting.total_ns[index])),
                ("allocations", &own.allocations),
                ("bytes", &own.bytes),
                ("total_allocations", &total.allocations),
                ("total_bytes", &total.bytes),
                ("peak_bytes", &knows_heap.then_some(own.peak_bytes)),
                ("live_bytes", &knows_heap.then_some(own.live_bytes)),
                ("total_peak_bytes", &knows_heap.then_some(total.peak_bytes)),
                ("total_live_bytes", &knows_heap.then_some(total.live_bytes)),
                ("short_lived_allocations", &knows_heap.then_some(own.short_lived)),
                ("memory_is_estimated", &knows_heap.then_some(!total.is_exact)),
                ("p50_ns", &function.durations.percentile_ns(50.0)),
                ("p95_ns", &function.durations.percentile_ns(95.0)),
                ("p99_ns", &function.durations.percentile_ns(99.0)),
                ("p999_ns", &function.durations.percentile_ns(99.9)),
                ("max_ns", &function.durations.percentile_ns(100.0)),
                ("histogram", &function.durations.histogram),
                ("futures", &(function.kind == Kind::Async).then_some(function.futures)),
            ],
        );
    };
    let functions = |json: &mut String| {
        write_list(json, &|add| (0..summaries.len()).for_each(|index| add(&|json: &mut _| write_function(json, index))))
    };
    let (mut json, if_any) = (String::new(), |figure: u64| (figure > 0).then_some(figure));
    write_object(
        &mut json,
        &[
            ("format", &FORMAT),
            ("version", &VERSION),
            ("processes", &profile.processes),
            ("start_ns", &profile.start_ns),
            ("wall_ns", &profile.wall_ns),
            ("cpu_ns", &profile.cpu_ns),
            ("plain_cpu_ns", &if_any(profile.plain_cpu_ns)),
            ("children_cpu_ns", &profile.children_cpu_ns),
            ("runs", &profile.runs),
            ("probe_ns", &profile.probe_ns),
            ("subtracted_ns", &profile.subtracted_ns),
            ("silent_children", &profile.silent_children),
            ("lost_processes", &if_any(profile.lost_processes)),
            ("cut_processes", &if_any(profile.cut_processes)),
            ("cut_ns", &if_any(profile.cut_ns)),
            ("sandboxed_ns", &if_any(profile.sandboxed_ns)),
            ("calls_past_limits", &profile.calls_past_limits),
            ("lacks_line_tables", &profile.lacks_line_tables),
            ("page_faults", &if_any(profile.page_faults)),
            ("peak_resident_bytes", &if_any(profile.resident_bytes)),
            ("peak_bytes", &knows_heap.then_some(memory.whole.peak_bytes)),
            ("live_bytes", &knows_heap.then_some(memory.whole.live_bytes)),
            ("heap", &knows_heap.then(|| profile.heap.clone())),
            ("functions", &functions),
            ("sources", &profile.sources),
            ("threads", &profile.threads),
            ("awaits", &profile.awaits),
            ("sampling", &profile.sampling),
            ("tracks", &profile.tracks),
        ],
    );
    json + "\n"
}

impl FromJson for Function {
    fn blank() -> Self {
        Function::default()
    }

    fn read(&mut self, lexer: &mut Lexer) -> Result<(), Fault> {
        let (mut max_ns, mut requested) = (None, None);
        let fields: &mut [(_, &mut dyn FromJson)] = &mut [
            ("name", &mut self.name),
            ("file", &mut self.file),
            ("line", &mut self.line),
            ("column", &mut self.column),
            ("kind", &mut self.kind),
            ("verdict", &mut self.timing),
            ("histogram", &mut self.durations.histogram),
            // The rest may be missing.
            ("max_ns", &mut max_ns),
            ("futures", &mut self.futures),
            ("digest", &mut self.digest),
            ("tiny", &mut self.is_tiny),
            ("reply_lines", &mut self.reply_lines),
            ("calls_may_be_short", &mut self.may_lack_calls),
            ("requested", &mut requested),
            ("sample_group", &mut self.sample_group),
            ("abandoned_calls", &mut self.abandoned_calls),
        ];
        read_object(lexer, fields, 7)?;
        self.durations.max_ns = max_ns.unwrap_or(0);
        if requested.unwrap_or(self.kind != Kind::Async && max_ns.is_some()) {
            self.timing = self.timing.max(Timing::Requested);
        }
        Ok(())
    }
}

/// Returns it with its format and version.
fn read_document(lexer: &mut Lexer) -> Result<(Profile, String, u64), Fault> {
    let (mut profile, mut format, mut version) = (Profile::default(), String::new(), 0);
    let fields: &mut [(_, &mut dyn FromJson)] = &mut [
        ("format", &mut format),
        ("version", &mut version),
        ("processes", &mut profile.processes),
        ("start_ns", &mut profile.start_ns),
        ("wall_ns", &mut profile.wall_ns),
        ("cpu_ns", &mut profile.cpu_ns),
        ("probe_ns", &mut profile.probe_ns),
        ("subtracted_ns", &mut profile.subtracted_ns),
        ("silent_children", &mut profile.silent_children),
        ("calls_past_limits", &mut profile.calls_past_limits),
        ("functions", &mut profile.functions),
        ("threads", &mut profile.threads),
        ("sampling", &mut profile.sampling),
        ("tracks", &mut profile.tracks),
        // The rest came after the first release, and may be missing.
        ("plain_cpu_ns", &mut profile.plain_cpu_ns),
        ("children_cpu_ns", &mut profile.children_cpu_ns),
        ("runs", &mut profile.runs),
        ("lost_processes", &mut profile.lost_processes),
        ("cut_processes", &mut profile.cut_processes),
        ("cut_ns", &mut profile.cut_ns),
        ("sandboxed_ns", &mut profile.sandboxed_ns),
        ("lacks_line_tables", &mut profile.lacks_line_tables),
        ("page_faults", &mut profile.page_faults),
        ("peak_resident_bytes", &mut profile.resident_bytes),
        ("heap", &mut profile.heap),
        ("sources", &mut profile.sources),
        ("awaits", &mut profile.awaits),
    ];
    read_object(lexer, fields, 14)?;
    Ok((profile, format, version))
}

/// Reads to the end of `reader`, which holds one profile or several in a row.
pub fn read(mut reader: impl Read) -> io::Result<Vec<Profile>> {
    read_all(&mut reader)
}

fn read_all(reader: &mut dyn Read) -> io::Result<Vec<Profile>> {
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
        let mut lexer = Lexer::new(rest.as_bytes());
        let document = read_document(&mut lexer);
        let length = rest.len() - lexer.as_slice().len();
        let (profile, format, version) = document.map_err(|fault| explain(rest, length, fault))?;
        check_header(&format, version)?;
        checks::structure(&profile)?;
        profiles.push(profile);
        rest = rest[length..].trim_start();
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

/// Why the document that `text` starts with could not be read beyond that `length`.
fn explain(text: &str, length: usize, fault: Fault) -> io::Error {
    let (mut lexer, mut format, mut version) = (Lexer::new(text.as_bytes()), String::new(), VERSION);
    let refusal = match read_object(&mut lexer, &mut [("format", &mut format), ("version", &mut version)], 0) {
        Ok(()) => check_header(&format, version).err(),
        Err(_) if !text.starts_with('{') => Some(foreign()),
        Err(_) if !lexer.as_slice().contains(&b'}') => Some(cut_off()),
        Err(_) => (format != FORMAT && !text.contains("\"wall_ns\"")).then(foreign),
    };
    let before = &text.as_bytes()[..length];
    let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
    let column = 1 + before.iter().rev().take_while(|&&byte| byte != b'\n').count();
    let cause = fault.0.trim_start_matches(['.', ':', ' ']);
    refusal.unwrap_or_else(|| checks::damaged(&format!("{cause} at line {line} column {column}")))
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
        profile(&[("a\"}\\", 1, 10), ("a\"}\\;größe\n\x1b", 2, 20)])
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
    fn bad_input_names_its_cause() {
        let good = render(&sample());
        for (text, cause) in [
            (" \n".into(), "is empty"),
            (good[..good.len() / 2].into(), "is cut off"),
            (good.repeat(2)[..2 * good.len() - 2].into(), "is cut off"),
            (good.replace("\"cpu_ns\":", &format!("\"later\":{}", "[".repeat(1 << 20))), "expected less nesting"),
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
