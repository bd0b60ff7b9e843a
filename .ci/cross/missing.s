# What Rust's msvc code needs and mingw's C runtime lacks.
    .text
    .globl __chkstk
__chkstk:
    jmp ___chkstk_ms

    .data
    .globl _fltused, "??_7type_info@@6B@"
_fltused:
"??_7type_info@@6B@":
    .quad 0
