//! The executable and the libraries that are loaded.

use super::eh_frame::Table;
use crate::live::base::{Arena, DumpSink, List, SharedArray, SharedU64, os, settings};
use libc::{Elf64_Phdr as Segment, c_int, c_void, dl_phdr_info};
use profiler_report::dump::Sink;
use std::ffi::CStr;
use std::ops::Range;
use std::slice;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// Those that stay loaded for as long as the runtime does, so that a signal handler may read them.
static LASTING: List<Module> = List::new();

/// Where the module with the runtime starts and ends.
static OWN_EXTENT: [SharedU64; 2] = [const { SharedU64::new(0) }; 2];

/// Those of the others that a stack has been in. They may be gone by the end.
static LATER: List<Description> = List::new();
/// `_dl_find_object`, which glibc has from 2.35 on; or 0.
static FIND_OBJECT: SharedU64 = SharedU64::new(0);
/// How far the executable's thread-locals are from the C library's record of any thread, and their size.
static THREAD_LOCALS: [SharedU64; 2] = [const { SharedU64::new(0) }; _];

/// What a dump says of a module.
struct Description<'a> {
    path: &'a [u8],
    build_id: &'a [u8],
    bias: u64,
    extent: [u64; 2],
    has_runtime: bool,
}

#[derive(Clone, Copy)]
struct Module<'a> {
    /// It is empty for the executable.
    path: &'a [u8],
    /// What has been added to the addresses in its file.
    bias: u64,
    segments: &'a [Segment],
    /// Where the thread that found it has its thread-locals, or 0.
    thread_locals: u64,
}

impl<'a> Module<'a> {
    fn ranges(&self, kind: u32) -> impl Iterator<Item = Range<u64>> {
        let segments =
            self.segments.iter().filter(move |segment| segment.p_type == kind && segment.p_flags & libc::PF_R != 0);
        let start = |segment: &Segment| self.bias.wrapping_add(segment.p_vaddr);
        segments.map(move |segment| start(segment)..start(segment) + segment.p_memsz)
    }

    fn holds(&self, address: u64) -> bool {
        self.ranges(libc::PT_LOAD).any(|range| range.contains(&address))
    }

    /// The loaded segment that `address` is in, and where that starts.
    fn segment_at(&self, address: u64) -> Option<(&'a [u8], u64)> {
        let range = self.ranges(libc::PT_LOAD).find(|range| range.contains(&address))?;
        // SAFETY: a readable segment is mapped for as long as its module is. Callers read only its constant tables.
        let bytes = unsafe { slice::from_raw_parts(range.start as *const u8, (range.end - range.start) as usize) };
        Some((bytes, range.start))
    }

    fn unwind_table(&self) -> Option<Table<'a>> {
        let header = self.ranges(libc::PT_GNU_EH_FRAME).next()?.start;
        let (bytes, start) = self.segment_at(header)?;
        Some(Table { bytes, start, header })
    }

    fn build_id(&self) -> Option<&'a [u8]> {
        self.ranges(libc::PT_NOTE).find_map(|range| {
            let (segment, start) = self.segment_at(range.start)?;
            let notes = segment.get((range.start - start) as usize..(range.end - start) as usize)?;
            // A note is the lengths of its name and its text, its type, and then those two.
            let at = notes.windows(8).position(|bytes| bytes == b"\x03\0\0\0GNU\0")?;
            notes.get(at + 8..)?.get(..usize::from(*notes.get(at.checked_sub(4)?)?))
        })
    }

    fn extent(&self) -> [u64; 2] {
        let extents = self.ranges(libc::PT_LOAD).map(|range| [range.start, range.end]);
        extents.reduce(|all, own| [all[0].min(own[0]), all[1].max(own[1])]).unwrap_or_default()
    }

    fn description(&self) -> Description<'a> {
        let (build_id, extent) = (self.build_id().unwrap_or_default(), self.extent());
        Description { path: self.path, build_id, bias: self.bias, extent, has_runtime: self.has_runtime() }
    }

    fn has_runtime(&self) -> bool {
        self.holds(note_those_at_start as *const () as u64)
    }
}

