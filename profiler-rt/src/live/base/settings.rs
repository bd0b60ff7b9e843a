//! The environment variables, as they were when the program started.

use super::{Arena, AtomicRef, ShortText, os};
use profiler_report::deliver::means_on;
use profiler_report::{ONLY_SAMPLES_VARIABLE, pattern, tool_protocol};
use std::fmt::Display;
use std::path::Path;
use std::sync::LazyLock;

/// Whether this is the runtime that the tool carries. The name is the value of `CARRIED_VARIABLE`.
pub const IS_CARRIED: bool = option_env!("CARGO_PROFILED_CARRIED").is_some();
/// The tool's lean runtime only hands dumps over, so that a program which is built with LTO need not optimise the reports.
pub const REPORTS_BY_ITSELF: bool = cfg!(feature = "enabled") || !IS_CARRIED;
/// Programs that load procedural macros, and with them any instrumented library that those use.
const COMPILERS: [&str; 4] = ["rustc", "rustdoc", "clippy-driver", "rust-analyzer-proc-macro-srv"];

static SETTINGS: AtomicRef<Settings> = AtomicRef::none();
/// For when there is no memory for those.
static DEFAULTS: LazyLock<Settings> = LazyLock::new(|| Settings { starts_enabled: true, ..Settings::default() });

/// Values are kept raw, as nothing may be allocated at load time, and are checked when they are used.
#[derive(Default)]
pub struct Settings {
    pub starts_enabled: bool,
    /// `None` leaves it to the kind of program.
    pub samples: Option<bool>,
    pub counts_paths: bool,
    /// Whether this is the second run of `--two-runs`, which has no probes.
    pub only_samples: bool,
    pub table_file: Value,
    pub flame_file: Value,
    pub json_file: Value,
    pub trace_file: Value,
    /// The directory and the mailbox in which `cargo profiled` takes dumps.
    pub collection: Value,
    #[cfg(unix)]
    pub mailbox: Option<os::SharedMemory>,
    /// Its path, on Linux. The file may since have been replaced.
    pub executable: Value,
    /// What relative paths are relative to.
    pub directory: Value,
    pub flame_by: Value,
    pub rows: Value,
    time: Value,
    count: Value,
    pub interval: Value,
    /// What the standard streams were open on.
    pub stderr: Option<os::FileId>,
    pub stdout: Option<os::FileId>,
}

type Value = Option<&'static [u8]>;

#[inline]
pub fn get() -> &'static Settings {
    SETTINGS.get().unwrap_or_else(|| &DEFAULTS)
}

