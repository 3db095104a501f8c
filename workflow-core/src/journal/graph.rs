use serde::{Deserialize, Serialize};

use crate::{
    Outcome, Workflow,
    machine::{Definition, Kind, Parts, Target, To, When},
};

/// A workflow's nodes and edges as a run records them, so that it can be shown without its binary.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Graph {
    /// The workflow's run name.
    pub name: String,
    /// How many steps a run may take.
    pub max_steps: usize,
    /// In the order of their declaration.
    pub nodes: Vec<GraphNode>,
    /// One for each choice, `match` arm and outcome.
    pub edges: Vec<GraphEdge>,
    /// On the outermost graph, those of the other workflows that it can call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub called: Vec<Graph>,
}

/// A node of a [`Graph`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GraphNode {
    /// The node's name.
    pub name: String,
    /// `agent`, `shell` and so on.
    pub kind: String,
    /// The workflow that a `call` runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workflow: Option<String>,
    /// The members of a `parallel`. They are nodes too, with no edges.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<String>,
    /// Whether the node runs once for each item.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub each: bool,
}

/// An edge of a [`Graph`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GraphEdge {
    /// A node's name, or `start`.
    pub from: String,
    /// A node's name, `end` or `fail`.
    pub to: String,
    /// The outcome that takes this edge.
    pub on: Outcome,
    /// The choice that takes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub choice: Option<String>,
    /// The `match` arm that takes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub arm: Option<String>,
}

impl Graph {
    /// The graph of `W`.
    pub fn of<W: Workflow>() -> Self {
        Self::new(W::definition())
    }

    pub(crate) fn new(definition: &'static Definition) -> Self {
        let called = definition.with_children().into_iter().skip(1).map(Self::alone).collect();
        Self { called, ..Self::alone(definition) }
    }

    fn alone(definition: &'static Definition) -> Self {
        let mut edges = Vec::new();
        let mut add = |from: &str, when, to: &To| {
            let (on, choice) = match when {
                When::Outcome(outcome) => (outcome, None),
                When::Choice(choice) => (Outcome::Ok, Some(choice)),
            };
            edges.extend(to.targets().map(|(arm, target)| GraphEdge {
                from: from.into(),
                to: match target {
                    Target::Node(node) => definition.nodes[node].name.into(),
                    Target::End => "end".into(),
                    Target::Fail => "fail".into(),
                },
                on,
                choice: choice.map(Into::into),
                arm: (!arm.is_empty()).then(|| arm.into()),
            }));
        };
        add("start", When::Outcome(Outcome::Ok), &definition.start);
        for node in definition.nodes {
            node.edges.iter().for_each(|edge| add(node.name, edge.when, &edge.to));
        }
        let nodes = definition.nodes.iter().map(|node| GraphNode {
            name: node.name.into(),
            kind: node.kind.name().into(),
            members: match node.group.map(|group| group.parts) {
                Some(Parts::Members(members)) => {
                    members.iter().map(|&member| definition.nodes[member].name.into()).collect()
                }
                _ => Vec::new(),
            },
            each: node.has_each(),
            workflow: match node.kind {
                Kind::Call(child) => Some(child().name.into()),
                _ => None,
            },
        });
        let (name, max_steps) = (definition.name.into(), definition.max_steps);
        Self { name, max_steps, nodes: nodes.collect(), edges, called: Vec::new() }
    }

    /// Whether a cancelled run may have steps to take.
    pub(crate) fn cleans_up(&self) -> bool {
        self.edges.iter().any(|edge| edge.on == Outcome::Cancelled)
            || self.called.iter().any(Self::cleans_up)
    }
}
