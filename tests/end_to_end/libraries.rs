//! Several profiled libraries in one process.

use crate::support::{Project, Run, Saved, command, empty_directory, profile, succeed};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

const HOST: &str = r#"
use std::ffi::{CString, c_void};

fn load_and_call(name: &str, calls: u32) -> *mut c_void {
    let path = std::env::current_exe().unwrap().with_file_name(format!("lib{name}.so"));
    unsafe {
        let library = libc::dlopen(CString::new(path.to_str().unwrap()).unwrap().as_ptr(), libc::RTLD_NOW);
        let work: extern "C" fn() = std::mem::transmute(libc::dlsym(library, c"work".as_ptr()));
        std::thread::spawn(move || work()).join().unwrap();
        (1..calls).for_each(|_| work());
        library
    }
}

fn mapped_pages() -> u64 {
    std::fs::read_to_string("/proc/self/statm").unwrap().split(' ').next().unwrap().parse().unwrap()
}

fn main() {
    let ending = std::env::args().nth(1).unwrap();
    if ending == "reload" {
        let sizes = [(); 21].map(|()| (unsafe { libc::dlclose(load_and_call("one", 2)) }, mapped_pages()).1);
        return sizes.chunks(7).for_each(|sizes| println!("{}", sizes.iter().min().unwrap()));
    }
    let (first, _) = (load_and_call("one", 3), load_and_call("two", 5));
    if ending.contains("unload") {
        unsafe { libc::dlclose(first) };
    }
    if ending.contains("raise") {
        unsafe { libc::raise(libc::SIGTERM) };
    }
    let has_both = || std::fs::read_to_string("live.json").is_ok_and(|text| text.contains("one::") && text.contains("two::"));
    while ending == "watch" && !has_both() {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}
"#;

fn host(ending: &str) -> Command {
    static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
        for name in ["one", "two"] {
            let library = Project::package(name, "2021", "[lib]\ncrate-type = ['cdylib']");
            library.write("src/lib.rs", "profiler_rt::whole_crate!();\n#[no_mangle] pub extern \"C\" fn work() {}");
            succeed(&mut library.cargo("build --features profile"));
        }
        let host = Project::plain("host", "[dependencies]\nlibc = '0.2'");
        succeed(&mut host.write("src/main.rs", HOST).cargo("build"));
        host.target_directory().join("debug/host")
    });
    let mut host = command("timeout");
    host.arg("60").arg(&*BUILT).arg(ending);
    host
}

#[test]
fn no_library_loses_its_calls_however_the_process_ends() {
    for ending in ["return", "raise", "unload", "unload and raise"] {
        let (run, saved) = profile(&mut host(ending));
        assert_eq!(run.status.signal(), ending.contains("raise").then_some(libc::SIGTERM), "{ending}");
        assert_eq!(["one::work", "two::work"].map(|name| saved.calls(name)), [3, 5], "{ending}");
        assert!(run.stderr.contains("one::work") && run.stderr.contains("two::work"), "{}", run.stderr);
    }
}

#[test]
fn a_live_file_holds_them_all() {
    let directory = empty_directory();
    let variables = [("PROFILE_INTERVAL", "10ms"), ("PROFILE_JSON", "live.json")];
    succeed(host("watch").envs(variables).current_dir(&directory));
    let saved = Saved::read(&directory.join("live.json"));
    assert_eq!(["one::work", "two::work"].map(|name| saved.calls(name)), [3, 5]);
}

#[test]
fn an_unloaded_library_gives_its_memory_back_and_keeps_its_calls() {
    // The C allocator's caches of small blocks would keep its heap from shrinking.
    let tunables = "glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0";
    let (Run { stdout, .. }, saved) = profile(host("reload").env("GLIBC_TUNABLES", tunables));
    let least_pages = Vec::from_iter(stdout.lines().map(|line| line.parse::<i64>().unwrap()));
    // A leak shows in both steps. A block that lands high in the C heap and keeps that from shrinking shows in one.
    let growth = (least_pages[1] - least_pages[0]).min(least_pages[2] - least_pages[1]);
    assert!(growth < 48, "every seven loads take more pages: {least_pages:?}");
    assert_eq!(saved.calls("one::work"), 42);
}
