//! `PROFILE_INTERVAL`: a thread that rewrites the output files while the program runs.

use crate::live::base::wire::Sink;
use crate::live::base::{Buffer, Notice, Settle, Word, os, settings};
use crate::live::report::{commons, output, reading, session};
use crate::live::thread;
use profiler_report::text::parse_duration;
use profiler_report::{Profile, json};
use std::ffi::c_void;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::thread::sleep;
use std::time::Duration;

const SHORTEST: Duration = Duration::from_millis(10);
/// How long a fork waits for a report to be finished.
const PATIENCE_MS: usize = 5_000;
/// A forked child gets its thread once it has run for this long, and so none if it only forks to exec.
const CHILDS_DELAY_NS: u64 = 100_000_000;

static CHILD_IS_DUE_AT_NS: Word = Word::new(0);
static CHILD_HAS_THREAD: AtomicBool = AtomicBool::new(false);
static IS_WRITING: AtomicBool = AtomicBool::new(false);
static FORKS_UNDER_WAY: AtomicU32 = AtomicU32::new(0);
static HAS_ENDED: AtomicBool = AtomicBool::new(false);

static BAD_VALUE: Notice = Notice::new("PROFILE_INTERVAL is ignored: expected a time such as `5s`, of at least `10ms`");
static NO_FILE: Notice =
    Notice::new("PROFILE_INTERVAL is ignored: it needs PROFILE_JSON, PROFILE_FILE, FLAME_GRAPH or PROFILE_TRACE");
static NO_THREAD: Notice = Notice::new("PROFILE_INTERVAL is ignored: its thread could not be started");

fn interval() -> Option<Duration> {
    parse_duration(str::from_utf8(settings::get().interval?).ok()?).filter(|&interval| interval >= SHORTEST)
}

/// Starts the thread, if it is wanted. This is for load time alone.
pub fn start() {
    let settings = settings::get();
    let files = [
        settings.json_file,
        settings.table_file.filter(|&path| path != b"-"),
        settings.flame_file,
        settings.trace_file,
    ];
    match (settings.interval, interval()) {
        (None, _) => {}
        (_, None) => BAD_VALUE.post(),
        _ if files == [None; 4] => NO_FILE.post(),
        _ => {
            os::never_unload();
            spawn();
            // Only now, when starting a thread has set the C allocator up: its hooks must run inside ours.
            os::install_fork_hooks(before_fork, Some(after_fork), in_child);
        }
    }
}

/// Keeps a later rewrite from replacing the last report.
pub fn finish() {
    HAS_ENDED.store(true, SeqCst);
}

fn has_ended() -> bool {
    HAS_ENDED.load(SeqCst)
}

fn spawn() {
    // The thread inherits this, and so never takes a signal that was meant for the program.
    let _signals = os::BlockedSignals::all();
    if !os::spawn_thread(run) {
        NO_THREAD.post();
    }
}

extern "C" fn run(_: *mut c_void) -> *mut c_void {
    thread::recording_to(&thread::MUTED, || {
        while let Some(interval) = interval().filter(|_| !has_ended()) {
            sleep(interval);
            while {
                IS_WRITING.store(true, SeqCst);
                FORKS_UNDER_WAY.load(SeqCst) > 0
            } {
                IS_WRITING.store(false, SeqCst);
                sleep(Duration::from_millis(1));
            }
            rewrite_files();
            IS_WRITING.store(false, SeqCst);
        }
    });
    std::ptr::null_mut()
}

/// A program with one thread may fork at any time, and its child must not find the allocator locked by ours.
extern "C" fn before_fork() {
    FORKS_UNDER_WAY.fetch_add(1, SeqCst);
    os::keeping_errno(|| {
        (0..PATIENCE_MS).take_while(|_| IS_WRITING.load(SeqCst)).for_each(|_| sleep(Duration::from_millis(1)))
    });
}

extern "C" fn after_fork() {
    FORKS_UNDER_WAY.fetch_sub(1, SeqCst);
}

extern "C" fn in_child() {
    FORKS_UNDER_WAY.store(0, SeqCst);
    IS_WRITING.store(false, SeqCst);
    HAS_ENDED.store(false, SeqCst);
    CHILD_HAS_THREAD.store(false, SeqCst);
    CHILD_IS_DUE_AT_NS.set(os::monotonic_ns() + CHILDS_DELAY_NS);
    thread::ERRAND.set(Some(&(spawn_in_child as fn() -> bool)));
    thread::recorder().enters_quickly.store(false, SeqCst);
}

fn spawn_in_child() -> bool {
    os::keeping_errno(|| {
        let now_ns = os::monotonic_ns();
        if now_ns < CHILD_IS_DUE_AT_NS.get() {
            return false;
        }
        // Starting a thread calls the C allocator, which a signal may have interrupted.
        if os::may_be_in_handler() {
            CHILD_IS_DUE_AT_NS.set(now_ns + CHILDS_DELAY_NS);
            return false;
        }
        if !CHILD_HAS_THREAD.swap(true, SeqCst) {
            thread::ERRAND.set(None);
            spawn();
        }
        true
    })
}

fn own_profile() -> Option<Profile> {
    session::may_have_calls().then(|| session::locked(|session| session.profile(Settle::Peek)))
}

pub extern "C" fn peek_for_neighbour(buffer: &mut Buffer) {
    thread::recording_to(&thread::MUTED, || own_profile().map(|profile| buffer.raw(json::render(&profile).as_bytes())));
}

fn rewrite_files() {
    let reports = commons::reports();
    let mut profiles = Vec::from_iter(own_profile());
    commons::gather(|member| member.peek, |message| profiles.extend(reading::profiles(message)));
    let profile = Profile::merged(profiles);
    if profile.has_calls() {
        commons::with_outputs(|outputs| {
            // A report since the peek has put these calls among the outputs already.
            if !has_ended() && reports == commons::reports() {
                output::write_for_now(outputs, profile);
            }
        });
    }
}
