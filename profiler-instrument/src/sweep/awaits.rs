//! Marking each `.await` with its line, so that the runtime knows where a future is suspended.
//!
//! Only a whole crate gets marks: there, one that the compiler rejects can be taken out again.

use super::calls::Call;
use super::tokens::{before, group, is_operator, is_punct, is_word, word};
use super::vocabulary::has;
use super::{Rewrite, Scope, generated};
use proc_macro2::{Delimiter, Literal, TokenStream, TokenTree};

/// Methods that take no arguments and may give a guard.
const LOCKING: &str = "acquire* lock* read read_owned write write_owned";
/// Macros that await.
const AWAITING: &str = "join select try_join";

impl Scope {
    /// This, for the body of a future with a probe, and what that body must start with.
    pub(super) fn polled(&self, is_in_file: bool) -> (Scope, Option<TokenStream>) {
        let (marks_awaits, runtime) = (is_in_file && self.template.is_none(), &self.runtime);
        let import = marks_awaits.then(|| generated!(use #runtime::__private::Awaited as _;));
        (Scope { marks_awaits, ..self.clone() }, import)
    }
}

/// The word `await` at `at`, or a path from there to a macro that awaits.
pub fn marked(tokens: &[TokenTree], at: usize, scope: &Scope) -> Option<Rewrite> {
    let line = scope.marks_awaits.then(|| Literal::usize_unsuffixed(tokens[at].span().start().line))?;
    if is_word(tokens.get(at), "await") && is_punct(before(tokens, at, 1), '.') {
        let is_empty = group(before(tokens, at, 2), Delimiter::Parenthesis).is_some_and(|own| own.stream().is_empty());
        let call = at.checked_sub(2).and_then(|arguments| Call::at(tokens, arguments));
        let locks = call.is_some_and(|call| has(LOCKING, &call.name) && (is_empty || call.name.starts_with("acquire")));
        let method = if locks { generated!(__profiler_locks_at) } else { generated!(__profiler_at) };
        let keyword = &tokens[at];
        return Some(Rewrite::with(at + 1, generated!(#method(#line).#keyword)));
    }
    let name = (at..).step_by(3).find(|&name| !is_operator(tokens, name + 1, ':', ':'))?;
    let TokenTree::Group(arguments) = tokens.get(name + 2).filter(|_| is_punct(tokens.get(name + 1), '!'))? else {
        return None;
    };
    let continues_path = at >= 2 && is_operator(tokens, at - 2, ':', ':');
    (has(AWAITING, &word(tokens.get(name))?) && !continues_path).then_some(())?;
    let (runtime, call) = (&scope.runtime, &tokens[at..name + 3]);
    let block = generated!({ #runtime::__private::mark_await(#line, ""); #(#call)* });
    let whole = if arguments.delimiter() == Delimiter::Brace { block } else { generated!((#block)) };
    Some(Rewrite::with(name + 3, whole))
}
