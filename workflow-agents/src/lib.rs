//! Adapters for real coding agents. Use them through the `typed-workflow` crate.

mod child;
mod handoff;
mod lines;
mod model_error;
mod pi;
mod program;
mod roles;
mod stderr;
mod subagent;
mod tasks;

pub use handoff::{FileRef, Handoff, HandoffVersion};
pub use pi::{Pi, PiConversation};
pub use roles::{RoleError, RoleFile, Roles};
pub use tasks::{Chain, Parallel, Task, TaskReport, TaskResult, chain, parallel, single};
#[doc(hidden)]
pub use {handoff::compact, subagent::subagent};
