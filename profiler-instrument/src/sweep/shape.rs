//! Which functions are too small for a probe that times them.
//!
//! A *tiny* one gets no code at all where samples name it. A wrong yes costs only its count, and a wrong no keeps a loop
//! from being vectorised, which makes the times untrue. So a function is tiny unless its shape shows otherwise.
//!
//! A *quick* one is counted and never timed. A wrong yes costs its elapsed time, so there the burden is the other way round.
//! A function under `#[profiled]` may have no samples to make up for that, so no name counts as evidence there.

use super::calls::{Definition, Definitions, Key};
use super::inputs::{Inputs, names};
use super::tokens::{anywhere, is_punct};
use super::types::Content;
use super::work::{Loops, Work};
use proc_macro2::TokenTree;
use std::collections::{HashMap, HashSet};

/// No longer body is tiny, unless it is to be inlined. Nor is it inlined into other crates unasked.
const MOST_TOKENS: usize = 250;
const MOST_THIN_TOKENS: usize = 100;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Shape {
    pub is_tiny: bool,
    pub is_quick: bool,
    /// It is quick, and that rests on no guess from a name.
    pub is_surely_quick: bool,
    /// It checks bounds, and can end only by returning or by a panic.
    pub may_count_at_exit: bool,
    /// rustc is likely to have inlined it into other crates unasked, as it does a short function with no call left.
    pub is_leaf: bool,
    /// It is so short that it can be inlined everywhere, and neither code nor frames grow by much.
    pub is_thin: bool,
}

/// What the shapes of functions mean for their callers.
#[derive(Default)]
pub struct Shapes {
    /// The keys that some function has which is not tiny, each with whether all its functions are so.
    large: HashMap<Key, bool>,
    /// The keys that some quick function has.
    quick: HashMap<Key, bool>,
    /// Those that only quick functions have, which call nothing unknown. Each says whether they check bounds.
    sure: HashMap<Key, bool>,
    /// Those that only surely quick functions have.
    beyond_doubt: HashMap<Key, bool>,
}

/// A function, with what it has at hand and what it does.
pub type Reading<'a> = (&'a Definition, Inputs, Work);

pub fn read<'a>(function: &'a Definition, definitions: &Definitions) -> Reading<'a> {
    let inputs = Inputs::of(function, definitions);
    let work = Work::of(function.body.stream(), &inputs, definitions);
    (function, inputs, work)
}

impl Shapes {
    pub fn among(all: &[Reading], definitions: &Definitions) -> Shapes {
        let is_sure = |own: &Reading| may_be_quick(own) && !own.2.calls_unknown;
        Shapes {
            large: spread(all, definitions),
            quick: prove(all, may_be_quick, false),
            sure: prove(all, is_sure, true),
            beyond_doubt: prove(all, |own| is_open(own.0) && is_beyond_doubt(&own.2), true),
        }
    }

    pub fn of_function(&self, reading @ (_, inputs, work): &Reading, definitions: &Definitions) -> Shape {
        let shape = self.with_callees(inputs, work, may_be_tiny(reading, definitions), may_be_quick(reading));
        let has_sure_callees = work.own_callees.iter().all(|key| self.beyond_doubt.contains_key(key));
        Shape { is_surely_quick: is_open(reading.0) && is_beyond_doubt(work) && has_sure_callees, ..shape }
    }

    /// A closure that takes something is mostly the body of a loop, and one that takes nothing a job.
    pub fn of_closure(
        &self,
        parameters: &[TokenTree],
        body: &[TokenTree],
        inputs: &Inputs,
        definitions: &Definitions,
    ) -> Shape {
        let work = Work::of(body.iter().cloned().collect(), inputs, definitions);
        let is_light = is_light(inputs, &work);
        let may_fail = work.calls_unknown && anywhere(body, |tokens, at| is_punct(tokens.get(at), '?'));
        let is_tiny = is_light && !may_fail && !names(parameters, |name| definitions.types.is_bulk(name));
        let shape =
            self.with_callees(inputs, &work, is_tiny, is_light && !(parameters.is_empty() && work.calls_unknown));
        // The types that it is given are not written, and its time stays with the function that it is a part of.
        Shape { is_surely_quick: shape.is_quick, ..shape }
    }

