//! The usual ways into and out of an adaptive frame once more, in x86-64 assembly.
//!
//! The inline probe promises the compiler that no register changes. Rust code may use any vector register, and saving
//! them all takes several times as long as timing a call. So these two functions use only general registers, which they
//! save, and leave whatever is unusual to functions that do save everything. Each step bears the name of the Rust that
//! it repeats, and a test runs both on the same programs and compares the dumps.

use super::{HIGHEST_WORD, JITTER_FACTOR, Node, OFF_SLOT, Recorder, Rules, Site, Tally, Timeline};
use crate::live::record::durations::{BUCKET_OF_ONE, BUCKETS, LANES};
use crate::live::record::site::word_offset;
use crate::live::record::tally::{MOST_EARNED, SLOW_FACTOR, SLOW_RUN};
use std::mem::offset_of;

/// The numbers that the assembly needs. A counter's total is its first field.
#[allow(non_upper_case_globals, reason = "each has the name of its field")]
pub mod at {
    use super::*;

    macro_rules! offsets {
        ($($kind:ty { $($name:ident $(= $($path:ident).+)?),* })*) => {
            $($(pub const $name: usize = offsets!(@one $kind, $($($path).+,)? $name);)*)*
        };
        (@one $kind:ty, $($path:ident).+ $(, $_name:ident)?) => { offset_of!($kind, $($path).+) };
    }

    offsets! {
        Recorder { current, entries, enters_quickly, stack_top, rules, jitter, timeline }
        Recorder { buckets = tree.buckets, bucket_mask = tree.mask }
        Node { site, parent, seed, calls, recursions, counted_callees, stack, next_in_bucket, watch, mark, moved_start }
        Node { is_clocked, started_at = stopwatch.started_at, total = stopwatch.total }
        Node { notable, longest = durations.longest, counts = durations.counts }
        Site { id = state.id }
        Tally { covered, credit, slow_run, was_slow_for_long, word, grants, last_grant }
        Rules { probe_ticks, short_ticks, debt_ticks, credit_ticks, look_interval }
        Timeline { written, slice_mask = mask, first_slice }
    }

    pub const off_word: u32 = word_offset(OFF_SLOT);
    pub const highest_word: i32 = HIGHEST_WORD;
    pub const jitter_factor: u64 = JITTER_FACTOR;
    pub const slow_factor: i64 = SLOW_FACTOR;
    pub const most_earned: i64 = MOST_EARNED;
    pub const bucket_of_one: usize = BUCKET_OF_ONE;
    pub const last_bucket: usize = BUCKETS - 1;
    pub const bucket_bytes: usize = LANES * size_of::<u64>();
    pub const long_run: u64 = SLOW_RUN;
}

/// Defines a function that saves five registers, runs `$body` with the thread's recorder in `rsi` and its first argument,
/// which is on the stack, at `[rsp + 48]`. If that runs to its end, `$otherwise` takes over.
macro_rules! keeping_registers {
    ($name:ident, $otherwise:path, [$($constant:ident)*], $($body:expr,)*) => {
        /// # Safety
        /// Only the stub of a probe may call this.
        #[unsafe(naked)]
        pub unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
                ".cfi_startproc",
                ".irp register, rax, rcx, rdx, rsi, rdi; push \\register; .cfi_adjust_cfa_offset 8; .endr",
                $crate::live::base::spelling::thread_word!("{recorder}"),
                $($body,)*
                ".irp register, rdi, rsi, rdx, rcx, rax; pop \\register; .cfi_adjust_cfa_offset -8; .endr",
                $crate::live::base::spelling::jump!("{otherwise}"),
                ".cfi_endproc",
                recorder = sym RECORDER,
                otherwise = sym $otherwise,
                $($constant = const $crate::live::record::assembly::at::$constant,)*
            )
        }
    };
}

macro_rules! restore_and_return {
    () => {
        ".irp register, rdi, rsi, rdx, rcx, rax; pop \\register; .cfi_adjust_cfa_offset -8; .endr
         ret
         .cfi_adjust_cfa_offset 40"
    };
}

