//! Async code. A guard cannot be held across `.await`, so the body moves into a future that is probed at each poll:
//!
//! ```text
//! async fn f(mut a: A, (b, _): P) -> R { BODY }
//!
//! async fn f(a: A, arg1: P) -> R {
//!     let returns = ReturnType::UNKNOWN;
//!     if let Some(value) = returns.value() { return value; }
//!     Polled::new(SITE, async move {
//!         if let Some(value) = returns.value() { return value; }
//!         let mut a = a; let mut arg1 = arg1; let (b, _) = arg1;
//!         match () { () => { BODY } }
//!     }).await
//! }
//! ```
//!
//! The arguments are bound again just as the compiler does it, so they are dropped in the same order. The `match` arm
//! drops the body's temporaries before them.

use super::fragments::reassemble;
use super::tokens::{
    attribute_end, block, group, is_operator, is_punct, is_word, outside_angles, regrouped, repetition_end,
    split_inner_attributes, word,
};
use super::{Mode, Scope, SiteArguments, Step, Sweep, generated};
use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};

/// What the block around a body needs.
struct InnerBlock {
    keywords: TokenStream,
    bindings: TokenStream,
    returns_never: bool,
}

impl Sweep<'_> {
    /// `async { ... }` or `async move { ... }`
    pub(super) fn async_block(&mut self, tokens: &[TokenTree], at: usize, scope: &Scope) -> Option<Step> {
        let end = async_block_end(tokens, at)?;
        let site = self.site(
            &scope.name.of_unnamed("{async}"),
            scope.mode,
            (tokens[at].span(), tokens[end - 1].span()),
            scope,
        );
        Some(Step { end, replacement: Some(self.polled_block(&tokens[at..end], site, scope)?.into_iter().collect()) })
    }

    fn polled_block(&mut self, whole: &[TokenTree], site: Option<SiteArguments>, scope: &Scope) -> Option<TokenStream> {
        let (body, keywords) = whole.split_last()?;
        let body = self.probed_block(&block(Some(body))?, None, scope);
        Some(polled(generated!(#(#keywords)* #body), site, scope))
    }

    /// async-trait turns a method into a function that returns `Box::pin(async move { ... })`. That block is then the
    /// method, and the function is not probed.
    pub(super) fn async_trait_body(
        &mut self,
        signature: &[TokenTree],
        body: &Group,
        mode: Mode,
        name: Span,
        scope: &Scope,
    ) -> Option<TokenTree> {
        let is_lifetime = |pair: &[TokenTree]| is_punct(pair.first(), '\'') && is_word(pair.last(), "async_trait");
        signature.windows(2).find(|pair| is_lifetime(pair))?;
        let mut call: Vec<TokenTree> = body.stream().into_iter().collect();
        let arguments =
            group(call.pop().as_ref(), Delimiter::Parenthesis).filter(|_| is_word(call.last(), "pin"))?.clone();
        let future: Vec<TokenTree> = arguments.stream().into_iter().collect();
        async_block_end(&future, 0).filter(|&end| end == future.len())?;
        let site = self.site(&scope.name, mode, (name, body.span()), scope);
        call.push(regrouped(&arguments, self.polled_block(&future, site, scope)?));
        Some(regrouped(body, call.into_iter().collect()))
    }

    /// `signature` starts with the parameters, which are changed to suit the new body.
    pub(super) fn async_function_body(
        &mut self,
        signature: &mut [TokenTree],
        body: &Group,
        mode: Mode,
        place: (Span, Span),
        scope: &Scope,
    ) -> TokenTree {
        let TokenTree::Group(parentheses) = signature[0].clone() else { return body.clone().into() };
        let mut list: Vec<TokenTree> = parentheses.stream().into_iter().collect();
        // A template's repeated parameters cannot be bound again, so such a function is counted in place.
        let is_repeated = (0..list.len()).any(|index| repetition_end(&list, index).is_some());
        match self.site(&scope.name, if is_repeated { Mode::Counted } else { mode }, place, scope) {
            Some(site) if !is_repeated => {
                let bindings = self.bind_again(&mut list);
                signature[0] = regrouped(&parentheses, reassemble(list));
                let inner =
                    InnerBlock { keywords: generated!(async move), bindings, returns_never: is_never(&signature[1..]) };
                self.polled_body(body, inner, site, scope)
            }
            site => self.probed_block(body, site, scope),
        }
    }

    /// The inner block borrows, since moving the closure's captures would stop it from being called again.
    pub(super) fn async_closure_body(
        &mut self,
        keyword: Span,
        (parameters, output): (&mut Vec<TokenTree>, &[TokenTree]),
        body: &Group,
        site: SiteArguments,
        scope: &Scope,
    ) -> TokenTree {
        // With the user's span, the block captures by the rules of the user's edition.
        let keywords = self.copied(TokenTree::from(Ident::new("async", keyword)).into());
        let inner = InnerBlock { keywords, bindings: self.bind_again(parameters), returns_never: is_never(output) };
        self.polled_body(body, inner, site, scope)
    }

    fn polled_body(&mut self, body: &Group, inner: InnerBlock, site: SiteArguments, scope: &Scope) -> TokenTree {
        let InnerBlock { keywords, bindings, returns_never } = inner;
        let runtime = &scope.runtime;
        let (attributes, statements) = split_inner_attributes(self.contents(body, scope));
        // The span of a block decides which edition's rules its temporaries follow.
        let statements =
            if self.file.is_some() { generated!({ #statements }) } else { regrouped(body, statements).into() };
        // `!` needs no coercion, and returning a value of it would raise `unreachable_code`.
        let fix_type = (!returns_never).then(|| {
            generated! {
                if let ::core::option::Option::Some(__profiler_value) = __profiler_returns.value() {
                    return __profiler_value;
                }
            }
        });
        let declaration =
            fix_type.as_ref().map(|_| generated!(let __profiler_returns = #runtime::__private::ReturnType::UNKNOWN;));
        let future =
            polled(generated!(#keywords { #fix_type #bindings match () { () => #statements } }), Some(site), scope);
        regrouped(body, generated!(#attributes #declaration #fix_type #future.await))
    }

    /// Gives each of `parameters` a plain name, and returns the statements that bind its pattern to that.
    fn bind_again(&mut self, parameters: &mut Vec<TokenTree>) -> TokenStream {
        let original = std::mem::take(parameters);
        let commas = outside_angles(&original, 0).filter(|&index| is_punct(original.get(index), ','));
        let mut bindings = TokenStream::new();
        let mut start = 0;
        for (number, comma) in commas.chain([original.len()]).enumerate() {
            let parameter = &original[start..comma];
            let pattern_start = std::iter::successors(Some(0), |&at| attribute_end(parameter, at)).last().unwrap_or(0);
            let pattern_end = (pattern_start..parameter.len())
                .find(|&index| is_lone_colon(parameter, index))
                .unwrap_or(parameter.len());
            let conditions = self.copied(lint_and_cfg_attributes(&parameter[..pattern_start]));
            let (name, binding) = self.plain_name(&parameter[pattern_start..pattern_end], number, &conditions);
            bindings.extend(binding);
            parameters.extend(
                [
                    &parameter[..pattern_start],
                    &name,
                    &parameter[pattern_end..],
                    original.get(comma..=comma).unwrap_or_default(),
                ]
                .concat(),
            );
            start = (comma + 1).min(original.len());
        }
        bindings
    }

    /// What replaces `pattern` among the parameters, and the statements that make up for it.
    fn plain_name(
        &mut self,
        pattern: &[TokenTree],
        number: usize,
        attributes: &TokenStream,
    ) -> (Vec<TokenTree>, TokenStream) {
        let Some((last, leading)) = pattern.split_last() else { return Default::default() };
        let (whole, name) = (self.copied(reassemble(pattern.to_vec())), self.copied(last.clone().into()));
        let is_template_receiver = is_punct(pattern.first(), '&') && is_punct(leading.last(), '$');
        match (word(Some(last)).as_deref(), leading) {
            _ if is_template_receiver => (pattern.to_vec(), TokenStream::new()),
            // Capturing all of `self` keeps its fields from being dropped apart.
            (Some("self"), _) if !is_punct(leading.last(), '$') => (pattern.to_vec(), generated!(let _ = &#name;)),
            (Some(ident), leading) if ident != "_" && leading.iter().all(|token| is_word(Some(token), "mut")) => {
                self.findings.removed.extend(leading.iter().map(TokenTree::span));
                (vec![last.clone()], generated!(#attributes let #whole = #name;))
            }
            _ => {
                self.findings.removed.extend(pattern.iter().map(TokenTree::span));
                let name = Ident::new(&format!("__profiler_argument_{number}"), Span::mixed_site());
                (
                    vec![name.clone().into()],
                    generated!(#attributes let mut #name = #name; #attributes let #whole = #name;),
                )
            }
        }
    }
}

fn async_block_end(tokens: &[TokenTree], at: usize) -> Option<usize> {
    let body = at + 1 + usize::from(is_word(tokens.get(at + 1), "move"));
    block(tokens.get(body)).filter(|_| is_word(tokens.get(at), "async")).map(|_| body + 1)
}

fn polled(future: TokenStream, site: Option<SiteArguments>, scope: &Scope) -> TokenStream {
    let (runtime, Some(SiteArguments(site))) = (&scope.runtime, site) else { return future };
    generated!(#runtime::__private::Polled::new(#runtime::__profiler_site!(future #site), #future))
}

/// Whether `output` starts with `-> !`.
fn is_never(output: &[TokenTree]) -> bool {
    is_operator(output, 0, '-', '>') && is_punct(output.get(2), '!')
}

fn is_lone_colon(tokens: &[TokenTree], at: usize) -> bool {
    is_punct(tokens.get(at), ':')
        && !is_operator(tokens, at, ':', ':')
        && !(at > 0 && is_operator(tokens, at - 1, ':', ':'))
}

/// The attributes of a parameter that also make sense on a `let`. The others belong to some other macro.
fn lint_and_cfg_attributes(attributes: &[TokenTree]) -> TokenStream {
    let applies = |attribute: &&[TokenTree]| {
        let name = group(attribute.last(), Delimiter::Bracket)
            .and_then(|brackets| word(brackets.stream().into_iter().next().as_ref()));
        matches!(name.as_deref(), Some("cfg" | "allow"))
    };
    attributes.chunks(2).filter(applies).flatten().cloned().collect()
}
