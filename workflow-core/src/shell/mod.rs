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
use signal_hook::consts::{SIGHUP, SIGINT, SIGKILL, SIGTERM};
use tokio::io::AsyncWriteExt;

use crate::{
    Receipt,
    engine::{Step, Stop},
    machine::Command,
    process::{Exit, Launcher, Process},
    text::excerpt,
};

/// Characters kept of each stream, unless the node sets `max_output`.
const DEFAULT_MAX_OUTPUT: usize = 1_000_000;

/// How long output is still read after the command has exited, if a child of it holds the pipes.
const DRAIN: Duration = Duration::from_millis(250);

/// Characters of each stream in the receipt of a failed command, and of one in its error.
const RECEIPT_OUTPUT: usize = 8_000;
const ERROR_OUTPUT: usize = 1_000;

/// How long a command that seems to have been told to stop waits for us to be told too.
const SHUTDOWN_LAG: Duration = Duration::from_millis(500);

/// A command that has run, or could not.
pub(crate) struct Ran {
    pub result: ShellResult,
    /// Why its step gives no output, in the terms of the node's `allow_failure`.
    pub stop: Option<Stop>,
    argv: Vec<String>,
    cwd: String,
}

pub(crate) async fn run(command: Command, step: &Step<'_>) -> Ran {
    let run_dir = step.place.cx.cwd();
    let cwd = command.cwd.as_ref().map_or(run_dir.into(), |cwd| run_dir.join(cwd));
    let max = command.max_output.unwrap_or(DEFAULT_MAX_OUTPUT);
    let (mut stdout, mut stderr) = (Capture::new(max), Capture::new(max));
    let began = Instant::now();
    let (status, stop) = match spawn(&command, &cwd, &step.ledger.launcher) {
        Ok(process) => {
            watch(process, command.stdin.as_deref(), [&mut stdout, &mut stderr], step).await
        }
        Err(why) => (None, Some(Stop::Failed(why))),
    };
    let result = ShellResult {
        stdout: stdout.into_text(),
        stderr: stderr.into_text(),
        exit_code: status.and_then(|status| status.code()),
        signal: status.and_then(|status| status.signal()).map(signal_name),
        duration: began.elapsed(),
    };
    let stop = stop.or_else(|| bad_exit(&command, &result).map(Stop::Failed));
    Ran { result, stop, argv: command.argv, cwd: cwd.to_string_lossy().into() }
}

impl Ran {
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

async fn watch(
    mut process: Process,
    input: Option<&str>,
    [stdout, stderr]: [&mut Capture; 2],
    step: &Step<'_>,
) -> (Option<ExitStatus>, Option<Stop>) {
    let stdin = process.child.stdin.take();
    let (mut out, mut err) = (process.child.stdout.take(), process.child.stderr.take());
    let feed = async {
        if let Some((mut stdin, input)) = stdin.zip(input) {
            // A command need not read all of its input.
            let _ = stdin.write_all(input.as_bytes()).await;
        }
    };
    let (ended, drained) = {
        let mut pump = pin!(async {
            tokio::join!(feed, stdout.fill(out.as_mut()), stderr.fill(err.as_mut()));
        });
        let mut end = pin!(end(&mut process, step));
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

/// Unless the command ends by itself, its whole group is gone when this returns.
async fn end(process: &mut Process, step: &Step<'_>) -> (Option<ExitStatus>, Option<Stop>) {
    let exit = tokio::select! {
        biased;
        exit = process.exit() => Ok(exit),
        stop = step.stopped() => Err(stop),
    };
    let stop = match exit {
        // At a shutdown the command is signalled as we are, and its exit says nothing of its work.
        Ok(Exit::Ended(status)) if step.is_interrupted(shutdown_lag(status)).await => {
            Stop::Interrupted
        }
        Ok(Exit::Ended(status)) => {
            process.release().await;
            return (Some(status), None);
        }
        Ok(Exit::WantsTerminal) => Stop::failed(
            "the command tried to use the terminal, as for a password; give it its input through `stdin` or `env`",
        ),
        Ok(Exit::Lost(error)) => Stop::Failed(format!("lost the command: {error}")),
        Err(stop) => stop,
    };
    process.terminate().await;
    (process.child.wait().await.ok(), Some(stop))
}

fn shutdown_lag(status: ExitStatus) -> Duration {
    // A shell reports a child's signal as 128 more.
    match status.signal().or(status.code().map(|code| code - 128)) {
        Some(SIGHUP | SIGINT | SIGTERM | SIGKILL) => SHUTDOWN_LAG,
        _ => Duration::ZERO,
    }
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
