//! The one finder of sites: it decides what gets a probe, under what name, and writes the probe.
//!
//! It works on token trees, and asks syn only where a closure ends. So it reads `macro_rules!` templates, every
//! edition and half-typed code alike, and whatever it does not change is passed on as it came.

mod asynchronous;
mod attributes;
mod closures;
mod fragments;
mod items;
mod macros;
mod moved_body;
mod names;
mod tail_calls;
pub(crate) mod tokens;

pub(crate) use attributes::is_for_tests;
pub(crate) use macros::{is_exported, takes_only_items};
pub(crate) use tail_calls::{Cycles, TailCalls};

use attributes::Settings;
use macros::Template;
use names::Name;
use proc_macro2::{Delimiter, Group, Ident, Literal, Span, TokenStream, TokenTree};
use std::collections::HashSet;
use std::rc::Rc;
use tokens::{is_punct, regrouped, repetition_end};

/// `quote!` for our own tokens, whose local names the user's code can neither see nor disturb.
macro_rules! generated {
    ($($token:tt)*) => { quote::quote_spanned!(proc_macro2::Span::mixed_site()=> $($token)*) };
}
use generated;

/// Expands `#[profiled(arguments)] item`. The arguments and the item's kind have been checked.
pub fn attribute(arguments: TokenStream, item: TokenStream) -> TokenStream {
    // An attribute further out, or the mirror, has already been here, and has heeded these options.
    if item.to_string().contains("__profiler_") {
        return item;
    }
    let settings = Settings::of_arguments(arguments);
    let scope = Scope {
        name: Name::in_unknown_place(),
        mode: Mode::Adaptive,
        runtime: generated!(::profiler_rt),
        template: None,
    };
    let mut calls = TailCalls::default();
    calls.add(item.clone());
    let mut sweep =
        Sweep { file: None, cycles: &calls.cycles(), own_settings: Some(settings), findings: Findings::default() };
    let whole_item = tokens::without_outer_fragment(item.clone());
    sweep.scan(whole_item, &scope, false).map_or(item, fragments::reassemble)
}

/// A source file that is instrumented as text.
pub(crate) struct SourceFile<'a> {
    /// Its name in reports.
    pub name: &'a str,
    /// The crate's own macros whose arguments are ordinary items.
    pub item_macros: &'a HashSet<String>,
    pub skips_tests: bool,
    /// Which of the crate's functions may loop by tail calls.
    pub cycles: &'a Cycles,
    /// Whether the body of a site's function may be moved into a closure, to keep those.
    pub may_move: &'a dyn Fn(&Found) -> bool,
    /// What becomes of a site, given its mode as the source has it. `None` leaves it without a probe.
    pub mode_of: &'a dyn Fn(&Found, Mode) -> Option<Mode>,
}

/// The name under which an instrumented crate's root re-exports the runtime.
pub(crate) const RUNTIME_ALIAS: &str = "__profiler_rt";

/// Instruments a whole file. Tokens that stay where they were keep their spans, and no others have any.
pub(crate) fn file(tokens: TokenStream, file: &SourceFile) -> (Option<TokenStream>, Findings) {
    let alias = Ident::new(RUNTIME_ALIAS, Span::call_site());
    let scope =
        Scope { name: Name::of_module(), mode: Mode::Adaptive, runtime: generated!(crate::#alias), template: None };
    let mut sweep = Sweep { file: Some(file), cycles: file.cycles, own_settings: None, findings: Findings::default() };
    let rewritten = sweep.scan(tokens, &scope, true).map(TokenStream::from_iter);
    (rewritten, sweep.findings)
}

/// What a sweep came across.
#[derive(Default)]
pub(crate) struct Findings {
    /// The sites that got a probe.
    pub sites: Vec<Found>,
    /// Those of them whose bodies were moved into a closure.
    pub moved: Vec<Found>,
    /// Tokens that were moved away from their place.
    pub removed: Vec<Span>,
    /// Calls of unknown macros whose arguments seem to define functions: the macro's name and the line.
    pub hidden: Vec<(String, usize)>,
}

/// A site.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Found {
    /// The end of its name, as far as the source shows it.
    pub name: String,
    pub line: usize,
    pub column: usize,
    pub last_line: usize,
}

/// When a site's calls are timed. These are the runtime's modes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Timed,
    Adaptive,
    Counted,
    Short,
}

/// What the code around some tokens means for their sites.
#[derive(Clone)]
struct Scope {
    name: Name,
    mode: Mode,
    /// The path of the runtime crate.
    runtime: TokenStream,
    /// The `macro_rules!` template that they are in.
    template: Option<Rc<Template>>,
}

/// The tokens up to `end` have been dealt with, and are to be replaced unless `replacement` is `None`.
struct Step {
    end: usize,
    replacement: Option<Vec<TokenTree>>,
}

impl Step {
    fn keep(end: usize) -> Step {
        Step { end, replacement: None }
    }

    /// Keeps `tokens[start..end]`, but for the last one if there is a new one.
    fn replacing_last(tokens: &[TokenTree], start: usize, end: usize, last: Option<TokenTree>) -> Step {
        Step { end, replacement: last.map(|last| tokens[start..end - 1].iter().cloned().chain([last]).collect()) }
    }
}

/// The arguments that describe a site to the runtime's macros.
struct SiteArguments {
    mode: Mode,
    rest: TokenStream,
}

