//! The environment variables, as they were when the program started.

use super::os;
use super::record::{Arena, Link, ShortText, Site};
use std::ffi::CStr;

static SETTINGS: Link<Settings> = Link::none();
static DEFAULTS: Settings = Settings {
    starts_enabled: true,
    table_file: None,
    flame_file: None,
    json_file: None,
    time: None,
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
    pub json_file: Option<&'static [u8]>,
    time: Option<&'static [u8]>,
    rows: Option<&'static [u8]>,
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
    let raw = |name: &CStr| os::with_variable(name, |value| arena.keep_bytes(value)).flatten();
    let value = |name: &CStr| raw(name).filter(|value| !value.is_empty());
    // Whoever runs a setuid program must not get to write files as its owner.
    let path = |name: &CStr| value(name).filter(|_| !os::is_privileged());
    SETTINGS.set(arena.keep(Settings {
        starts_enabled: raw(c"PROFILE").is_none_or(means_on),
        table_file: path(c"PROFILE_FILE"),
        flame_file: path(c"FLAME_GRAPH"),
        json_file: path(c"PROFILE_JSON"),
        time: value(c"PROFILE_TIME"),
        rows: value(c"PROFILE_ROWS"),
        directory: os::with_current_directory(|directory| arena.keep_bytes(directory)).flatten(),
        stderr: os::Stream::Stderr.file_id(),
        stdout: os::Stream::Stdout.file_id(),
    }));
    get()
}

fn means_on(value: &[u8]) -> bool {
    !["", "0", "no", "off", "false"].iter().any(|off| value.trim_ascii().eq_ignore_ascii_case(off.as_bytes()))
}

impl Settings {
    /// `PROFILE_ROWS`, if it is set, or a complaint about it.
    pub fn rows(&self) -> Result<Option<usize>, String> {
        let Some(text) = self.rows.map(String::from_utf8_lossy) else { return Ok(None) };
        if text.trim().eq_ignore_ascii_case("all") {
            return Ok(Some(usize::MAX));
        }
        text.trim().parse().map(Some).map_err(|_| format!("PROFILE_ROWS={text} is ignored: expected a number or `all`"))
    }

    /// The patterns of `PROFILE_TIME`.
    pub fn time_patterns(&self) -> impl Iterator<Item = &'static str> {
        let text = self.time.map_or("", |bytes| str::from_utf8(bytes).unwrap_or("\u{fffd}"));
        text.split(',').map(str::trim).filter(|pattern| !pattern.is_empty())
    }

    pub fn insists_on_site(&self, site: &Site) -> bool {
        self.time_patterns().any(|pattern| matches(pattern, ShortText::<1024>::of(&site.name).as_str()))
    }
}

/// Whether `pattern` is `all` or is found in `name`, where `*` stands for any text.
pub fn matches(pattern: &str, name: &str) -> bool {
    pattern.eq_ignore_ascii_case("all")
        || pattern.split('*').try_fold(name, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_listed_values_turn_profiling_off() {
        assert_eq!(["", "0", "No", "OFF", "false"].map(|value| means_on(value.as_bytes())), [false; 5]);
        assert_eq!(["1", "00", "none"].map(|value| means_on(value.as_bytes())), [true; 3]);
    }

    #[test]
    fn patterns_match_anywhere_and_in_order() {
        let found =
            ["all", "get", "app::*::get", "*", "get*Tree", "put"].map(|pattern| matches(pattern, "app::Tree::get"));
        assert_eq!(found, [true, true, true, true, false, false]);
    }
}
