//! Where a machine keeps one node's outputs.

use std::sync::Arc;

use serde::de::DeserializeOwned;

use crate::Json;

/// Outputs enter only as JSON, so a live run holds exactly what a resumed one would.
pub trait Slot {
    /// Makes `output` the latest one. An error changes nothing.
    fn accept(&mut self, output: &Json) -> serde_json::Result<()>;

    /// A failed repeat hides the latest output, and a retry of that repeat shows it again.
    fn set_hidden(&mut self, hidden: bool);
}

/// The slot of a node whose history nothing reads.
pub struct Latest<T> {
    output: Option<Arc<T>>,
    hidden: bool,
}

impl<T> Latest<T> {
    pub fn optional(&self) -> Option<&T> {
        self.output.as_deref().filter(|_| !self.hidden)
    }

    pub fn required(&self) -> &T {
        self.optional().expect("`workflow!` proved that this node has succeeded on every path")
    }
}

impl<T: DeserializeOwned> Slot for Latest<T> {
    fn accept(&mut self, output: &Json) -> serde_json::Result<()> {
        *self = Self { output: Some(Arc::new(output.decode()?)), hidden: false };
        Ok(())
    }

    fn set_hidden(&mut self, hidden: bool) {
        self.hidden = hidden;
    }
}

impl<T> Default for Latest<T> {
    fn default() -> Self {
        Self { output: None, hidden: false }
    }
}

impl<T> Clone for Latest<T> {
    fn clone(&self) -> Self {
        Self { output: self.output.clone(), hidden: self.hidden }
    }
}

/// The slot of a node that something reads as `Vec<_>`.
pub struct History<T> {
    latest: Latest<T>,
    all: Vec<Arc<T>>,
}

impl<T> History<T> {
    pub fn optional(&self) -> Option<&T> {
        self.latest.optional()
    }

    pub fn required(&self) -> &T {
        self.latest.required()
    }

    pub fn all(&self) -> Vec<&T> {
        self.all.iter().map(Arc::as_ref).collect()
    }
}

impl<T: DeserializeOwned> Slot for History<T> {
    fn accept(&mut self, output: &Json) -> serde_json::Result<()> {
        self.latest.accept(output)?;
        self.all.extend(self.latest.output.clone());
        Ok(())
    }

    fn set_hidden(&mut self, hidden: bool) {
        self.latest.set_hidden(hidden);
    }
}

impl<T> Default for History<T> {
    fn default() -> Self {
        Self { latest: Latest::default(), all: Vec::new() }
    }
}

impl<T> Clone for History<T> {
    fn clone(&self) -> Self {
        Self { latest: self.latest.clone(), all: self.all.clone() }
    }
}
