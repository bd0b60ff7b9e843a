//! `cargo profiled top`

use super::input;
use crate::analysis::rates::{Interval, interval, is_level, per_second};
use crate::base::console::{Stdout, say};
use anyhow::{Result, bail};
use profiler_report::deliver::{Console, parse_rows};
use profiler_report::grid::Grid;
use profiler_report::text::{UNCOUNTED, duration, grouped, percent, quantity};
use profiler_report::{Measure, Profile};
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, thread};

const POLL: Duration = Duration::from_millis(100);

/// Follow a running program, and show the busiest functions of the last interval
///
/// The program must run with PROFILE_INTERVAL, and with PROFILE_JSON unless `cargo profiled` runs it. The files of its
/// forked workers are followed too. Ctrl-C ends it.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  PROFILE_INTERVAL=2s cargo profiled run &
  cargo profiled top

  PROFILE_INTERVAL=5s PROFILE_JSON=live.json ./server &
  cargo profiled top live.json")]
pub struct Top {
    /// The profiles to follow [default: that of the project's current run]
    #[arg(value_name = "PROFILE")]
    files: Vec<PathBuf>,
    /// How many rows to show, or `all`
    #[arg(long, value_name = "N", default_value = "20", value_parser = parse_rows)]
    rows: usize,
    /// What to rank by; memory needs a run with --alloc
    #[arg(long, value_name = "WHAT", value_parser = Measure::WORDS, default_value = "time")]
    sort: String,
}

/// One file.
struct Followed {
    modified: SystemTime,
    profile: Profile,
    /// What has been added since its last version, if there was one.
    latest: Option<(Instant, Interval)>,
}

impl Top {
    pub fn run(self) -> Result<()> {
        let files = if self.files.is_empty() { vec![input::latest_path()?] } else { self.files };
        say("note", &format!("waiting for a program with PROFILE_INTERVAL to write {}", files[0].display()));
        let measure = Measure::named(&self.sort).unwrap_or(Measure::Elapsed);
        let mut followed: BTreeMap<PathBuf, Followed> = BTreeMap::new();
        loop {
            let mut has_news = false;
            for path in files.iter().flat_map(|path| with_workers(path)) {
                let Ok(modified) = path.metadata().and_then(|metadata| metadata.modified()) else { continue };
                if followed.get(&path).is_none_or(|known| known.modified != modified) {
                    let mut profile = match crate::saved::read(&path) {
                        Err(_) if !path.exists() => continue,
                        read => read?,
                    };
                    if let Some(cause) = profile.lacks(measure) {
                        bail!("--sort has nothing to go by: {cause}");
                    }
                    if measure != Measure::Elapsed {
                        crate::saved::resolve(&mut profile, &[]);
                    }
                    let earlier = followed.remove(&path).map(|known| known.profile);
                    // A worker that ends hands its calls to its parent, and they would be shown a second time.
                    let others = followed.values().filter_map(|other| other.profile.processes.first()).collect();
                    let latest =
                        earlier.map(|earlier| (Instant::now(), interval(earlier, profile.clone(), &others, measure)));
                    has_news |= latest.is_some();
                    followed.insert(path, Followed { modified, profile, latest });
                }
            }
            if has_news {
                let is_recent = |(seen, interval): &&(Instant, Interval)| {
                    seen.elapsed() < 2 * (Duration::from_nanos(interval.ns) + POLL)
                };
                let recent = followed.values().filter_map(|file| file.latest.as_ref()).filter(is_recent);
                let text = render(&recent.map(|latest| &latest.1).collect::<Vec<_>>(), self.rows, measure)
                    .render_on(Stdout.screen());
                let clearing = if Stdout.can_redraw() { "\x1b[H\x1b[J" } else { "" };
                match writeln!(io::stdout(), "{clearing}{text}") {
                    Err(error) if error.kind() == io::ErrorKind::BrokenPipe => return Ok(()),
                    written => written?,
                }
            }
            thread::sleep(POLL);
        }
    }
}

/// The files such as `live.1234.json` beside `live.json`, and then that.
fn with_workers(path: &Path) -> Vec<PathBuf> {
    let is_workers = |other: &PathBuf| {
        let name = other.file_name().unwrap_or_default().to_string_lossy();
        let id = name.rsplit('.').nth(usize::from(path.extension().is_some())).filter(|id| id.parse::<u32>().is_ok());
        id.is_some_and(|id| path.file_name().is_some_and(|own| *own == *name.replacen(&format!(".{id}"), "", 1)))
    };
    let beside = fs::read_dir(path.with_file_name(".")).into_iter().flatten().flatten().map(|entry| entry.path());
    beside.filter(is_workers).chain([path.into()]).collect()
}

fn render(intervals: &[&Interval], limit: usize, measure: Measure) -> Grid {
    let rows = per_second(intervals, measure);
    let whole_ns = rows.iter().filter_map(|row| row.1.0).fold(0, u64::saturating_add);
    let (timed, counted) = rows.split_at(rows.partition_point(|row| row.1.0.is_some()));
    let counted = &counted[..counted.len().min((limit / 3).max(limit.saturating_sub(timed.len())))];

    let mut grid = Grid::default();
    let length = duration(intervals.iter().map(|interval| interval.ns).max().unwrap_or(0));
    let (what, column) = if measure == Measure::Elapsed {
        ("times are elapsed, and include waiting", "self")
    } else {
        (measure.title(), measure.word())
    };
    grid.text(format!("The last {length} of {}; {what}.", quantity(intervals.len() as u64, "process", "processes")));
    let amount = if is_level(measure) { column.into() } else { format!("{column}/s") };
    grid.heading([&format!(" {column}%"), &amount, "calls/s"], "function");
    for &(label, (ns, calls)) in timed.iter().take(limit - counted.len()).chain(counted) {
        let times =
            ns.map_or(["-".into(), "-".into()], |ns| [format!("{:.1}%", percent(ns, whole_ns)), measure.show(ns)]);
        let rate = match calls {
            _ if calls.is_nan() => UNCOUNTED.into(),
            _ if calls > 0.0 && calls < 9.95 => format!("{calls:.1}"),
            _ => grouped(calls.round() as u64),
        };
        grid.row(times.into_iter().chain([rate]), label);
    }
    grid
}

#[cfg(test)]
mod tests {
    use super::*;
    use profiler_report::examples::profile;
    use std::collections::HashSet;

    #[test]
    fn only_what_is_new_is_shown_and_processes_add_up() {
        let earlier = profile(&[("start", 1, 9_000_000_000), ("serve", 10, 1_000_000_000)]);
        let later = profile(&[("new", 1, 500_000_000), ("serve", 50, 2_500_000_000), ("start", 1, 9_000_000_000)]);
        let one = interval(earlier, later, &HashSet::new(), Measure::Elapsed);
        let expected = "The last 2.00 s of 2 processes; times are elapsed, and include waiting.
 self%  self/s  calls/s  function
 75.0%  1.50 s       40  serve (src/main.rs:2)
 25.0%  500 ms      1.0  new (src/main.rs:1)
";
        assert_eq!(render(&[&one, &one], 20, Measure::Elapsed).render(), expected);
    }

    #[test]
    fn live_bytes_are_shown_as_they_are_and_not_as_a_rate() {
        let sample = profiler_report::examples::allocating;
        let text = render(&[&interval(sample(), sample(), &HashSet::new(), Measure::Live)], 20, Measure::Live).render();
        assert!(text.ends_with("100.0%  320 B        0  inner (src/main.rs:4)\n"), "{text}");
    }
}
