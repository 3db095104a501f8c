//! What `workflow!` generates code against. None of this is public API.
//!
//! A workflow is a static [`Definition`] and a state struct that implements [`Machine`]. The
//! machine owns no loop and does no I/O: it stores outputs, picks `match` arms and describes work.

mod definition;
pub mod each;
pub mod eval;
pub mod fit;
pub mod read;
mod slot;
mod subagent;
mod work;

use std::{pin::Pin, sync::Arc, time::Duration};

pub use definition::{Arm, Definition, Edge, Group, Kind, Node, Parts, Target, Timeout, To, When};
pub use slot::{History, Latest, Slot};
pub use subagent::{Assignment, Assignments, Reply, Scope, Subagent, Writes};
pub use work::{Command, Parse, Validate, Work};
pub use {schemars, serde, serde_json};

pub use crate::shape::Shape;
use crate::{Cx, Data, Json, Result};

/// Of a step that does work of its own.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15 * 60);

/// A closure or text of the user's, not yet evaluated.
pub type Pending<'a, T> = Pin<Box<dyn Future<Output = Result<T>> + Send + 'a>>;

/// The typed state of one workflow: its input and one [`Slot`] for each node.
///
/// Cloning is shallow, and happens only while an abandoned `compute` still holds the old state.
pub trait Machine: Clone + Send + Sync + 'static {
    type Input: Data;
    type Node: Copy + 'static;

    /// In the order of [`Definition::nodes`].
    const NODES: &'static [Self::Node];

    fn new(input: Arc<Self::Input>) -> Self;

    fn slot(&mut self, node: Self::Node) -> &mut dyn Slot;

    /// The choice in the latest output of a node that has `choices`.
    fn choice(&self, node: Self::Node) -> Option<&'static str>;

    /// Follows the [`To::Computed`] edge with this id.
    fn route(&self, edge: usize, cx: &Cx) -> Next;

    /// Evaluates the node's keys. For `compute` and `action` that is the whole step.
    fn work<'a>(&'a self, node: Self::Node, cx: &'a Cx) -> Pending<'a, Work<'a>>;

    /// Evaluates the node's `each`.
    fn items(&self, node: Self::Node, cx: &Cx) -> Result<Vec<Json>>;

    /// For a machine that gives [`Work::Assigned`], to be checked before its first step.
    fn assignments(&self) -> Option<Assignments> {
        None
    }

    /// Evaluates a [`Timeout::Computed`].
    fn timeout(&self, node: Self::Node, cx: &Cx) -> Result<Option<Duration>>;

    /// `None` where the workflow does not give this text.
    fn text<'a>(&'a self, text: Text<Self::Node>, cx: &'a Cx) -> Option<Pending<'a, String>>;
}

/// Where an edge led.
#[derive(Debug)]
pub enum Next {
    Node(usize),
    End,
    Fail(String),
}

/// A text that is evaluated apart from any node's work.
#[derive(Clone, Copy)]
pub enum Text<N> {
    Title,
    Present,
    Status(N),
}

/// A [`Machine`] without its types, so that the engine is compiled once for all workflows.
pub trait AnyMachine: Send + Sync {
    fn duplicate(&self) -> Arc<dyn AnyMachine>;
    fn slot(&mut self, node: usize) -> &mut dyn Slot;
    fn choice(&self, node: usize) -> Option<&'static str>;
    fn route(&self, edge: usize, cx: &Cx) -> Next;
    fn work<'a>(&'a self, node: usize, cx: &'a Cx) -> Pending<'a, Work<'a>>;
    fn items(&self, node: usize, cx: &Cx) -> Result<Vec<Json>>;
    fn assignments(&self) -> Option<Assignments>;
    fn timeout(&self, node: usize, cx: &Cx) -> Result<Option<Duration>>;
    fn text<'a>(&'a self, text: Text<usize>, cx: &'a Cx) -> Option<Pending<'a, String>>;
}

/// The [`Definition::boot`] of the machine `M`.
pub fn boot<M: Machine>(input: &Json) -> serde_json::Result<Arc<dyn AnyMachine>> {
    Ok(Arc::new(Erased(M::new(Arc::new(input.decode()?)))))
}

struct Erased<M>(M);

impl<M: Machine> AnyMachine for Erased<M> {
    fn duplicate(&self) -> Arc<dyn AnyMachine> {
        Arc::new(Self(self.0.clone()))
    }

    fn slot(&mut self, node: usize) -> &mut dyn Slot {
        self.0.slot(M::NODES[node])
    }

    fn choice(&self, node: usize) -> Option<&'static str> {
        self.0.choice(M::NODES[node])
    }

    fn route(&self, edge: usize, cx: &Cx) -> Next {
        self.0.route(edge, cx)
    }

    fn work<'a>(&'a self, node: usize, cx: &'a Cx) -> Pending<'a, Work<'a>> {
        self.0.work(M::NODES[node], cx)
    }

    fn items(&self, node: usize, cx: &Cx) -> Result<Vec<Json>> {
        self.0.items(M::NODES[node], cx)
    }

    fn assignments(&self) -> Option<Assignments> {
        self.0.assignments()
    }

    fn timeout(&self, node: usize, cx: &Cx) -> Result<Option<Duration>> {
        self.0.timeout(M::NODES[node], cx)
    }

    fn text<'a>(&'a self, text: Text<usize>, cx: &'a Cx) -> Option<Pending<'a, String>> {
        let text = match text {
            Text::Title => Text::Title,
            Text::Present => Text::Present,
            Text::Status(node) => Text::Status(M::NODES[node]),
        };
        self.0.text(text, cx)
    }
}
