//! Fills every register, calls a function that is nothing but a counter, and looks at them again.

#[cfg(target_arch = "x86_64")]
mod registers {
    use std::arch::asm;

    /// Built with optimisation, this uses no register but the counter's, rax and rcx.
    #[profiler_rt::profiled(count)]
    #[inline(never)]
    extern "C" fn probed() {}

    macro_rules! check {
        ($vectors:literal, $load:literal, $store:literal, $masks:literal) => {{
            let before: [u64; 288] = std::array::from_fn(|index| (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
            let mut after = before;
            // SAFETY: both arrays have room for what is read and written, and the call is one of a C function.
            unsafe {
                asm!(
                    concat!(".irp n, ", $vectors, "; ", $load, "; .endr"),
                    concat!(".if ", $masks, "; .irp n, 0,1,2,3,4,5,6,7; kmovq k\\n, [r12 + 2048 + 8 * \\n]; .endr; .endif"),
                    ".irp n, 8,9,10,11; mov r\\n, [r12 + 2112 + 8 * \\n]; .endr",
                    "mov rdx, [r12 + 2112]; mov rsi, [r12 + 2120]; mov rdi, [r12 + 2128]",
                    "call {probed}",
                    "mov [r13 + 2112], rdx; mov [r13 + 2120], rsi; mov [r13 + 2128], rdi",
                    ".irp n, 8,9,10,11; mov [r13 + 2112 + 8 * \\n], r\\n; .endr",
                    concat!(".if ", $masks, "; .irp n, 0,1,2,3,4,5,6,7; kmovq [r13 + 2048 + 8 * \\n], k\\n; .endr; .endif"),
                    concat!(".irp n, ", $vectors, "; ", $store, "; .endr"),
                    probed = sym probed,
                    in("r12") &before,
                    in("r13") &mut after,
                    clobber_abi("C"),
                );
            }
            assert_eq!(before, after);
        }};
    }

    fn once() {
        if is_x86_feature_detected!("avx512bw") {
            check!(
                "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
                "vmovdqu64 zmm\\n, [r12 + 64 * \\n]",
                "vmovdqu64 [r13 + 64 * \\n], zmm\\n",
                "1"
            );
        } else {
            check!(
                "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15",
                "movdqu xmm\\n, [r12 + 64 * \\n]",
                "movdqu [r13 + 64 * \\n], xmm\\n",
                "0"
            );
        }
    }

    /// A thread's first call takes the longest way, through the C library. Later ones are only counted.
    pub fn run() {
        std::thread::spawn(|| (0..2).for_each(|_| once())).join().unwrap();
    }
}

fn main() {
    #[cfg(target_arch = "x86_64")]
    registers::run();
}