    fn with_callees(&self, inputs: &Inputs, work: &Work, is_tiny: bool, is_quick: bool) -> Shape {
        let is_large =
            |key: &Key| self.large.get(key).is_some_and(|&are_all| are_all || work.bulk_callees.contains(key));
        let sure_callees: Option<Vec<bool>> = work.own_callees.iter().map(|key| self.sure.get(key).copied()).collect();
        let checks_bounds = sure_callees.is_some_and(|callees| work.indexes || callees.contains(&true));
        Shape {
            is_tiny: is_tiny && (inputs.is_arithmetic || !work.own_callees.iter().any(is_large)),
            is_quick: is_quick && work.own_callees.iter().all(|key| self.quick.contains_key(key)),
            is_surely_quick: false,
            may_count_at_exit: checks_bounds && !work.calls_unknown,
            is_thin: work.loops == Loops::Short && work.tokens <= MOST_THIN_TOKENS && !work.may_swell,
            is_leaf: !work.calls_unknown && work.loops == Loops::Short && work.tokens <= MOST_TOKENS,
        }
    }
}

/// The private generic functions that only arithmetic calls. They see its values as slices, and are unrolled with it.
pub fn helpers(definitions: &Definitions) -> HashSet<String> {
    let mut callers = HashMap::<Key, bool>::new();
    for (_, inputs, work) in definitions.all.iter().map(|function| read(function, definitions)) {
        work.own_callees.into_iter().for_each(|callee| *callers.entry(callee).or_insert(true) &= inputs.is_arithmetic);
    }
    let is_helper = |own: &&Definition| {
        let is_generic = is_punct(own.signature.first(), '<') && !is_punct(own.signature.get(1), '\'');
        own.owner.is_none() && is_generic && !own.settings.is_public && callers.get(&own.name) == Some(&true)
    };
    definitions.all.iter().filter(is_helper).map(|own| own.name.clone()).collect()
}

/// Whether a body is short, has no loop of any length, and works on no text, collection or file.
fn is_light(inputs: &Inputs, work: &Work) -> bool {
    let longest = if inputs.content == Content::Plain { Loops::OverValue } else { Loops::Short };
    !work.is_bulky && (inputs.is_arithmetic || work.loops <= longest && work.tokens <= MOST_TOKENS)
}

/// Whether a body is surely quick as long as its callees are.
fn is_beyond_doubt(work: &Work) -> bool {
    !work.is_in_doubt && !work.is_bulky && work.loops == Loops::Short && work.tokens <= MOST_TOKENS
}

/// Whether its attributes and its name leave its probe to its shape.
fn is_open(Definition { name, settings, .. }: &Definition) -> bool {
    let is_timed = settings.is_marked && !settings.count;
    !(is_timed || settings.is_called_from_outside || settings.is_never_inlined || name == "main")
}

/// Whether a function is tiny as long as its callees are.
fn may_be_tiny((function, inputs, work): &Reading, definitions: &Definitions) -> bool {
    let calls_itself = |key: &Key| work.own_callees.contains(key) && !definitions.is_shared(key);
    // Without a branch, it passes the call on to a namesake in another crate.
    let has_branch = || names(&[function.body.clone().into()], |word| word == "if" || word == "match");
    let is_recursive = || function.keys().iter().any(calls_itself) && has_branch();
    let is_accessor = inputs.has_self() && !work.calls_unknown;
    let only_wraps = inputs.is_inline && !work.calls_unknown && work.own_callees.is_empty();
    is_open(function)
        && !(inputs.takes_bulk && !only_wraps || inputs.gives_bulk && !is_accessor || inputs.is_for_effect)
        && is_light(inputs, work)
        && (function.is_macro() || inputs.is_arithmetic || !is_recursive())
}

/// The same for a quick one. A method of a number or of a struct of numbers has nothing to wait for.
fn may_be_quick((function, inputs, work): &Reading) -> bool {
    let is_on_numbers = inputs.content <= Content::Plain && !work.calls_unknown_function;
    is_open(function) && is_light(inputs, work) && (!work.calls_unknown || is_on_numbers || inputs.is_arithmetic)
}

/// The keys of the functions that are not tiny, by their own shape or by that of a callee. What is cold is not called.
fn spread(all: &[Reading], definitions: &Definitions) -> HashMap<Key, bool> {
    let (mut callers, mut tiny) = (HashMap::<&Key, Vec<usize>>::new(), HashMap::<Key, usize>::new());
    let mut pending = Vec::new();
    for (index, reading @ (function, inputs, work)) in all.iter().enumerate() {
        function.keys().into_iter().for_each(|key| *tiny.entry(key).or_default() += 1);
        if function.is_cold() {
        } else if !may_be_tiny(reading, definitions) {
            pending.push(index);
        } else if !inputs.is_arithmetic {
            work.own_callees.iter().for_each(|callee| callers.entry(callee).or_default().push(index));
        }
    }
    let (mut large, mut seen) = (HashMap::new(), HashSet::<usize>::from_iter(pending.iter().copied()));
    while let Some(index) = pending.pop() {
        for key in all[index].0.keys() {
            let left = tiny.entry(key.clone()).and_modify(|left| *left -= 1).or_default();
            let (are_all, is_first) = (*left == 0, !large.contains_key(&key));
            let reached = callers.get(&key).filter(|_| are_all || is_first).into_iter().flatten();
            pending.extend(
                reached.filter(|&&own| (are_all || all[own].2.bulk_callees.contains(&key)) && seen.insert(own)),
            );
            large.insert(key, are_all);
        }
    }
    large
}

