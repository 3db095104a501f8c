//! What a node asks the engine to do, once its keys are evaluated.

use std::time::Duration;

use super::Assignment;
use crate::{Json, Result, ShellResult, agent::Model};

pub enum Work<'a> {
    /// A `compute` or an `action` has already given its output.
    Done(Json),
    /// An `agent` or a `decision`.
    Agent {
        prompt: String,
        model: Model,
        validate: Option<Validate<'a>>,
    },
    Subagent {
        prompt: String,
        model: Model,
        /// Relative to the run's directory.
        cwd: Option<String>,
        validate: Option<Validate<'a>>,
    },
    /// A subagent whose role and `writes` are not its node's own.
    Assigned {
        assignment: Assignment,
        prompt: String,
        cwd: Option<String>,
    },
    Shell {
        command: Command,
        parse: Option<Parse<'a>>,
    },
    Checkpoint {
        summary: String,
        output: Json,
    },
    Ask {
        prompt: String,
        default: Option<Json>,
    },
    Wait(Duration),
    /// Holds the child's input.
    Call(Json),
}

/// Gets a submission that fits the output type, and gives the output to keep.
pub type Validate<'a> = Box<dyn Fn(&Json) -> Result<Json> + Send + Sync + 'a>;

pub type Parse<'a> = Box<dyn FnOnce(ShellResult) -> Result<Json> + Send + 'a>;

#[derive(Default)]
pub struct Command {
    /// The program, then its arguments.
    pub argv: Vec<String>,
    /// Relative to the run's directory.
    pub cwd: Option<String>,
    pub env: Vec<(&'static str, String)>,
    pub stdin: Option<String>,
    pub allow_failure: bool,
    /// Characters kept of each stream, where the node sets it.
    pub max_output: Option<usize>,
}
