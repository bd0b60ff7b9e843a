//! An executable or a library, as the loader has mapped it.

use std::ptr;
use windows_sys::Win32::Foundation::HMODULE;
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN,
    GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT, GetModuleHandleExW, GetModuleHandleW,
};

// Where fields are, from the signature of the PE header.
const TIME_STAMP: u32 = 8;
const SIZE: u32 = 80;
const CHECKSUM: u32 = 88;
const DIRECTORIES: u32 = if cfg!(target_pointer_width = "64") { 136 } else { 120 };

/// One that stays loaded for as long as this is used. Places in it are offsets from its start.
#[derive(Clone, Copy, PartialEq)]
pub struct Image(usize);

impl Image {
    /// The one that `address` is in.
    ///
    /// # Safety
    /// `flags` must keep it loaded, unless something else does.
    pub unsafe fn around(address: usize, flags: u32) -> Option<Image> {
        let (flags, mut module) = (flags | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, ptr::null_mut());
        // SAFETY: with that flag the address is not read, and the call writes only the handle.
        let is_found = unsafe { GetModuleHandleExW(flags, ptr::without_provenance(address), &mut module) } != 0;
        is_found.then(|| Image(module.expose_provenance()))
    }

    /// The one with this code.
    pub fn own() -> Option<Image> {
        // SAFETY: it is loaded while this code runs.
        unsafe { Image::around((Image::own as *const ()).addr(), GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT) }
    }

    pub fn handle(self) -> HMODULE {
        ptr::with_exposed_provenance_mut(self.0)
    }

    fn header_field(self, offset: u32) -> u32 {
        // SAFETY: the loader has checked the headers, which are mapped. The first says where the second is.
        let read = |offset: u32| unsafe { self.handle().byte_add(offset as usize).cast::<u32>().read_unaligned() };
        read(read(0x3c) + offset)
    }

    /// The time stamp, the size and the checksum, which together tell one build from another.
    pub fn identity(self) -> [u32; 3] {
        [TIME_STAMP, SIZE, CHECKSUM].map(|field| self.header_field(field))
    }

    pub fn size(self) -> u32 {
        self.header_field(SIZE)
    }

    /// A part of it, if that is inside.
    pub fn part(self, start: u32, length: u32) -> Option<*mut [u8]> {
        let bytes =
            ptr::slice_from_raw_parts_mut(self.handle().wrapping_byte_add(start as usize).cast(), length as usize);
        (start.checked_add(length)? <= self.size()).then_some(bytes)
    }

    /// One of the tables that the header lists.
    pub fn directory(self, index: u32) -> Option<*mut [u8]> {
        self.part(self.header_field(DIRECTORIES + 8 * index), self.header_field(DIRECTORIES + 8 * index + 4))
    }
}

/// Whether this code is part of the executable.
pub fn is_in_main_program() -> bool {
    // SAFETY: null asks for the executable.
    Image::own().is_some_and(|own| own.handle() == unsafe { GetModuleHandleW(ptr::null()) })
}

/// If this code is in a library, keeps it loaded under the thread that runs it.
pub fn never_unload() {
    // SAFETY: that is what the flag does.
    unsafe { Image::around((never_unload as *const ()).addr(), GET_MODULE_HANDLE_EX_FLAG_PIN) };
}
