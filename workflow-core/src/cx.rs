//! What a closure can learn about the run that it is part of.

use std::{any::Any, path::Path, sync::Arc};

use tokio_util::sync::CancellationToken;

use crate::{
    Failure, Json, Outcome, Status, engine::Meter, journal::Progress, machine::Definition,
};

/// The run as one step sees it. A closure gets it by naming the parameter `cx`.
#[derive(Clone)]
pub struct Cx {
    pub(crate) host: Arc<Host>,
    pub(crate) past: Arc<Past>,
    pub(crate) node: Option<usize>,
    pub(crate) item: Option<Json>,
    pub(crate) cancellation: CancellationToken,
    /// How the run ended and its final output, for `present`.
    pub(crate) ending: Option<(Status, Option<Json>)>,
    pub(crate) meter: Option<Meter>,
}

impl Cx {
    /// The run's id.
    pub fn run_id(&self) -> &str {
        &self.host.run_id
    }

    /// The run's working directory.
    pub fn cwd(&self) -> &Path {
        &self.host.cwd
    }

    /// How often this node has been visited: 1 on its first visit. Retries do not count.
    pub fn visits(&self) -> usize {
        self.node.map_or(0, |node| self.past.nodes[node].visits)
    }

    /// The latest result of the node called `node`, or `None` if it has not finished yet.
    pub fn result(&self, node: &str) -> Option<&StepResult> {
        let index = self.past.definition.nodes.iter().position(|other| other.name == node)?;
        self.past.nodes[index].result.as_ref()
    }

    /// Says that `done` of `total` units of this step's work are done, for a bar in the run's
    /// display and in the viewer. A `total` of 0 shows only the count.
    ///
    /// Call it as often as you like: only the latest figure is kept, and none enters the journal.
    pub fn progress(&self, done: usize, total: usize) {
        if let Some(meter) = &self.meter {
            meter.report(Progress { done, total });
        }
    }

    /// Whether the step has timed out, or the run was cancelled or interrupted during it.
    pub fn is_cancelled(&self) -> bool {
        self.cancellation.is_cancelled()
    }

    /// Completes when [`is_cancelled`](Self::is_cancelled) becomes true.
    pub async fn cancelled(&self) {
        self.cancellation.cancelled().await;
    }
}

/// A finished step's output or failure.
pub type StepResult = Result<Json, Arc<Failure>>;

/// What the process that holds a run gives to all of its steps.
pub(crate) struct Host {
    pub run_id: Arc<str>,
    pub cwd: Box<Path>,
    pub deps: Arc<dyn Any + Send + Sync>,
}

/// The untyped half of one workflow's state.
#[derive(Clone)]
pub(crate) struct Past {
    pub definition: &'static Definition,
    pub nodes: Vec<NodePast>,
    /// The last accepted output, and its node.
    pub previous: Option<(usize, Json)>,
    /// Present when the last step did not succeed.
    pub failure: Option<Arc<Failure>>,
}

#[derive(Clone, Default)]
pub(crate) struct NodePast {
    pub visits: usize,
    pub result: Option<StepResult>,
}

impl Past {
    pub fn new(definition: &'static Definition) -> Self {
        let nodes = vec![NodePast::default(); definition.nodes.len()];
        Self { definition, nodes, previous: None, failure: None }
    }

    pub fn last_outcome(&self) -> Outcome {
        self.failure.as_ref().map_or(Outcome::Ok, |failure| failure.outcome)
    }
}
