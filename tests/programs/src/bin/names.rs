//! One call of everything that has a rule for its name.

use profiler_rt::profiled;

struct Tree<T>(T);

#[profiled]
impl<T: Copy> Tree<T>
where
    T: Default,
{
    fn get(&self) -> T {
        self.0
    }

    #[profiled(name = "fetch it")]
    fn r#fetch(&self) -> Option<T> {
        Some(self).map(|tree| tree.0)
    }
}

impl Tree<u8> {
    #[profiled]
    fn alone(&self) {}
}

#[profiled]
mod r#type {
    pub trait Shape<T> {
        fn describe(&self) {}
        fn r#loop(&self);
    }

    impl<'a, F> Shape<&'a mut [u8; 4]> for (F, Box<dyn Fn(u8) -> u8 + 'a>) {
        fn r#loop(&self) {}
    }

    pub static LAZY: std::sync::LazyLock<u8> = std::sync::LazyLock::new(|| 1 + 1);
}

mod renamed {
    pub use profiler_rt as profiler;
}

#[renamed::profiler::profiled(crate = renamed::profiler)]
fn main() {
    use r#type::Shape;
    fn nested() {}
    nested();
    let tree = Tree(*r#type::LAZY);
    tree.alone();
    let _ = tree.fetch().map(|n| n + tree.get()).map(|n| n + 1);
    let pair = ((), Box::new(u8::reverse_bits) as Box<dyn Fn(u8) -> u8>);
    pair.describe();
    pair.r#loop();
    let _ = std::pin::pin!(async {}).poll(&mut std::task::Context::from_waker(std::task::Waker::noop()));
}
