//! What the copies of the runtime in one process share, when several profiled libraries each bring their own: what has
//! been written to the files so far, and how to reach each other.

#[cfg(unix)]
use crate::live::base::Buffer;
use crate::live::base::{AtomicRef, os};
use profiler_report::deliver::Outputs;
use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

/// How long a report waits for that of another copy.
const PATIENCE_MS: usize = 10_000;

static SHARED: AtomicRef<SharedState> = AtomicRef::none();
/// For a copy that has found no meeting place.
// SAFETY: zeroes are valid.
static OWN: SharedState = unsafe { std::mem::zeroed() };

/// All zeroes is valid. A change to this, or to the dump, needs another name in [`find`].
#[repr(C)]
struct SharedState {
    _name: [u8; 64],
    is_locked: AtomicBool,
    /// The two texts of `Outputs`, one after the other. They are the system allocator's, which any copy can free.
    outputs: AtomicPtr<u8>,
    lengths: [AtomicUsize; 2],
    reports: AtomicUsize,
    has_sampler: AtomicBool,
    has_files: AtomicBool,
    /// For each of the files, whether it is an [ancestor's](super::ancestors).
    are_taken: [AtomicBool; 4],
    #[cfg(unix)]
    members: [AtomicRef<Member>; 256],
}

/// What one copy can ask of another.
#[cfg(unix)]
#[repr(C)]
pub struct Member {
    /// Writes its profile so far.
    pub peek: extern "C" fn(&mut Buffer),
    /// Drains its profile for the last time, without allocating.
    pub drain: extern "C" fn(&mut Buffer),
    /// Takes over the signals that end a program.
    pub watch: extern "C" fn(),
}

#[cfg(unix)]
static OWN_MEMBER: AtomicRef<Member> = AtomicRef::none();

fn shared_state() -> &'static SharedState {
    SHARED.get().unwrap_or(&OWN)
}

/// This is for load time.
pub fn find() {
    let name = concat!("profiler-rt ", env!("CARGO_PKG_VERSION"), " shared_state 5\0");
    let name = std::ffi::CStr::from_bytes_until_nul(name.as_bytes()).unwrap_or_default();
    let place = os::meeting_place(name, size_of::<SharedState>());
    // SAFETY: the memory is aligned and never unmapped, and after the name holds zeroes or what other copies wrote.
    SHARED.set(place.map(|place| unsafe { place.cast().as_ref() }));
}

#[cfg(unix)]
pub fn join(member: &'static Member) {
    OWN_MEMBER.set(Some(member));
    shared_state().members.iter().find(|link| link.get().is_none()).inspect(|free| free.set(Some(member)));
}

#[cfg(unix)]
fn is_own(member: &Member) -> bool {
    OWN_MEMBER.get().is_some_and(|own| ptr::eq(own, member))
}

#[cfg(unix)]
pub fn leave() {
    shared_state().members.iter().filter(|link| link.get().is_some_and(is_own)).for_each(|link| link.set(None));
}

/// The other copies.
#[cfg(unix)]
pub fn neighbours() -> impl Iterator<Item = &'static Member> {
    shared_state().members.iter().filter_map(AtomicRef::get).filter(|member| !is_own(member))
}

/// Shows `read` what each neighbour writes when it is asked by `request`.
#[cfg(unix)]
pub fn gather(request: fn(&Member) -> extern "C" fn(&mut Buffer), mut read: impl FnMut(&[u8])) {
    for member in neighbours() {
        let mut buffer = Buffer::new();
        request(member)(&mut buffer);
        read(buffer.written());
    }
}

/// A forked child has files of its own, and none of the threads that may have had the lock.
#[cfg(unix)]
pub fn become_child() {
    unlock();
    shared_state().lengths.iter().for_each(|length| length.store(0, Relaxed));
    shared_state().outputs.store(ptr::null_mut(), Relaxed);
}

/// For when no thread is left that could have the lock.
pub fn unlock() {
    shared_state().is_locked.store(false, Relaxed);
}

/// Shows `work` the texts so far, under the lock, or `None` if that stays taken for too long. This does not allocate.
pub fn with_texts<T>(patience_ms: usize, work: impl FnOnce(Option<[&str; 2]>) -> T) -> T {
    let SharedState { is_locked, outputs, lengths, .. } = shared_state();
    if !(0..patience_ms).any(|_| !is_locked.swap(true, Acquire) || (os::nap(), false).1) {
        return work(None);
    }
    let (start, [first, second]) = (outputs.load(Relaxed), lengths.each_ref().map(|length| length.load(Relaxed)));
    // SAFETY: `store` has put two strings of these lengths there, and frees them only under the lock.
    let both = ptr::NonNull::new(start)
        .map_or("", |_| unsafe { str::from_utf8_unchecked(std::slice::from_raw_parts(start, first + second)) });
    let result = work(both.split_at_checked(first).map(Into::into));
    is_locked.store(false, Release);
    result
}

/// Lets `work` write the files, while no other copy does, and keeps what it has added to them.
pub fn with_outputs(work: impl FnOnce(&mut Outputs)) {
    with_texts(PATIENCE_MS, |texts| {
        let (is_locked, [saved, tables]) = (texts.is_some(), texts.unwrap_or_default().map(String::from));
        let mut outputs = Outputs { saved, tables };
        work(&mut outputs);
        if is_locked {
            store([&outputs.saved, &outputs.tables]);
        }
    });
}

/// Says so to only one copy. The others would find the process's own files in its environment.
pub fn is_first_with_files() -> bool {
    !shared_state().has_files.swap(true, Relaxed)
}

pub fn note_taken(file: usize) {
    shared_state().are_taken[file].store(true, Relaxed);
}

pub fn is_taken(file: usize) -> bool {
    shared_state().are_taken[file].load(Relaxed)
}

/// Says whether this copy may sample, as only one can. On Windows that is the executable's, which starts last.
pub fn claim_sampler() -> bool {
    cfg!(windows) || !shared_state().has_sampler.swap(true, Relaxed)
}

pub fn release_sampler() {
    shared_state().has_sampler.store(false, Relaxed);
}

/// To be called, under the lock, for each report that has drained a profile.
pub fn count_report() {
    shared_state().reports.fetch_add(1, Release);
}

pub fn reports() -> usize {
    shared_state().reports.load(Acquire)
}

fn store(texts: [&str; 2]) {
    let SharedState { outputs, lengths, .. } = shared_state();
    let layout = |bytes| Layout::array::<u8>(bytes).ok().filter(|layout| layout.size() > 0);
    let old = layout(lengths.iter().map(|length| length.load(Relaxed)).sum());
    // SAFETY: the layouts are not empty, the old one is that of its block, and the new block has room for both texts.
    unsafe {
        let new = layout(texts[0].len() + texts[1].len()).map(|layout| System.alloc(layout));
        let Some(new) = new.filter(|block| !block.is_null()) else { return };
        new.copy_from(texts[0].as_ptr(), texts[0].len());
        new.add(texts[0].len()).copy_from(texts[1].as_ptr(), texts[1].len());
        let block = outputs.swap(new, Relaxed);
        old.inspect(|&layout| System.dealloc(block, layout));
    }
    lengths.iter().zip(texts).for_each(|(length, text)| length.store(text.len(), Relaxed));
}