/// Shows `visit` each module, the executable first. This takes one of the loader's locks, and does not allocate.
fn for_each_loaded(mut visit: &mut dyn FnMut(Module)) {
    unsafe extern "C" fn callback(info: *mut dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader describes a module that stays loaded during the call, and `visit` is the one below.
        unsafe {
            let (info, visit) = (&*info, &mut *visit.cast::<&mut dyn FnMut(Module)>());
            let path = if info.dlpi_name.is_null() { &[] } else { CStr::from_ptr(info.dlpi_name).to_bytes() };
            visit(Module {
                // This is what musl calls a static executable.
                path: if path == b"/proc/self/exe" { &[] } else { path },
                bias: info.dlpi_addr,
                segments: slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()),
                thread_locals: info.dlpi_tls_data as u64,
            });
        }
        0
    }
    // SAFETY: the callback is given the pointer that it expects, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(callback), (&raw mut visit).cast()) };
}

pub fn note_those_at_start() {
    static HAS_NOTED: AtomicBool = AtomicBool::new(false);
    if HAS_NOTED.swap(true, Relaxed) {
        return;
    }
    // SAFETY: the calls take a C string or nothing. The program must not find an error that is ours.
    #[cfg(all(target_env = "gnu", not(target_feature = "crt-static")))]
    unsafe {
        FIND_OBJECT.set(libc::dlsym(libc::RTLD_DEFAULT, c"_dl_find_object".as_ptr()) as u64);
        (FIND_OBJECT.get() == 0).then(|| libc::dlerror());
    }
    let (arena, mut runtime_is_in_executable) = (Arena::new(), None);
    for_each_loaded(&mut |module| {
        if runtime_is_in_executable.is_none() {
            let segment = module.segments.iter().find(|own| own.p_type == libc::PT_TLS);
            THREAD_LOCALS
                .set_all([module.thread_locals.wrapping_sub(os::own_record()), segment.map_or(0, |own| own.p_memsz)]);
        }
        // What an executable starts with is never unloaded. A library can count only on itself and the C library.
        let lasts = *runtime_is_in_executable.get_or_insert(module.has_runtime())
            || module.has_runtime()
            || module.holds(libc::getpid as *const () as u64);
        if module.has_runtime() {
            OWN_EXTENT.set_all(module.extent());
        }
        let keep = || {
            let segments = arena.keep_slice(module.segments.len(), |index| module.segments[index])?;
            LASTING.add(Module { path: arena.keep_bytes(module.path)?, segments, ..module }, &arena)
        };
        lasts.then(keep);
    });
}

/// Whether `test` holds for the code of any module that is loaded.
pub fn any_code(test: fn(&[u8]) -> bool) -> bool {
    let mut holds = false;
    for_each_loaded(&mut |module| {
        let code = module.segments.iter().filter(|segment| segment.p_flags & libc::PF_X != 0);
        let mut code = code.filter_map(|segment| module.segment_at(module.bias.wrapping_add(segment.p_vaddr)));
        // The C library makes no system call of interest by itself, and is large.
        let is_c_library = module.holds(libc::getpid as *const () as u64) && !module.has_runtime();
        holds = holds || !is_c_library && code.any(|(bytes, _)| test(bytes));
    });
    holds
}

/// Whether `address` is in the same module as any of `others`.
pub fn is_beside(address: u64, others: [u64; 2]) -> bool {
    LASTING.iter().any(|module| module.holds(address) && others.iter().any(|&other| module.holds(other)))
}

/// Whether `address` is in a static of the profiled code.
pub fn is_static(address: u64) -> bool {
    (OWN_EXTENT[0].get()..OWN_EXTENT[1].get()).contains(&address)
}

