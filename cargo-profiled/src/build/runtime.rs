//! Building the runtime that the tool carries, once for each user, compiler and target.
//!
//! One build serves every profile of every project: code that can unwind also links into programs that abort.

use crate::base::console::say;
use crate::base::digest;
use crate::workspace;
use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::{Artifact, Message};
use profiler_instrument::mirror::SHARED_ALLOCATOR;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

const SOURCES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/sources.rs"));

/// Bitcode lets a project use LTO. The metadata keeps our copy of a crate such as libc apart from the project's.
const RUSTFLAGS: &str = "-Cembed-bitcode=yes\x1f-Cmetadata=cargo-profiled";
/// The name of the runtime's own files, less their extension.
const STEM: &str = "libprofiler_rt-profiled";
/// The directory of its shared library, which rustc must not come across unless it is wanted.
const DYNAMIC: &str = "dynamic";

/// The variable that has cargo rebuild all that uses the runtime, when that is another.
pub const VERSION_VARIABLE: &str = "CARGO_PROFILED_VERSION";

pub fn version_variable(extent: Extent) -> (String, String) {
    (VERSION_VARIABLE.into(), digest((SOURCES, RUSTFLAGS, extent)))
}

/// How much the runtime can do by itself.
#[derive(Clone, Copy, Hash, PartialEq, Serialize, Deserialize)]
pub enum Extent {
    /// It leaves the whole report to the tool, and so needs few crates, and adds little to a build with LTO.
    Lean,
    Full,
}

/// A build of the runtime.
pub struct Runtime(PathBuf);

impl Runtime {
    /// The directories that any crate must search if it depends on an instrumented one.
    pub fn directories(&self, is_dynamic: bool) -> impl Iterator<Item = PathBuf> {
        [self.0.clone()].into_iter().chain(self.dynamic_directory().filter(|_| is_dynamic))
    }

    pub fn dynamic_directory(&self) -> Option<PathBuf> {
        Some(self.0.join(DYNAMIC)).filter(|directory| directory.exists())
    }

    pub fn shared_allocator(&self) -> Option<PathBuf> {
        Some(self.dynamic_directory()?.join(format!("lib{SHARED_ALLOCATOR}.so")))
    }

    pub fn library(&self) -> PathBuf {
        self.0.join(STEM).with_extension("rlib")
    }

    /// The runtime's own files.
    pub fn files(&self, is_dynamic: bool) -> impl Iterator<Item = PathBuf> {
        let shared =
            self.dynamic_directory().filter(|_| is_dynamic).map(|directory| directory.join(STEM).with_extension("so"));
        let files = [self.library(), self.library().with_extension("rmeta")];
        files.into_iter().chain(shared).filter(|file| file.exists())
    }
}

/// How to build it.
#[derive(Clone, Copy)]
pub struct Build<'a> {
    pub rustc: &'a Path,
    pub target: Option<&'a str>,
    pub has_shared_musl: bool,
    pub extent: Extent,
    /// Where cargo finds the project's registry settings.
    pub directory: &'a Path,
    pub is_offline: bool,
}

