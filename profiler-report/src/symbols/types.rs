//! Telling the type of a block by the generic functions between the allocator and the program's own code.

use super::located::Located;
use crate::base::names::{split, without_arguments, without_paths};
use crate::base::vec_of;
use crate::model::Profile;

/// A text that is in the names of a container's functions, and what the container is. The first that fits holds.
const CONTAINERS: [(&str, &str); 24] = [
    ("alloc::raw_vec::RawVecInner", ""),
    ("alloc::raw_vec::RawVec<", RAW),
    ("alloc::vec::into_iter", ""),
    ("alloc::string::", "String"),
    ("alloc::str::", "String"),
    ("alloc::fmt::format", "String"),
    ("std::io::append_to_string", "String"),
    ("std::path::", "PathBuf"),
    ("std::ffi::os_str::", "OsString"),
    ("alloc::ffi::c_str::", "CString"),
    ("alloc::collections::vec_deque::", "VecDeque"),
    ("alloc::collections::binary_heap::", "BinaryHeap"),
    ("alloc::vec::", "Vec"),
    ("ConvertVec>::to_vec", "Vec"),
    ("::stable::driftsort_main", "Vec"),
    ("alloc::slice::", "Vec"),
    ("alloc::boxed::", "Box"),
    ("alloc::rc::", "Rc"),
    ("alloc::sync::", "Arc"),
    ("hashbrown::raw::RawTable<", TABLE),
    ("hashbrown::map::HashMap<", "HashMap"),
    ("hashbrown::set::HashSet<", "HashSet"),
    ("smallvec::SmallVec<", "SmallVec"),
    ("std::io::buffered::", "io buffer"),
];
/// These are seldom inlined, and instances with the same code are merged, so their arguments may be another type's.
const RAW: &str = "RawVec";
const TABLE: &str = "RawTable";
const OF_BYTES: [&str; 5] = ["String", "PathBuf", "OsString", "CString", "io buffer"];

/// What one function says of a block that is allocated inside it.
#[derive(Clone)]
pub struct Hint {
    container: &'static str,
    /// Its generic arguments, without their paths.
    arguments: Vec<String>,
    /// Whether it makes room for a value that is written later, as `vec![..]` does.
    is_uninit: bool,
}

impl Hint {
    pub fn at(Located { name, own_name, .. }: &Located) -> Option<Hint> {
        let name = without_arguments(name);
        let find = |text: &str| CONTAINERS.iter().find(|(sign, _)| text.contains(sign));
        // The type in front of a container's own trait is often that of its items.
        let of_trait = name.split_once(" as ").and_then(|(_, rest)| find(rest));
        let &(_, container) = of_trait.or_else(|| find(&name)).filter(|known| !known.1.is_empty())?;
        let listed = own_name.split_once('<').and_then(|(_, rest)| rest.strip_suffix('>')).unwrap_or_default();
        let arguments = vec_of(split(listed, ", ").into_iter().filter(|own| !own.is_empty()).map(without_paths));
        Some(Hint { container, arguments, is_uninit: own_name.starts_with("new_uninit<") })
    }

    fn first(&self) -> Option<&str> {
        self.arguments.first().map(String::as_str).filter(|&first| first != "Global")
    }

    /// Whether this caller names the block of `inner` better, and is not a container that merely holds that one.
    fn improves_on(&self, inner: &Hint) -> bool {
        let is_vec = matches!(inner.container, RAW | "Vec");
        match self.container {
            own if OF_BYTES.contains(&own) => {
                is_vec && inner.first().is_none_or(|first| first == "u8" || inner.container == RAW)
                    || (inner.container, own) == ("OsString", "PathBuf")
                    || (inner.container, own) == ("Box", "io buffer")
            }
            "Vec" | "VecDeque" | "BinaryHeap" if inner.container == RAW => self.first().is_some(),
            "VecDeque" | "BinaryHeap" => is_vec && inner.first() == self.first(),
            "HashMap" | "HashSet" if inner.container == TABLE => self.first().is_some(),
            own => {
                inner.first().is_none()
                    && !OF_BYTES.contains(&inner.container)
                    && (own == inner.container || is_vec && own == "Vec")
            }
        }
    }

