//! Lists the runtime's files for the tool to carry, as a workspace of their own.
//!
//! They are linked into `runtime/`, since `cargo package` follows links and leaves out everything above the package. It
//! also leaves out any directory with a `Cargo.toml`, so the manifests have other names there.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};
use toml::{Table, Value};

const PACKAGES: [&str; 4] = ["profiler-instrument", "profiler-macros", "profiler-report", "profiler-rt"];

/// Every setting is given, or a project's configuration of `release` would reach it.
const PROFILE: &str = r#"[probes]
inherits = "release"
opt-level = 3
debug = false
strip = "none"
debug-assertions = false
overflow-checks = false
lto = false
panic = "unwind"
incremental = false
codegen-units = 16
build-override.opt-level = 0"#;

/// The entry of `runtime/` with that name. Without `core.symlinks`, git makes a link a file that holds its target.
fn linked(name: &str) -> Result<PathBuf, Box<dyn Error>> {
    let path = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("runtime").join(name);
    let target = fs::read_to_string(&path).ok().filter(|text| text.starts_with("../"));
    let path = target.map_or(path.clone(), |target| path.with_file_name(target));
    println!("cargo::rerun-if-changed={}", path.display());
    Ok(path)
}

fn manifest(name: &str) -> Result<Table, Box<dyn Error>> {
    Ok(fs::read_to_string(linked(&format!("{name}.toml"))?)?.parse()?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut workspace = manifest("workspace")?.remove("workspace").ok_or("the root manifest has no workspace")?;
    workspace["members"] = PACKAGES[..].to_vec().into();
    let root = Table::from_iter([("workspace".into(), workspace), ("profile".into(), Value::Table(PROFILE.parse()?))]);
    let mut list = format!("(\"Cargo.toml\", {:?}),\n", root.to_string());
    list += &format!("(\"Cargo.lock\", include_str!({:?})),\n", linked("workspace.lock")?);
    for package in PACKAGES {
        let mut manifest = manifest(package)?;
        manifest.remove("dev-dependencies");
        list += &format!("(\"{package}/Cargo.toml\", {:?}),\n", manifest.to_string());
        let sources = linked(package)?;
        for entry in walkdir::WalkDir::new(&sources).follow_links(true).sort_by_file_name() {
            let path = entry?.into_path();
            if path.is_file() {
                let place = Path::new(package).join("src").join(path.strip_prefix(&sources)?);
                list += &format!("({place:?}, include_str!({path:?})),\n");
            }
        }
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("sources.rs"), format!("&[{list}]"))?)
}
