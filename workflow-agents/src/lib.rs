//! Adapters for real coding agents. Use them through the `typed-workflow` crate.

mod child;
mod lines;
mod model_error;
mod pi;
mod program;
mod stderr;

pub use pi::{Pi, PiConversation};
