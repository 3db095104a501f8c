//! Ends the processes that have left an agent's process group.
//!
//! Agents start each command in a group or session of its own, and do not always end it. What all
//! their descendants share is the environment, so a variable there marks them.

use std::{io, path::Path, process::Stdio, time::Duration};

use tokio::{io::AsyncWriteExt, process::Command, time::timeout};
use typed_workflow_core::agent::{Process, Session};

/// For a process that KILL does not end, such as one that is stuck in a disk's driver.
const PATIENCE: Duration = Duration::from_secs(2);

/// A process of its own, so that it also sweeps when this is dropped or the program dies.
pub(super) struct Sweeper {
    /// The variable, to be set to 1. A workflow that an agent starts adds another.
    pub mark: String,
    process: Option<Process>,
}

impl Sweeper {
    /// It also removes `dir`.
    pub fn start(session: &Session, dir: &Path) -> io::Result<Self> {
        let mark = format!("TYPED_WORKFLOW_AGENT_{:016X}", fastrand::u64(..));
        let mut command = Command::new("/bin/sh");
        command.args(["-c", include_str!("sweep.sh"), "sweep", &mark]).arg(dir).current_dir("/");
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self { mark, process: Some(session.spawn(&mut command)?) })
    }

    /// Returns when the marked processes are gone.
    pub async fn sweep(&mut self) {
        let Some(mut process) = self.process.take() else { return };
        if let Some(stdin) = &mut process.child.stdin
            && stdin.write_all(b"\n").await.is_ok()
        {
            let _ = timeout(PATIENCE, process.child.wait()).await;
        }
        process.kill().await;
    }
}