pub fn load() -> &'static Settings {
    let arena = Arena::new();
    let is_told = os::with_variable(tool_protocol::DIRECTORY_VARIABLE, |_| ()).is_some();
    #[cfg(target_os = "linux")]
    let may_connect = ((is_told || IS_CARRIED) && !os::is_privileged()).then(super::tool::note_inherited_sandbox);
    #[cfg(unix)]
    os::unless_sandboxed(os::note_process);
    #[cfg(unix)]
    let executable = os::with_executable(|path| arena.keep_bytes(path)).flatten();
    #[cfg(not(unix))]
    let executable = None;
    #[cfg(target_os = "linux")]
    let (run_settings, mailbox) =
        match may_connect.filter(|_| !is_part_of_a_build(os::path_from(executable.unwrap_or_default()))) {
            Some(true) => super::tool::find_run(&arena).unzip(),
            Some(false) => (None, super::tool::open_mailbox()),
            None => (None, None),
        };
    #[cfg(not(target_os = "linux"))]
    let run_settings: Value = None;
    let from_run = |name: &str| {
        let mut settings = run_settings
            .filter(|_| !is_told && tool_protocol::FORWARDED_VARIABLES.contains(&name))?
            .split(|&byte| byte == 0);
        let value = settings.find_map(|setting| setting.strip_prefix(name.as_bytes())?.strip_prefix(b"="))?;
        // The tool writes the file, and another user's tool must not have this process write it.
        Some(if name == "PROFILE_TRACE" && !value.is_empty() { &b"/dev/null"[..] } else { value })
    };
    let raw =
        |name: &str| os::with_variable(name, |value| arena.keep_bytes(value)).flatten().or_else(|| from_run(name));
    let value = |name: &str| raw(name).filter(|value| !value.is_empty());
    // Whoever runs a setuid program must not get to write files as its owner.
    let path = |name: &str| value(name).filter(|_| !os::is_privileged());
    let may_sample = !os::is_privileged() && !os::is_sandboxed();
    SETTINGS.set(arena.keep(Settings {
        starts_enabled: raw("PROFILE").is_none_or(means_on),
        samples: if may_sample { raw("PROFILE_SAMPLE").map(means_on) } else { Some(false) },
        counts_paths: value("PROFILE_PATHS").is_some_and(means_on),
        only_samples: value(ONLY_SAMPLES_VARIABLE).is_some(),
        table_file: path("PROFILE_FILE"),
        flame_file: path("FLAME_GRAPH"),
        json_file: path("PROFILE_JSON"),
        trace_file: path("PROFILE_TRACE"),
        collection: path(tool_protocol::DIRECTORY_VARIABLE),
        #[cfg(target_os = "linux")]
        mailbox,
        #[cfg(all(unix, not(target_os = "linux")))]
        mailbox: None,
        executable,
        directory: os::with_current_directory(|directory| arena.keep_bytes(directory)).flatten(),
        flame_by: value("FLAME_GRAPH_BY"),
        rows: value("PROFILE_ROWS"),
        time: value("PROFILE_TIME"),
        count: value("PROFILE_COUNT"),
        interval: value("PROFILE_INTERVAL"),
        stderr: os::Stream::Stderr.file_id(),
        stdout: os::Stream::Stdout.file_id(),
    }));
    get()
}

/// Whether this is a build script or a compiler, going by the path of its `executable`. Those report nothing.
pub fn is_part_of_a_build(executable: &Path) -> bool {
    // cargo sets this for build scripts alone.
    os::with_variable("CARGO_CFG_TARGET_ARCH", |_| ()).is_some()
        || executable.file_stem().is_some_and(|stem| COMPILERS.iter().any(|name| stem == *name))
}

pub fn forget() {
    SETTINGS.set(None);
}

impl Settings {
    /// The patterns of `PROFILE_TIME`.
    pub fn time(&self) -> &'static str {
        str::from_utf8(self.time.unwrap_or_default()).unwrap_or("\u{fffd}")
    }

    /// The patterns of `PROFILE_COUNT`, which only a build can obey.
    pub fn count(&self) -> &'static str {
        str::from_utf8(self.count.unwrap_or_default()).unwrap_or("\u{fffd}")
    }

    /// Whether the user wants the number of calls of the function `name`, or more.
    pub fn wants_probe_in(&self, name: &dyn Display) -> bool {
        self.wants_frames_of(name)
            || pattern::split(self.count()).any(|one| !pattern::is_none(one) && matches(one, name))
    }

    /// Whether the user wants that function left alone if it is tiny.
    pub fn wants_no_count_in(&self, name: &dyn Display) -> bool {
        pattern::split(self.count()).any(pattern::is_none) && !self.wants_probe_in(name)
    }

    /// Whether the user wants more of it than that.
    pub fn wants_frames_of(&self, name: &dyn Display) -> bool {
        self.counts_paths || self.trace_file.is_some() || self.insists_on(name)
    }

    pub fn insists_on(&self, name: &dyn Display) -> bool {
        pattern::split(self.time()).any(|one| matches(one, name))
    }
}

/// By itself, so that a probe on a small stack has no room to find for the name unless there is a pattern.
#[inline(never)]
fn matches(one: &str, name: &dyn Display) -> bool {
    pattern::matches(one, ShortText::<1024>::of(name).as_str())
}