impl Build<'_> {
    /// Finds the build in the user's cache, or makes it, and says so unless it `is_quiet`.
    pub fn ensure(&self, is_quiet: bool) -> Result<Runtime> {
        let output = Command::new(self.rustc).arg("-vV").output();
        let output = output.with_context(|| format!("cannot run {}", self.rustc.display()))?;
        let version = String::from_utf8_lossy(&output.stdout);
        let cache = dirs::cache_dir().context("there is no cache directory for the profiler's runtime: set HOME")?;
        let host =
            version.lines().find_map(|line| line.strip_prefix("host: ")).context("rustc does not name its host")?;
        let name = digest((&version, self.target.unwrap_or(host), self.has_shared_musl, version_variable(self.extent)));
        let place = cache.join("cargo-profiled").join(name).join("runtime");
        if !place.exists() {
            (!is_quiet).then(|| say("note", "building the profiler's runtime, once for this compiler"));
            let context = || format!("cannot build the profiler's runtime in {}", place.display());
            self.make(&place, host).with_context(context)?;
        }
        Ok(Runtime(place))
    }

    fn make(&self, place: &Path, host: &str) -> Result<()> {
        // Always the same directory, as paths go into the crates' identities, which projects' builds rely on.
        let work = place.with_file_name("work");
        fs::create_dir_all(place.with_file_name(""))?;
        let lock = fs::File::create(place.with_file_name("lock"))?;
        lock.lock()?;
        if place.exists() {
            return Ok(());
        }
        for (path, text) in SOURCES {
            fs::create_dir_all(work.join(path).with_file_name(""))?;
            fs::write(work.join(path), text)?;
        }
        let from = |directory| self.compile(&work, host, directory);
        // A project may allow only its own vendored crates.
        let artifacts = from(self.directory).or_else(|error| from(&work).or(Err(error)));
        let outcome = artifacts.and_then(|artifacts| {
            let draft = Runtime(work.join("kept"));
            keep(&artifacts, &draft.0)?;
            self.add_shared_allocator(&draft, &work)?;
            Ok(fs::rename(draft.0, place)?)
        });
        fs::remove_dir_all(work)?;
        outcome
    }

    fn add_shared_allocator(&self, runtime: &Runtime, work: &Path) -> Result<()> {
        let Some(library) = runtime.shared_allocator() else { return Ok(()) };
        let source = "use {runtime::CountingAllocator, std::alloc::System};
            #[global_allocator] static ALLOCATOR: CountingAllocator<System> = CountingAllocator::new(System);
            #[inline(never)] pub fn keep() {}";
        fs::write(work.join("allocator.rs"), source)?;
        let mut rustc = Command::new(self.rustc);
        rustc.args(["--edition=2024", "-O", "-Cprefer-dynamic", "-Clink-arg=-Wl,-rpath,$ORIGIN", "--crate-type=dylib"]);
        rustc.args(["--crate-name", SHARED_ALLOCATOR]).arg(work.join("allocator.rs")).arg("-o").arg(library);
        rustc.args(runtime.directories(true).map(|directory| format!("-Ldependency={}", directory.display())));
        let output =
            rustc.args(runtime.files(true).map(|file| format!("--extern=runtime={}", file.display()))).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(())
    }

    /// Runs cargo from `directory`, and returns what it made.
    fn compile(&self, work: &Path, host: &str, directory: &Path) -> Result<Vec<Artifact>> {
        let mut cargo = workspace::cargo();
        for (name, _) in env::vars_os() {
            let is_for_the_project =
                ["CARGO_PROFILE_", "CARGO_BUILD_", "RUSTC_", "CARGO_INCREMENTAL", "CARGO_MAKEFLAGS"];
            if is_for_the_project.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                cargo.env_remove(name);
            }
        }
        let (target, feature) =
            (self.target.unwrap_or(host), if self.extent == Extent::Full { "flame-graph" } else { "collect" });
        cargo.args(["rustc", "--profile=probes", "--message-format=json-render-diagnostics", "--color=never"]);
        cargo.args(["--features", feature, "--target", target]).args(self.is_offline.then_some("--offline"));
        cargo.arg("--manifest-path").arg(work.join("profiler-rt/Cargo.toml"));
        if target == host && target.ends_with("linux-gnu") {
            cargo.args(["--crate-type=rlib,dylib", "--", "-Cprefer-dynamic"]);
            cargo.arg(format!("-Clink-arg=-Wl,-soname,{STEM}.so"));
        }
        cargo.env("RUSTC", self.rustc).env("RUSTC_WRAPPER", "").env("RUSTC_WORKSPACE_WRAPPER", "");
        let flags = RUSTFLAGS.to_owned() + if self.has_shared_musl { "\x1f-Ctarget-feature=-crt-static" } else { "" };
        cargo.env("CARGO_ENCODED_RUSTFLAGS", flags).env(profiler_report::CARRIED_VARIABLE, "1");
        cargo.env("CARGO_TARGET_DIR", work.join("target")).env("CARGO_BUILD_BUILD_DIR", work.join("target"));
        let output = cargo.current_dir(directory).stdin(Stdio::null()).output()?;
        if !output.status.success() {
            let messages = String::from_utf8_lossy(&output.stderr);
            let from_first_error = messages.lines().skip_while(|line| !line.starts_with("error")).map(str::trim);
            // A linker's whole command comes before its reason.
            let telling =
                from_first_error.filter(|line| line.len() > 1 && !(line.starts_with("= note") && line.len() > 400));
            bail!("{}", telling.take(4).collect::<Vec<_>>().join(" "));
        }
        let artifact = |message| if let Message::CompilerArtifact(artifact) = message { Some(artifact) } else { None };
        Ok(Message::parse_stream(&output.stdout[..]).flatten().filter_map(artifact).collect())
    }
}

/// Copies what programs need of `artifacts` to `draft`.
fn keep(artifacts: &[Artifact], draft: &Path) -> Result<()> {
    // What only the macros use is not optimised.
    for artifact in artifacts.iter().filter(|one| one.target.is_proc_macro() || one.profile.opt_level != "0") {
        for file in &artifact.filenames {
            let extension = file.extension().unwrap_or_default();
            let prefix = if extension == "dll" { "" } else { "lib" };
            let copy = match (artifact.target.name.as_str(), extension) {
                ("profiler_rt", "so") => draft.join(DYNAMIC).join(STEM),
                ("profiler_rt", "rlib" | "rmeta") => draft.join(STEM),
                (name, "rlib" | "rmeta" | "so" | "dylib" | "dll") => {
                    draft.join(format!("{prefix}{name}-{}", digest(&artifact.package_id)))
                }
                _ => continue,
            };
            fs::create_dir_all(copy.with_file_name(""))?;
            fs::copy(file, copy.with_extension(extension))?;
        }
    }
    Ok(())
}
