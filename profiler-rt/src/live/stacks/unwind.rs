//! Finding the callers of an interrupted function, with no need of frame pointers.
#![forbid(unsafe_code)]

/// The bits above these may hold a signature on AArch64.
const ADDRESS_MASK: u64 = (1 << 48) - 1;

#[derive(Clone, Copy)]
pub struct Registers {
    pub counter: u64,
    pub stack: u64,
    pub frame: u64,
    /// The return address, where that is kept in a register.
    pub link: Option<u64>,
}

/// The address in each frame, innermost first. A caller's is that of the last byte of its call.
#[inline]
pub fn stack(
    innermost: Option<Registers>,
    rules_at: impl Fn(u64) -> Option<Rules>,
    mut read: impl FnMut(u64) -> Option<u64>,
) -> impl Iterator<Item = u64> {
    let frames = std::iter::successors(innermost, move |callee| {
        let rules = rules_at(callee.counter)?;
        let stack = if rules.is_from_frame_pointer { callee.frame } else { callee.stack }.checked_add(rules.size)?;
        let mut saved = |offset: i64| read(stack.checked_add_signed(offset)?);
        let return_address = rules.return_address.map_or(callee.link, &mut saved)? & ADDRESS_MASK;
        let frame = rules.frame_pointer.map_or(Some(callee.frame), saved)?;
        let counter = return_address.checked_sub(1)?;
        (stack >= callee.stack).then_some(Registers { counter, stack, frame, link: None })
    });
    frames.map(|frame| frame.counter)
}

/// How to get from one frame to its caller's.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Rules {
    /// The caller's stack pointer is `size` more than this frame's stack pointer, or than its frame pointer.
    pub is_from_frame_pointer: bool,
    pub size: u64,
    /// Where these are saved, from the caller's stack pointer.
    pub frame_pointer: Option<i64>,
    pub return_address: Option<i64>,
}
