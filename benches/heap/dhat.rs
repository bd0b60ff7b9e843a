//! What valgrind's DHAT says of a plain build, by the functions of a profile.

use crate::support::{Saved, command, empty_directory, succeed};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::Path;

/// Goes into the plain build. It tells Rust's blocks from C's, and makes a reallocation a free and a new block, which
/// DHAT would otherwise leave with the function that made the first.
pub const ALLOCATOR: &str = "
struct Marked;
#[global_allocator]
static MARKED: Marked = Marked;
static mut SPARE: [u8; 1 << 26] = [0; 1 << 26];
#[inline(never)]
unsafe fn marked_allocation(layout: std::alloc::Layout) -> *mut u8 {
    std::hint::black_box(unsafe { std::alloc::GlobalAlloc::alloc(&std::alloc::System, layout) })
}
unsafe impl std::alloc::GlobalAlloc for Marked {
    unsafe fn alloc(&self, layout: std::alloc::Layout) -> *mut u8 { unsafe { marked_allocation(layout) } }
    unsafe fn dealloc(&self, block: *mut u8, layout: std::alloc::Layout) { unsafe { std::alloc::System.dealloc(block, layout) } }
    unsafe fn realloc(&self, block: *mut u8, layout: std::alloc::Layout, size: usize) -> *mut u8 {
        let (spare, kept) = ((&raw mut SPARE).cast::<u8>(), size.min(layout.size()));
        assert!(kept <= 1 << 26);
        unsafe {
            spare.copy_from(block, kept);
            self.dealloc(block, layout);
            let new = marked_allocation(std::alloc::Layout::from_size_align_unchecked(size, layout.align()));
            new.copy_from(spare, kept);
            new
        }
    }
}
";

/// The bytes at the peak, the bytes at the end and the allocations, by function. Closures count as part of theirs.
pub type Figures = BTreeMap<String, [f64; 3]>;

fn add(figures: &mut Figures, name: &str, record: &Value, keys: [&str; 3]) {
    let sums = figures.entry(name.split("::{").next().unwrap().into()).or_default();
    sums.iter_mut().zip(keys).for_each(|(sum, key)| *sum += record[key].as_f64().unwrap());
}

pub fn ours(saved: &Saved) -> Figures {
    let (mut figures, keys) = (Figures::new(), ["peak_bytes", "live_bytes", "allocations"]);
    saved.functions().iter().for_each(|function| add(&mut figures, function["name"].as_str().unwrap(), function, keys));
    let records = saved.0["threads"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|thread| thread["nodes"].as_array().unwrap().iter().chain([thread]));
    let wholes = [
        saved.0[keys[0]].as_f64().unwrap(),
        saved.0[keys[1]].as_f64().unwrap(),
        records.map(|record| record[keys[2]].as_f64().unwrap()).sum(),
    ];
    let rest = [0, 1, 2].map(|key| wholes[key] - figures.values().map(|own| own[key]).sum::<f64>());
    figures.insert(String::new(), rest);
    figures
}

/// The function that a frame is in, if it has a probe. `place` is a file and a line.
fn function_of<'a>(name: &str, place: &str, saved: &'a Saved) -> Option<&'a str> {
    let (file, line) =
        place.split(" (").next()?.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse::<u64>().ok()?)))?;
    let is_above = |function: &&Value| {
        file.ends_with(function["file"].as_str().unwrap()) && function["line"].as_u64() <= Some(line)
    };
    let named = saved.functions().iter().filter(|function| !function["name"].as_str().unwrap().ends_with('}'));
    let own = named.filter(is_above).max_by_key(|function| function["line"].as_u64())?["name"].as_str()?;
    (name.contains(own.rsplit("::").next()?) || name.contains("closure")).then_some(own)
}

pub fn theirs(program: &Path, arguments: &[&str], saved: &Saved) -> Figures {
    let file = empty_directory().join("dhat.json");
    let options = ["--tool=dhat", "--num-callers=60"];
    succeed(
        command("valgrind")
            .args(options)
            .arg(format!("--dhat-out-file={}", file.display()))
            .arg(program)
            .args(arguments),
    );
    let (Saved(dhat), mut figures) = (Saved::read(&file), Figures::new());
    // valgrind misses what Rust inlines, so binutils expands its addresses. It loads an executable here.
    const BASE: u64 = 0x108000;
    let address = |frame: &Value| {
        let digits = frame.as_str()?.strip_prefix("0x")?.split(':').next()?;
        u64::from_str_radix(digits, 16).ok()?.checked_sub(BASE)
    };
    let addresses = dhat["ftbl"].as_array().unwrap().iter().map(|frame| format!("{:x}", address(frame).unwrap_or(0)));
    let listing =
        "\n".to_owned() + &succeed(command("addr2line").args(["-afiC", "-e"]).arg(program).args(addresses)).stdout;
    let inlined = Vec::from_iter(listing.split("\n0x").skip(1).map(|block| Vec::from_iter(block.lines().skip(1))));
    for point in dhat["pps"].as_array().unwrap() {
        let mut frames = point["fs"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|index| inlined[index.as_u64().unwrap() as usize].chunks(2));
        if frames.any(|frame| frame[0].contains("marked_allocation")) {
            let function = frames.find_map(|frame| function_of(frame[0], frame[1], saved));
            add(&mut figures, function.unwrap_or(""), point, ["gb", "eb", "tbk"]);
        }
    }
    figures
}
