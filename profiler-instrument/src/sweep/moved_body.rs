//! Moving a function's body into an async block or a closure, without changing what it means:
//!
//! ```text
//! fn f(mut a: A, (b, _): P) -> R { BODY }
//!
//! fn f(a: A, arg1: P) -> R {
//!     let returns = ReturnType::UNKNOWN;
//!     if let Some(value) = returns.value() { return value; }
//!     run(move || {
//!         if let Some(value) = returns.value() { return value; }
//!         let mut a = a; let mut arg1 = arg1; let (b, _) = arg1;
//!         match () { () => { BODY } }
//!     })
//! }
//! ```
//!
//! The arguments are bound again just as the compiler does it, so they are dropped in the same order. The `match` arm
//! drops the body's temporaries before them.

use super::fragments::{reassemble, split_inner_attributes};
use super::tokens::{
    attribute_end, between_commas, group, is_lone_colon, is_operator, is_punct, is_word, regrouped, repetition_end,
    word,
};
use super::{Scope, Sweep, generated};
use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};

/// What the block around a body needs.
#[derive(Default)]
pub struct Inner {
    /// The parameters' new names, but for `self` and those under `cfg`, which can only be captured.
    pub names: Vec<TokenStream>,
    /// The statements that bind their patterns.
    bindings: TokenStream,
    returns_never: bool,
}

/// Whether the parameters that `signature` starts with can be bound again, as those that a template repeats cannot.
pub fn can_move(signature: &[TokenTree]) -> bool {
    let list = Vec::from_iter(group(signature.first(), Delimiter::Parenthesis).into_iter().flat_map(Group::stream));
    !(0..list.len()).any(|index| repetition_end(&list, index).is_some())
}

impl Sweep<'_> {
    /// The new body, in which `run` makes the last expression of the statement that fixes the type, and the rest.
    pub(super) fn moved_body(
        &mut self,
        body: &Group,
        Inner { bindings, returns_never, .. }: Inner,
        scope: &Scope,
        run: impl FnOnce(&Option<TokenStream>, TokenStream) -> TokenStream,
    ) -> TokenTree {
        let runtime = &scope.runtime;
        let (attributes, statements) = split_inner_attributes(self.contents(body, scope));
        // The span of a block decides which edition's rules its temporaries follow.
        let statements =
            if self.file.is_some() { generated!({ #statements }) } else { regrouped(body, statements).into() };
        // `!` needs no coercion, and returning a value of it would raise `unreachable_code`.
        let fix_type = (!returns_never).then(|| {
            generated! {
                if let #runtime::__private::Some(__profiler_value) = __profiler_returns.value() {
                    return __profiler_value;
                }
            }
        });
        let declaration =
            fix_type.as_ref().map(|_| generated!(let __profiler_returns = #runtime::__private::ReturnType::UNKNOWN;));
        let last = run(&fix_type, generated!(#bindings match () { () => #statements }));
        regrouped(body, generated!(#attributes #declaration #fix_type #last))
    }

    /// The same as [`inner`](Self::inner), for a `signature` that starts with the parameters.
    pub(super) fn inner_of_function(&mut self, signature: &mut [TokenTree]) -> Inner {
        let TokenTree::Group(parentheses) = signature[0].clone() else { return Inner::default() };
        let mut list: Vec<TokenTree> = parentheses.stream().into_iter().collect();
        let inner = self.inner(&mut list, &signature[1..]);
        signature[0] = regrouped(&parentheses, reassemble(list));
        inner
    }

    /// Gives each of `parameters` a plain name. `output` is what follows them.
    pub(super) fn inner(&mut self, parameters: &mut Vec<TokenTree>, output: &[TokenTree]) -> Inner {
        let original = std::mem::take(parameters);
        let returns_never = is_operator(output, 0, '-', '>') && is_punct(output.get(2), '!');
        let mut inner = Inner { returns_never, ..Inner::default() };
        for (number, range) in between_commas(&original).enumerate() {
            let (comma, parameter) = (original.get(range.end), &original[range]);
            let pattern_start = std::iter::successors(Some(0), |&at| attribute_end(parameter, at)).last().unwrap_or(0);
            let colon = (pattern_start..parameter.len()).find(|&index| is_lone_colon(parameter, index));
            let pattern_end = colon.unwrap_or(parameter.len());
            let conditions = self.copied(lint_and_cfg_attributes(&parameter[..pattern_start]));
            let (name, binding) = self.plain_name(&parameter[pattern_start..pattern_end], number, &conditions);
            if !binding.is_empty() && !is_word(name.last(), "self") && !conditions.to_string().contains("cfg") {
                inner.names.push(self.copied(name.iter().cloned().collect()));
            }
            inner.bindings.extend(binding);
            parameters.extend([&parameter[..pattern_start], &name, &parameter[pattern_end..]].concat());
            parameters.extend(comma.cloned());
        }
        inner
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
                let bindings = generated!(#attributes let mut #name = #name; #attributes let #whole = #name;);
                (vec![name.into()], bindings)
            }
        }
    }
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
