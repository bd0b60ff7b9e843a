//! The options that choose a part of a run. Views get a profile that is only that part.

use super::input::{ClockChoice, functions_called};
use crate::analysis::parts::narrow;
use crate::analysis::{focus, window};
use anyhow::{Result, bail};
use profiler_report::text::{duration, parse_duration, printable};
use profiler_report::{Measure, Profile};

#[derive(clap::Args)]
#[command(next_help_heading = "Only a part of the run")]
pub struct Selection {
    /// What ran under this function, or that at FILE:LINE, as 100%
    #[arg(long, value_name = "FUNCTION")]
    focus: Option<String>,
    /// The samples under this `tag!`; may be repeated
    #[arg(long, value_name = "NAME")]
    tag: Vec<String>,
    /// Those from this time after the start of the run, such as 1.5s or 200ms
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    from: Option<u64>,
    /// Those before this time
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    to: Option<u64>,
}

fn parse_time(text: &str) -> Result<u64, &'static str> {
    parse_duration(text)
        .and_then(|time| time.as_nanos().try_into().ok())
        .ok_or("expected a time, such as 1.5s or 200ms")
}

impl Selection {
    pub fn picks_samples(&self) -> bool {
        !self.tag.is_empty() || self.from.is_some() || self.to.is_some()
    }

    /// What to show of `profile`, which is still whole.
    pub fn clock(&self, profile: &Profile, choice: &ClockChoice) -> Measure {
        if self.picks_samples() { Measure::Cpu } else { choice.chosen().unwrap_or_else(|| profile.default_measure()) }
    }

    pub fn apply(&self, profile: &mut Profile) -> Result<()> {
        if self.picks_samples() {
            self.pick_samples(profile)?;
        }
        if let Some(name) = &self.focus {
            let chosen = functions_called(profile, name)?;
            let words = match chosen[..] {
                [only] => profile.functions[only].name.clone(),
                _ => format!("the {} functions of `{name}`", chosen.len()),
            };
            focus::apply(profile, &chosen);
            narrow(profile, &format!("under {}", printable(&words)));
        }
        Ok(())
    }

    /// It is an error if none is left.
    fn pick_samples(&self, profile: &mut Profile) -> Result<()> {
        let (tags, start_ns) = (profile.sampling.tags.clone(), profile.start_ns);
        if profile.usable_samples().next().is_none() {
            bail!(
                "this profile has no samples to go by: they need Linux, and a run of some milliseconds without --no-sample"
            );
        }
        if let Some(unknown) = self.tag.iter().find(|name| !tags.contains(name)) {
            let known =
                if tags.is_empty() { "none has a tag".into() } else { format!("the tags are `{}`", tags.join("`, `")) };
            bail!("no sample has the tag `{unknown}`: {known}");
        }
        let stretch = self.from.unwrap_or(0)..self.to.unwrap_or(u64::MAX);
        window::apply(profile, |sample| {
            let has_tag = self.tag.is_empty() || sample.tag.is_some_and(|tag| self.tag.contains(&tags[tag]));
            has_tag && stretch.contains(&sample.at_ns.saturating_sub(start_ns))
        });
        if profile.usable_samples().next().is_none() {
            bail!("no sample is in that part of the run, which took {}", duration(profile.wall_ns));
        }
        let tagged = (!self.tag.is_empty()).then(|| format!(" tagged `{}`", printable(&self.tag.join("` or `"))));
        let times = [("from", self.from), ("to", self.to)].map(|(word, ns)| Some(format!(" {word} {}", duration(ns?))));
        narrow(profile, &format!("the samples{}", String::from_iter([tagged].into_iter().chain(times).flatten())));
        Ok(())
    }
}
