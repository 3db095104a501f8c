use std::{io, path::PathBuf};

use crate::{InputError, Status, agent::AgentError};

/// Why the engine refused a request. None of these changes a run.
///
/// A step that fails is not an error: it is part of the run's [`Report`](crate::Report).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message describes its variant and fields")]
pub enum Error {
    #[error("the workflow `{workflow}` has agent steps, but no agent or script was given")]
    NoAgent { workflow: &'static str },

    #[error(transparent)]
    Agent(#[from] AgentError),

    #[error("the subagent `{step}` cannot run: {reason}")]
    Subagent { step: String, reason: String },

    #[error(transparent)]
    Input(#[from] InputError),

    #[error("the input cannot be saved as JSON and read back: {0}")]
    UnsavableInput(serde_json::Error),

    #[error("cannot work in {}: {cause}", .path.display())]
    Cwd { path: PathBuf, cause: io::Error },

    #[error("no run matches `{pattern}` {place}")]
    NotFound { pattern: String, place: String },

    #[error("`{pattern}` is part of {count} run ids, among them {}; give more of the id", .examples.join(" and "))]
    Ambiguous { pattern: String, count: usize, examples: Vec<String> },

    #[error("run {run_id} is held by process {pid}; wait for it, or pause or cancel the run")]
    Held { run_id: String, pid: u32 },

    #[error("run {run_id} has already ended as {status}{}", retry_hint(*.status))]
    Finished { run_id: String, status: Status },

    #[error("run {run_id} has no failed step to retry, and would end in the same way: {reason}")]
    NothingToRetry { run_id: String, reason: String },

    #[error(
        "run {run_id} has `on cancelled` edges, so its own workflow must cancel it, unless with `--skip-clean-up`"
    )]
    NeedsCleanUp { run_id: String },

    #[error("run {run_id} belongs to the workflow `{recorded}`, not to `{given}`")]
    OtherWorkflow { run_id: String, recorded: String, given: &'static str },

    #[error(
        "run {run_id} no longer fits the workflow at `{step}`: {reason}. \
         Undo that change to go on with this run, or start a new one"
    )]
    Changed { run_id: String, step: String, reason: String },

    #[error("run {run_id} is {status}, and that question is not open")]
    NotAsking { run_id: String, status: Status },

    #[error("that does not answer `{step}`: {reason}")]
    BadAnswer { step: String, reason: String },

    #[error("run {run_id} is damaged at line {line} of trace.ndjson: {reason}")]
    Damaged { run_id: String, line: u64, reason: String },

    #[error("run {run_id} has format version {format}; upgrade typed-workflow to open it")]
    NewerFormat { run_id: String, format: u32 },

    #[error("processes that run {run_id} left behind have not ended; end them and try again")]
    Leftovers { run_id: String },

    #[error("cannot {action}: {cause}")]
    Io { action: String, cause: io::Error },

    #[error("the tokio runtime shut down during run {run_id}, which can be resumed")]
    Shutdown { run_id: String },
}

impl Error {
    pub(crate) fn io(action: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::Io { action: action.into(), cause }
    }
}

fn retry_hint(status: Status) -> &'static str {
    match status {
        Status::Failed | Status::TimedOut => {
            "; `resume --retry` reopens it at the step that failed"
        }
        Status::Waiting => " at a checkpoint, which is final",
        _ => "",
    }
}
