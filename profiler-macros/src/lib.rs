//! The procedural macros of `profiler-rt`. Use them through that crate, which documents them.
#![forbid(unsafe_code)]

mod check;
#[cfg(feature = "engine")]
mod whole_crate;

use proc_macro::TokenStream;

#[cfg(feature = "engine")]
#[allow(missing_docs, reason = "documented where it is re-exported")]
#[proc_macro_attribute]
pub fn profiled(arguments: TokenStream, item: TokenStream) -> TokenStream {
    use profiler_instrument::sweep::{self, Build};
    use std::sync::LazyLock;
    static BUILD: LazyLock<Build> =
        LazyLock::new(|| whole_crate::real_build().map(|own| own.build()).unwrap_or_default());
    match check::attribute(&arguments, &item) {
        Ok(()) => sweep::attribute(arguments.into(), item.into(), *BUILD).into(),
        Err(error) => [error, item].into_iter().collect(),
    }
}

#[allow(missing_docs, reason = "documented where it is re-exported")]
#[proc_macro_attribute]
pub fn profiled_off(arguments: TokenStream, item: TokenStream) -> TokenStream {
    match check::attribute(&arguments, &item) {
        Ok(()) => item,
        Err(error) => [error, item].into_iter().collect(),
    }
}

/// Compiles the crate with probes, and ends the compiler. The input is the path of the runtime.
#[cfg(feature = "engine")]
#[proc_macro]
pub fn instrument_crate(runtime: TokenStream) -> TokenStream {
    whole_crate::expand(runtime)
}

/// For the runtime's hooks: `with_wrapped!(LIST callback)` is `callback! { hook: function function, ... }`.
#[cfg(feature = "engine")]
#[proc_macro]
pub fn with_wrapped(input: TokenStream) -> TokenStream {
    use profiler_instrument::wrapped::{BLOCKING, PRECEDED, REPLACED};
    let words = Vec::from_iter(input.into_iter().map(|word| word.to_string()));
    let lists = [("BLOCKING", BLOCKING), ("PRECEDED", PRECEDED), ("REPLACED", REPLACED)];
    let groups = lists.into_iter().find(|list| list.0 == words[0]).expect("there is no such list").1;
    let text = String::from_iter(groups.iter().map(|(hook, functions)| format!("{hook}: {functions},")));
    format!("{}! {{ {text} }}", words[1]).parse().expect("the lists hold only names")
}

/// `()`, or an error if the input awaits.
#[proc_macro]
pub fn refuse_await(expression: TokenStream) -> TokenStream {
    check::no_await(expression)
}
