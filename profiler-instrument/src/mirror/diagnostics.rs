//! What rustc says, in JSON, about an instrumented crate.

use miniserde::json::{self, Number, Value};

/// One error.
pub struct Error {
    pub message: String,
    /// Every file and line that it mentions, those of notes and macro definitions too, the primary ones first.
    pub places: Vec<(String, usize)>,
}

pub fn announces_metadata(line: &str) -> bool {
    line.starts_with(r#"{"$message_type":"artifact""#) && line.trim_end().ends_with(r#""emit":"metadata"}"#)
}

pub fn errors(lines: &[String]) -> Vec<Error> {
    let error = |line: &String| {
        let Ok(Value::Object(diagnostic)) = json::from_str(line) else { return None };
        let (Value::String(level), Value::String(message)) = (diagnostic.get("level")?, diagnostic.get("message")?)
        else {
            return None;
        };
        let mut places = Vec::new();
        ["spans", "children"]
            .iter()
            .filter_map(|&key| diagnostic.get(key))
            .for_each(|value| collect_places(value, &mut places));
        level.starts_with("error").then(|| Error { message: message.lines().next().unwrap_or_default().into(), places })
    };
    lines.iter().filter_map(error).collect()
}

fn collect_places(value: &Value, places: &mut Vec<(String, usize)>) {
    match value {
        Value::Array(values) => values.iter().for_each(|value| collect_places(value, places)),
        Value::Object(fields) => {
            if let (Some(Value::String(file)), Some(Value::Number(Number::U64(line)))) =
                (fields.get("file_name"), fields.get("line_start"))
            {
                places.push((file.clone(), *line as usize));
            }
            fields.values().for_each(|value| collect_places(value, places));
        }
        _ => {}
    }
}
