use serde::{Deserialize, Serialize};

/// How far a step has got, as it last told [`Cx::progress`](crate::Cx::progress).
///
/// It is kept beside the journal while the step runs, and no run depends on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Progress {
    /// The units of work that are done.
    pub done: usize,
    /// The units in all, or 0 if that is not known.
    pub total: usize,
}

impl Progress {
    /// The share that is done, from 0 to 1, if the total is known.
    pub fn fraction(self) -> Option<f64> {
        (self.total > 0).then(|| self.done.min(self.total) as f64 / self.total as f64)
    }
}
