//! Async code. A guard cannot be held across `.await`, so the body moves into a future that is probed at each poll:
//!
//! ```text
//! async fn f(mut a: A, (b, _): P) -> R { BODY }
//!
//! async fn f(a: A, arg1: P) -> R {
//!     PolledWith::new(SITE, (a, arg1), move |moved| async move {
//!         let (a, arg1) = moved.take();
//!         MOVED BODY
//!     }).await
//! }
//! ```

use super::fragments::split_inner_attributes;
use super::moved_body::Inner;
use super::tokens::{block, group, is_punct, is_word, regrouped};
use super::{Mode, Rewrite, Scope, SiteArguments, Sweep, generated};
use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};

impl Sweep<'_> {
    /// `async { ... }` or `async move { ... }`
    pub(super) fn async_block(&mut self, tokens: &[TokenTree], at: usize, scope: &Scope) -> Option<Rewrite> {
        let end = async_block_end(tokens, at)?;
        let place = (tokens[at].span(), tokens[end - 1].span());
        let site = self.site(&scope.name.of_unnamed("{async}"), scope.mode, place, scope);
        Some(Rewrite::with(end, self.polled_block(&tokens[at..end], site, scope)?))
    }

    fn polled_block(&mut self, whole: &[TokenTree], site: Option<SiteArguments>, scope: &Scope) -> Option<TokenStream> {
        let (body, keywords) = whole.split_last()?;
        let body = block(Some(body))?;
        let Some(site) = site.as_ref().filter(|site| site.has_frame()) else {
            let body = self.probed_block(&body, site, &Scope { marks_awaits: false, ..scope.clone() });
            return Some(generated!(#(#keywords)* #body));
        };
        let (inside, import) = scope.polled(self.file.is_some());
        let (attributes, statements) = split_inner_attributes(self.contents(&body, &inside));
        let body = regrouped(&body, generated!(#attributes #import #statements));
        let (runtime, place) = (&scope.runtime, site.of_future(scope));
        Some(generated!(#runtime::__private::Polled::new(#place, #(#keywords)* #body)))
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
        let mode = if super::moved_body::can_move(signature) { mode } else { Mode::Counted };
        match self.site(&scope.name, mode, place, scope) {
            Some(site) if site.has_frame() => {
                let inner = self.inner_of_function(signature);
                self.polled_body(body, generated!(async move), inner, site, scope)
            }
            site => self.probed_block(body, site, scope),
        }
    }

    /// `keywords` start the block that `body` moves into.
    pub(super) fn polled_body(
        &mut self,
        body: &Group,
        keywords: TokenStream,
        inner: Inner,
        site: SiteArguments,
        scope: &Scope,
    ) -> TokenTree {
        let (runtime, place) = (&scope.runtime, site.of_future(scope));
        let names = &inner.names.clone();
        let (inside, import) = scope.polled(self.file.is_some());
        self.moved_body(body, inner, &inside, |returns, statements| {
            let returns = generated!(#import #returns);
            if names.is_empty() {
                return generated!(#runtime::__private::Polled::new(#place, #keywords { #returns #statements }).await);
            }
            // Like the block, the closure that makes it moves what it captures, or else borrows it.
            let capture = keywords.clone().into_iter().skip(1);
            generated! {
                #runtime::__private::PolledWith::new(#place, (#(#names,)*), #(#capture)* |__profiler_moved| #keywords {
                    #returns
                    let (#(#names,)*) = #runtime::__profiler_arguments!(__profiler_moved);
                    #statements
                }).await
            }
        })
    }
}

fn async_block_end(tokens: &[TokenTree], at: usize) -> Option<usize> {
    let body = at + 1 + usize::from(is_word(tokens.get(at + 1), "move"));
    block(tokens.get(body)).filter(|_| is_word(tokens.get(at), "async")).map(|_| body + 1)
}
