//! Scratch cargo projects that use this checkout, for the end-to-end tests and the benchmarks.
#![allow(dead_code, reason = "each test and benchmark uses a part of this")]

pub mod cases;
pub mod counting;
pub mod readers;
pub mod shares;
pub mod target;
pub mod timing;

use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Output, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs, process};

/// The root of the repository.
pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// A profile in `tests/recorded`, which the tool saved of the test program of that name beside other work. What is
/// worked out from one is the same on every machine. It holds a digest of its source, so record it again if that changes.
pub fn recorded(name: &str) -> PathBuf {
    checkout().join(format!("tests/recorded/{name}.json"))
}

/// Where scratch files go.
pub fn scratch() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR"))
}

/// An empty directory that nobody else uses.
pub fn empty_directory() -> PathBuf {
    static NUMBER: AtomicUsize = AtomicUsize::new(0);
    let directory = scratch().join(format!("runs/{}-{}", process::id(), NUMBER.fetch_add(1, Ordering::Relaxed)));
    let _ = fs::remove_dir_all(&directory);
    fs::create_dir_all(&directory).unwrap();
    directory
}

/// The line of a manifest that depends on this checkout's runtime.
pub fn runtime_dependency() -> String {
    format!("profiler-rt = {{ path = {:?} }}", checkout().join("profiler-rt"))
}

/// The start of a manifest that has the runtime. Tests leave the reports unoptimised, which takes a fifth of the time.
fn workspace() -> String {
    let quick = if cfg!(debug_assertions) { "[profile.release.package.profiler-report]\nopt-level = 0\n" } else { "" };
    format!("[workspace]\nresolver = '3'\n{quick}")
}

