//! What `workflow!` builds a `subagent` node with.

use typed_workflow_core::{
    Json,
    machine::{Reply, Shape, Subagent, Writes},
};

use crate::{Handoff, Roles};

static BUNDLED: Roles = Roles::bundled();

/// Without `submits`, the node's reply becomes a [`Handoff`].
pub const fn subagent(
    role: &'static str,
    writes: Writes,
    submits: Option<&'static Shape>,
) -> Subagent {
    Subagent { role, writes, submits, bundled: &BUNDLED, hand_off }
}

fn hand_off(reply: Reply<'_>) -> serde_json::Result<Json> {
    let mut handoff = Handoff::new(reply.role, reply.task, reply.text);
    handoff.source_step = Some(reply.step);
    if !handoff.fits(Handoff::MAX_CHARS) {
        handoff.raw_output_path = (reply.save)().map(|path| path.display().to_string());
    }
    Json::encode(&handoff)
}
