//! Runs autoimplement in a scratch directory, with a stand-in where the agent would be.

mod stand_in;

use std::{path::Path, process::ExitCode};

use typed_workflow::{CommandLine, Needs, Workflow};

const TASK: &str = "write is_leap_year, with a test";

pub fn rehearse<W: Workflow + Needs<()>>() -> ExitCode {
    let scratch = match tempfile::Builder::new().prefix("autoimplement-").tempdir() {
        Ok(scratch) => scratch,
        Err(error) => {
            eprintln!("error: cannot make a scratch directory: {error}");
            return ExitCode::FAILURE;
        }
    };
    eprintln!(
        "This is a rehearsal. No model is called: a stand-in with canned edits plays the agent.\n\
         The workflow, the files and the test runs are real, in a directory that is then removed.\n"
    );
    let (dir, runs) = (scratch.path(), scratch.path().join("runs"));
    let args = ["run", TASK, "--agent", "stand-in", "--cwd"].map(Path::new);
    let args = args.into_iter().chain([dir, "--runs-dir".as_ref(), &runs]);
    let code = CommandLine::new::<W>().agent("stand-in", stand_in::StandIn).args(args).main();
    println!(
        "\nTo run it on a real agent:\n  \
         cargo run --example autoimplement -- run \"your task\" --agent pi --cwd path/to/project"
    );
    code
}