/// `program`, with none of the caller's variables that would change a build or a profile.
pub fn command(program: impl AsRef<std::ffi::OsStr>) -> Command {
    // Background jobs and `nohup` start with these ignored, which the programs would inherit.
    #[cfg(unix)]
    for signal in [libc::SIGINT, libc::SIGQUIT, libc::SIGHUP] {
        // SAFETY: the tests have no handler of their own to replace.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
    let mut command = Command::new(program);
    for (name, _) in env::vars_os() {
        if ["PROFILE", "FLAME_GRAPH", "NO_COLOR", "RUST_BACKTRACE"]
            .iter()
            .any(|prefix| name.to_string_lossy().starts_with(prefix))
        {
            command.env_remove(name);
        }
    }
    // The first report would leave out the small rows and sections that most tests are about.
    command.env("PROFILE_ROWS", "30");
    command.env("CARGO_TERM_COLOR", "never").stdin(Stdio::null());
    command
}

/// `command` with one more argument.
pub fn with_argument(mut command: Command, argument: &str) -> Command {
    command.arg(argument);
    command
}

/// Runs `command`, which must succeed.
#[track_caller]
pub fn succeed(command: &mut Command) -> Run {
    let run = Run::from(command.output().unwrap());
    let for_people: Vec<&str> = run.stdout.lines().filter(|line| !line.starts_with("{\"reason\"")).collect();
    assert!(run.status.success(), "{command:?} failed with {}:\n{}\n{}", run.status, for_people.join("\n"), run.stderr);
    run
}

/// Checks that one line of `text` has all the `parts`.
#[track_caller]
pub fn has_line(text: &str, parts: &[&str]) {
    assert!(text.lines().any(|line| parts.iter().all(|part| line.contains(part))), "no {parts:?} in\n{text}");
}

/// Starts `command`, and waits for its first line.
pub fn start_until_ready(command: &mut Command) -> process::Child {
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    child
}

#[cfg(unix)]
pub fn send(child: &process::Child, signal: i32) {
    // SAFETY: the call takes plain numbers.
    assert_eq!(unsafe { libc::kill(child.id() as libc::pid_t, signal) }, 0);
}

/// Has `command` run under a seccomp filter that kills it for either of two system calls.
#[cfg(target_os = "linux")]
pub fn forbid(command: &mut Command, calls: [libc::c_long; 2]) -> &mut Command {
    let statement = |code: u32, k: u32, jt: u8| libc::sock_filter { code: code as u16, jt, jf: 0, k };
    let mut filter = [
        statement(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        statement(libc::BPF_JMP | libc::BPF_JEQ, calls[0] as u32, 2),
        statement(libc::BPF_JMP | libc::BPF_JEQ, calls[1] as u32, 1),
        statement(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
        statement(libc::BPF_RET, libc::SECCOMP_RET_KILL_PROCESS, 0),
    ];
    let install = move || {
        let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
        // SAFETY: the calls only read their arguments.
        let is_installed = unsafe {
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0
                && libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program) == 0
        };
        if is_installed { Ok(()) } else { Err(std::io::Error::last_os_error()) }
    };
    // SAFETY: the closure makes only system calls.
    unsafe { std::os::unix::process::CommandExt::pre_exec(command, install) }
}

/// A cargo project outside the workspace. All share one target directory, so that the runtime is built once.
pub struct Project {
    pub directory: PathBuf,
}

impl Project {
    /// The workspace itself, for the programs that are its members.
    pub fn checkout() -> Project {
        Project { directory: checkout().into() }
    }

    /// A directory for a project, with this checkout's versions of third-party crates.
    pub fn at(name: &str) -> Project {
        let project = Project { directory: scratch().join("projects").join(name) };
        if !project.directory.join("Cargo.lock").exists() {
            project.write("Cargo.lock", fs::read(checkout().join("Cargo.lock")).unwrap());
        }
        project
    }

    /// A package that does not know of the profiler. `more` continues its manifest.
    pub fn plain(name: &str, more: &str) -> Project {
        let project = Project::at(name);
        project.write("Cargo.toml", format!("[workspace]\n[package]\nname = \"{name}\"\nedition = \"2024\"\n{more}"));
        project
    }

    /// A package with the feature `profile`. `more` continues its manifest after the dependency on the runtime.
    pub fn package(name: &str, edition: &str, more: &str) -> Project {
        let project = Project::at(name);
        // Some cases need async-trait. Without it syn has other features, and all that follows would be built again.
        let manifest = format!(
            "{}[package]\nname = \"{}\"\nedition = \"{edition}\"\n\
             [features]\nprofile = ['profiler-rt/enabled', 'async-trait']\n\
             [dependencies]\nasync-trait = {{ version = '0.1', optional = true }}\n{}\n{more}",
            workspace(),
            name.replace(' ', "-"),
            runtime_dependency(),
        );
        project.write("Cargo.toml", manifest);
        project
    }

    /// A copy of the project in that directory of this checkout.
    pub fn copy_of(directory: &str, name: &str) -> Project {
        let project = Project::at(name);
        project.copy_edited(&checkout().join(directory), ".", &|_, text| text);
        project
    }

    /// Writes a file unless it is up to date, which would cause a rebuild.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Project {
        let path = self.directory.join(path);
        if fs::read(&path).ok().as_deref() != Some(content.as_ref()) {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        self
    }

    /// Copies a directory into the project. Text files pass through `edit`, with their new paths.
    pub fn copy_edited(&self, from: &Path, to: &str, edit: &dyn Fn(&str, String) -> String) {
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            let target = format!("{to}/{}", entry.file_name().to_str().unwrap());
            if entry.path().is_dir() {
                self.copy_edited(&entry.path(), &target, edit);
            } else {
                let text = String::from_utf8(fs::read(entry.path()).unwrap());
                self.write(&target, text.map_or_else(|binary| binary.into_bytes(), |text| edit(&target, text).into()));
            }
        }
    }

    pub fn target_directory(&self) -> PathBuf {
        scratch().join("target")
    }

    /// `program` with `arguments`, which are split at spaces, in the project's directory.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>, arguments: &str) -> Command {
        let mut command = command(program);
        command
            .args(arguments.split(' '))
            .current_dir(&self.directory)
            .env("CARGO_TARGET_DIR", self.target_directory())
            .env("XDG_CACHE_HOME", scratch().join("cache"));
        if self.directory != checkout() {
            // Little here is built twice, and nothing meets a debugger.
            command.env("CARGO_INCREMENTAL", "0").env("CARGO_PROFILE_DEV_DEBUG", "line-tables-only");
        }
        command
    }

    pub fn cargo(&self, arguments: &str) -> Command {
        self.command(env!("CARGO"), arguments)
    }

    /// `cargo profiled`, as this checkout builds it.
    pub fn tool(&self, arguments: &str) -> Command {
        static TOOL: LazyLock<PathBuf> = LazyLock::new(|| match cfg!(debug_assertions) {
            true => beside_the_tests("cargo-profiled"),
            false => Project::checkout().build("--release -p cargo-profiled").join("cargo-profiled"),
        });
        self.command(&*TOOL, &format!("profiled {arguments}"))
    }

    /// Runs `cargo build`, and returns a directory with copies of the executables. Those in the target directory
    /// would be overwritten by a build with other features.
    #[track_caller]
    pub fn build(&self, arguments: &str) -> PathBuf {
        self.build_with(self.cargo(&format!("build {arguments}")), arguments)
    }

    /// The same for any command that builds. `label` tells its executables from those of other builds.
    #[track_caller]
    pub fn build_with(&self, mut build: Command, label: &str) -> PathBuf {
        let messages = succeed(build.arg("--message-format=json-render-diagnostics")).stdout;
        let directory =
            scratch().join("built").join(self.directory.file_name().unwrap()).join(label.replace([' ', '/'], "_"));
        fs::create_dir_all(&directory).unwrap();
        for message in messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
            let files = message["filenames"].as_array().into_iter().flatten().filter_map(Value::as_str);
            let for_windows = files.filter(|file| file.ends_with(".pdb") || file.ends_with(".dll"));
            for file in message["executable"].as_str().into_iter().chain(for_windows).map(Path::new) {
                if cfg!(unix) {
                    // By another process: one that another test forks now would hold the copy open, and it could not be run.
                    succeed(command("cp").arg("-f").arg(file).arg(&directory));
                } else {
                    fs::copy(file, directory.join(file.file_name().unwrap())).unwrap();
                }
            }
        }
        directory
    }
}

