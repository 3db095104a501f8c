//! The lines of `trace.ndjson`. These types are the format: docs/run-bundles.md describes them.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{Graph, Timestamp};
use crate::{
    Json, Outcome, Receipt, Status, Usage,
    agent::{Allow, Permission},
    json::present,
};

/// One line of a journal.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Record {
    /// The line's number, from 1.
    pub seq: u64,
    /// When it was recorded.
    pub at: Timestamp,
    /// The attempt that the event belongs to, if it is a step's.
    #[serde(flatten)]
    pub attempt: Option<Attempt>,
    /// What happened.
    #[serde(flatten)]
    pub event: Event,
}

/// One try at one visit of a node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    /// The node's name, after those of the calls that lead to it: `review` or `call/review`.
    pub node_id: Arc<str>,
    /// Fresh for each attempt.
    pub attempt_id: Arc<str>,
}

macro_rules! events {
    ($($(#[$doc:meta])* $name:literal => $variant:ident($body:ty),)*) => {
        /// What a journal line says.
        #[derive(Clone, Debug, Serialize)]
        #[serde(tag = "type")]
        #[non_exhaustive]
        pub enum Event {
            $($(#[$doc])* #[serde(rename = $name)] $variant($body),)*
        }

        impl Event {
            /// `None` for a type that this release does not know. A derived `Deserialize` would
            /// buffer the line, which raw JSON does not survive.
            pub(super) fn parse(name: &str, line: &str) -> serde_json::Result<Option<Self>> {
                Ok(match name {
                    $($name => Some(Self::$variant(serde_json::from_str(line)?)),)*
                    _ => None,
                })
            }
        }
    };
}

events! {
    /// Always the first line.
    "run_started" => RunStarted(Box<RunStarted>),
    /// A process took up a run that had stopped.
    "run_resumed" => RunResumed(RunResumed),
    /// The run is paused, interrupted or waiting for an answer, and can go on.
    "run_suspended" => RunSuspended(RunSuspended),
    /// The run has its result.
    "run_finished" => RunFinished(RunFinished),
    /// The run's conversation was opened.
    "conversation_opened" => ConversationOpened(ConversationOpened),
    /// A step is about to touch the world.
    "step_started" => StepStarted(StepStarted),
    /// A step's `status`, or a checkpoint's `summary`.
    "step_status" => StepStatus(Note),
    /// A step's prompt went to the agent.
    "step_prompted" => StepPrompted(StepPrompted),
    /// The agent ended its turn with no accepted output, and was reminded.
    "step_nudged" => StepNudged(Note),
    /// The provider is busy, and the step goes on after a delay.
    "step_delayed" => StepDelayed(Note),
    /// A model request's cost.
    "step_usage" => StepUsage(Usage),
    /// A person decided a tool call, or `--allow` or a role refused one.
    "permission_decided" => PermissionDecided(PermissionDecided),
    /// A submission was turned down.
    "submission_rejected" => SubmissionRejected(Rejected),
    /// A submission was accepted while the agent's turn was still going.
    "submission_accepted" => SubmissionAccepted(Accepted),
    /// An accepted output no longer stands, because the agent went on to work that nobody could allow.
    "submission_withdrawn" => SubmissionWithdrawn(Note),
    /// An `ask` put its question.
    "step_asked" => StepAsked(Question),
    /// A `wait` fixed its end.
    "step_sleeping" => StepSleeping(Sleep),
    /// A `call` began its child.
    "call_entered" => CallEntered(CallEntered),
    /// A `parallel` or an `each` shared its work out.
    "step_spread" => StepSpread(Spread),
    /// A step has its outcome.
    "step_finished" => StepFinished(StepFinished),
}

/// See [`Event::RunStarted`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RunStarted {
    /// The version of the bundle format.
    pub format: u32,
    /// The run's id.
    pub run_id: String,
    /// The workflow's run name.
    pub workflow_name: String,
    /// The run's title, if the workflow gives one.
    pub title: Option<String>,
    /// The run's input.
    pub input: Json,
    /// How the run was set up.
    pub settings: Settings,
    /// The graph at that time.
    pub graph: Graph,
    /// The process that holds the run.
    pub pid: u32,
}

/// See [`Event::RunResumed`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RunResumed {
    /// Whether a step that failed or was cut off may run again.
    pub retry: bool,
    /// How the run is set up from here on.
    pub settings: Settings,
    /// The graph from here on, if it has changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub graph: Option<Box<Graph>>,
    /// The process that holds the run.
    pub pid: u32,
}

/// What a resumed run keeps unless it is told otherwise.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Settings {
    /// The working directory.
    pub cwd: PathBuf,
    /// Whether each step is synced to stable storage.
    pub sync: bool,
    /// The level that the agent is held to.
    pub allow: Option<Allow>,
    /// The model for nodes that choose none.
    pub model: Option<String>,
    /// The thinking level for nodes that choose none.
    pub thinking: Option<String>,
    /// The cost at which the run pauses.
    pub max_cost_usd: Option<f64>,
    /// The tokens at which the run pauses.
    pub max_tokens: Option<u64>,
    /// Whatever the host saved with [`Engine::label`](crate::Engine::label).
    pub labels: BTreeMap<String, String>,
}

/// See [`Event::RunSuspended`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RunSuspended {
    /// `paused`, `interrupted` or `waiting`.
    pub status: Status,
    /// The cause, unless it was a request or a question.
    pub error: Option<String>,
}

