//! An adapter's own files.

use std::{fs, io, os::unix::fs::PermissionsExt, path::PathBuf};

use serde::{Serialize, de::DeserializeOwned};
use tempfile::TempDir;
use typed_workflow_core::agent::Session;

/// What must be known of a conversation when a later process reopens it, with its file in the
/// run's bundle. A run in memory has no file.
pub(crate) struct Kept<T> {
    pub value: T,
    path: Option<PathBuf>,
}

impl<T: Default + Serialize + DeserializeOwned> Kept<T> {
    /// The saved value for a conversation that is `reopened`, and otherwise a new one.
    pub fn open(session: &Session, file: &str, reopened: bool) -> Self {
        let path = session.dir().map(|dir| dir.join(file));
        if let Some(stale) = path.as_ref().filter(|_| !reopened) {
            let _ = fs::remove_file(stale);
        }
        let saved = path.as_ref().and_then(|path| fs::read(path).ok());
        let value = saved.and_then(|json| serde_json::from_slice(&json).ok());
        Self { value: value.unwrap_or_default(), path }
    }

    pub fn save(&self) {
        let write = |path: &PathBuf| -> io::Result<()> {
            let draft = path.with_extension("new");
            fs::write(&draft, serde_json::to_vec(&self.value)?)?;
            fs::rename(draft, path)
        };
        // If the disk is failing, the journal beside this file stops the run.
        let _ = self.path.as_ref().map(write);
    }
}

/// A new temporary folder that only its owner can enter.
pub(crate) fn private_dir() -> io::Result<TempDir> {
    let owner_only = fs::Permissions::from_mode(0o700);
    tempfile::Builder::new().prefix("typed-workflow-").permissions(owner_only).tempdir()
}
