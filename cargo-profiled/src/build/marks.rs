//! The file beside each library that holds probes, or depends on one that does.
//!
//! Only such a library's dependents need the runtime, and line tables for the instances of its generics. No other crate
//! is changed, and so none is rebuilt by an option.

use anyhow::{Context, Result};
use profiler_instrument::mirror::Rustc;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

const EXTENSION: &str = "profiled";

#[derive(Default, Serialize, Deserialize)]
pub struct Mark {
    /// The packages whose probes are in it or below it.
    pub packages: BTreeSet<String>,
    /// Whether it needs the runtime as a shared library. Two Rust dylibs cannot each have their own.
    pub is_dynamic: bool,
    /// Whether it is for musl as a shared library, which cannot load the probe that static programs have.
    pub has_shared_musl: bool,
}

impl Mark {
    /// The sum of the marks of a crate's dependencies, if they have any.
    pub fn inherited(rustc: &Rustc) -> Option<Mark> {
        let read = |dependency: &str| -> Option<Mark> {
            let library = Path::new(dependency.split_once('=')?.1);
            let stem = library.file_stem()?.to_str()?;
            let stem = if library.extension()? == "dll" { stem } else { stem.strip_prefix("lib")? };
            serde_json::from_slice(&fs::read(library.with_file_name(stem).with_extension(EXTENSION)).ok()?).ok()
        };
        rustc.values("--extern").filter_map(read).reduce(|sum, mark| Mark {
            packages: &sum.packages | &mark.packages,
            is_dynamic: sum.is_dynamic || mark.is_dynamic,
            has_shared_musl: sum.has_shared_musl || mark.has_shared_musl,
        })
    }

    /// Leaves `mark`, or none, for the dependents of a crate. Those of a procedural macro do not link it.
    pub fn leave(mark: Option<&Mark>, rustc: &Rustc) -> Result<()> {
        let path = rustc.output_stem().with_extension(EXTENSION);
        match mark.filter(|_| rustc.values("--crate-type").any(|kind| kind.ends_with("lib"))) {
            Some(mark) => {
                fs::write(&path, serde_json::to_vec(mark)?).with_context(|| format!("cannot write {}", path.display()))
            }
            None => Ok(_ = fs::remove_file(path)),
        }
    }
}
