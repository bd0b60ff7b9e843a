//! How x86-64 assembly reaches a symbol, which ELF and Windows spell differently. Each macro gives part of a template.
#![allow(unused_imports, unused_macros, reason = "not every system has the probe in assembly")]

/// Loads the address of `$symbol`.
#[cfg(not(windows))]
macro_rules! address {
    ($register:literal, $symbol:literal) => {
        concat!("mov ", $register, ", [rip + ", $symbol, "@GOTPCREL]")
    };
}
#[cfg(windows)]
macro_rules! address {
    ($register:literal, $symbol:literal) => {
        concat!("lea ", $register, ", [rip + ", $symbol, "]")
    };
}

#[cfg(not(windows))]
macro_rules! jump {
    ($symbol:literal) => {
        concat!("jmp [rip + ", $symbol, "@GOTPCREL]")
    };
}
#[cfg(windows)]
macro_rules! jump {
    ($symbol:literal) => {
        concat!("jmp ", $symbol)
    };
}

/// Loads into `rsi` the calling thread's copy of the word `$symbol`, and may change `rax`.
#[cfg(not(windows))]
macro_rules! thread_word {
    ($symbol:literal) => {
        concat!("mov rsi, [rip + ", $symbol, "@GOTTPOFF]; mov rsi, fs:[rsi]")
    };
}
#[cfg(windows)]
macro_rules! thread_word {
    ($symbol:literal) => {
        concat!(
            "mov eax, [rip + _tls_index]; mov rsi, gs:[0x58]; mov rsi, [rsi + 8 * rax]; mov rsi, [rsi + ",
            $symbol,
            "@SECREL32]"
        )
    };
}

pub(crate) use {address, jump, thread_word};