    fn type_name(&self) -> String {
        let first = self.first().unwrap_or("_");
        let inside = |start: &str, end: char| first.strip_prefix(start)?.strip_suffix(end);
        let map = |kind: &str, pair: &str| match split(pair, ", ")[..] {
            [key, "()" | "SetValZST"] => format!("{kind}Set<{key}>"),
            _ => format!("{kind}Map<{pair}>"),
        };
        let named = |container: &str, inner: &str| format!("{container}<{inner}>");
        match self.container {
            own if OF_BYTES.contains(&own) => own.into(),
            RAW => named("Vec", first),
            TABLE => inside("(", ')').map_or(named("HashTable", first), |pair| map("Hash", pair)),
            "HashMap" => map("Hash", &self.arguments[..self.arguments.len().min(2)].join(", ")),
            "Box" => (inside("RcInner<", '>').or(inside("RcBox<", '>')).map(|inner| named("Rc", inner)))
                .or(inside("ArcInner<", '>').map(|inner| named("Arc", inner)))
                .or(inside("LeafNode<", '>').or(inside("InternalNode<", '>')).map(|pair| map("BTree", pair)))
                .or(inside("[", ']')
                    .filter(|_| self.is_uninit)
                    .and_then(|array| Some(named("Vec", array.rsplit_once("; ")?.0))))
                .unwrap_or_else(|| named("Box", first)),
            own => named(own, first),
        }
    }
}

/// `hints` are innermost first.
fn type_name<'a>(mut hints: impl Iterator<Item = &'a Hint>) -> Option<String> {
    let mut best = hints.next()?;
    for hint in hints {
        let is_another = hint.first().is_some() && best.first().is_some() && hint.first() != best.first();
        if hint.improves_on(best) {
            best = hint;
        } else if is_another && hint.container == best.container {
            break;
        }
    }
    Some(best.type_name())
}

/// Names the types of the blocks by the `hints` of each address.
pub fn name_blocks(profile: &mut Profile, hints: &[Vec<Hint>]) {
    for blocks in profile.threads.iter_mut().flat_map(|thread| &mut thread.blocks) {
        if let (Some(stack), None) = (blocks.stack, &blocks.type_name) {
            let inside = profile.sampling.inside_probes(stack);
            blocks.type_name = type_name(inside.iter().flat_map(|&address| &hints[address]));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each frame is a path, and then the generic arguments of its instance.
    fn of(frames: &[(&str, &str)]) -> String {
        let located = |&(name, arguments): &(&str, &str)| {
            let own_name = format!("{}{arguments}", name.rsplit("::").next().unwrap());
            Hint::at(&Located { name: name.into(), own_name, ..Located::default() })
        };
        type_name(Vec::from_iter(frames.iter().filter_map(located)).iter()).unwrap_or_default()
    }

    #[test]
    fn the_container_that_owns_the_block_names_it() {
        let (grow, push) = ("alloc::raw_vec::RawVec<T,A>::grow_one", "alloc::vec::Vec<T,A>::push");
        let (bytes, clone) =
            ((push, "<u8, alloc::alloc::Global>"), ("<alloc::string::String as core::clone::Clone>::clone", ""));
        assert_eq!(of(&[(grow, "<u64>"), (push, "<app::Token<a::B>, alloc::alloc::Global>")]), "Vec<Token<B>>");
        assert_eq!(of(&[bytes, clone, (push, "<alloc::string::String>")]), "String");
        assert_eq!(of(&[bytes, (push, "<alloc::vec::Vec<u8, alloc::alloc::Global>>"), clone]), "Vec<u8>");
        assert_eq!(of(&[("alloc::boxed::Box<T>::new", "<alloc::rc::RcInner<app::Node>>")]), "Rc<Node>");
        assert_eq!(of(&[("hashbrown::raw::RawTable<T,A>::reserve", "<(&str, (u8, u8))>")]), "HashMap<&str, (u8, u8)>");
        let v0 = ("<alloc::raw_vec::RawVec<alloc::string::String>>::grow_one", "<alloc::string::String>");
        assert_eq!(of(&[v0]), "Vec<String>");
        assert_eq!(of(&[("<alloc::string::String as alloc::vec::SpecFromElem>::from_elem", v0.1)]), "Vec<String>");
        assert_eq!([of(&[(grow, "")]), of(&[("app::main", "")])], ["Vec<_>", ""]);
    }
}
