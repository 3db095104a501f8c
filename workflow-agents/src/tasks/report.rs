//! What came of each task, as a fold over the run's journal.

use std::fmt;

use serde::de::IgnoredAny;
use typed_workflow_core::{
    Error, Runs,
    journal::{Event, Summary},
};

use crate::Handoff;

/// A run of a task list that has ended or stopped.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use = "a task that failed is a result, not an error"]
pub struct TaskReport {
    /// One for each task, in the order in which they were given.
    pub results: Vec<TaskResult>,
    /// The run's id, status and usage. It is completed only if every task is done.
    pub summary: Summary,
}

/// What came of one task. `Display` gives the handoff's rendering, or says what went wrong.
#[derive(Clone, Debug, PartialEq)]
pub enum TaskResult {
    /// It succeeded.
    Done(Box<Handoff>),
    /// It failed, timed out or was cancelled, for this reason.
    Failed(String),
    /// The run stopped before this task began, or before it ended.
    Unfinished,
}

impl TaskReport {
    /// Reads the results of a run of [`Chain`](super::Chain) or [`Parallel`](super::Parallel).
    ///
    /// # Errors
    /// If its journal cannot be read.
    pub fn read(runs: &Runs, summary: Summary) -> Result<Self, Error> {
        let (mut results, mut done) = (Vec::new(), 0);
        runs.read(&summary.run_id, |record| match (record.attempt, record.event) {
            (_, Event::RunStarted(started)) => {
                let tasks: Vec<IgnoredAny> = started.input.decode().unwrap_or_default();
                results = vec![TaskResult::Unfinished; tasks.len()];
            }
            (Some(attempt), Event::StepFinished(finished)) => {
                let index = match item_index(&attempt.node_id) {
                    Some(index) => index,
                    None if summary.workflow_name == super::machine::CHAIN.name => done,
                    None => return,
                };
                let Some(result) = results.get_mut(index) else { return };
                done += usize::from(finished.output.is_some());
                *result = match finished.output.map(|output| output.decode()) {
                    Some(Ok(handoff)) => TaskResult::Done(handoff),
                    Some(Err(error)) => TaskResult::Failed(error.to_string()),
                    None => TaskResult::Failed(finished.error.unwrap_or_default()),
                };
            }
            _ => {}
        })?;
        Ok(Self { results, summary })
    }
}

fn item_index(step: &str) -> Option<usize> {
    step.strip_suffix(']')?.split_once('[')?.1.parse().ok()
}

impl TaskResult {
    /// The handoff of a task that is done.
    pub fn handoff(&self) -> Option<&Handoff> {
        match self {
            Self::Done(handoff) => Some(handoff),
            Self::Failed(_) | Self::Unfinished => None,
        }
    }
}

impl fmt::Display for TaskResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Done(handoff) => handoff.fmt(f),
            Self::Failed(why) => write!(f, "The task failed: {why}"),
            Self::Unfinished => f.write_str("The task did not finish."),
        }
    }
}
