//! The part of a probe that is inlined into the user's code, for any platform.

use super::{Node, Site};
use crate::live::thread::recorder;

#[inline(always)]
pub fn count_or_enter(site: &'static Site) -> Option<&'static Node> {
    if recorder().count(site) { None } else { super::enter_adaptive(site) }
}

#[inline(always)]
pub fn exit_rarely(node: &'static Node) {
    super::exit_adaptive(node);
}
