//! A function that may loop by tail calls has its body moved into a closure. Nothing else about it changes.
//! calls: drops 3
//! calls: List::last 3
//! calls: boxed 3
//! calls: parse 3
//! calls: caller_line 2
//! calls: unsafe_walk 3
#![deny(warnings)]
use profiler_rt::profiled;
use std::cell::RefCell;
use std::fmt::Debug;

struct Noisy<'a>(&'static str, &'a RefCell<String>);

impl Drop for Noisy<'_> {
    fn drop(&mut self) {
        self.1.borrow_mut().push_str(self.0);
    }
}

#[profiled]
fn drops(depth: u8, _first: Noisy<'_>, (_, used): (Noisy<'_>, Noisy<'_>), _: Noisy<'_>) {
    let _local = Noisy("l", used.1);
    if depth > 0 {
        drops(depth - 1, Noisy("a", used.1), (Noisy("b", used.1), Noisy("c", used.1)), Noisy("d", used.1))
    }
}

struct List(u8, Option<Box<List>>);

#[profiled]
impl List {
    fn last(&mut self) -> &mut u8 {
        match self.1 {
            Some(ref mut next) => next.last(),
            None => &mut self.0,
        }
    }
}

#[profiled]
fn boxed(mut depth: u8) -> Box<dyn Debug> {
    if depth == 0 {
        return Box::new("end");
    }
    depth -= 1;
    boxed(depth)
}

#[profiled]
fn parse<T: std::str::FromStr>(words: &[&str]) -> Result<T, Box<dyn std::error::Error>>
where
    T::Err: std::error::Error + 'static,
{
    if words.len() > 1 { parse::<T>(&words[1..]) } else { Ok(words[0].parse()?) }
}

#[profiled]
#[track_caller]
fn caller_line(depth: u8) -> u32 {
    if depth == 0 { std::panic::Location::caller().line() } else { caller_line(depth - 1) }
}

#[profiled]
unsafe fn unsafe_walk(text: *const u8) -> usize {
    if *text == 0 { 0 } else { 1 + unsafe_walk(text.add(1)) }
}

fn main() {
    let log = RefCell::new(String::new());
    drops(2, Noisy("a", &log), (Noisy("b", &log), Noisy("c", &log)), Noisy("d", &log));
    assert_eq!(*log.borrow(), "ldcba".repeat(3));
    assert_eq!(*List(1, Some(Box::new(List(2, Some(Box::new(List(3, None))))))).last(), 3);
    assert_eq!((format!("{:?}", boxed(2)).as_str(), parse::<u8>(&["a", "b", "7"]).unwrap()), ("\"end\"", 7));
    assert_eq!((caller_line(1), unsafe { unsafe_walk(b"ab\0".as_ptr()) }), (line!(), 2));
}
