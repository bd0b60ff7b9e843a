//! `load_text` holds the peak, `link_shelf` leaks, `render_page` only churns, and `list_loans` grows a vector.
//!
//! With `exit` it ends at its peak, and with `fork` a child leaks 3 MB more.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::hint::black_box;
use std::rc::Rc;

#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
#[cfg(feature = "tikv-jemallocator")]
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

struct Shelf {
    next: OnceCell<Rc<Shelf>>,
    _labels: [u64; 29],
}

fn render_page(number: u32) -> usize {
    black_box(vec![number as u16; 4_000]).len()
}

fn title(number: u32) -> String {
    format!("volume {number:>33}")
}

fn load_text(number: u32) -> Vec<u8> {
    vec![number as u8 | 1; 800]
}

fn catalogue() -> HashMap<String, Vec<u8>> {
    (0..100_000).map(|number| (title(number), load_text(number))).collect()
}

fn link_shelf() {
    let shelf = Rc::new(Shelf { next: OnceCell::new(), _labels: [0; 29] });
    black_box(shelf.next.get_or_init(|| shelf.clone()));
}

fn list_loans() -> Vec<u64> {
    let mut loans = Vec::new();
    for loan in 0..1_000_000 {
        loans.push(black_box(loan));
    }
    loans
}

fn index_authors() -> BTreeMap<u32, Box<u128>> {
    let mut authors = BTreeMap::new();
    for author in 0..20_000 {
        authors.insert(author, Box::new(0));
    }
    authors
}

fn in_child(inherited: HashMap<String, Vec<u8>>) {
    drop(inherited);
    black_box(vec![1u32; 750_000]).leak();
}

fn main() {
    let ending = std::env::args().nth(1).unwrap_or_default();
    black_box((0..400_000).map(render_page).sum::<usize>());
    let books = black_box(catalogue());
    if ending == "exit" {
        std::process::exit(0);
    }
    // SAFETY: there is only one thread, and the second call writes nothing.
    if ending == "fork" && unsafe { libc::fork() == 0 || libc::wait(std::ptr::null_mut()) < 0 } {
        return in_child(books);
    }
    std::thread::spawn(|| drop(books)).join().unwrap();
    (0..40_000).for_each(|_| link_shelf());
    black_box((list_loans(), index_authors()));
}
