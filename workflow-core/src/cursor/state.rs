//! What one workflow's closures can read.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use crate::{
    Cx, Json,
    cx::{Host, Past},
    machine::{AnyMachine, Definition, Node, Slot},
};

pub(super) struct State {
    pub definition: &'static Definition,
    pub machine: Arc<dyn AnyMachine>,
    pub past: Arc<Past>,
    /// What stands before this workflow's node names: empty, `call/`, `call/inner/` and so on.
    pub prefix: String,
    /// A step was cancelled, so whatever follows is clean-up.
    pub cancelled: bool,
}

impl State {
    pub fn new(
        definition: &'static Definition,
        input: &Json,
        prefix: String,
    ) -> serde_json::Result<Self> {
        let (machine, past) = ((definition.boot)(input)?, Arc::new(Past::new(definition)));
        Ok(Self { definition, machine, past, prefix, cancelled: false })
    }

    pub fn node(&self, index: usize) -> &'static Node {
        &self.definition.nodes[index]
    }

    pub fn past_mut(&mut self) -> &mut Past {
        Arc::make_mut(&mut self.past)
    }

    pub fn slot(&mut self, node: usize) -> &mut dyn Slot {
        // A sibling in a `parallel`, or a `compute` that was abandoned, keeps the state it began with.
        if Arc::strong_count(&self.machine) > 1 {
            self.machine = self.machine.duplicate();
        }
        Arc::get_mut(&mut self.machine).expect("it was just made unique").slot(node)
    }

    pub fn cx(&self, host: &Arc<Host>, node: Option<usize>) -> Cx {
        Cx {
            host: host.clone(),
            past: self.past.clone(),
            node,
            item: None,
            cancellation: CancellationToken::new(),
            ending: None,
            meter: None,
        }
    }
}
