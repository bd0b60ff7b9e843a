/// A function of `library.c`, which is opened now.
pub fn late(name: &std::ffi::CStr) -> extern "C" fn(usize) -> usize {
    unsafe {
        let library = libc::dlopen(concat!(env!("OUT_DIR"), "/library.so\0").as_ptr().cast(), libc::RTLD_NOW);
        std::mem::transmute(libc::dlsym(library, name.as_ptr()))
    }
}

/// Has the worker of a library that is loaded with the program do that many rounds.
pub fn early(rounds: usize) {
    unsafe extern "C" {
        safe fn library_churn_in_pool(rounds: usize);
    }
    library_churn_in_pool(rounds);
}
