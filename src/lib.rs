//! Multi-step coding-agent workflows, checked at compile time and run durably.

pub use typed_workflow_core::*;

/// Adapters for real coding agents.
#[cfg(feature = "agents")]
pub use typed_workflow_agents as agents;

#[cfg(feature = "cli")]
pub use typed_workflow_cli::{CommandLine, main, main_with};