/// A program of the workspace. It gets the dependencies that were built for the tests, and so takes seconds.
pub fn beside_the_tests(name: &str) -> PathBuf {
    let mut build =
        Project::checkout().cargo(&format!("build --workspace --features profile --bin {name} --test layers"));
    build.env("CARGO_TARGET_DIR", scratch().parent().unwrap());
    Project::checkout().build_with(build, name).join(name)
}

/// The source directory of a crate from the registry.
pub fn registry_source(name: &str, version: &str) -> PathBuf {
    let project = Project::at(&format!("fetch-{name}"));
    let manifest = format!(
        "[workspace]\n[package]\nname = \"fetch\"\nedition = \"2021\"\n[dependencies]\n{name} = \"={version}\""
    );
    project.write("Cargo.toml", manifest).write("src/lib.rs", "");
    let metadata: Value =
        serde_json::from_str(&succeed(&mut project.cargo("metadata --format-version=1")).stdout).unwrap();
    let package = metadata["packages"].as_array().unwrap().iter().find(|package| {
        package["name"] == name && package["version"].as_str().unwrap().split('+').next() == Some(version)
    });
    Path::new(package.unwrap()["manifest_path"].as_str().unwrap()).with_file_name("")
}

/// The workloads on copies of `crates`, each of which has been given the feature and `whole_crate!();`.
pub fn workloads_with_one_line(name: &str, crates: &[&str]) -> Project {
    let edit = |path: &str, text| if path == "/src/lib.rs" { text + "profiler_rt::whole_crate!();\n" } else { text };
    workloads_on_copies(name, crates, &edit)
}

/// The same with the attribute on every impl. No line changes its number.
pub fn workloads_with_attributes(name: &str, crates: &[&str]) -> Project {
    let mark = |line: &str| {
        let is_impl = ["impl ", "impl<", "unsafe impl"].iter().any(|start| line.trim_start().starts_with(start));
        format!("{}{line}\n", if is_impl { "#[profiler_rt::profiled] " } else { "" })
    };
    workloads_on_copies(name, crates, &|_, text| text.lines().map(mark).collect())
}

