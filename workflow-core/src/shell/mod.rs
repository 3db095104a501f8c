//! Shell steps: one command, in a process group of its own, with bounded output.

mod capture;
mod result;

use std::{
    io,
    os::unix::process::ExitStatusExt,
    path::Path,
    pin::pin,
    process::{ExitStatus, Stdio},
    time::{Duration, Instant},
};

use capture::Capture;
pub use result::ShellResult;
use tokio::io::AsyncWriteExt;

use crate::{
    Receipt,
    machine::Command,
    process::{Launcher, Process},
    text::excerpt,
};

/// Characters kept of each stream, unless the node sets `max_output`.
const DEFAULT_MAX_OUTPUT: usize = 1_000_000;

/// How long output is still read after the command has exited, if a child of it holds the pipes.
const DRAIN: Duration = Duration::from_millis(250);

/// Characters of each stream in the receipt of a failed command, and of one in its error.
const RECEIPT_OUTPUT: usize = 8_000;
const ERROR_OUTPUT: usize = 1_000;

/// A command that has run, or could not.
pub(crate) struct Ran<H> {
    pub result: ShellResult,
    /// What went wrong, in the terms of the node's `allow_failure`.
    pub fault: Option<Fault<H>>,
    argv: Vec<String>,
    cwd: String,
}

pub(crate) enum Fault<H> {
    Failed(String),
    /// `halt` came first, and the command's whole group is gone.
    Halted(H),
}

pub(crate) async fn run<H>(
    command: Command,
    run_dir: &Path,
    launcher: &Launcher,
    halt: impl Future<Output = H>,
) -> Ran<H> {
    let cwd = command.cwd.as_ref().map_or(run_dir.into(), |cwd| run_dir.join(cwd));
    let max = command.max_output.unwrap_or(DEFAULT_MAX_OUTPUT);
    let (mut stdout, mut stderr) = (Capture::new(max), Capture::new(max));
    let began = Instant::now();
    let (status, fault) = match spawn(&command, &cwd, launcher) {
        Ok(process) => {
            watch(process, command.stdin.as_deref(), [&mut stdout, &mut stderr], halt).await
        }
        Err(why) => (None, Some(Fault::Failed(why))),
    };
    let result = ShellResult {
        stdout: stdout.into_text(),
        stderr: stderr.into_text(),
        exit_code: status.and_then(|status| status.code()),
        signal: status.and_then(|status| status.signal()).map(signal_name),
        duration: began.elapsed(),
    };
    let fault = fault.or_else(|| bad_exit(&command, &result).map(Fault::Failed));
    Ran { result, fault, argv: command.argv, cwd: cwd.to_string_lossy().into() }
}

impl<H> Ran<H> {
    /// With the start and end of the output, which the receipt of a step that succeeds drops.
    pub fn receipt(&self) -> Receipt {
        Receipt {
            command: self.argv.clone(),
            cwd: Some(self.cwd.clone()),
            exit_code: self.result.exit_code,
            signal: self.result.signal.clone(),
            stdout: excerpt(&self.result.stdout, RECEIPT_OUTPUT).into(),
            stderr: excerpt(&self.result.stderr, RECEIPT_OUTPUT).into(),
            ..Receipt::default()
        }
    }
}

fn spawn(command: &Command, cwd: &Path, launcher: &Launcher) -> Result<Process, String> {
    let (program, arguments) = command.argv.split_first().ok_or("the command is empty")?;
    // A failed spawn says "not found" of the program and of the directory alike.
    if !cwd.is_dir() {
        return Err(format!(
            "cannot run `{program}`: its cwd, {}, is not a directory",
            cwd.display()
        ));
    }
    let mut child = tokio::process::Command::new(program);
    child.args(arguments).current_dir(cwd).env("PWD", cwd).envs(command.env.iter().cloned());
    child.stdin(command.stdin.as_ref().map_or_else(Stdio::null, |_| Stdio::piped()));
    child.stdout(Stdio::piped()).stderr(Stdio::piped());
    launcher.spawn(&mut child).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => format!("cannot run `{program}`: program not found"),
        io::ErrorKind::ArgumentListTooLong => {
            format!("cannot run `{program}`: {error}; pass long text through `stdin`")
        }
        _ => format!("cannot run `{program}`: {error}"),
    })
}

async fn watch<H>(
    mut process: Process,
    input: Option<&str>,
    [stdout, stderr]: [&mut Capture; 2],
    halt: impl Future<Output = H>,
) -> (Option<ExitStatus>, Option<Fault<H>>) {
    let stdin = process.child.stdin.take();
    let (mut out, mut err) = (process.child.stdout.take(), process.child.stderr.take());
    let feed = async {
        if let Some((mut stdin, input)) = stdin.zip(input) {
            // A command need not read all of its input.
            let _ = stdin.write_all(input.as_bytes()).await;
        }
    };
    let end = async {
        tokio::select! {
            biased;
            status = process.child.wait() => {
                process.release().await;
                match status {
                    Ok(status) => (Some(status), None),
                    Err(error) => (None, Some(Fault::Failed(format!("lost the command: {error}")))),
                }
            }
            halt = halt => {
                process.terminate().await;
                (process.child.wait().await.ok(), Some(Fault::Halted(halt)))
            }
        }
    };
    let (ended, drained) = {
        let mut pump = pin!(async {
            tokio::join!(feed, stdout.fill(out.as_mut()), stderr.fill(err.as_mut()));
        });
        let mut end = pin!(end);
        tokio::select! {
            () = &mut pump => (end.await, true),
            ended = &mut end => (ended, tokio::time::timeout(DRAIN, pump).await.is_ok()),
        }
    };
    if !drained {
        // A server that the command left in the background would die of a closed pipe.
        capture::discard(out);
        capture::discard(err);
    }
    ended
}

fn bad_exit(command: &Command, result: &ShellResult) -> Option<String> {
    let how = match (&result.signal, result.exit_code) {
        (Some(signal), _) => format!("was killed by {signal}"),
        (None, Some(code)) if code != 0 && !command.allow_failure => {
            format!("exited with code {code}")
        }
        (None, _) => return None,
    };
    let program = command.argv.first()?;
    let said =
        [result.stderr.trim(), result.stdout.trim()].into_iter().find(|text| !text.is_empty());
    Some(match said {
        Some(said) => format!("`{program}` {how}: {}", excerpt(said, ERROR_OUTPUT)),
        None => format!("`{program}` {how}"),
    })
}

fn signal_name(number: i32) -> String {
    signal_hook::low_level::signal_name(number)
        .map_or_else(|| format!("signal {number}"), Into::into)
}
