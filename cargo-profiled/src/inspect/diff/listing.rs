//! A comparison as text or Markdown.

use super::Plain;
use super::comparison::{Comparison, Figure, Row};
use super::limits::Limit;
use super::verdict::{self, Outcome, Verdict};
use profiler_report::grid::{Grid, code};
use profiler_report::text::{duration, grouped, quantity, size};

/// One thread that is descheduled can move less than this share of an elapsed time to any function.
const NOTABLE_TIME: f64 = 0.05;

/// The verdict and what explains it, the other changes, and then each limit with the rows that fail it.
pub fn grid(comparison: &Comparison, limits: &[Limit], rows: usize, as_markdown: bool) -> Grid {
    let Comparison { cpu, per, left_out, work, .. } = comparison;
    let quoted = |text: &str| if as_markdown { code(text) } else { text.into() };
    let mut grid = Grid::default();
    grid.shortens = rows != usize::MAX;
    write_verdicts(&mut grid, comparison, &quoted);
    if explains_elapsed(comparison) {
        comparison.elapsed.write(&mut grid, rows);
    }
    cpu.write(&mut grid, rows);
    if let Some((name, _)) = per {
        let [old, new] = work.map(|calls| grouped(calls as u64));
        grid.text(format!("Figures are per call of {}, of which there were {old} and {new}.", quoted(name)));
    }
    // Elapsed time is as noisy as the machine is busy, so functions have it only where nothing else explains a change.
    let is_explained = cpu.is_by_samples() || explains_elapsed(comparison) && !comparison.elapsed.parts.is_empty();
    let has_time = match comparison.plain {
        Some(_) => !is_explained && !comparison.is_start_up() && comparison.lead().is_clear(),
        None => !is_explained || limits.iter().any(|limit| limit.figure == Figure::Time),
    };
    let mut has_calls = false;
    let is_shown = |&figure: &Figure| comparison.lacks(figure).is_none() && (figure != Figure::Time || has_time);
    for figure in Figure::ALL.into_iter().filter(is_shown) {
        has_calls |= section(&mut grid, comparison, figure, rows) && figure == Figure::Calls;
    }
    let shows_calls = has_calls || limits.iter().any(|limit| limit.figure == Figure::Calls);
    if comparison.has_uncounted && shows_calls {
        let how = if comparison.plain.is_some() { "PROFILE_COUNT=all" } else { "--count all" };
        grid.text(format!("Calls leave out what went uncounted in either run: {} counts it.", quoted(how)));
    }
    if !left_out.is_empty() {
        let functions = quantity(left_out.len() as u64, "function is", "functions are");
        grid.text(format!("{functions} left out, as running apart from that work."));
    }

    limits.iter().for_each(|&limit| write_limit(&mut grid, comparison, limit, rows.max(1), &quoted));
    grid
}

/// What the first line starts with.
pub fn conclusion(comparison: &Comparison) -> &'static str {
    if comparison.is_start_up() { "Too short to tell" } else { comparison.lead().conclusion() }
}

pub fn explains_elapsed(comparison: &Comparison) -> bool {
    comparison.is_by_elapsed() && comparison.elapsed.verdict.is_clear() && !comparison.is_start_up()
}

fn write_verdicts(grid: &mut Grid, comparison: &Comparison, quoted: &dyn Fn(&str) -> String) {
    let (cpu, elapsed) = (&comparison.cpu.verdict, &comparison.elapsed.verdict);
    let line = |name: &str, verdict: &Verdict, show| format!("{name} {}).", verdict.figures(show));
    let [of_cpu, of_elapsed] = [line("CPU time", cpu, duration), line("Elapsed time", elapsed, duration)];
    if comparison.is_start_up() {
        grid.title(&format!(
            "{}: the runs are little but start-up. Give the program more to do.",
            conclusion(comparison)
        ));
        [of_cpu, of_elapsed].into_iter().for_each(|line| grid.text(line));
    } else if comparison.is_by_elapsed() {
        grid.title(&elapsed.sentence("elapsed"));
        grid.text(of_cpu);
    } else {
        grid.title(&cpu.sentence("CPU"));
        comparison.plain.iter().for_each(|_| grid.text(&of_elapsed));
    }
    if let Some(Plain { verdicts: [.., memory], output_differs, ending: (code, reason), .. }) = &comparison.plain {
        grid.text(line("Peak resident memory", memory, size));
        if *output_differs {
            grid.text("The two differ in their output, so they may not do the same work.");
        }
        if *code != 0 {
            let reason = reason.as_ref().map_or(".".into(), |own| format!(": {}", quoted(own)));
            grid.text(format!("Every run ends with status {code}{reason}"));
        }
    }
    if cpu.runs.contains(&1) {
        grid.note(
            "One run cannot show its own noise, so that of a shared machine is assumed. `--runs 10` measures it.",
        );
    }
}