impl SiteArguments {
    fn expression(&self, use_and_kind: TokenStream, scope: &Scope) -> TokenStream {
        let (runtime, rest) = (&scope.runtime, &self.rest);
        let mode = Ident::new(&format!("{:?}", self.mode), Span::mixed_site());
        generated!(#runtime::__profiler_site!(#use_and_kind #mode #rest))
    }

    /// The `&'static Site` of async code.
    fn of_future(&self, scope: &Scope) -> TokenStream {
        self.expression(generated!(reference Async), scope)
    }

    /// What starts a function's body, and gives its guard if it has one.
    fn entry(&self, scope: &Scope) -> TokenStream {
        let runtime = &scope.runtime;
        let site = self.expression(
            if self.mode == Mode::Timed { generated!(reference Function) } else { generated!(enter Function) },
            scope,
        );
        match self.mode {
            Mode::Timed => generated!(#runtime::__private::timed(#site)),
            Mode::Adaptive => generated!(#runtime::__private::AdaptiveFrame(#site)),
            Mode::Counted | Mode::Short => site,
        }
    }

    fn has_guard(&self) -> bool {
        matches!(self.mode, Mode::Timed | Mode::Adaptive)
    }
}

struct Sweep<'a> {
    /// `None` in the attribute.
    file: Option<&'a SourceFile<'a>>,
    cycles: &'a Cycles,
    /// The settings of the attribute that is being expanded, until its item takes them.
    own_settings: Option<Settings>,
    findings: Findings,
}

impl Sweep<'_> {
    /// Instruments one level of tokens and all below it. `None` means that nothing changed.
    fn scan(&mut self, stream: TokenStream, scope: &Scope, starts_expression: bool) -> Option<Vec<TokenTree>> {
        let tokens: Vec<TokenTree> = stream.into_iter().collect();
        let mut output: Option<Vec<TokenTree>> = None;
        let mut at = 0;
        while at < tokens.len() {
            let step = self.step(&tokens, at, scope, starts_expression).unwrap_or(Step::keep(at + 1));
            match (step.replacement, &mut output) {
                (Some(new), _) => output.get_or_insert_with(|| tokens[..at].to_vec()).extend(new),
                (None, Some(output)) => output.extend_from_slice(&tokens[at..step.end]),
                (None, None) => {}
            }
            at = step.end;
        }
        output
    }

    fn step(&mut self, tokens: &[TokenTree], at: usize, scope: &Scope, starts_expression: bool) -> Option<Step> {
        match &tokens[at] {
            TokenTree::Group(group) => Some(Step::replacing_last(tokens, at, at + 1, self.scan_group(group, scope))),
            TokenTree::Punct(punct) => match punct.as_char() {
                '#' => tokens::attribute_end(tokens, at).map(Step::keep),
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
                name => self.macro_call(name, tokens, at, scope),
            },
            TokenTree::Literal(_) => None,
        }
    }

    fn scan_group(&mut self, group: &Group, scope: &Scope) -> Option<TokenTree> {
        let inside = self.scan(group.stream(), scope, true)?;
        Some(regrouped(group, fragments::reassemble(inside)))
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
    ) -> Option<Step> {
        let TokenTree::Group(group) = tokens.get(at + 1)? else {
            let is_macro_call =
                is_punct(tokens.get(at + 2), '!') && matches!(tokens.get(at + 3), Some(TokenTree::Group(_)));
            return Some(Step::keep(at + if is_macro_call { 4 } else { 2 }));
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
        Some(Step { end, replacement })
    }

    /// Registers a site that reaches from the token `first` to `last`, unless it is to go without a probe.
    fn site(&mut self, name: &Name, mode: Mode, (first, last): (Span, Span), scope: &Scope) -> Option<SiteArguments> {
        let (line, column) = (first.start().line, first.start().column + 1);
        let (file, mode) = match self.file {
            None => (first.file(), mode),
            Some(file) => {
                let found = Found { name: name.to_string(), line, column, last_line: last.end().line };
                let mode = (file.mode_of)(&found, mode)?;
                self.findings.sites.push(found);
                (file.name.to_owned(), mode)
            }
        };
        let name = self.copied(name.arguments(&scope.runtime));
        let [line, column] = [line, column].map(Literal::usize_unsuffixed);
        Some(SiteArguments { mode, rest: generated!(#name #file, #line, #column) })
    }

    /// `body` with a probe as its first statement.
    fn probed_block(&mut self, body: &Group, site: Option<SiteArguments>, scope: &Scope) -> TokenTree {
        let (attributes, statements) = tokens::split_inner_attributes(self.contents(body, scope));
        let probe = site.map(|site| probe_statement(&site, scope));
        regrouped(body, generated!(#attributes #probe #statements))
    }

    /// The user's tokens, for use in a second place. In a file they lose their spans, which mark what is in place.
    fn copied(&self, stream: TokenStream) -> TokenStream {
        if self.file.is_some() { tokens::without_spans(stream) } else { stream }
    }
}

fn probe_statement(site: &SiteArguments, scope: &Scope) -> TokenStream {
    let entry = site.entry(scope);
    if site.has_guard() { generated!(let __profiler_frame = #entry;) } else { generated!(let _ = #entry;) }
}

/// Braces of our own around `stream`.
fn braced(stream: TokenStream) -> Group {
    let mut group = Group::new(Delimiter::Brace, stream);
    group.set_span(Span::mixed_site());
    group
}