/// Whether `address` is in one of the calling thread's thread-locals, of those that the executable has.
#[inline]
pub fn is_thread_local(address: u64) -> bool {
    address.wrapping_sub(os::own_record()).wrapping_sub(THREAD_LOCALS[0].get()) < THREAD_LOCALS[1].get()
}

pub(super) fn unwind_table(address: u64) -> Option<Table<'static>> {
    LASTING.iter().find(|module| module.holds(address)).copied().or_else(|| loaded_later(address))?.unwind_table()
}

/// The library that a frame of a live stack is in, and which so cannot be unloaded now. This takes no lock.
#[inline(never)]
fn loaded_later(address: u64) -> Option<Module<'static>> {
    // `dl_find_object` has flags, where the library starts and ends, and its `link_map`, which has its bias and path.
    let (find, mut found) = (Some(FIND_OBJECT.get()).filter(|&find| find != 0)?, [0u64; 12]);
    // SAFETY: the function writes within that, and describes a library whose file is mapped from its header on.
    let module = unsafe {
        let find = std::mem::transmute::<u64, unsafe extern "C" fn(u64, *mut [u64; 12]) -> c_int>(find);
        (find(address, &mut found) == 0).then_some(())?;
        let (header, &[bias, path]) = (&*(found[1] as *const libc::Elf64_Ehdr), &*(found[3] as *const [u64; 2]));
        (header.e_ident.starts_with(b"\x7fELF") && header.e_phoff == u64::from(header.e_ehsize)).then_some(())?;
        let segments = slice::from_raw_parts((found[1] + header.e_phoff) as *const Segment, header.e_phnum.into());
        Module { path: CStr::from_ptr(path as *const _).to_bytes(), bias, segments, thread_locals: 0 }
    };
    if !LATER.iter().any(|seen| (seen.path, seen.bias) == (module.path, module.bias)) {
        static ARENA: Arena = Arena::new();
        let description = module.description();
        if let Some((path, build_id)) = ARENA.keep_bytes(module.path).zip(ARENA.keep_bytes(description.build_id)) {
            LATER.add(Description { path, build_id, ..description }, &ARENA);
        }
    }
    Some(module)
}

/// Whether `address` is in the runtime's own module, and has no rules for unwinding. It is then in the stub of a probe,
/// which lies between functions, or in a static musl.
pub fn lacks_rules(address: u64) -> bool {
    let table =
        LASTING.iter().find(|module| module.holds(address) && module.has_runtime()).and_then(Module::unwind_table);
    table.is_some_and(|table| table.function_at(address).is_none())
}

/// Writes the modules, and then the functions of the C library whose code has no symbol once that is stripped.
pub fn dump(sink: &mut DumpSink, avoids_loader: bool) {
    if avoids_loader || LASTING.iter().next().is_none() {
        // If none has been noted, none is needed.
        LASTING.iter().for_each(|module| dump_module(sink, &module.description()));
    } else {
        for_each_loaded(&mut |module| dump_module(sink, &module.description()));
    }
    LATER.iter().for_each(|module| dump_module(sink, module));
    sink.more(false);
    let chosen_for_this_processor = [
        ("memcpy", libc::memcpy as *const ()),
        ("memmove", libc::memmove as _),
        ("memset", libc::memset as _),
        ("memcmp", libc::memcmp as _),
        ("memchr", libc::memchr as _),
        ("strlen", libc::strlen as _),
    ];
    let range = |(name, address): (&'static str, *const ())| {
        Some((name, unwind_table(address as u64)?.function_at(address as u64)?))
    };
    sink.list(chosen_for_this_processor.into_iter().filter_map(range), |sink, (name, range)| {
        sink.text(&name);
        sink.numbers([range.start, range.end]);
    });
}

fn dump_module(sink: &mut DumpSink, module: &Description) {
    sink.more(true);
    let path = if module.path.is_empty() { settings::get().executable.unwrap_or_default() } else { module.path };
    sink.text(&os::path_from(path).display());
    sink.bytes(module.build_id);
    sink.numbers([module.bias, module.extent[0], module.extent[1], module.has_runtime.into()]);
}
