//! Getting a function's return type into the block or closure that holds its body.

use std::marker::PhantomData;

/// Carries the return type, so that `return` and `?` coerce as
/// they did. Repeating the type would fail for `impl Trait`, and where the body shadows a name in it.
pub struct ReturnType<T>(PhantomData<fn() -> T>);

impl<T> ReturnType<T> {
    /// A type that is yet to be inferred.
    pub const UNKNOWN: Self = ReturnType(PhantomData);

    /// Always `None`: the branch that returns the value only fixes the type.
    #[inline(always)]
    pub fn value(self) -> Option<T> {
        None
    }
}

impl<T> Clone for ReturnType<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for ReturnType<T> {}
