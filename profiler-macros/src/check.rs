//! The errors for misuse, which are the same whether profiling is on or off.

use proc_macro::{Delimiter, Group, Literal, Span, TokenStream, TokenTree};
use profiler_instrument::options::{Blame, Options};

/// Checks `#[profiled(arguments)] item`.
pub fn attribute(arguments: &TokenStream, item: &TokenStream) -> Result<(), TokenStream> {
    let (arguments, item) = (flattened(arguments.clone()), flattened(item.clone()));
    let checked = Options::parse(&words(&arguments)).and_then(|options| options.check_item(&words(&item)));
    checked.map_err(|mistake| {
        let token = match mistake.token {
            Blame::Argument(position) => arguments.get(position),
            Blame::Item(position) => item.get(position),
        };
        error(&mistake.message, token.map_or(Span::call_site(), TokenTree::span))
    })
}

/// `()`, or an error at the first `.await` of `expression`.
pub fn no_await(expression: TokenStream) -> TokenStream {
    match first_await(expression) {
        Some(span) => error("a span cannot time an `.await`; put `#[profiled]` on the async function instead", span),
        None => TokenTree::from(Group::new(Delimiter::Parenthesis, TokenStream::new())).into(),
    }
}

fn first_await(stream: TokenStream) -> Option<Span> {
    // An async block or closure awaits for itself, later. It ends with its braces, or else with its expression.
    let mut in_async = false;
    flattened(stream).into_iter().find_map(|token| match token {
        TokenTree::Ident(ident) if !in_async => {
            in_async = ident.to_string() == "async";
            (ident.to_string() == "await").then(|| ident.span())
        }
        TokenTree::Group(group) if !in_async => first_await(group.stream()),
        other => {
            in_async &= !matches!(word(&other).as_str(), "{" | ";");
            None
        }
    })
}

fn flattened(stream: TokenStream) -> Vec<TokenTree> {
    let open = |token| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => flattened(group.stream()),
        other => vec![other],
    };
    stream.into_iter().flat_map(open).collect()
}

fn words(tokens: &[TokenTree]) -> Vec<String> {
    tokens.iter().map(word).collect()
}

fn word(token: &TokenTree) -> String {
    match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => "{".into(),
        TokenTree::Group(group) if group.delimiter() == Delimiter::Bracket => "[".into(),
        TokenTree::Group(_) => "(".into(),
        other => other.to_string(),
    }
}

fn error(message: &str, span: Span) -> TokenStream {
    let call: TokenStream =
        format!("::core::compile_error! {{ {} }}", Literal::string(message)).parse().unwrap_or_default();
    let place = |mut token: TokenTree| {
        token.set_span(Span::mixed_site().located_at(span));
        token
    };
    call.into_iter().map(place).collect()
}
