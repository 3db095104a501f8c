use serde::{Deserialize, Serialize};

use super::{Attempt, Event, Question, Record, Settings, Timestamp};
use crate::{Json, Status, Usage, json::present};

/// Where a run stands. Its size does not grow with the run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Summary {
    /// The run's id.
    pub run_id: String,
    /// The workflow's run name.
    pub workflow_name: String,
    /// The run's title, if the workflow gives one.
    pub title: Option<String>,
    /// The run's status.
    pub status: Status,
    /// Whether it has its result. A checkpoint has, and a question has not; both are `waiting`.
    pub finished: bool,
    /// The last step's bare output, once the run has reached `end` or a checkpoint.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub final_output: Option<Json>,
    /// Why it failed or stopped.
    pub error: Option<String>,
    /// The checkpoint or `ask` at which it is waiting.
    pub waiting_on: Option<String>,
    /// The question that has no answer yet.
    pub question: Option<Question>,
    /// The attempt that started last.
    pub last_attempt: Option<Attempt>,
    /// How many visits have begun, those inside calls included.
    pub visits: u64,
    /// What all of its steps cost.
    pub usage: Usage,
    /// How many tool calls were refused.
    pub refusals: u64,
    /// How it is set up.
    pub settings: Settings,
    /// The process that holds it, or held it last.
    pub pid: u32,
    /// The time of its first event.
    pub started_at: Timestamp,
    /// The time of its last event.
    pub updated_at: Timestamp,
}

impl Summary {
    pub(crate) fn new(run_id: &str) -> Self {
        Self {
            run_id: run_id.into(),
            workflow_name: String::new(),
            title: None,
            status: Status::Running,
            finished: false,
            final_output: None,
            error: None,
            waiting_on: None,
            question: None,
            last_attempt: None,
            visits: 0,
            refusals: 0,
            usage: Usage::default(),
            settings: Settings::default(),
            pid: 0,
            started_at: Timestamp::default(),
            updated_at: Timestamp::default(),
        }
    }

    pub(crate) fn apply(&mut self, record: &Record) {
        self.updated_at = record.at;
        match &record.event {
            Event::RunStarted(started) => {
                self.workflow_name.clone_from(&started.workflow_name);
                self.title.clone_from(&started.title);
                self.started_at = record.at;
                (self.settings, self.pid) = (started.settings.clone(), started.pid);
            }
            Event::RunResumed(resumed) => {
                (self.status, self.finished) = (Status::Running, false);
                (self.error, self.waiting_on) = (None, None);
                (self.settings, self.pid) = (resumed.settings.clone(), resumed.pid);
            }
            Event::RunSuspended(suspended) => {
                (self.status, self.error) = (suspended.status, suspended.error.clone());
                let asking = self.last_attempt.as_ref().filter(|_| self.status == Status::Waiting);
                self.waiting_on = asking.map(|attempt| attempt.node_id.to_string());
            }
            Event::RunFinished(finished) => {
                (self.status, self.finished, self.question) = (finished.status, true, None);
                self.final_output.clone_from(&finished.final_output);
                self.error.clone_from(&finished.error);
                self.waiting_on.clone_from(&finished.waiting_on);
            }
            Event::StepStarted(started) => {
                self.visits += u64::from(!started.again);
                self.last_attempt.clone_from(&record.attempt);
                self.question = None;
            }
            Event::StepAsked(question) => self.question = Some(question.clone()),
            Event::StepFinished(_) => self.question = None,
            Event::PermissionDecided(decided) => self.refusals += u64::from(!decided.granted),
            Event::StepUsage(usage) => self.usage += *usage,
            _ => {}
        }
    }
}