/// The keys of which one function, or else all, pass `test` and call only such keys. So no recursive function is proved.
/// Each says whether its functions or their callees check bounds.
fn prove(all: &[Reading], test: impl Fn(&Reading) -> bool, needs_all: bool) -> HashMap<Key, bool> {
    let (mut callers, mut unproved) = (HashMap::<&Key, Vec<usize>>::new(), HashMap::<Key, (usize, bool)>::new());
    let mut unproved_callees = Vec::from_iter(all.iter().map(|(_, _, work)| work.own_callees.len()));
    let mut provable = Vec::new();
    for (index, reading @ (function, _, work)) in all.iter().enumerate() {
        function.keys().into_iter().for_each(|key| unproved.entry(key).or_default().0 += 1);
        if test(reading) {
            provable.extend(work.own_callees.is_empty().then_some(index));
            work.own_callees.iter().for_each(|callee| callers.entry(callee).or_default().push(index));
        }
    }
    let mut proved = HashMap::new();
    while let Some((function, _, work)) = provable.pop().map(|index| &all[index]) {
        let indexes = work.indexes || work.own_callees.iter().any(|callee| proved.get(callee) == Some(&true));
        for key in function.keys() {
            let (functions, any_indexes) = unproved.entry(key.clone()).or_default();
            (*functions, *any_indexes) = (*functions - 1, *any_indexes || indexes);
            if *functions == 0 || !needs_all {
                for caller in callers.remove(&key).unwrap_or_default() {
                    unproved_callees[caller] -= 1;
                    provable.extend((unproved_callees[caller] == 0).then_some(caller));
                }
                proved.insert(key, *any_indexes);
            }
        }
    }
    proved
}

#[cfg(test)]
mod tests {
    use super::super::CallGraph;
    use super::*;

