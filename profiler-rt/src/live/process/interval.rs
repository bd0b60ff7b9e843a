//! `PROFILE_INTERVAL`: a thread that rewrites the output files while the program runs.
//!
//! Under the tool on Linux, the tool writes them from checkpoints. A thread is then needed only where no tick brings those.

#[cfg(unix)]
mod forks;

use crate::live::base::{Notice, ReadMode, os, settings};
use crate::live::report::{output, session, shared_state};
use crate::live::sampling;
use crate::live::thread::{self, checkpoints};
use profiler_report::Profile;
use profiler_report::deliver::parse_interval;
use std::ffi::c_void;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::thread::sleep;
use std::time::Duration;
#[cfg(unix)]
use {crate::live::base::Buffer, profiler_report::dump::Sink};

/// How long a fork or an exit waits for a rewrite to be finished.
const PATIENCE_MS: usize = 5_000;

static IS_WRITING: AtomicBool = AtomicBool::new(false);
static FORKS_UNDER_WAY: AtomicU32 = AtomicU32::new(0);
static HAS_ENDED: AtomicBool = AtomicBool::new(false);

static BAD_VALUE: Notice = Notice::new("PROFILE_INTERVAL is ignored: expected a time such as `5s`, of at least `10ms`");
static NO_FILE: Notice =
    Notice::new("PROFILE_INTERVAL is ignored: it needs PROFILE_JSON, PROFILE_FILE, FLAME_GRAPH or PROFILE_TRACE");
static NO_THREAD: Notice = Notice::new("PROFILE_INTERVAL is ignored: its thread could not be started");

pub fn interval() -> Option<Duration> {
    parse_interval(str::from_utf8(settings::get().interval?).ok()?)
}

/// Whether any file is asked for that this process could write.
pub fn has_files() -> bool {
    let settings = settings::get();
    let table_file = settings.table_file.filter(|&path| path != b"-");
    let files = [settings.json_file, table_file, settings.flame_file, settings.trace_file];
    settings::REPORTS_BY_ITSELF && files != [None; 4]
}

/// A crate's constructor may have yet to start the sampler.
fn will_be_sampled() -> bool {
    let settings = settings::get();
    settings::IS_CARRIED && settings.samples.unwrap_or(settings.starts_enabled) && sampling::is_possible()
}

/// Starts the thread, if it is wanted. This is for load time alone.
pub fn start() {
    match (settings::get().interval, interval()) {
        (None, _) => {}
        (_, None) => BAD_VALUE.post(),
        _ if checkpoints::are_made() && will_be_sampled() => {}
        _ if !checkpoints::are_made() && !settings::REPORTS_BY_ITSELF || os::is_sandboxed() => {}
        _ if !checkpoints::are_made() && !has_files() => NO_FILE.post(),
        _ => {
            os::never_unload();
            spawn();
            // Only now, when starting a thread has set the C allocator up: its hooks must run inside ours.
            #[cfg(unix)]
            forks::install_hooks();
        }
    }
}

/// Keeps a later rewrite from replacing the last report.
pub fn finish() {
    HAS_ENDED.store(true, SeqCst);
    // Windows goes on to run destructors after killing the thread, which must not have the allocator locked then.
    #[cfg(windows)]
    if !os::is_detaching() {
        wait_for_rewrite();
    }
}

fn wait_for_rewrite() {
    (0..PATIENCE_MS).take_while(|_| IS_WRITING.load(SeqCst)).for_each(|_| os::nap());
}

fn has_ended() -> bool {
    HAS_ENDED.load(SeqCst) || os::is_sandboxed()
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
            if checkpoints::are_made() {
                checkpoints::make();
                checkpoints::note_move();
            } else if settings::REPORTS_BY_ITSELF && !has_ended() {
                rewrite_files();
            }
            IS_WRITING.store(false, SeqCst);
        }
    });
    std::ptr::null_mut()
}

fn own_profile() -> Option<Profile> {
    (settings::REPORTS_BY_ITSELF && session::may_have_calls()).then(|| session::lock().profile(ReadMode::Peek))
}

#[cfg(unix)]
pub extern "C" fn peek_for_neighbour(buffer: &mut Buffer) {
    thread::recording_to(&thread::MUTED, || {
        own_profile().map(|profile| buffer.raw(profiler_report::json::render(&profile).as_bytes()))
    });
}

/// The calling thread must be muted.
pub fn rewrite_files() {
    let reports = shared_state::reports();
    #[allow(unused_mut, reason = "only on Unix are there neighbours")]
    let mut profiles = Vec::from_iter(own_profile());
    #[cfg(unix)]
    shared_state::gather(|member| member.peek, |message| profiles.extend(profiler_report::dump::profiles(message)));
    let profile = Profile::merged(profiles);
    if profile.has_figures() {
        shared_state::with_outputs(|outputs| {
            // A report since the peek has put these calls among the outputs already.
            if !has_ended() && reports == shared_state::reports() {
                output::write_for_now(outputs, profile);
            }
        });
    }
}
