//! Multi-step coding-agent workflows, checked at compile time and run durably.

pub use typed_workflow_core::*;
