//! The reads that come from the run, not from a node's slot.

use super::Definition;
use crate::{Cx, Failure, Json, Outcome, Result, Status, Workflow};

pub fn deps<D: 'static>(cx: &Cx) -> &D {
    cx.host.deps.downcast_ref().expect("the `Needs` bound proved the type of the deps")
}

/// Present exactly when an `on` edge led here.
pub fn failure(cx: &Cx) -> Option<&Failure> {
    cx.past.failure.as_deref()
}

pub fn previous(cx: &Cx) -> Option<&Json> {
    cx.past.previous.as_ref().map(|(_, output)| output)
}

/// Present exactly for the steps of an `each`.
pub fn item(cx: &Cx) -> Option<&Json> {
    cx.item.as_ref()
}

/// For `present`.
pub fn status(cx: &Cx) -> Status {
    cx.ending.as_ref().map_or(Status::Running, |(status, _)| *status)
}

/// For `present`: the last step's bare output, which a checkpoint has too.
pub fn final_output(cx: &Cx) -> Option<&Json> {
    cx.ending.as_ref()?.1.as_ref()
}

/// For `present`: the typed output of a completed run.
pub fn output<W: Workflow>(cx: &Cx) -> Result<Option<W::Output>> {
    if status(cx) != Status::Completed {
        return Ok(None);
    }
    Ok(Some(typed_output(W::definition(), cx)?.decode()?))
}

/// The JSON of the output type, when the node of `cx` has led to `end`.
pub(crate) fn typed_output(definition: &Definition, cx: &Cx) -> serde_json::Result<Json> {
    let Some(node) = cx.node else { return Ok(Json::default()) };
    let name = definition.nodes[node].name;
    let (tag, output) = match cx.past.last_outcome() {
        Outcome::Ok => (name.to_owned(), previous(cx).cloned().unwrap_or_default()),
        _ => (format!("{name} failed"), Json::default()),
    };
    if definition.tagged_output {
        return Json::encode(&std::collections::BTreeMap::from([(tag, output)]));
    }
    Ok(output)
}
