//! What only the tool works out from a profile.

pub mod arcs;
pub mod cases;
pub mod focus;
pub mod lines;
pub mod modules;
pub mod parts;
pub mod rates;
pub mod window;
