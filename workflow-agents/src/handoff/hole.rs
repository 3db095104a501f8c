//! How a hole shows handoffs, whatever type they reach it in.

use serde::Deserialize;
use typed_workflow_core::{Failure, Json};

use super::Handoff;

/// How the JSON of a handoff begins. A look at that spares every other value a second parse.
const OPENING: &str = r#"{"version":"subagent-handoff/v1""#;

#[derive(Deserialize)]
#[serde(untagged)]
enum Entry {
    Handoff(Box<Handoff>),
    /// An item under `keep_going`.
    Item(Result<Box<Handoff>, Box<Failure>>),
}

/// The compact rendering, if `value` is a handoff or a list of them.
pub fn compact(value: &Json) -> Option<String> {
    if value.as_str().starts_with(OPENING) {
        return value.decode().ok().as_ref().map(Handoff::to_string);
    }
    if !value.as_str().starts_with('[') || !value.as_str().contains(OPENING) {
        return None;
    }
    let entries = value.decode::<Vec<Entry>>().ok()?.into_iter().map(|entry| match entry {
        Entry::Handoff(handoff) | Entry::Item(Ok(handoff)) => handoff.to_string(),
        Entry::Item(Err(failure)) => format!("(no handoff from {failure})"),
    });
    Some(entries.collect::<Vec<_>>().join("\n\n"))
}
