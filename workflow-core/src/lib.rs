//! The engine, journal and step contract. Use them through the `typed-workflow` crate.

pub mod agent;
mod cx;
mod json;
#[doc(hidden)]
pub mod machine;
mod outcome;
mod process;
mod shape;
mod shell;
mod text;
mod workflow;

pub use cx::{Cx, StepResult};
pub use json::Json;
pub use outcome::{Failure, Outcome, Receipt, Status, Usage};
pub use shape::InputError;
pub use shell::ShellResult;
pub use workflow::{AgentNode, CallNode, Data, InputOf, Needs, OutputOf, Workflow};

/// The error of a node's closure: anything that `?` or `"text".into()` gives.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// The result of a node's closure.
pub type Result<T, E = BoxError> = std::result::Result<T, E>;
