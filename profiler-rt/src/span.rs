//! Timing a stretch of code that is not a function.

use crate::backend;
use core::marker::PhantomData;

/// Times a stretch of code under a name of its own. A span is always timed.
///
/// ```
/// use profiler_rt::span;
///
/// // Until the guard is dropped or ended:
/// let reading = span!("read");
/// let text = "1 2 3";
/// reading.end();
///
/// // One expression:
/// let words = span!("split", text.split(' ').count());
///
/// // Either form, with a name made at run time from anything that implements `Display`:
/// for pass in ["fold", "inline"] {
///     let _pass = span!(name = pass);
///     span!(name = format_args!("{pass}: {words} words"), ());
/// }
/// ```
///
/// A run-time name is not evaluated when the feature is off. It is cut at 120 bytes, and names past the first 4,096
/// share the row `(other names)`.
///
/// The expression may not contain `.await`. A guard may be held across `.await` in profiled async code, where it is
/// charged only while polled, but it makes the future `!Send`.
#[macro_export]
macro_rules! span {
    (name = $name:expr $(,)?) => {
        $crate::__span!(named, $name)
    };
    (name = $name:expr, $body:expr $(,)?) => {
        $crate::span!(@around $crate::span!(name = $name), $body)
    };
    ($name:literal $(,)?) => {
        $crate::__span!(literal, $name)
    };
    ($name:literal, $body:expr $(,)?) => {
        $crate::span!(@around $crate::span!($name), $body)
    };
    // Not a block or a `match`, which would drop the expression's temporaries early.
    (@around $span:expr, $body:expr) => {
        $crate::__private::end_span($span, $crate::__private::refuse_await!($body), $body)
    };
    ($($other:tt)*) => {
        ::core::compile_error!("expected `span!(\"name\")` or `span!(name = expression)`, and optionally `, code`")
    };
}

/// Stops charging this thread's time to any function, until the guard is dropped or ended. The report gives that time a
/// line of its own. Calls are still counted meanwhile.
///
/// ```
/// let waiting = profiler_rt::pause();
/// std::thread::sleep(std::time::Duration::from_millis(1));
/// waiting.end();
/// ```
#[inline]
pub fn pause() -> Span {
    Span::new(backend::pause())
}

/// The guard that [`span!`] and [`pause`] return. The span or pause ends when this is dropped.
#[must_use = "it ends at once unless it is kept: `let _guard = ...;`"]
pub struct Span {
    _frame: backend::SpanFrame,
    _stays_on_its_thread: PhantomData<*const ()>,
}

impl Span {
    #[inline(always)]
    pub(crate) fn new(frame: backend::SpanFrame) -> Self {
        Span { _frame: frame, _stays_on_its_thread: PhantomData }
    }

    /// Ends the span now.
    #[inline(always)]
    pub fn end(self) {}
}

impl core::fmt::Debug for Span {
    fn fmt(&self, formatter: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        formatter.write_str("Span")
    }
}

/// Ends `span` once `value` has been computed.
#[inline(always)]
pub fn end_span<T>(span: Span, _no_await: (), value: T) -> T {
    span.end();
    value
}