    const CALLEES: &str = "fn gain(x: u8) -> u8 { x + 1 } fn nap() { sleep(TIME) } struct Grid(Vec<u8>);
        impl Grid { fn at(&self, i: usize) -> u8 { self.0[i] } fn new() -> Grid { Grid(vec![0; 9]) } }
        struct Pixel([u8; 3]); struct Reader<'a> { text: &'a str, at: usize } struct Client { pool: Pool }
        macro_rules! twice { ($x:expr) => { $x + $x } } macro_rules! log { () => { eprintln!() } }";

    /// That of the function `f` in `code`.
    fn shape(code: &str) -> Shape {
        let mut definitions = Definitions::default();
        definitions.add(format!("{code} {CALLEES}").parse().unwrap());
        let CallGraph { definitions, shapes, .. } = &CallGraph::of(definitions, false);
        let function = definitions.all.iter().find(|own| own.name == "f").unwrap();
        shapes.of_function(&read(function, definitions), definitions)
    }

    #[test]
    fn arithmetic_and_accessors_are_tiny_and_quick() {
        for code in [
            "fn f(x: u8) -> u8 { twice!(gain(x)).saturating_add(1) }",
            "impl Grid { fn f(&self) -> usize { self.0.len() } }",
            "fn f(c: u8) -> bool { matches!(c, b'a'..=b'z') || (b'0'..=b'9').contains(&c) }",
            "fn f(mut x: u32) -> u32 { for _ in 0..8 { x = x >> 1 ^ x } x }",
            "fn f(v: &[u8], n: usize) -> u8 { assert!(n > 0, \"{}\", slow()); v[n] }",
            "impl Pixel { fn f(&mut self, o: Self) { for (a, b) in self.0.iter_mut().zip(o.0) { *a += b } } }",
            "impl Reader<'_> { fn f(&mut self) { self.at += 1 } }",
            "#[inline] fn f(text: &str, end: usize) -> Reader { Reader { text: &text[..end], at: 0 } }",
        ] {
            assert!(shape(code).is_tiny && shape(code).is_quick, "{code}");
        }
    }

    #[test]
    fn generic_arithmetic_is_tiny_however_it_is_written() {
        for code in [
            "fn f(x: f32) -> f32 { libm::powf(x, 2.2) }",
            "trait Space { fn f(self) -> f32 { self.times(self).total() } }",
            "#[inline] fn f<M: Matrix>(m: &M) -> M::Cell { let mut sum = zero(); for i in 0..m.rows() { sum += m.at(i) } sum }",
            "macro_rules! m { ($Vec:ident) => { impl $Vec { fn f(self) -> $Vec { for i in 1..$n { gain(i) } $Vec::zero() } } } }",
            "fn f<T>(y: &mut [T], n: usize) { for i in 0..n { let y = y.get_unchecked_mut(i); *y = y.clone() } }
             #[inline] fn add<V: Vector>(v: &mut V) { f(v.cells(), 3) }",
        ] {
            assert!(shape(code).is_tiny, "{code}");
        }
    }

    #[test]
    fn whatever_works_on_text_collections_or_files_or_loops_for_long_is_neither() {
        for code in [
            "#[inline] fn f(ms: u64) { thread::sleep(Duration::from_millis(ms)) }",
            "#[inline] fn f() { nap() }",
            "fn f() -> u8 { log!() }",
            "fn f() -> Grid { Grid::new() }",
            "fn f(path: &Path) -> Vec<u8> { fs::read(path).unwrap() }",
            "fn f(fd: i32) -> i32 { unsafe { libc::fsync(fd) } }",
            "unsafe extern \"C\" { fn crunch(n: u64) -> u8; } fn f(n: u64) -> u8 { unsafe { crunch(n) } }",
            "#[inline] fn f(n: u32) -> bool { Regex::new(\"a+\").is_ok() }",
            "#[inline] fn f(v: &[u8]) -> u8 { v.iter().sum() }",
            "fn f(v: &mut [u8]) { v.sort() }",
            "impl Grid { fn f(&self) -> u8 { other::checksum(&self.0) } }",
            "impl Reader<'_> { fn f(&self, start: &[u8]) -> bool { self.text[self.at..].f(start) } }",
            "#[inline] fn f(n: u64) -> u64 { (0..n).fold(0, |a, b| a ^ b) }",
            "fn f() -> u8 { for step in 0..1_000_000 { gain(step); } 0 }",
            "fn f(n: u64) -> u64 { if n < 2 { n } else { f(n - 1) + f(n - 2) } }",
            "#[profiled] fn f() -> u8 { 1 }",
            "#[inline(never)] fn f() -> u8 { 1 }",
            "extern \"C\" fn f(_: *mut c_void) {}",
        ] {
            assert!(!shape(code).is_tiny && !shape(code).is_quick, "{code}");
        }
    }

    #[test]
    fn what_calls_the_unknown_may_take_long() {
        for code in
            ["fn f() -> u64 { other::crunch() }", "impl Client { fn f(&self, id: u32) -> Row { self.pool.query(id) } }"]
        {
            assert!(!shape(code).is_quick, "{code}");
        }
    }

    #[test]
    fn no_name_makes_a_function_surely_quick() {
        let methods =
            ["is_ready()", "len()", "max()", "as_json()", "borrow_book(id)", "rotate_logs()", "at(0)", "expect(id)"];
        let bodies = methods.map(|call| format!("self.pool.{call}")).into_iter().chain(
            [
                "other::min(id, 1)",
                "other::gain(id)",
                "id.is_prime()",
                "assert!(self.pool.ping())",
                "unsafe { Sleep(id) }",
                "for _ in 0..ROUNDS { self.sum += 1 }",
                "self.g()",
            ]
            .map(String::from),
        );
        for body in bodies {
            let code = format!(
                "impl Client {{ #[inline] fn f(&self, id: u32) {{ {body} }} fn g(&self) {{ self.pool.len() }} }}"
            );
            assert!(!shape(&code).is_surely_quick, "{body}");
        }
        for code in [
            "fn f(x: u8) -> Option<u8> { Some(twice!(gain(x)).saturating_add(x.min(x))) }",
            "impl Grid { fn f(&self) -> usize { self.0.len() + usize::from(self.at(0)) } }",
            "impl Unseen { fn f(self, o: Self) -> Self { Unseen((self.0 * o.0).sqrt().max(0.0)) } }",
            "fn f(v: &[u8], n: usize) -> u8 { assert!(n < v.len(), \"{}\", slow()); v[n] }",
        ] {
            assert!(shape(code).is_surely_quick, "{code}");
        }
    }

    #[test]
    fn a_count_follows_bounds_checks_only_where_the_call_is_sure_to_end() {
        let is_at_exit = |body| shape(&format!("#[inline] fn f(g: &Grid) -> u8 {{ {body} }}")).may_count_at_exit;
        assert_eq!(
            ["g.0[0]", "gain(g.at(0))", "gain([1, 2].len())", "other(g.at(0))"].map(is_at_exit),
            [true, true, false, false]
        );
    }
}