/// Defines `enter`, which takes a site and the probe's cell, and replaces the site by the complement of its node or by
/// 0. `exit` takes that complement. `$read_clock` leaves the time in `rax`, and may change `rdx`. `RECORDER` must be in scope.
macro_rules! usual_calls {
    ($read_clock:literal, $enter_otherwise:path, $exit_otherwise:path) => {
        $crate::live::record::assembly::keeping_registers!(
            enter, $enter_otherwise,
            [current entries enters_quickly stack_top rules buckets bucket_mask site parent seed calls recursions stack
             next_in_bucket watch mark started_at id covered probe_ticks off_word highest_word is_clocked],
            // The site is in rdi, and the parent in rcx.
            "mov rdi, [rsp + 48]",
            "mov rcx, [rsi + {current}]",
            "test rcx, rcx; jz 9f",
            "cmp byte ptr [rsi + {enters_quickly}], 0; je 9f",
            // rewind_word
            "mov rax, [rsp + 56]",
            "mov eax, [rax]",
            "test eax, eax; jz 9f",
            "cmp rax, {off_word}; je 9f",
            "cmp dword ptr [rsi + rax], {highest_word}; jge 9f",
            // height
            "lea rdx, [rsp + 64]",
            "sub rdx, [rsi + {stack_top}]",
            "cmp rdx, [rcx + {stack}]; ja 9f",
            "cmp rdi, [rcx + {site}]; je 4f",
            // claim
            "mov qword ptr [rsi + {current}], 0",
            // Tree::child
            "mov eax, [rcx + {seed}]",
            "add eax, [rdi + {id}]",
            "and rax, [rsi + {bucket_mask}]",
            "shl rax, 3",
            "add rax, [rsi + {buckets}]",
            "mov rax, [rax]",
            "2: test rax, rax; jz 6f",
            "cmp rdi, [rax + {site}]; jne 5f",
            "cmp rcx, [rax + {parent}]; jne 5f",
            // open, with the node in rcx
            "mov rcx, rax",
            "mov [rcx + {stack}], rdx",
            "inc qword ptr [rcx + {calls}]",
            "cmp byte ptr [rcx + {is_clocked}], 0; je 3f",
            $read_clock,
            "mov [rcx + {started_at}], rax",
            "inc qword ptr [rsi + {entries}]",
            "mov rdi, [rcx + {watch}]",
            "test rdi, rdi; jz 3f",
            // net, and Tally::begin
            "mov rdx, [rsi + {rules}]",
            "mov rdx, [rdx + {probe_ticks}]",
            "imul rdx, [rsi + {entries}]",
            "add rdx, [rdi + {covered}]",
            "sub rax, rdx",
            "mov [rcx + {mark}], rax",
            "3: mov [rsi + {current}], rcx",
            "not rcx",
            "mov [rsp + 48], rcx",
            $crate::live::record::assembly::restore_and_return!(),
            // Direct recursion. One instruction needs no claim.
            "4: inc qword ptr [rcx + {recursions}]",
            "mov qword ptr [rsp + 48], 0",
            $crate::live::record::assembly::restore_and_return!(),
            "5: mov rax, [rax + {next_in_bucket}]; jmp 2b",
            "6: mov [rsi + {current}], rcx",
            "9:",
        );

        $crate::live::record::assembly::keeping_registers!(
            exit, $exit_otherwise,
            [current entries enters_quickly rules jitter timeline site parent counted_callees watch mark moved_start
             started_at total covered credit slow_run was_slow_for_long word grants last_grant probe_ticks short_ticks
             debt_ticks credit_ticks look_interval written slice_mask first_slice jitter_factor slow_factor long_run
             is_clocked most_earned notable longest counts bucket_of_one last_bucket bucket_bytes],
            // The node is in rcx.
            "mov rcx, [rsp + 48]",
            "not rcx",
            "cmp rcx, [rsi + {current}]; jne 9f",
            "cmp byte ptr [rcx + {is_clocked}], 0; je 7f",
            "cmp byte ptr [rsi + {enters_quickly}], 0; je 9f",
            $read_clock,
            "mov rdx, rax",
            "sub rdx, [rcx + {started_at}]",
            "cmp rdx, [rcx + {notable}]; ja 9f",
            "cmp qword ptr [rsi + {timeline}], 0; jne 6f",
            // Stopwatch::stop
            "2: mov rdx, rax",
            "xor edi, edi",
            "sub rdx, [rcx + {started_at}]",
            "cmovb rdx, rdi",
            "mov qword ptr [rcx + {started_at}], -1",
            "add [rcx + {total}], rdx",
            "mov rdi, [rcx + {watch}]",
            "test rdi, rdi; jnz 3f",
            // Durations::add, straight into the bucket: the exponent, and the four bits after the first
            "cmp rdx, [rcx + {longest}]; jbe 8f",
            "mov [rcx + {longest}], rdx",
            "8: mov rdi, rcx",
            "or rdx, 1; bsr rcx, rdx",
            "shl rdx, 4; shr rdx, cl",
            "shl ecx, 4",
            "lea edx, [rdx + rcx + {bucket_of_one} - 16]",
            "and edx, {last_bucket}",
            "imul edx, edx, {bucket_bytes}",
            "add rdx, [rdi + {counts}]",
            "inc qword ptr [rdx]",
            "mov rcx, rdi",
            "7: mov rcx, [rcx + {parent}]",
            "mov [rsi + {current}], rcx",
            $crate::live::record::assembly::restore_and_return!(),
            // net, and Tally::judge, with the recorder claimed, the tally in rdi, the rules in rdx and the parent on
            // the stack
            "3: mov qword ptr [rsi + {current}], 0",
            "sub rax, [rcx + {mark}]",
            "push qword ptr [rcx + {parent}]; .cfi_adjust_cfa_offset 8",
            "mov rdx, [rsi + {rules}]",
            "mov rcx, [rdx + {probe_ticks}]",
            "imul rcx, [rsi + {entries}]",
            "sub rax, rcx",
            "mov rcx, [rdi + {covered}]",
            "mov [rdi + {covered}], rax",
            "sub rax, rcx",
            "mov ecx, 0",
            "cmovs rax, rcx",
            "imul rcx, [rdx + {short_ticks}], {slow_factor}",
            "cmp rax, rcx",
            "mov rcx, [rdi + {slow_run}]",
            "jg 4f",
            "sub rcx, 1; adc rcx, 0; jmp 5f",
            "4: cmp rcx, 2 * {long_run}; adc rcx, 0",
            "5: mov [rdi + {slow_run}], rcx",
            "cmp rcx, 1; ja 4f",
            "imul rcx, [rdx + {short_ticks}], {most_earned}",
            "cmp rax, rcx",
            "cmovg rax, rcx",
            "mov rcx, [rdi + {slow_run}]",
            "4: add rax, [rdi + {credit}]",
            "sub rax, [rdx + {short_ticks}]",
            "cmp rax, [rdx + {credit_ticks}]; jl 4f",
            "mov rax, [rdx + {credit_ticks}]",
            "cmp rcx, {long_run}; jb 4f",
            "mov byte ptr [rdi + {was_slow_for_long}], 1",
            "4: mov rcx, [rdx + {debt_ticks}]",
            "neg rcx",
            "cmp rax, rcx",
            "cmovle rax, rcx",
            "mov [rdi + {credit}], rax",
            "jg 5f",
            // grant, with the number of calls in rax
            "movabs rax, {jitter_factor}",
            "imul rax, [rsi + {jitter}]",
            "inc rax",
            "mov [rsi + {jitter}], rax",
            "shr rax, 40",
            "mov rcx, [rdx + {look_interval}]",
            "dec rcx",
            "and rax, rcx",
            "inc rcx",
            "shr rcx, 1",
            "add rax, rcx",
            // Grants::grant
            "mov rcx, [rdi + {word}]",
            "cmp dword ptr [rcx], -1; jl 5f",
            "bts qword ptr [rdi + {grants}], 63",
            "not eax; mov [rcx], eax; not eax",
            "mov rcx, [rdi + {grants}]",
            "btr rcx, 63",
            "add rcx, rax",
            "mov [rdi + {grants}], rcx",
            // Tally::grant
            "mov rcx, [rdx + {short_ticks}]",
            "imul rcx, rax",
            "add [rdi + {covered}], rcx",
            "mov rcx, [rdi + {last_grant}]",
            "mov [rdi + {last_grant}], rax",
            "mov rax, [rsp]",
            "add [rax + {counted_callees}], rcx",
            "5: pop qword ptr [rsi + {current}]; .cfi_adjust_cfa_offset -8",
            $crate::live::record::assembly::restore_and_return!(),
            // trace, and Timeline::add
            "6: mov qword ptr [rsi + {current}], 0",
            "mov rdi, [rsi + {timeline}]",
            "mov rdx, [rdi + {written}]",
            "and rdx, [rdi + {slice_mask}]",
            "imul rdx, rdx, 24",
            "add rdx, [rdi + {first_slice}]",
            "mov [rdx + 16], rax",
            "mov rax, [rcx + {site}]",
            "mov [rdx], rax",
            "mov rax, [rcx + {started_at}]",
            "sub rax, [rcx + {moved_start}]",
            "mov [rdx + 8], rax",
            "mov rax, [rdx + 16]",
            "inc qword ptr [rdi + {written}]",
            "mov qword ptr [rcx + {moved_start}], 0",
            "jmp 2b",
            "9:",
        );
    };
}

pub(crate) use {keeping_registers, restore_and_return, usual_calls};