/// What a limit comes to, with the rows that fail it or may.
fn write_limit(grid: &mut Grid, comparison: &Comparison, limit: Limit, rows: usize, quoted: &dyn Fn(&str) -> String) {
    let (figure, outcome, culprits) = (limit.figure, comparison.outcome(limit), comparison.culprits(limit));
    let rule = quoted(&format!("--fail-on {}={}%", figure.name(), limit.percent));
    let advice = match &comparison.plain {
        None => "; add more runs with --runs",
        Some(_) if comparison.plain_verdict(figure).is_some() => "; add more runs with --time-limit",
        Some(_) => "",
    };
    grid.text("");
    grid.text(match outcome {
        Outcome::Passed => format!("Passed {rule}"),
        Outcome::Failed => format!("FAILED {rule}{}", if culprits.is_empty() { "" } else { ":" }),
        Outcome::Undecided if comparison.is_start_up() => format!("UNDECIDED {rule}: the runs are too short."),
        Outcome::Undecided => format!("UNDECIDED {rule}: the interval holds the limit{advice}."),
    });
    // No time is judged by an interval that is not shown.
    let is_by_total = culprits.is_empty() && figure.is_time() && comparison.verdict(figure).is_none();
    for row in culprits.iter().copied().take(rows).chain(is_by_total.then_some(&comparison.total)) {
        let ([old, new, change], [_, least, most]) = (cells(row, figure), comparison.range(row, figure));
        let interval = match row.pair(figure)[0] {
            _ if !figure.is_time() => String::new(),
            old if figure == Figure::Wait && most - old <= comparison.noise(figure) => ", too little to count".into(),
            0.0 => format!(", 95% interval {} to {}", duration(least as u64), duration(most as u64)),
            old => format!(", 95% interval {} to {}", verdict::change(least / old), verdict::change(most / old)),
        };
        grid.text(format!("- {}: {old} to {new} ({change}{interval})", quoted(&row.label)));
    }
    grid.note_hidden(culprits.len(), rows);
}

/// The functions in which one figure has changed by more than its noise, and whether there are any.
fn section(grid: &mut Grid, comparison: &Comparison, figure: Figure, rows: usize) -> bool {
    let total = &comparison.total;
    let least = |row: &Row| match figure {
        Figure::Time | Figure::Wait => {
            let [old, new] = row.pair(figure);
            let whole = total.pair(figure).into_iter().fold(0.0, f64::max);
            comparison.noise(figure).max(NOTABLE_TIME * whole) + comparison.cpu.verdict.margin() * old.min(new)
        }
        // Averages of counts that vary a little from run to run.
        _ if comparison.work != [1.0; 2] => comparison.noise(figure).max(0.01 * row.pair(figure)[0]),
        _ => comparison.noise(figure).max(1e-12 * row.pair(figure)[0]),
    };
    let has_changed = |row: &&Row| row.growth(figure).abs() > least(row) && (row.is_timed || !figure.needs_timing());
    let mut changed = Vec::from_iter(comparison.rows.iter().filter(has_changed));
    changed.sort_by(|left, right| right.growth(figure).abs().total_cmp(&left.growth(figure).abs()));
    if changed.is_empty() && !has_changed(&total) {
        return false;
    }
    let name = if figure == Figure::Time { "elapsed" } else { figure.name() };
    grid.text("");
    grid.columns(&[]);
    grid.heading([format!("old {name}"), format!("new {name}"), "change".into()], "function");
    for row in [total].into_iter().chain(changed.iter().copied().take(rows)) {
        grid.row(cells(row, figure), &row.label);
    }
    grid.note_hidden(changed.len(), rows);
    true
}

/// The old value, the new one and the change.
fn cells(row: &Row, figure: Figure) -> [String; 3] {
    if figure.needs_timing() && !row.is_timed {
        return Default::default();
    }
    let value = |side: usize| match row.pair(figure)[side] {
        _ if !row.ran[side] => "-".into(),
        bytes if figure.is_held() => size(bytes as u64),
        ns if figure.is_noisy() => duration(ns.round() as u64),
        count if count.fract() == 0.0 || count >= 1_000.0 => grouped(count.round() as u64),
        count => format!("{count:.*}", if count < 1.0 { 4 } else { 2 }),
    };
    let [old, new] = row.pair(figure);
    let change = match new / old {
        _ if !row.ran[0] => "new".into(),
        _ if !row.ran[1] => "gone".into(),
        _ if new == old => "=".into(),
        _ if old == 0.0 => "from 0".into(),
        ratio => verdict::change(ratio),
    };
    [value(0), value(1), change]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::saved::matching::share_functions;
    use profiler_report::examples::profile;

    #[test]
    fn changed_new_and_vanished_functions_and_culprits_are_listed() {
        let mut old = profile(&[("same", 5, 500), ("more", 10, 400), ("lost", 1, 100)]);
        let mut new = profile(&[("same", 5, 501), ("more", 20, 600), ("added", 1, 99)]);
        share_functions(&mut old, &mut new);
        let comparison = Comparison::new([&old, &new], None, None).unwrap();
        let limit = Limit { figure: Figure::Calls, percent: 70.0 };
        let expected = "
old calls  new calls   change  function
       16         26   +62.5%  total
       10         20  +100.0%  more (src/main.rs:2)
        -          1      new  added (src/main.rs:3)
        1          -     gone  lost (src/main.rs:3)

FAILED --fail-on calls=70%:
- more (src/main.rs:2): 10 to 20 (+100.0%)
";
        let text = grid(&comparison, &[limit], 30, false).render();
        let (changes, limits) = expected.split_at(expected.find("\nFAILED").unwrap());
        assert!(text.contains(changes) && text.ends_with(limits) && !text.contains("same"), "{text}");
    }
}
