//! The functions of the C library that the runtime stands in for. The linker is told of these, and the runtime has its hooks
//! made from them.

/// Each group is named after its hook, and lists the functions that have it.
pub type Groups = &'static [(&'static str, &'static str)];

/// Those in which a thread may wait, by the sort of call.
pub const BLOCKING: Groups = &[
    ("Join", "pthread_join"),
    ("Sleep", "nanosleep clock_nanosleep sleep usleep"),
    ("Descriptor", "read write readv writev splice sendfile sendfile64"),
    ("File", "pread pwrite pread64 pwrite64 open open64 fsync fdatasync flock copy_file_range"),
    ("Socket", "recv recvfrom recvmsg connect getaddrinfo"),
    ("Sending", "send sendto sendmsg"),
    ("Events", "accept accept4 poll ppoll select epoll_wait epoll_pwait"),
    ("Child", "waitpid waitid wait4"),
];

/// Those whose hook runs before them.
pub const PRECEDED: Groups = &[
    ("before_exec", "execl execle execlp execv execve execvp execvpe fexecve daemon"),
    ("before_exit", "_exit _Exit quick_exit"),
    ("before_chroot", "chroot"),
];

/// Those whose hook runs in their place.
pub const REPLACED: Groups = &[
    ("fork", "_Fork"),
    ("clone", "clone"),
    ("sigaction", "sigaction"),
    ("signal", "signal"),
    ("create", "pthread_create"),
    ("cancel", "pthread_cancel"),
];

/// All of them.
pub fn names() -> impl Iterator<Item = &'static str> {
    [BLOCKING, PRECEDED, REPLACED].into_iter().flatten().flat_map(|group| group.1.split(' '))
}
