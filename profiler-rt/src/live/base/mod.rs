//! What every other layer stands on: the operating system, the clock, the settings, and memory that probes may use.

mod arena;
mod buffer;
mod cells;
mod chains;
pub mod clock;
pub mod cpu_clock;
mod list;
pub mod memory;
mod notice;
pub mod os;
mod pages;
pub mod settings;
pub mod shared;
mod short_text;
mod sink;
mod thread_local;
#[cfg(target_os = "linux")]
mod tool;

pub use arena::Arena;
pub use buffer::Buffer;
pub use cells::{AtomicRef, Counter, Ledger, ReadMode, SharedArray, SharedU64};
pub use chains::Chains;
pub use list::List;
pub use notice::Notice;
pub use pages::Pages;
pub use short_text::ShortText;
pub use sink::{DumpSink, Receiver};
pub use thread_local::address_of;
