//! speedscope's own format.

use anyhow::Result;
use profiler_report::distinct_names;
use profiler_report::text::printable;
use profiler_report::{Measure, Profile, Thread, Visit};
use serde::Serialize;
use serde_json::{Value, json};

#[derive(Serialize)]
struct File {
    #[serde(rename = "$schema")]
    schema: &'static str,
    exporter: &'static str,
    shared: Value,
    profiles: Vec<Layout>,
}

/// A tree, with its paths laid end to end. Events take room for each path, where samples would take it for each frame
/// of each path.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Layout {
    r#type: &'static str,
    name: String,
    unit: &'static str,
    start_value: u64,
    end_value: u64,
    events: Vec<Event>,
}

#[derive(Serialize)]
struct Event {
    r#type: char,
    frame: usize,
    at: u64,
}

pub fn render(profile: &Profile, width: Measure) -> Result<Vec<u8>> {
    let mut profiles = vec![layout("All threads", &profile.combined_tree(), width)];
    if profile.threads.len() > 1 {
        let timed = profile.threads.iter().filter(|thread| !thread.nodes.is_empty());
        profiles.extend(timed.map(|thread| layout(&printable(&thread.name), thread, width)));
    }
    let frames: Vec<Value> = (profile.functions.iter().zip(distinct_names(&profile.functions)))
        .map(|(function, name)| json!({ "name": name, "file": printable(&function.file), "line": function.line }))
        .collect();
    let schema = "https://www.speedscope.app/file-format-schema.json";
    Ok(serde_json::to_vec(&File { schema, exporter: "profiler-rt", shared: json!({ "frames": frames }), profiles })?)
}

fn layout(name: &str, tree: &Thread, width: Measure) -> Layout {
    let (mut events, mut at) = (Vec::new(), 0);
    tree.walk(|visit| match visit {
        Visit::Enter(index) => events.push(Event { r#type: 'O', frame: tree.nodes[index].function, at }),
        Visit::Leave(index) => {
            at += tree.nodes[index].cost;
            events.push(Event { r#type: 'C', frame: tree.nodes[index].function, at });
        }
    });
    let unit = if width == Measure::Allocations { "none" } else { width.unit() };
    let name = format!("{name} (summed by call path)");
    Layout { r#type: "evented", name, unit, start_value: 0, end_value: at, events }
}
