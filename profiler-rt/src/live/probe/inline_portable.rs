//! The part of a probe that is inlined into the user's code, for any platform.

use crate::live::record::{Entry, Node};

/// What a call carries from its entry to its exit: its node, if it is timed.
#[derive(Clone, Copy)]
pub struct Token(pub Option<&'static Node>);

impl Token {
    #[inline(always)]
    pub(super) fn is_timed(self) -> bool {
        self.0.is_some()
    }
}

/// Counts a call of the static `$site`, enters it unless it is on the fast path, and gives the [`Token`].
#[doc(hidden)]
#[macro_export]
macro_rules! __profiler_enter {
    ($site:ident) => {
        $crate::__private::Token($crate::__private::count_or_enter(&$site))
    };
}

#[inline(always)]
pub(super) fn exit_if_timed(token: Token) {
    if let Some(node) = token.0 {
        super::exit_unusually(node, Entry::AdaptiveCall);
    }
}
