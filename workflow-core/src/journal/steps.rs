use std::{collections::HashMap, sync::Arc};

use serde::Serialize;

use super::{AnsweredBy, Attempt, Event, Record, Rejected, Timestamp};
use crate::{Json, Outcome, Receipt, Status, Usage, agent::Permission};

/// One attempt at a node. An attempt that was cut off is merged into the one that replaced it.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Step {
    /// The node, such as `review` or `call/review`.
    pub node_id: String,
    /// The attempt's id.
    pub attempt_id: String,
    /// Whether it is a further try at the same visit, after one that failed.
    #[serde(skip)]
    pub again: bool,
    /// `None` while it is running, waiting or cut off.
    pub outcome: Option<Outcome>,
    /// Present if it succeeded.
    pub output: Option<Json>,
    /// Present if it did not.
    pub error: Option<String>,
    /// What the agent or the person was asked.
    pub prompt_text: Option<String>,
    /// The node's `status`, or a checkpoint's `summary`.
    pub status: Option<String>,
    /// Present for an `action` or a `shell` step.
    pub receipt: Option<Receipt>,
    /// Present for an `ask` that has its answer.
    pub answered_by: Option<AnsweredBy>,
    /// The submissions that were turned down.
    pub rejected: Vec<Rejected>,
    /// The tool calls that were refused.
    pub refused: Vec<Permission>,
    /// How often the agent was reminded to submit.
    pub nudges: u32,
    /// How often the step was cut off and begun again.
    pub interruptions: u32,
    /// What it cost.
    pub usage: Usage,
    /// When it began.
    pub started_at: Timestamp,
    /// When it ended.
    pub finished_at: Option<Timestamp>,
}

/// Folds a journal into its steps, in the order in which they began.
#[derive(Default)]
pub(crate) struct Steps {
    pub all: Vec<Step>,
    open: HashMap<Arc<str>, usize>,
}

impl Steps {
    pub fn apply(&mut self, record: Record) {
        let Record { at, attempt, event, .. } = record;
        match (attempt, event) {
            (Some(attempt), Event::StepStarted(started)) => self.start(attempt, started.again, at),
            (Some(attempt), event) => self.update(&attempt, event, at),
            (None, Event::RunFinished(finished)) => self.close_all(finished.status, at),
            // A retry goes on inside the calls that the run's end had closed.
            (None, Event::RunResumed(_)) => self.set_open_steps(None, None),
            (None, _) => {}
        }
    }

    fn start(
        &mut self,
        Attempt { node_id, attempt_id }: Attempt,
        again: bool,
        started_at: Timestamp,
    ) {
        let attempt_id = attempt_id.to_string();
        if let Some(&index) = self.open.get(&node_id) {
            self.all[index].attempt_id = attempt_id;
            self.all[index].interruptions += 1;
            return;
        }
        let step =
            Step { node_id: node_id.to_string(), attempt_id, again, started_at, ..Step::default() };
        self.open.insert(node_id, self.all.len());
        self.all.push(step);
    }

    fn update(&mut self, attempt: &Attempt, event: Event, at: Timestamp) {
        let Some(&index) = self.open.get(&attempt.node_id) else { return };
        let step = &mut self.all[index];
        match event {
            Event::StepStatus(note) => step.status = Some(note.text),
            Event::StepPrompted(prompted) => step.prompt_text = Some(prompted.prompt_text),
            Event::StepAsked(question) => step.prompt_text = Some(question.prompt_text),
            Event::PermissionDecided(decided) if !decided.granted => {
                step.refused.push(decided.permission)
            }
            Event::StepNudged(_) => step.nudges += 1,
            Event::StepUsage(usage) => step.usage += usage,
            Event::SubmissionRejected(rejected) => step.rejected.push(rejected),
            Event::StepFinished(finished) => {
                (step.outcome, step.finished_at) = (Some(finished.outcome), Some(at));
                (step.output, step.error) = (finished.output, finished.error);
                (step.receipt, step.answered_by) = (finished.receipt, finished.answered_by);
                self.open.remove(&attempt.node_id);
            }
            _ => {}
        }
    }

    /// A run can end inside a call, or be cancelled while a step is parked or cut off.
    fn close_all(&mut self, status: Status, at: Timestamp) {
        let outcome = match status {
            Status::Waiting => Outcome::Ok,
            Status::Cancelled => Outcome::Cancelled,
            _ => Outcome::Failed,
        };
        self.set_open_steps(Some(outcome), Some(at));
    }

    fn set_open_steps(&mut self, outcome: Option<Outcome>, finished_at: Option<Timestamp>) {
        for &index in self.open.values() {
            (self.all[index].outcome, self.all[index].finished_at) = (outcome, finished_at);
        }
    }
}
