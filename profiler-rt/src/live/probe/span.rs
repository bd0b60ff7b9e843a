//! Spans, and the sites of those that are named at run time.

use crate::Span;
use crate::live::base::{AtomicRef, ShortText, clock};
use crate::live::record::{Activation, Entry, Mode, Name, Site, SiteKind, SiteState, is_enabled};
use crate::live::thread;
use std::fmt::Display;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

const MAX_NAMES: usize = 4096;
const MAX_NAME_BYTES: usize = 120;

struct Named {
    origin: &'static Site,
    name: &'static str,
    site: Site,
}

/// An open-addressed table that is never more than half full.
static NAMED: [AtomicRef<Named>; 2 * MAX_NAMES] = [const { AtomicRef::none() }; 2 * MAX_NAMES];
static NAME_COUNT: AtomicUsize = AtomicUsize::new(0);

static PAUSE: Site = Site::new(SiteKind::Pause, Mode::Timed, "");

/// Leaves the frame of a span or a pause when dropped.
pub struct SpanFrame(Option<&'static Activation>);

impl Drop for SpanFrame {
    #[inline]
    fn drop(&mut self) {
        if let Some(activation) = self.0 {
            end(activation);
        }
    }
}

/// Starts a span.
#[inline(always)]
pub fn span(site: &'static Site) -> Span {
    Span::new(SpanFrame(if site.is_off() { None } else { begin(site) }))
}

pub fn pause() -> SpanFrame {
    SpanFrame(if PAUSE.is_off() { None } else { begin(&PAUSE) })
}

#[inline(never)]
extern "C" fn begin(site: &'static Site) -> Option<&'static Activation> {
    let node = super::enter(thread::recorder(), site, Entry::Begin, 0)?;
    thread::recorder().start_activation(node)
}

#[inline(never)]
extern "C" fn end(activation: &'static Activation) {
    let now = clock::now();
    thread::recorder().end_activation(activation, now);
}

/// Starts a span under `name`, or under `origin`'s own name if there is no room for another.
pub fn named_span(origin: &'static Site, name: &dyn Display) -> Span {
    let named = is_enabled().then(|| site_named(origin, ShortText::<MAX_NAME_BYTES>::of(name).as_str()));
    span(named.flatten().unwrap_or(origin))
}

fn site_named(origin: &'static Site, name: &str) -> Option<&'static Site> {
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one((ptr::from_ref(origin), name)) as usize;
    for link in (0..NAMED.len()).map(|offset| &NAMED[hash.wrapping_add(offset) % NAMED.len()]) {
        let entry = link.get_or_make(|| new_entry(origin, name))?;
        if ptr::eq(entry.origin, origin) && entry.name == name {
            return Some(&entry.site);
        }
    }
    None
}

fn new_entry(origin: &'static Site, name: &str) -> Option<&'static Named> {
    NAME_COUNT.fetch_update(Relaxed, Relaxed, |count| (count < MAX_NAMES).then_some(count + 1)).ok()?;
    let arena = &thread::attach()?.arena;
    let name = str::from_utf8(arena.keep_bytes(name.as_bytes())?).ok()?;
    let site = Site { state: SiteState::NEW, name: Name::Text(name), ..*origin };
    arena.keep(Named { origin, name, site })
}