/// See [`Event::RunFinished`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RunFinished {
    /// `completed`, `failed`, `timed_out`, `cancelled`, or `waiting` at a checkpoint.
    pub status: Status,
    /// The last step's bare output, if the run reached `end` or a checkpoint.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub final_output: Option<Json>,
    /// Why it did not.
    pub error: Option<String>,
    /// The checkpoint.
    pub waiting_on: Option<String>,
}

impl RunFinished {
    pub(crate) fn unsuccessful(outcome: Outcome, error: Option<String>) -> Self {
        Self { status: outcome.into(), final_output: None, error, waiting_on: None }
    }
}

/// See [`Event::ConversationOpened`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ConversationOpened {
    /// What the agent needs to reopen it.
    pub key: Option<String>,
    /// What it knows of the run so far.
    pub history: History,
}

/// What a conversation knows of the run when it opens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum History {
    /// It is the run's first.
    New,
    /// It is the earlier one.
    Reopened,
    /// The earlier one could not be reopened, so this one gets a recap of the accepted steps.
    Recap,
}

/// See [`Event::StepStarted`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StepStarted {
    /// Whether this is another attempt at the same visit, after a failure or a cut-off.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub again: bool,
}

/// A line of text about a step.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Note {
    /// The text.
    pub text: String,
}

/// See [`Event::StepPrompted`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct StepPrompted {
    /// The whole prompt, with its contract.
    pub prompt_text: String,
}

/// See [`Event::PermissionDecided`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PermissionDecided {
    /// What the agent wanted to do.
    #[serde(flatten)]
    pub permission: Permission,
    /// Whether it could.
    pub granted: bool,
    /// Who said so.
    pub by: DecidedBy,
}

/// Who decided a tool call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DecidedBy {
    /// The level that the agent is held to.
    Allow,
    /// A subagent's role, or its node's lack of `writes`.
    Role,
    /// A person who was asked.
    Person,
}

/// See [`Event::SubmissionRejected`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rejected {
    /// What the model was told.
    pub reason: String,
    /// The start and end of what it sent.
    pub submitted: String,
}

/// See [`Event::SubmissionAccepted`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Accepted {
    /// The step's output.
    pub output: Json,
}

/// What an `ask` wants to know.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Question {
    /// The question.
    pub prompt_text: String,
    /// The answers to pick from. Empty if the node has an `output` type.
    pub choices: Vec<String>,
    /// The shape of an answer.
    pub expected: String,
    /// When the question lapses.
    pub deadline: Option<Timestamp>,
    /// The answer that stands then.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub default: Option<Json>,
}

/// See [`Event::StepSleeping`].
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sleep {
    /// When the wait is over.
    pub until: Timestamp,
    /// When its `timeout` passes.
    pub deadline: Option<Timestamp>,
}

/// See [`Event::CallEntered`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CallEntered {
    /// The child's input.
    pub input: Json,
    /// Whether the child of the last attempt goes on from where it failed.
    pub reopened: bool,
    /// When the call's `timeout` passes.
    pub deadline: Option<Timestamp>,
}

/// See [`Event::StepSpread`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Spread {
    /// The items of an `each`. A later attempt at the same visit goes on with those of the first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub items: Option<Vec<Json>>,
    /// When a `parallel`'s `timeout` passes.
    pub deadline: Option<Timestamp>,
}

/// See [`Event::StepFinished`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct StepFinished {
    /// How it ended.
    pub outcome: Outcome,
    /// Present if it succeeded.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub output: Option<Json>,
    /// Present if it did not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Present for an `action` or a `shell` step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub receipt: Option<Receipt>,
    /// Present for an `ask` that has its answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answered_by: Option<AnsweredBy>,
}

impl StepFinished {
    pub(crate) fn ok(output: Json) -> Self {
        let (outcome, output) = (Outcome::Ok, Some(output));
        Self { outcome, output, error: None, receipt: None, answered_by: None }
    }

    pub(crate) fn cancelled() -> Self {
        Self::unsuccessful(Outcome::Cancelled, "cancelled")
    }

    pub(crate) fn unsuccessful(outcome: Outcome, error: impl Into<String>) -> Self {
        Self { outcome, output: None, error: Some(error.into()), receipt: None, answered_by: None }
    }
}

/// Where an `ask` got its answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AnsweredBy {
    /// A person gave it.
    Person,
    /// No person gave it: the deadline passed, and the node's `default` stood.
    Default,
}
