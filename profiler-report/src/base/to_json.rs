//! Writing values as JSON.

use std::fmt::Write;

/// A value that can be written.
pub trait ToJson {
    fn write(&self, json: &mut String);
}

/// Writes an object. Its keys must need no escapes.
pub fn write_object(json: &mut String, fields: &[(&str, &dyn ToJson)]) {
    json.push('{');
    for (key, value) in fields {
        json.push('"');
        json.push_str(key);
        json.push_str("\":");
        value.write(json);
        json.push(',');
    }
    close(json, '}');
}

/// Takes the next item of a list.
pub type AddItem<'a> = &'a mut dyn FnMut(&dyn ToJson);

/// Writes a list of the items that `fill` adds.
#[inline(never)]
pub fn write_list(json: &mut String, fill: &dyn Fn(AddItem)) {
    json.push('[');
    fill(&mut |item| {
        item.write(json);
        json.push(',');
    });
    close(json, ']');
}

/// Puts `bracket` in the place of the last comma.
fn close(json: &mut String, bracket: char) {
    json.truncate(json.strip_suffix(',').unwrap_or(json).len());
    json.push(bracket);
}

macro_rules! written_as {
    ($format:literal: $($kind:ty),*) => {$(
        impl ToJson for $kind {
            fn write(&self, json: &mut String) {
                let _ = write!(json, $format, self);
            }
        }
    )*};
}

written_as!("{}": bool, u32, u64, usize);
written_as!("{:?}": f64);

impl ToJson for &str {
    fn write(&self, json: &mut String) {
        json.push('"');
        for character in self.chars() {
            match character {
                '"' | '\\' | '\n' | '\r' | '\t' => _ = write!(json, "{}", character.escape_default()),
                ..' ' => _ = write!(json, "\\u{:04x}", character as u32),
                _ => json.push(character),
            }
        }
        json.push('"');
    }
}

impl ToJson for String {
    fn write(&self, json: &mut String) {
        self.as_str().write(json);
    }
}

impl<T: ToJson> ToJson for Option<T> {
    fn write(&self, json: &mut String) {
        match self {
            Some(value) => value.write(json),
            None => json.push_str("null"),
        }
    }
}

impl<T: ToJson> ToJson for Vec<T> {
    fn write(&self, json: &mut String) {
        write_list(json, &|add| self.iter().for_each(|item| add(item)));
    }
}

impl<A: ToJson, B: ToJson> ToJson for (A, B) {
    fn write(&self, json: &mut String) {
        write_list(json, &|add| {
            add(&self.0);
            add(&self.1);
        });
    }
}

/// A function stands for what it writes.
impl<F: Fn(&mut String)> ToJson for F {
    fn write(&self, json: &mut String) {
        self(json);
    }
}
