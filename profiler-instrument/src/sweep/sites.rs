//! What each site gets, and the code for that.

use super::names::Name;
use super::shape::Shape;
use super::tokens::regrouped;
use super::{COUNTING_VARIABLES, Found, Mode, Scope, Sweep, VARIABLES, fragments, generated};
use proc_macro2::{Group, Literal, Span, TokenStream, TokenTree};
use std::collections::HashSet;

/// The arguments that describe a site to the runtime's macros.
pub(super) struct SiteArguments {
    pub mode: Mode,
    /// Its name and its place.
    identity: TokenStream,
    /// Whether its count may slow a loop.
    is_tiny: bool,
    /// Whether it has a plain counter if it is never timed, as it does under the attribute.
    has_counter: bool,
    /// Whether it has a counter in front of its probe, which takes its calls once they have proved tiny.
    has_gate: bool,
    /// The items that go with it under the attribute. The mirror has its own ways to start samples and to follow variables.
    items: TokenStream,
}

impl SiteArguments {
    /// A call of the runtime's macro `name`, whose arguments begin with `start`.
    fn call(&self, name: TokenStream, start: TokenStream, scope: &Scope) -> TokenStream {
        let (SiteArguments { identity, is_tiny, items, .. }, runtime) = (self, &scope.runtime);
        let mode = match self.mode {
            Mode::Timed => generated!(Timed),
            Mode::Adaptive => generated!(Adaptive),
            Mode::Counted => generated!(Counted),
            Mode::Quick(_) => generated!(Quick),
        };
        let call = generated!(#runtime::#name!(#start #mode #identity, #is_tiny));
        if items.is_empty() { call } else { generated!({ #items #call }) }
    }

    /// The `&'static Site` of a future.
    pub(super) fn of_future(&self, scope: &Scope) -> TokenStream {
        self.call(generated!(__profiler_site), generated!(Async), scope)
    }

    /// What starts a function's body, and gives its guard if it has one.
    pub(super) fn entry(&self, scope: &Scope) -> TokenStream {
        let (runtime, site) = (&scope.runtime, self.call(generated!(__profiler_site), generated!(Function), scope));
        let counter = |when: TokenStream| self.call(generated!(__profiler_count), generated!(#when Function), scope);
        match self.mode {
            Mode::Timed => generated!(#runtime::__private::timed(#site)),
            Mode::Adaptive if self.has_gate => counter(generated!(gate)),
            Mode::Adaptive => generated!(#runtime::__private::adaptive(#site)),
            _ if !self.has_counter => generated!(#runtime::__private::counted(#site)),
            _ if self.has_guard() => counter(generated!(exit)),
            _ => counter(generated!(entry)),
        }
    }

    fn has_guard(&self) -> bool {
        self.has_frame() || self.has_counter && self.mode == Mode::Quick(true)
    }

    /// Whether it is a tiny function under the attribute.
    pub(super) fn is_tiny_with_counter(&self) -> bool {
        self.is_tiny && self.has_counter
    }

    /// The same site with no guard, and so no clock.
    pub(super) fn only_counted(self) -> SiteArguments {
        SiteArguments { mode: Mode::Counted, has_counter: false, ..self }
    }

    pub(super) fn has_frame(&self) -> bool {
        matches!(self.mode, Mode::Timed | Mode::Adaptive)
    }
}

impl Sweep<'_> {
    /// The site of a function or closure of that shape, unless it is to go without a probe.
    pub(super) fn site_by_shape(
        &mut self,
        name: &Name,
        (shape, is_in_loop): (Shape, bool),
        place: (Span, Span),
        scope: &Scope,
    ) -> Option<SiteArguments> {
        if scope.mode != Mode::Adaptive || scope.starts_thread {
            return self.site(name, scope.mode, place, scope);
        }
        let module = self.file.map_or("", |file| file.module);
        let (known, none) = (format!("{module}{}{name} {}", scope.modules, scope.inputs.name), HashSet::new());
        let others = self.file.and_then(|file| match &scope.template {
            None if !module.is_empty() => Some(&none),
            Some(template) if template.is_exported => None,
            _ => Some(file.unseen_words),
        });
        let is_timed = self.policy.timed.may_match(&known, others);
        let is_tiny = self.policy.build.optimises && shape.is_tiny && is_in_loop;
        let is_counted = scope.is_marked && !self.policy.counts_none || self.policy.counted.may_match(&known, others);
        if is_tiny && !is_timed && !is_counted {
            self.note_uncounted(name, place, scope, true);
            return None;
        }
        let is_quick = if scope.is_marked { shape.is_surely_quick } else { shape.is_quick };
        let is_quick = is_quick && (self.file.is_some() || !scope.is_in_handler);
        let mode = if is_quick && !is_timed { Mode::Quick(shape.may_count_at_exit) } else { Mode::Adaptive };
        let has_gate = is_tiny && self.file.is_none() && !is_timed && !scope.is_in_handler;
        let mut site = SiteArguments { is_tiny, has_gate, ..self.site(name, mode, place, scope)? };
        site.items.extend((self.file.is_none() && (is_quick || is_tiny)).then(|| watch(scope)));
        Some(site)
    }

    /// What has the program sampled under the attribute, or its report say why it is not.
    fn start_of_samples(&self, scope: &Scope) -> TokenStream {
        let (runtime, has_line_tables) = (&scope.runtime, self.policy.build.has_line_tables);
        self.file.map_or_else(|| generated!(#runtime::__profiler_marked!(#has_line_tables);), |_| TokenStream::new())
    }

    /// The items that list the function that has just gone without a probe, unless the mirror sees to that.
    pub(super) fn listing(&self, name: &Name, scope: &Scope, first: Span) -> Option<TokenStream> {
        let (Found { line, column, name: end, .. }, _) =
            self.findings.uncounted.last().filter(|_| self.file.is_none())?;
        let name = if name.is_after_module() {
            name.to_string().replace("r#", "")
        } else {
            end.trim_start_matches(':').into()
        };
        let ([line, column], file) = ([*line, *column].map(Literal::usize_unsuffixed), first.file());
        let (runtime, start, watch) = (&scope.runtime, self.start_of_samples(scope), watch(scope));
        Some(generated!(#start #watch #runtime::__profiler_uncounted!(#name, #file, #line, #column);))
    }

    /// Of the name of one in a template, only the end is known, if that.
    pub(super) fn note_uncounted(&mut self, name: &Name, place: (Span, Span), scope: &Scope, is_tiny: bool) {
        let name = match scope.template {
            None => format!("{}{name}", scope.modules),
            Some(_) if name.to_string().ends_with('}') => "{closure}".into(),
            Some(_) => scope.inputs.name.clone(),
        };
        self.findings.uncounted.push((Found::new(name.replace("r#", ""), place), is_tiny));
    }

    /// Registers a site that reaches from one token to another, unless the compiler has rejected its probe.
    pub(super) fn site(
        &mut self,
        name: &Name,
        mode: Mode,
        place: (Span, Span),
        scope: &Scope,
    ) -> Option<SiteArguments> {
        let (found @ Found { line, column, .. }, runtime) = (Found::new(name.to_string(), place), &scope.runtime);
        let file = match self.file {
            None => place.0.file(),
            Some(file) => {
                self.findings.sites.push(Some(found).filter(|found| file.left_out.iter().all(|own| own.0 != *found))?);
                file.name.to_owned()
            }
        };
        let name = self.copied(name.arguments(runtime));
        let digest = self.file.filter(|_| scope.template.is_none()).map_or(0, |file| file.digest as usize);
        let [line, column, digest] = [line, column, digest].map(Literal::usize_unsuffixed);
        let identity = generated!(#name #file, #line, #column, #digest);
        let (has_counter, items) = (self.file.is_none(), self.start_of_samples(scope));
        Some(SiteArguments { mode, identity, is_tiny: false, has_counter, has_gate: false, items })
    }

    /// `body` with a probe as its first statement.
    pub(super) fn probed_block(&mut self, body: &Group, site: Option<SiteArguments>, scope: &Scope) -> TokenTree {
        self.block_after(site.map(|site| probe_statement(&site, scope)), body, scope)
    }

    /// `body` with `start` before its own statements.
    pub(super) fn block_after(&mut self, start: Option<TokenStream>, body: &Group, scope: &Scope) -> TokenTree {
        let (attributes, statements) = fragments::split_inner_attributes(self.contents(body, scope));
        regrouped(body, generated!(#attributes #start #statements))
    }
}

/// What has cargo build the crate again when the [`ProbePolicy`](super::ProbePolicy) changes.
fn watch(scope: &Scope) -> TokenStream {
    let (runtime, variables) = (&scope.runtime, VARIABLES.iter().chain(&COUNTING_VARIABLES[..1]));
    generated!(#runtime::__profiler_watch!(#(#variables)*);)
}

fn probe_statement(site: &SiteArguments, scope: &Scope) -> TokenStream {
    let entry = site.entry(scope);
    if site.has_guard() { generated!(let __profiler_frame = #entry;) } else { generated!(let () = #entry;) }
}
