//! Starts `workflow` commands for the viewer. A run that one goes on with outlives the viewer.

use std::{
    env, io,
    os::unix::process::CommandExt,
    path::Path,
    process::{Command, Output, Stdio},
    sync::mpsc::{Receiver, Sender, channel},
    thread,
};

use crate::exit;

pub struct Errands<'a> {
    runs_dir: &'a Path,
    complaints: (Sender<String>, Receiver<String>),
}

impl<'a> Errands<'a> {
    pub fn new(runs_dir: &'a Path) -> Self {
        Self { runs_dir, complaints: channel() }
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
        let (child, complaints) = (errand.spawn()?, self.complaints.0.clone());
        let wait = move || {
            if let Some(complaint) = child.wait_with_output().ok().as_ref().and_then(complaint) {
                let _ = complaints.send(complaint);
            }
        };
        thread::Builder::new().spawn(wait).map(drop)
    }

    /// What went wrong with a command that was sent.
    pub fn complaint(&self) -> Option<String> {
        self.complaints.1.try_recv().ok()
    }
}

/// What a command has to say that is not in the journal, and so not on the screen.
fn complaint(ended: &Output) -> Option<String> {
    let said = String::from_utf8_lossy(&ended.stderr);
    let text = match ended.status.code().and_then(|code| u8::try_from(code).ok()) {
        Some(exit::DONE | exit::FAILED | exit::UNFINISHED | exit::TIMED_OUT | exit::CANCELLED) => {
            said.lines().rfind(|line| line.starts_with("warning: "))?.to_owned()
        }
        Some(exit::REFUSED) => said[said.rfind("\nerror: ").unwrap_or(0)..].to_owned(),
        _ => format!("the workflow crashed, with {}. {said}", ended.status),
    };
    Some(text.split_whitespace().collect::<Vec<_>>().join(" "))
}