/// The Rust files of `crates` pass through `edit`, with their paths.
fn workloads_on_copies(name: &str, crates: &[&str], edit: &dyn Fn(&str, String) -> String) -> Project {
    let (project, workloads) = (Project::at(name), checkout().join("benches/workloads"));
    let manifest = fs::read_to_string(workloads.join("Cargo.toml")).unwrap();
    let (mut features, mut patches) = (Vec::new(), String::new());
    for name in crates {
        let requirement = manifest.lines().find(|line| line.starts_with(name)).unwrap().split_once("\"=").unwrap().1;
        let source = registry_source(name, requirement.split('"').next().unwrap());
        project.copy_edited(&source, name, &|path, text| match &path[name.len()..] {
            path if path.ends_with(".rs") => edit(path, text),
            "/Cargo.toml" => {
                let text = if text.contains("[features]") { text } else { text + "\n[features]\n" };
                let with_feature = text.replace("[features]", "[features]\nprofile = [\"profiler-rt/enabled\"]");
                format!("{with_feature}\n[dependencies]\n{}\n", runtime_dependency())
            }
            _ => text,
        });
        features.push(format!("{name}/profile"));
        patches += &format!("{name} = {{ path = {name:?} }}\n");
    }
    project.copy_edited(&workloads, ".", &|path, text| match path {
        "./Cargo.toml" => {
            format!("{text}[workspace]\n[features]\nprofile = {features:?}\n[patch.crates-io]\n{patches}")
        }
        _ => text,
    });
    project
}

/// A program that has ended.
pub struct Run {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Run {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Run { status: output.status, stdout, stderr }
    }
}

/// Runs `command`, and reads the profile that it saves.
#[track_caller]
pub fn profile(command: &mut Command) -> (Run, Saved) {
    let file = empty_directory().join("profile.json");
    let run = Run::from(command.env("PROFILE_JSON", &file).output().unwrap());
    assert!(file.exists(), "{command:?} saved no profile and ended with {}:\n{}", run.status, run.stderr);
    let saved = Saved::read(&file);
    fs::remove_dir_all(file.parent().unwrap()).unwrap();
    (run, saved)
}

/// Whether there are `counts`, and each is also among `all`.
pub fn are_among(counts: &[(String, u64)], all: &[(String, u64)]) -> bool {
    !counts.is_empty() && counts.iter().all(|count| all.contains(count))
}

/// A saved profile, read by another JSON library than the one that wrote it.
pub struct Saved(pub Value);

impl Saved {
    pub fn read(file: &Path) -> Saved {
        Saved(serde_json::from_slice(&fs::read(file).unwrap()).unwrap())
    }

    pub fn functions(&self) -> &[Value] {
        self.0["functions"].as_array().unwrap()
    }

    /// The functions whose name is `name`, or ends in `::` and `name`.
    pub fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Value> {
        let is_whole = |prefix: &str| prefix.is_empty() || prefix.ends_with("::");
        self.functions()
            .iter()
            .filter(move |function| function["name"].as_str().unwrap().strip_suffix(name).is_some_and(is_whole))
    }

    #[track_caller]
    pub fn function<'a>(&'a self, name: &'a str) -> &'a Value {
        self.named(name).next().unwrap_or_else(|| panic!("no function `{name}` in {:?}", self.counts()))
    }

    pub fn calls(&self, name: &str) -> u64 {
        self.named(name)
            .map(|function| function["calls"].as_u64().unwrap_or_else(|| panic!("`{name}` is uncounted")))
            .sum()
    }

    /// Every counted function's name, line and column, and its calls, in order.
    pub fn counts(&self) -> Vec<(String, u64)> {
        let entry = |function: &Value| {
            let place = format!("{}:{}:{}", function["name"].as_str().unwrap(), function["line"], function["column"]);
            Some((place, function["calls"].as_u64()?))
        };
        let mut counts: Vec<_> = self.functions().iter().filter_map(entry).collect();
        counts.sort();
        counts
    }
}
