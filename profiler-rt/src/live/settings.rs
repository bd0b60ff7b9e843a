//! The environment variables, as they were when the program started.

use super::os;
use super::record::{Arena, Link, ShortText, Site};
#[cfg(unix)]
use super::wire::{Sink, Source};
use profiler_report::deliver::means_on;
use profiler_report::{COLLECTION_VARIABLE, pattern};

static SETTINGS: Link<Settings> = Link::none();
static DEFAULTS: Settings = Settings {
    starts_enabled: true,
    table_file: None,
    flame_file: None,
    flame_by: None,
    json_file: None,
    time: "",
    collection: None,
    rows: None,
    directory: None,
    stderr: None,
    stdout: None,
};

/// Values are kept raw, as nothing may be allocated at load time, and are checked when they are used.
pub struct Settings {
    pub starts_enabled: bool,
    pub table_file: Option<&'static [u8]>,
    pub flame_file: Option<&'static [u8]>,
    pub flame_by: Option<&'static [u8]>,
    pub json_file: Option<&'static [u8]>,
    pub time: &'static str,
    /// Where `cargo profiled` wants the profile.
    pub collection: Option<&'static [u8]>,
    pub rows: Option<&'static [u8]>,
    /// What relative paths are relative to.
    pub directory: Option<&'static [u8]>,
    /// What the standard streams were open on.
    pub stderr: Option<os::FileId>,
    pub stdout: Option<os::FileId>,
}

pub fn get() -> &'static Settings {
    SETTINGS.get().unwrap_or(&DEFAULTS)
}

pub fn load() -> &'static Settings {
    let arena = Arena::new();
    let raw = |name: &str| os::with_variable(name, |value| arena.keep_bytes(value)).flatten();
    let value = |name: &str| raw(name).filter(|value| !value.is_empty());
    // Whoever runs a setuid program must not get to write files as its owner.
    let path = |name: &str| value(name).filter(|_| !os::is_privileged());
    SETTINGS.set(arena.keep(Settings {
        starts_enabled: raw("PROFILE").is_none_or(means_on),
        table_file: path("PROFILE_FILE"),
        flame_file: path("FLAME_GRAPH"),
        flame_by: value("FLAME_GRAPH_BY"),
        json_file: path("PROFILE_JSON"),
        time: value("PROFILE_TIME").map_or("", |raw| str::from_utf8(raw).unwrap_or("\u{fffd}")),
        collection: path(COLLECTION_VARIABLE),
        rows: value("PROFILE_ROWS"),
        directory: os::with_current_directory(|directory| arena.keep_bytes(directory)).flatten(),
        stderr: os::Stream::Stderr.file_id(),
        stdout: os::Stream::Stdout.file_id(),
    }));
    get()
}

/// Takes on the settings that [`Settings::write`] wrote in another process.
#[cfg(unix)]
pub fn restore(source: &mut Source<'static>) {
    let [table_file, flame_file, flame_by, json_file, time, collection, rows, directory] =
        [(); _].map(|()| source.more().then(|| source.bytes()));
    let [stderr, stdout] = [(); _].map(|()| source.more().then(|| source.numbers()));
    let time = time.and_then(|raw| str::from_utf8(raw).ok()).unwrap_or_default();
    SETTINGS.set(Arena::new().keep(Settings {
        starts_enabled: true,
        table_file,
        flame_file,
        flame_by,
        json_file,
        time,
        collection,
        rows,
        directory,
        stderr,
        stdout,
    }));
}

impl Settings {
    #[cfg(unix)]
    pub fn write(&self, sink: &mut impl Sink) {
        for value in [
            self.table_file,
            self.flame_file,
            self.flame_by,
            self.json_file,
            Some(self.time.as_bytes()),
            self.collection,
            self.rows,
            self.directory,
        ] {
            sink.more(value.is_some());
            value.into_iter().for_each(|bytes| sink.bytes(bytes));
        }
        for stream in [self.stderr, self.stdout] {
            sink.more(stream.is_some());
            stream.into_iter().for_each(|id| sink.numbers(id));
        }
    }
    pub fn insists_on(&self, site: &Site) -> bool {
        pattern::split(self.time).any(|one| pattern::matches(one, ShortText::<1024>::of(&site.name).as_str()))
    }
}
