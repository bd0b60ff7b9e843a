//! Looking at only a part of a run.

use anyhow::{Result, bail};
use profiler_report::text::{duration, parse_duration};
use profiler_report::{Function, Node, Profile, Timing};

#[derive(clap::Args)]
#[command(next_help_heading = "Only a part of the run")]
pub struct Window {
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

impl Window {
    pub fn is_set(&self) -> bool {
        self.focus.is_some() || self.picks_samples()
    }

    pub fn picks_samples(&self) -> bool {
        !self.tag.is_empty() || self.from.is_some() || self.to.is_some()
    }

    pub fn apply(&self, profile: &mut Profile) -> Result<()> {
        if self.picks_samples() {
            self.pick_samples(profile)?;
        }
        if let Some(name) = &self.focus {
            crate::analysis::focus::apply(profile, &super::input::functions_called(profile, name)?);
        }
        Ok(())
    }

    /// Drops the other samples, and all that is known only of the whole run. It is an error if none is left.
    fn pick_samples(&self, profile: &mut Profile) -> Result<()> {
        let (tags, start_ns) = (&profile.sampling.tags, profile.start_ns);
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
        for thread in &mut profile.threads {
            thread.samples.retain(|sample| {
                let has_tag = self.tag.is_empty() || sample.tag.is_some_and(|tag| self.tag.contains(&tags[tag]));
                has_tag && !sample.is_missed && stretch.contains(&sample.at_ns.saturating_sub(start_ns))
            });
            thread
                .nodes
                .iter_mut()
                .for_each(|node| *node = Node { parent: node.parent, function: node.function, ..Node::default() });
            (thread.untimed, thread.waits, thread.slowest, thread.blocks) = Default::default();
            (thread.allocations, thread.paused_ns, thread.life.cpu_ns, thread.life.ready_ns) = (0, 0, 0, 0);
        }
        profile.awaits.clear();
        for function in &mut profile.functions {
            *function = Function {
                sample_group: function.sample_group.take(),
                digest: function.digest,
                is_tiny: function.is_tiny,
                timing: if function.timing == Timing::Uncounted { function.timing } else { Timing::Counted },
                ..function.place()
            };
        }
        if profile.usable_samples().next().is_none() {
            bail!("no sample is in that part of the run, which took {}", duration(profile.wall_ns));
        }
        Ok(())
    }
}
