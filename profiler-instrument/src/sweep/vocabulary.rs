//! The few names from the standard library that the shape of a function cannot do without.
//!
//! Each list is of words. One that ends in `*` stands for all that start so.

pub const NUMBER_TYPES: &str = "bool char f32 f64 i128 i16 i32 i64 i8 isize u128 u16 u32 u64 u8 usize";

/// They are no more than what they hold.
pub const WRAPPER_TYPES: &str = "Cell MaybeUninit Option PhantomData Wrapping";

pub const POINTER_TYPES: &str = "Arc Box NonNull Rc";

/// An element of these is reached at once.
pub const ARRAY_TYPES: &str = "Vec VecDeque";

/// Text, other collections, files, and work that may fail.
pub const BULK_TYPES: &str = "BTree* BinaryHeap BufRead* BufWriter CStr CString Command Cow File HashMap HashSet \
    Mutex OsStr* Path PathBuf Read Result RwLock String Tcp* Udp* Write dyn str";

/// Calls and modules that show the same where no type is written.
pub const BULK_CALLS: &str = "block_on chars collect contains_key entry eprint* extend* format! insert join lines lock \
    park* parse print* push_str read_line read_to_* recv* remove send* sleep sort* spawn* split split_whitespace to_lowercase \
    to_owned to_string to_uppercase to_vec trim* vec! wait* write! write_all writeln!";
pub const BULK_MODULES: &str = "env fs io libc net process thread";

/// They start or end a loop.
pub const ITERATING: &str = "fold for_each into_iter iter iter_mut";

/// They mostly take a few instructions, whatever they are called on.
pub const QUICK: &str = "abs as_* borrow* checked_* clamp copied count_ones get_unchecked* is_* len matches! max min pow* \
    rotate_* saturating_* sqrt unwrap unwrap_or wrapping_*";

/// They are operators under another spelling, and are taken for those of numbers as `+` is.
pub const OPERATORS: &str = "abs checked_add checked_mul checked_sub count_ones mul_add overflowing_* saturating_* sqrt \
    wrapping_*";

/// These are sure to be as quick on a number.
pub const OF_NUMBERS: &str = "abs_diff ceil checked_div clamp floor is_ascii* is_nan leading_zeros max min pow powi \
    rotate_left rotate_right round to_ascii_lowercase to_ascii_uppercase to_bits trailing_zeros";

/// And these on text or an array of the standard library.
pub const OF_SEQUENCES: &str = "as_bytes as_mut_ptr as_ptr first get get_mut get_unchecked* is_empty last len swap";

/// Those that are likely to be quick on an array of any kind.
pub const ELEMENTS: &str = "first* get get_mut index* last* swap";

/// Their arguments are no part of an optimised program that goes on.
pub const FAILURES: &str = "assert* cfg! debug_assert* expect expect_err panic! todo! unimplemented! unreachable!";

/// Whether `name` is in `list`.
pub fn has(list: &str, name: &str) -> bool {
    list.split(' ').any(|word| word.strip_suffix('*').map_or(word == name, |start| name.starts_with(start)))
}
