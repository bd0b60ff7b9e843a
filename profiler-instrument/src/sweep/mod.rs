//! The one finder of sites: it decides what gets a probe, under what name, and writes the probe.
//!
//! It works on token trees, and asks syn only where a closure ends. So it reads `macro_rules!` templates, every
//! edition and half-typed code alike, and whatever it does not change is passed on as it came.

mod asynchronous;
mod attributes;
mod awaits;
mod calls;
mod closures;
mod fragments;
mod inputs;
mod items;
mod macros;
mod moved_body;
mod names;
mod policy;
mod reach;
mod shape;
mod sites;
mod tail_calls;
pub(crate) mod tokens;
mod types;
mod vocabulary;
mod work;

pub(crate) use attributes::is_for_tests;
pub(crate) use calls::Definitions;
pub(crate) use macros::{is_exported, takes_only_items};
pub(crate) use policy::{COUNTING_VARIABLES, ProbePolicy, VARIABLES};
pub(crate) use vocabulary::has;

use attributes::Settings;
use calls::{Call, Key, Owner};
use inputs::Inputs;
use macros::Template;
use names::Name;
use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use reach::Reach;
use shape::Shapes;
use sites::SiteArguments;
use std::collections::HashSet;
use std::rc::Rc;
use tail_calls::Cycles;
use tokens::{is_punct, regrouped, repetition_end};

/// `quote!` for our own tokens, whose local names the user's code can neither see nor disturb.
macro_rules! generated {
    ($($token:tt)*) => { quote::quote_spanned!(proc_macro2::Span::mixed_site()=> $($token)*) };
}
use generated;

/// What matters here of the compiler's options.
#[derive(Clone, Copy, Default)]
pub struct Build {
    /// Whether the code is optimised.
    pub optimises: bool,
    /// Whether samples can be traced to it.
    pub has_line_tables: bool,
}

/// Expands `#[profiled(arguments)] item`. The arguments and the item's kind have been checked.
pub fn attribute(arguments: TokenStream, item: TokenStream, build: Build) -> TokenStream {
    // An attribute further out, or the mirror, has already been here, and has heeded these options.
    if item.to_string().contains("__profiler_") {
        return item;
    }
    let (name, runtime) = (Name::in_unknown_place(), generated!(::profiler_rt));
    let scope = Scope { name, runtime, is_in_loop: true, ..Scope::default() };
    let (whole_item, mut definitions) = (tokens::without_outer_fragment(item.clone()), Definitions::default());
    definitions.add(whole_item.clone());
    let (graph, policy) = (&CallGraph::of(definitions, false), &ProbePolicy::of_this_build(build, false));
    let (own_settings, findings) = (Some(Settings::of_arguments(arguments)), Findings::default());
    let mut sweep = Sweep { file: None, graph, policy, own_settings, new_attribute: None, findings };
    sweep.scan(whole_item, &scope, false).map_or(item, fragments::reassemble)
}

/// What follows from how the functions of a crate, or of an item, call each other.
#[derive(Default)]
pub(crate) struct CallGraph {
    definitions: Definitions,
    shapes: Shapes,
    reach: Reach,
    in_handlers: HashSet<Key>,
    cycles: Cycles,
}

impl CallGraph {
    /// Only a program shows all the loops that may call its functions.
    pub fn of(mut definitions: Definitions, is_program: bool) -> CallGraph {
        definitions.helpers = shape::helpers(&definitions);
        let all = Vec::from_iter(definitions.all.iter().map(|function| shape::read(function, &definitions)));
        CallGraph {
            shapes: Shapes::among(&all, &definitions),
            reach: if is_program { Reach::in_program(&all, &definitions) } else { Reach::default() },
            in_handlers: reach::from_handlers(&all),
            cycles: Cycles::among(&definitions),
            definitions,
        }
    }
}

/// A source file that is instrumented as text.
pub(crate) struct SourceFile<'a> {
    /// Its name in reports.
    pub name: &'a str,
    /// The [`digest`] of its text.
    pub digest: u32,
    /// The crate's own macros whose arguments are ordinary items.
    pub item_macros: &'a HashSet<String>,
    pub skips_tests: bool,
    pub graph: &'a CallGraph,
    pub policy: &'a ProbePolicy,
    /// The path of its module, or nothing if that is unknown.
    pub module: &'a str,
    /// The words that a name may have besides those in sight: of modules, and of the arguments of the crate's macros.
    pub unseen_words: &'a HashSet<String>,
    /// The sites whose probes the compiler has rejected, with its reason.
    pub left_out: &'a [(Found, String)],
    /// Those whose bodies it has rejected in a closure.
    pub unmovable: &'a [Found],
}

/// What tells whether a file has been edited since a run. Its kind of line ending does not count, and it is never 0.
pub fn digest(text: &str) -> u32 {
    let bytes = text.trim_start_matches('\u{feff}').bytes().filter(|&byte| byte != b'\r');
    // FNV-1a, which no release of Rust can change.
    bytes.fold(0x811c_9dc5, |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)).max(1)
}

