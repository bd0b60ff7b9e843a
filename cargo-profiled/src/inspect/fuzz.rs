//! Whatever the reader lets through, every command must survive. `FUZZ_ROUNDS` asks for a longer run.

use super::diff::comparison::{Comparison, Figure};
use super::diff::limits::Limit;
use super::diff::listing;
use super::export::{self, Format};
use super::report::{modules, tree};
use super::{callers, slowest};
use crate::analysis::modules::by_module;
use crate::analysis::parts;
use crate::saved::{matching, runs};
use clap::ValueEnum;
use fastrand::Rng;
use profiler_report::grid::Screen;
use profiler_report::{Measure, Profile, examples, flame, json, table};

const NUMBERS: [&str; 10] =
    ["0", "1", "2", "3", "null", "-1", "1.5", "4294967295", "4611686018427387904", "18446744073709551615"];
const TEXTS: [&str; 9] = ["", " ", "::", ":::", "a::{closure}", "<", r"\u0001;(\n", "é::::<é as ", "short"];

/// Mostly replaces a whole value, since other changes seldom get past the JSON parser.
fn mutate(text: &mut Vec<u8>, random: &mut Rng) {
    let start = random.usize(..text.len());
    let run = |from: usize, within: fn(&u8) -> bool| from + text[from..].iter().take_while(|byte| within(byte)).count();
    match random.u8(..12) {
        0 => text[start] = random.u8(..),
        1 => drop(text.drain(start..text.len().min(start + random.usize(..40)))),
        2..5 => {
            let Some(offset) = text[start..].windows(2).position(|pair| pair == b":\"") else { return };
            let value = start + offset + 2..run(start + offset + 2, |&byte| byte != b'"');
            text.splice(value, random.choice(TEXTS).unwrap().bytes());
        }
        _ => {
            let first = run(start, |byte| !byte.is_ascii_digit());
            text.splice(first..run(first, u8::is_ascii_digit), random.choice(NUMBERS).unwrap().bytes());
        }
    }
}

fn use_in_every_way(mut profile: Profile, mut other: Profile) {
    let style = table::Style::default();
    table::render(
        &profile.for_views(),
        table::Style {
            is_brief: true,
            screen: Screen { colour: true, columns: Some(profile.cpu_ns as usize % 90) },
            ..style
        },
    );
    let mut focused = profile.clone();
    crate::analysis::focus::apply(&mut focused, &[2]);
    super::figures::report(&focused, "");
    for measure in [Measure::Cpu, Measure::Elapsed] {
        let style = table::Style { clock: Some(measure), ..style };
        table::render(&profile, style);
        drop(callers::render(&profile, measure, None));
        parts::by_thread(&profile).iter().for_each(|part| drop(table::render(part, style)));
        Format::value_variants().iter().for_each(|&format| drop(export::render(&profile, format, measure, measure)));
    }
    for measure in Measure::ALL {
        tree::render(&profile.on(measure), measure, "", 0.0);
        modules::render(&by_module(profile.on(measure).into_owned()), measure, style);
        drop(export::render(&profile, Format::Flamegraph, Measure::Cpu, measure));
    }
    drop(slowest::render(&profile, None));
    if let Ok(sum) = runs::add(profile.clone(), other.clone()) {
        assert_eq!(Profile::merged(json::read(json::render(&sum).as_bytes()).unwrap()).summaries(), sum.summaries());
    }
    matching::share_functions(&mut other, &mut profile);
    for per in [None, Some("work")] {
        if let Ok(comparison) = Comparison::new([&other, &profile], per, None) {
            let limits = Figure::ALL.map(|figure| Limit { figure, percent: 5.0 });
            listing::grid(&comparison, &limits, 9, true).markdown();
            drop(flame::render_difference(&other, comparison.work[1] / comparison.work[0], &profile, Measure::Cpu));
        }
    }
}

/// Whether the profile that `seed` damages is accepted.
fn survives(seed: u64) -> bool {
    let sound = examples::with_everything();
    let (mut text, mut random) = (json::render(&sound).into_bytes(), Rng::with_seed(seed));
    (0..random.u8(1..5)).for_each(|_| mutate(&mut text, &mut random));
    let Ok(parts) = json::read(&text[..]) else { return false };
    let outcome = std::panic::catch_unwind(|| use_in_every_way(Profile::merged(parts), sound));
    assert!(outcome.is_ok(), "seed {seed}: {}", String::from_utf8_lossy(&text));
    true
}

#[test]
fn a_damaged_profile_is_refused_or_survived() {
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(1_500, |rounds| rounds.parse().unwrap());
    let half = |first| move || (first..rounds).step_by(2).filter(|&seed| survives(seed)).count() as u64;
    let accepted: u64 = [0, 1].map(|first| std::thread::spawn(half(first))).map(|own| own.join().unwrap()).iter().sum();
    assert!((rounds / 10..rounds * 9 / 10).contains(&accepted), "{accepted} of {rounds} were accepted");
}
