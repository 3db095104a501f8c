//! The journal, a run's one record, and the views that are folded from it.

mod activity;
mod event;
mod graph;
mod progress;
mod reader;
mod steps;
mod summary;
mod timestamp;

pub use activity::Logged;
pub use event::*;
pub use graph::{Graph, GraphEdge, GraphNode};
pub use progress::Progress;
pub(crate) use reader::{Reader, Tail};
pub use steps::Step;
pub(crate) use steps::Steps;
pub use summary::Summary;
pub use timestamp::Timestamp;

/// The version of the bundle format that this release writes.
pub const FORMAT: u32 = 1;
