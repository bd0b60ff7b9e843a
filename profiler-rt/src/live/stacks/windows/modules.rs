//! The executable and the libraries that are loaded, on Windows.

use super::pdata::{Bytes, Table};
use crate::live::base::os::{self, Image, Wide};
use crate::live::base::{Arena, DumpSink, List};
use profiler_report::dump::Sink;
use std::ptr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use windows_sys::Win32::Foundation::FreeLibrary;
use windows_sys::Win32::System::LibraryLoader::{GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleFileNameW};
use windows_sys::Win32::System::ProcessStatus::K32EnumProcessModules;
use windows_sys::Win32::System::Threading::GetCurrentProcess;

const MAX_MODULES: usize = 1_024;
const MAX_PATH_UNITS: usize = 2_048;
const FUNCTION_TABLE: u32 = 3;

/// Those that stay loaded for as long as the runtime does, so that they can be read while a thread is suspended.
static LASTING: List<Image> = List::new();

/// Where each module starts, the executable first.
fn loaded() -> impl Iterator<Item = usize> {
    let (mut modules, mut bytes) = ([ptr::null_mut(); MAX_MODULES], 0);
    // SAFETY: the call writes within the length that it is given.
    unsafe {
        K32EnumProcessModules(GetCurrentProcess(), modules.as_mut_ptr(), size_of_val(&modules) as u32, &mut bytes)
    };
    modules.into_iter().take(bytes as usize / size_of::<usize>()).map(|module| module.addr())
}

pub fn note_those_at_start() {
    static HAS_NOTED: AtomicBool = AtomicBool::new(false);
    if HAS_NOTED.swap(true, Relaxed) {
        return;
    }
    let arena = Arena::new();
    let note = |image| _ = LASTING.add(image, &arena);
    // What an executable starts with is never unloaded in any case. A library can count only on itself.
    if os::is_in_main_program() {
        // SAFETY: the flag keeps each loaded.
        loaded().filter_map(|start| unsafe { Image::around(start, GET_MODULE_HANDLE_EX_FLAG_PIN) }).for_each(note);
    } else {
        Image::own().into_iter().for_each(note);
    }
}

pub(super) fn unwind_table(address: u64) -> Option<Table<'static, impl Bytes<'static>>> {
    let holds = |image: &Image| address.wrapping_sub(image.handle() as u64) < image.size().into();
    let image = LASTING.iter().copied().find(holds)?;
    // SAFETY: the image stays mapped, and only its constant tables and its functions' code are read.
    let read = |part: *mut [u8]| unsafe { &*part };
    let bytes = move |start, length| image.part(start, length).map(read);
    Some(Table { base: image.handle() as u64, functions: read(image.directory(FUNCTION_TABLE)?), bytes })
}

/// Writes the modules, and an empty list of functions without symbols.
pub fn dump(sink: &mut DumpSink, _is_child: bool) {
    // If none has been noted, none is needed.
    for start in LASTING.iter().take(1).flat_map(|_| loaded()) {
        // SAFETY: with no flag it is held, until it is let go here.
        unsafe {
            if let Some(image) = Image::around(start, 0) {
                dump_module(sink, image);
                FreeLibrary(image.handle());
            }
        }
    }
    sink.more(false);
    sink.more(false);
}

fn dump_module(sink: &mut DumpSink, image: Image) {
    let mut path = [0; MAX_PATH_UNITS];
    // SAFETY: the call writes within the length that it is given.
    let length = unsafe { GetModuleFileNameW(image.handle(), path.as_mut_ptr(), path.len() as u32) };
    sink.more(true);
    sink.text(&Wide(&path[..length as usize]));
    sink.bytes(image.identity().map(u32::to_be_bytes).as_flattened());
    let start = image.handle() as u64;
    sink.numbers([start, start, start + u64::from(image.size()), (Some(image) == Image::own()).into()]);
}
