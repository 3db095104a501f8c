//! The two extensions that pi is started with, and their files.

use std::{
    ffi::OsString,
    fs::{self, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use serde_json::json;
use tempfile::TempDir;
use typed_workflow_core::agent::tool;

const SOURCES: [(&str, &str); 2] =
    [("bridge.ts", include_str!("bridge.ts")), ("unattended.ts", include_str!("unattended.ts"))];

/// The extensions, written where pi can load them.
pub(super) struct Extensions {
    pub dir: PathBuf,
    /// The title of the bridge's dialogs. It is random, so no other extension's can share it.
    pub channel: String,
    _temporary: Option<TempDir>,
}

impl Extensions {
    /// Writes them into `dir`, or else into a private folder that lasts as long as this value.
    pub fn write(dir: Option<&Path>) -> io::Result<Self> {
        let (dir, temporary) = match dir {
            Some(dir) => (dir.to_owned(), None),
            None => {
                let temporary = tempfile::Builder::new()
                    .prefix("typed-workflow-")
                    .permissions(Permissions::from_mode(0o700))
                    .tempdir()?;
                (temporary.path().to_owned(), Some(temporary))
            }
        };
        let channel = format!("typed-workflow-{:016x}", fastrand::u64(..));
        let settings = json!({
            "channel": channel,
            "name": tool::NAME,
            "description": tool::DESCRIPTION,
            "parameters": tool::schema(),
        });
        fs::write(dir.join("bridge.json"), settings.to_string())?;
        for (name, source) in SOURCES {
            fs::write(dir.join(name), source)?;
        }
        Ok(Self { dir, channel, _temporary: temporary })
    }

    /// The options that load them, ahead of the user's own.
    pub fn args(&self) -> impl Iterator<Item = OsString> {
        SOURCES.iter().flat_map(|(name, _)| ["--extension".into(), self.dir.join(name).into()])
    }
}
