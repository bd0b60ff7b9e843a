//! Building the runtime that the tool carries, with the project's own compiler.
//!
//! One build serves every profile of a project: code that can unwind also links into programs that abort.

use crate::base::console::say;
use crate::workspace;
use anyhow::{Context, Result, bail};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

const SOURCES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/sources.rs"));

/// Each crate's directory, package name and the rest of its manifest, with the features that profiling needs turned
/// on. The real manifests cannot be carried: `cargo package` leaves out any directory that has one.
const PACKAGES: [(&str, &str, &str); 4] = [
    (
        "profiler-rt",
        "profiler-rt",
        r#"[features]
        default = ["std", "collect", "enabled"]
        std = []
        collect = []
        enabled = []
        [dependencies]
        libc = "0.2.150"
        profiler-report = { path = "../profiler-report", features = ["flame", "symbols"] }
        profiler-rt-macros = { path = "../profiler-macros" }
        [target.'cfg(windows)'.dependencies.windows-sys]
        version = "0.61"
        features = ["Win32_Storage_FileSystem", "Win32_System_Console", "Win32_System_Environment", "Win32_System_IO", "Win32_System_Memory", "Win32_System_Performance", "Win32_System_Threading"]
        [workspace]
        resolver = "3"
        [profile.probes]
        inherits = "release"
        debug = false"#,
    ),
    (
        "profiler-macros",
        "profiler-rt-macros",
        r#"proc-macro = true
        [features]
        default = ["engine"]
        engine = []
        [dependencies]
        proc-macro2 = "1.0.101"
        profiler-instrument = { path = "../profiler-instrument" }"#,
    ),
    (
        "profiler-instrument",
        "profiler-instrument",
        r#"[features]
        default = ["engine"]
        engine = []
        [dependencies]
        miniserde = "0.1.46"
        proc-macro2 = { version = "1.0.101", features = ["span-locations"] }
        profiler-report = { path = "../profiler-report" }
        quote = "1.0.40"
        syn = { version = "3", default-features = false, features = ["full", "parsing"] }"#,
    ),
    (
        "profiler-report",
        "profiler-report",
        r#"[features]
        examples = []
        flame = ["dep:inferno"]
        symbols = ["dep:addr2line", "dep:object", "dep:rustc-demangle"]
        [dependencies]
        addr2line = { version = "0.27", default-features = false, features = ["std"], optional = true }
        object = { version = "0.41", default-features = false, features = ["compression", "elf", "read_core"], optional = true }
        rustc-demangle = { version = "0.1.24", optional = true }
        inferno = { version = "0.12.8", default-features = false, optional = true }
        miniserde = "0.1.46""#,
    ),
];

/// Bitcode lets a project use LTO. The metadata keeps our copy of a crate such as libc apart from the project's.
const RUSTFLAGS: &str = "-Cembed-bitcode=yes\x1f-Cmetadata=cargo-profiled";

fn hash(value: impl Hash) -> String {
    format!("{:016x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(value))
}

/// The variable that has cargo rebuild everything when the tool carries another runtime.
pub const VERSION_VARIABLE: &str = "CARGO_PROFILED_VERSION";

pub fn version_variable() -> (String, String) {
    (VERSION_VARIABLE.into(), hash((SOURCES, PACKAGES, RUSTFLAGS)))
}

/// The compiler that cargo uses unless its configuration names another.
pub fn default_rustc() -> PathBuf {
    env::var_os("RUSTC").map_or("rustc".into(), PathBuf::from)
}

/// A build of the runtime.
pub struct Runtime {
    /// The runtime's own library.
    pub library: PathBuf,
    /// Where its dependencies are, for the target and for the host.
    directories: [PathBuf; 2],
}

impl Runtime {
    /// The values of `-L` that any crate needs if it depends on an instrumented one.
    pub fn search_paths(&self) -> impl Iterator<Item = String> {
        self.directories.iter().map(|directory| format!("dependency={}", directory.display()))
    }
}

/// How to build it.
pub struct Build<'a> {
    pub rustc: &'a Path,
    pub target: Option<&'a str>,
    pub is_offline: bool,
    pub is_quiet: bool,
}

impl Build<'_> {
    /// Finds the build under `runtimes`, or makes it.
    pub fn ensure(&self, runtimes: &Path) -> Result<Runtime> {
        let version = Command::new(self.rustc)
            .arg("-vV")
            .output()
            .with_context(|| format!("cannot run {}", self.rustc.display()))?
            .stdout;
        let version = String::from_utf8_lossy(&version);
        let host =
            version.lines().find_map(|line| line.strip_prefix("host: ")).context("rustc does not name its host")?;
        let target = self.target.filter(|&target| target != host);
        let root = runtimes.join(hash((&version, version_variable())));
        let output = root.join("target").join(target.unwrap_or_default()).join("probes");
        let runtime = Runtime {
            library: output.join("libprofiler_rt.rlib"),
            directories: [output.join("deps"), root.join("target/probes/deps")],
        };
        fs::create_dir_all(&root)?;
        let lock = fs::File::create(root.join("lock"))?;
        lock.lock()?;
        if !runtime.library.exists() {
            if !self.is_quiet {
                say("note", "building the profiler's runtime, once for this compiler");
            }
            self.build(&root, target).context("cannot build the profiler's runtime")?;
        }
        Ok(runtime)
    }

    fn build(&self, root: &Path, target: Option<&str>) -> Result<()> {
        // Outside the project, whose configuration may allow only vendored crates, and whose workspace would claim it.
        let sources = tempfile::tempdir()?;
        unpack(sources.path())?;
        let mut cargo = workspace::cargo();
        for (name, _) in env::vars_os() {
            let is_for_the_project =
                ["CARGO_PROFILE_", "CARGO_BUILD_", "RUSTC_", "CARGO_INCREMENTAL", "CARGO_MAKEFLAGS"];
            if is_for_the_project.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                cargo.env_remove(name);
            }
        }
        cargo
            .args(["build", "--profile=probes"])
            .args(target.map(|target| format!("--target={target}")))
            .args(self.is_offline.then_some("--offline"));
        cargo
            .env("RUSTC", self.rustc)
            .env("CARGO_ENCODED_RUSTFLAGS", RUSTFLAGS)
            .env("CARGO_TARGET_DIR", root.join("target"));
        let output = cargo.current_dir(sources.path().join("profiler-rt")).stdin(Stdio::null()).output()?;
        if !output.status.success() {
            let messages = String::from_utf8_lossy(&output.stderr);
            let from_first_error =
                messages.lines().skip_while(|line| !line.starts_with("error")).filter(|line| !line.is_empty());
            bail!("{}", from_first_error.take(4).map(str::trim).collect::<Vec<_>>().join(" "));
        }
        Ok(())
    }
}

fn unpack(directory: &Path) -> std::io::Result<()> {
    for (path, text) in SOURCES {
        let path = directory.join(path);
        fs::create_dir_all(path.with_file_name(""))?;
        fs::write(path, text)?;
    }
    PACKAGES.iter().try_for_each(|(folder, name, rest)| {
        let (version, rust) = (env!("CARGO_PKG_VERSION"), env!("CARGO_PKG_RUST_VERSION"));
        let package = format!(
            "[package]\nname = \"{name}\"\nversion = \"{version}\"\nedition = \"2024\"\nrust-version = \"{rust}\""
        );
        fs::write(directory.join(folder).join("Cargo.toml"), format!("{package}\n[lib]\npath = \"lib.rs\"\n{rest}\n"))
    })
}
