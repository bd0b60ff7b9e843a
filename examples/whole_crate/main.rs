//! A calculator in several files, profiled by one line.
//!
//!     cargo run --release --features profile --example whole_crate

profiler_rt::whole_crate!();

mod evaluate;
mod lex;

fn formula(terms: u32) -> String {
    let terms: Vec<String> = (1..=terms).map(|term| format!("({term} * 3 + (7 - {term}) * 2) / 5")).collect();
    terms.join(" + ")
}

fn main() {
    let sum: f64 = (1..=1_000).filter_map(|terms| evaluate::all(&lex::tokens(&formula(terms)))).sum();
    println!("{sum:.0}");
}
