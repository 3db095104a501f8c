//! Starts `workflow` commands for the viewer. A run that one goes on with outlives the viewer.

use std::{
    env, io,
    os::unix::process::CommandExt,
    path::Path,
    process::{Command, Stdio},
    sync::mpsc::{Receiver, Sender, channel},
    thread,
};

use crate::exit;

pub struct Errands<'a> {
    runs_dir: &'a Path,
    refusals: (Sender<String>, Receiver<String>),
}

impl<'a> Errands<'a> {
    pub fn new(runs_dir: &'a Path) -> Self {
        Self { runs_dir, refusals: channel() }
    }

    pub fn send(&self, command: &str, run_id: &str, words: &[&str]) -> io::Result<()> {
        let mut errand = Command::new(env::current_exe()?);
        errand
            .args([command, "--quiet", "--runs-dir"])
            .arg(self.runs_dir)
            .args(["--", run_id])
            .args(words);
        // A group of its own keeps the terminal's signals from it.
        errand.process_group(0).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
        let (child, refusals) = (errand.spawn()?, self.refusals.0.clone());
        let wait = move || {
            let ended = child.wait_with_output().ok();
            // Every other ending is in the journal, and so on the screen.
            if let Some(refused) = ended.filter(|it| it.status.code() == Some(exit::REFUSED.into()))
            {
                let said = String::from_utf8_lossy(&refused.stderr);
                let last = &said[said.rfind("\nerror: ").unwrap_or(0)..];
                let _ = refusals.send(last.split_whitespace().collect::<Vec<_>>().join(" "));
            }
        };
        thread::Builder::new().spawn(wait).map(drop)
    }

    /// Why a command that was sent did nothing.
    pub fn refusal(&self) -> Option<String> {
        self.refusals.1.try_recv().ok()
    }
}
