//! What `tag!` does.

use crate::live::record::{TagName, Tags};
use crate::live::thread;

/// Lets go of a tag when dropped.
pub struct HeldTag(Option<(&'static Tags, &'static TagName)>);

#[inline]
pub fn hold_tag(name: &'static TagName) -> HeldTag {
    HeldTag(if thread::is_sampled() { hold(name) } else { None })
}

fn hold(name: &'static TagName) -> Option<(&'static Tags, &'static TagName)> {
    let tags = &thread::attach()?.tags;
    tags.push(name).then_some((tags, name))
}

impl Drop for HeldTag {
    #[inline]
    fn drop(&mut self) {
        if let Some((tags, name)) = self.0 {
            tags.remove(name);
        }
    }
}
