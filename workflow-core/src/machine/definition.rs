//! A workflow's graph as static data.

use std::{ptr, sync::Arc, time::Duration};

use super::{AnyMachine, Shape, Subagent};
use crate::{Json, Outcome, agent::Model, journal::Graph};

pub struct Definition {
    /// The run name, in kebab case.
    pub name: &'static str,
    /// The workflow's doc comment.
    pub about: &'static str,
    pub input: &'static Shape,
    pub max_steps: usize,
    pub start: To,
    pub nodes: &'static [Node],
    /// Whether the output is a generated enum. It is read from `{"<node>": output}`, or from
    /// `{"<node> failed": null}` when an `on` edge led to `end`.
    pub tagged_output: bool,
    pub boot: fn(&Json) -> serde_json::Result<Arc<dyn AnyMachine>>,
}

impl Definition {
    /// This workflow and each one that it can call, directly or not, once each.
    pub fn with_children(&'static self) -> Vec<&'static Self> {
        let mut found = vec![self];
        let mut visited = 0;
        while let Some(&definition) = found.get(visited) {
            for node in definition.nodes {
                if let Kind::Call(child) = node.kind
                    && !found.iter().any(|known| ptr::eq(*known, child()))
                {
                    found.push(child());
                }
            }
            visited += 1;
        }
        found
    }

    /// Whether a cancelled run may have steps to take.
    pub fn cleans_up(&'static self) -> bool {
        Graph::new(self).cleans_up()
    }

    pub fn needs_agent(&'static self) -> bool {
        self.agent_nodes().next().is_some()
    }

    /// Whether any step takes place in the run's own conversation.
    pub fn converses(&'static self) -> bool {
        self.agent_nodes().any(|node| !matches!(node.kind, Kind::Subagent(_)))
    }

    /// Its own and those of the workflows that it can call.
    pub fn agent_nodes(&'static self) -> impl Iterator<Item = &'static Node> {
        let nodes = self.with_children().into_iter().flat_map(|definition| definition.nodes);
        nodes.filter(|node| node.kind.is_agent())
    }
}

pub struct Node {
    pub name: &'static str,
    pub kind: Kind,
    pub timeout: Timeout,
    pub retry: u32,
    pub idempotent: bool,
    /// The node's `model` and `thinking` where they have no holes, to be checked before a run.
    pub model: Option<&'static str>,
    pub thinking: Option<&'static str>,
    /// Present for a `parallel` and for a node with `each`.
    pub group: Option<Group>,
    /// At most one for each [`When`].
    pub edges: &'static [Edge],
}

impl Node {
    pub fn fixed_model(&self) -> Model {
        Model::new(self.model.map(Into::into), self.thinking.map(Into::into))
    }

    pub fn has_each(&self) -> bool {
        self.group.is_some_and(|group| matches!(group.parts, Parts::Items { .. }))
    }
}

#[derive(Clone, Copy)]
pub enum Kind {
    Agent(&'static Shape),
    Decision(&'static Shape),
    Compute,
    Action,
    Shell,
    Checkpoint,
    Ask(&'static Shape),
    Wait,
    Subagent(&'static Subagent),
    Parallel,
    Call(fn() -> &'static Definition),
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Agent(_) => "agent",
            Self::Decision(_) => "decision",
            Self::Compute => "compute",
            Self::Action => "action",
            Self::Shell => "shell",
            Self::Checkpoint => "checkpoint",
            Self::Ask(_) => "ask",
            Self::Wait => "wait",
            Self::Subagent(_) => "subagent",
            Self::Parallel => "parallel",
            Self::Call(_) => "call",
        }
    }

    pub fn is_agent(self) -> bool {
        matches!(self, Self::Agent(_) | Self::Decision(_) | Self::Subagent(_))
    }

    /// What an agent submits at a node of this kind.
    pub fn submits(self) -> Option<&'static Shape> {
        match self {
            Self::Agent(shape) | Self::Decision(shape) => Some(shape),
            Self::Subagent(subagent) => subagent.submits,
            _ => None,
        }
    }

    /// Whether a step that was cut off may already have changed the world unseen.
    pub fn has_effects(self) -> bool {
        matches!(self, Self::Action | Self::Shell)
    }
}

#[derive(Clone, Copy)]
pub struct Group {
    pub parts: Parts,
    pub limit: usize,
    pub keep_going: bool,
}

#[derive(Clone, Copy)]
pub enum Parts {
    /// Nodes with no edges. The `parallel`'s own slot gets the output of each that succeeded, by name.
    Members(&'static [usize]),
    /// The node's slot gets a `Vec` of the items' outputs, or of `Result`s under `keep_going`.
    Items {
        /// Whether one item's output reads back as its type.
        fits: fn(&Json) -> serde_json::Result<()>,
    },
}

#[derive(Clone, Copy)]
pub enum Timeout {
    /// The key was left out, so the kind decides.
    Default,
    None,
    After(Duration),
    Computed,
}

pub struct Edge {
    pub when: When,
    pub to: To,
}

/// A success takes the edge of its choice if there is one, and else the `Outcome::Ok` edge.
#[derive(Clone, Copy, PartialEq)]
pub enum When {
    Outcome(Outcome),
    Choice(&'static str),
}

pub enum To {
    Node(usize),
    End,
    /// A `match`, or a `fail` as one arm with no label. [`super::Machine::route`] evaluates it.
    Computed {
        id: usize,
        arms: &'static [Arm],
    },
}

pub struct Arm {
    /// The pattern and guard as the user wrote them.
    pub label: &'static str,
    pub target: Target,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Node(usize),
    End,
    Fail,
}

impl To {
    /// Every place that this can lead to, with its label.
    pub fn targets(&self) -> impl Iterator<Item = (&'static str, Target)> {
        let (only, arms): (_, &[Arm]) = match *self {
            Self::Node(node) => (Some(Target::Node(node)), &[]),
            Self::End => (Some(Target::End), &[]),
            Self::Computed { arms, .. } => (None, arms),
        };
        let only = only.map(|target| ("", target));
        only.into_iter().chain(arms.iter().map(|arm| (arm.label, arm.target)))
    }
}
