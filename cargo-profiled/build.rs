//! Lists the runtime's sources for the tool to carry. They are linked into `runtime/`, since `cargo package` follows
//! links and leaves out everything above the package.

use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=runtime");
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("runtime");
    if !root.join("profiler-rt/lib.rs").exists() {
        return Err("runtime/ holds no sources: check the repository out with `git config core.symlinks true`".into());
    }
    let mut list = String::new();
    for entry in walkdir::WalkDir::new(&root).follow_links(true).sort_by_file_name() {
        let path = entry?.into_path();
        if path.is_file() {
            list += &format!("({:?}, include_str!({path:?})),\n", path.strip_prefix(&root)?);
        }
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("sources.rs"), format!("&[{list}]"))?)
}