/// The name under which an instrumented crate's root re-exports the runtime.
pub(crate) const RUNTIME_ALIAS: &str = "__profiler_rt";

/// Instruments a whole file. Tokens that stay where they were keep their spans, and no others have any.
pub(crate) fn file(tokens: TokenStream, file: &SourceFile) -> (Option<TokenStream>, Findings) {
    let alias = Ident::new(RUNTIME_ALIAS, Span::call_site());
    let (&SourceFile { graph, policy, .. }, findings) = (file, Findings::default());
    let scope = Scope { runtime: generated!(crate::#alias), is_in_loop: graph.reach.is_anywhere(), ..Scope::default() };
    let mut sweep = Sweep { file: Some(file), graph, policy, own_settings: None, new_attribute: None, findings };
    let rewritten = sweep.scan(tokens, &scope, true).map(TokenStream::from_iter);
    (rewritten, sweep.findings)
}

/// What a sweep came across.
#[derive(Default)]
pub(crate) struct Findings {
    /// The sites that got a probe.
    pub sites: Vec<Found>,
    /// The functions that did not: the rest of the name after the file's module, and whether it is for being tiny.
    pub uncounted: Vec<(Found, bool)>,
    /// The first and last lines of what the user has left out.
    pub skipped: Vec<[usize; 2]>,
    /// The sites whose bodies were moved into a closure.
    pub moved: Vec<Found>,
    /// Tokens that were moved away from their place.
    pub removed: Vec<Span>,
    /// Calls of unknown macros whose arguments seem to define functions: the macro's name and the line.
    pub hidden: Vec<(String, usize)>,
}

/// A site.
#[derive(Clone, PartialEq)]
pub(crate) struct Found {
    /// The end of its name, as far as the source shows it.
    pub name: String,
    pub line: usize,
    pub column: usize,
    pub last_line: usize,
}

impl Found {
    fn new(name: String, (first, last): (Span, Span)) -> Found {
        Found { name, line: first.start().line, column: first.start().column + 1, last_line: last.end().line }
    }
}

/// When a site's calls are timed. These are the runtime's modes.
#[derive(Clone, Copy, Default, PartialEq)]
enum Mode {
    Timed,
    #[default]
    Adaptive,
    Counted,
    /// Never, by its shape. It says whether a counter may come at the exit.
    Quick(bool),
}

/// What the code around some tokens means for their sites.
#[derive(Clone, Default)]
struct Scope {
    name: Name,
    mode: Mode,
    /// The path of the runtime crate.
    runtime: TokenStream,
    /// The `macro_rules!` template that they are in.
    template: Option<Rc<Template>>,
    /// The inline modules around them, each after `::`.
    modules: String,
    owner: Owner,
    /// What the function around them has at hand.
    inputs: Rc<Inputs>,
    /// Whether a loop over memory may reach their closures.
    is_in_loop: bool,
    /// Whether `#[profiled]` asks for all their counts.
    is_marked: bool,
    /// Whether they are the arguments of a call that starts a thread.
    starts_thread: bool,
    /// Whether they may run in a signal handler.
    is_in_handler: bool,
    /// Whether they are in a future with a probe, whose `.await`s get marks.
    marks_awaits: bool,
}

/// The tokens up to `end` have been dealt with, and are to be replaced unless `replacement` is `None`.
struct Rewrite {
    end: usize,
    replacement: Option<Vec<TokenTree>>,
}

impl Rewrite {
    fn keep(end: usize) -> Rewrite {
        Rewrite { end, replacement: None }
    }

    fn with(end: usize, replacement: impl IntoIterator<Item = TokenTree>) -> Rewrite {
        Rewrite { end, replacement: Some(replacement.into_iter().collect()) }
    }

    /// Keeps `tokens[start..end]`, but for the last one if there is a new one.
    fn replacing_last(tokens: &[TokenTree], start: usize, end: usize, last: Option<TokenTree>) -> Rewrite {
        Rewrite { end, replacement: last.map(|last| tokens[start..end - 1].iter().cloned().chain([last]).collect()) }
    }
}

struct Sweep<'a> {
    /// `None` in the attribute.
    file: Option<&'a SourceFile<'a>>,
    graph: &'a CallGraph,
    policy: &'a ProbePolicy,
    /// The settings of the attribute that is being expanded, until its item takes them.
    own_settings: Option<Settings>,
    /// What the latest rewrite wants in place of the attribute at that position, which it has passed.
    new_attribute: Option<(usize, TokenStream)>,
    findings: Findings,
}

impl Sweep<'_> {
    /// Instruments one level of tokens and all below it. `None` means that nothing changed.
    fn scan(&mut self, stream: TokenStream, scope: &Scope, starts_expression: bool) -> Option<Vec<TokenTree>> {
        let tokens: Vec<TokenTree> = stream.into_iter().collect();
        let mut output: Option<Vec<TokenTree>> = None;
        let mut at = 0;
        while at < tokens.len() {
            let rewrite = self.rewrite_at(&tokens, at, scope, starts_expression).unwrap_or(Rewrite::keep(at + 1));
            if let Some((position, contents)) = self.new_attribute.take()
                && let TokenTree::Group(old) = &tokens[position]
            {
                let output = output.get_or_insert_with(|| tokens[..at].to_vec());
                let place = output.len() - (at - position);
                output[place] = regrouped(old, contents);
            }
            match (rewrite.replacement, &mut output) {
                (Some(new), _) => output.get_or_insert_with(|| tokens[..at].to_vec()).extend(new),
                (None, Some(output)) => output.extend_from_slice(&tokens[at..rewrite.end]),
                (None, None) => {}
            }
            at = rewrite.end;
        }
        output
    }

    fn rewrite_at(
        &mut self,
        tokens: &[TokenTree],
        at: usize,
        scope: &Scope,
        starts_expression: bool,
    ) -> Option<Rewrite> {
        match &tokens[at] {
            TokenTree::Group(group) => {
                let starts_thread = Call::at(tokens, at).is_some_and(|call| call.name.starts_with("spawn"));
                let changed = starts_thread.then(|| Scope { starts_thread: true, ..scope.clone() });
                let new_group = self.scan_group(group, changed.as_ref().unwrap_or(scope));
                Some(Rewrite::replacing_last(tokens, at, at + 1, new_group))
            }
            TokenTree::Punct(punct) => match punct.as_char() {
                '#' => tokens::attribute_end(tokens, at).map(Rewrite::keep),
                '$' => self.template_variable(tokens, at, scope, starts_expression),
                '|' => Some(self.closure(tokens, at, scope, starts_expression)),
                _ => None,
            },
            TokenTree::Ident(ident) => match ident.to_string().as_str() {
                "fn" => self.function(tokens, at, scope),
                keyword @ ("impl" | "trait" | "mod") => self.container(keyword, tokens, at, scope),
                "const" | "static" => self.constant(tokens, at, scope),
                "async" => self.async_block(tokens, at, scope),
                "macro_rules" => self.macro_definition(tokens, at, scope),
                name => awaits::marked(tokens, at, scope).or_else(|| self.macro_call(name, tokens, at, scope)),
            },
            TokenTree::Literal(_) => None,
        }
    }

    fn scan_group(&mut self, group: &Group, scope: &Scope) -> Option<TokenTree> {
        let inside = self.scan(group.stream(), scope, true)?;
        Some(regrouped(group, fragments::reassemble(inside)))
    }

    /// `head` as it is and then `rest`, if anything in that gets a probe.
    fn scan_after(&mut self, head: &[TokenTree], rest: &[TokenTree], scope: &Scope) -> Option<Vec<TokenTree>> {
        let inside = self.scan(rest.iter().cloned().collect(), scope, true)?;
        Some(head.iter().cloned().chain(fragments::reassemble(inside)).collect())
    }

    /// The contents of `group`, instrumented.
    fn contents(&mut self, group: &Group, scope: &Scope) -> TokenStream {
        self.scan(group.stream(), scope, true).map_or_else(|| group.stream(), fragments::reassemble)
    }

    /// `$name`, or `$( ... ) separator *`.
    fn template_variable(
        &mut self,
        tokens: &[TokenTree],
        at: usize,
        scope: &Scope,
        starts_expression: bool,
    ) -> Option<Rewrite> {
        let TokenTree::Group(group) = tokens.get(at + 1)? else {
            let is_macro_call =
                is_punct(tokens.get(at + 2), '!') && matches!(tokens.get(at + 3), Some(TokenTree::Group(_)));
            return Some(Rewrite::keep(at + if is_macro_call { 4 } else { 2 }));
        };
        let end = repetition_end(tokens, at)?;
        let scope = Scope { name: scope.name.without_repetitions(), ..scope.clone() };
        // In `false $(|| $more)*` the bars are an operator.
        let inside = self.scan(group.stream(), &scope, closures::may_start_at(tokens, at, starts_expression));
        let replacement = inside.map(|inside| {
            let mut whole = tokens[at..end].to_vec();
            whole[1] = regrouped(group, TokenStream::from_iter(inside));
            whole
        });
        Some(Rewrite { end, replacement })
    }

    /// Passes over the tokens of an item that the user has left out.
    fn skip(&mut self, tokens: &[TokenTree], start: usize, end: usize) -> Option<Rewrite> {
        self.findings.skipped.push([tokens[start].span().start().line, tokens[end - 1].span().end().line]);
        Some(Rewrite::keep(end))
    }

    /// The user's tokens, for use in a second place. In a file they lose their spans, which mark what is in place.
    fn copied(&self, stream: TokenStream) -> TokenStream {
        if self.file.is_some() { tokens::without_spans(stream) } else { stream }
    }
}

/// Braces of our own around `stream`.
fn braced(stream: TokenStream) -> Group {
    let mut group = Group::new(Delimiter::Brace, stream);
    group.set_span(Span::mixed_site());
    group
}
