//! Times an agent step on an ACP agent that answers at once: `benches/agent/run`.
//!
//! This binary is also that agent, and the workflow that is timed. With `ACPX` set to acpx's
//! program, the same loop is timed as an acpx flow on the same agent.

#[path = "../../tests/e2e/src/stand_in/peer.rs"]
mod peer;

use std::{
    env, fs,
    path::Path,
    process::{Command, ExitCode, Stdio},
    time::{Duration, Instant},
};

use serde_json::json;
use typed_workflow::{CommandLine, workflow};

workflow! {
    Repeat {
        input: { steps: usize },
        max_steps: 10_000,
        agent work { prompt: "Do the next piece of work.", output: { note: String } }
        start -> work;
        work -> match () { _ if cx.visits() < input.steps => work, _ => end };
    }
}

const ROUNDS: usize = 5;

/// The time of a step is the difference between runs of these lengths, so start-up is left out.
const SHORT: usize = 1;
const LONG: usize = 201;
/// acpx takes over a second for a step.
const ACPX_LONG: usize = 6;

fn main() -> ExitCode {
    let args: Vec<_> = env::args().skip(1).collect();
    match args.first().map(String::as_str) {
        Some("agent") => instant_agent(),
        Some("run") => return CommandLine::new::<Repeat>().main(),
        _ => compare(),
    }
    ExitCode::SUCCESS
}

/// Submits through the workflow tool where it is offered, and otherwise answers in text.
fn instant_agent() {
    peer::serve(|prompt, tool| {
        let output = json!({ "note": "done" });
        peer::say(&output.to_string());
        if let Some(tool) = tool {
            tool.submit(prompt, output);
        }
        peer::end_turn()
    });
}

fn compare() {
    let this = env::current_exe().unwrap();
    let agent = format!("'{}' agent", this.display());
    let ours = |flags: &'static [&str]| {
        measure(LONG, |_, steps| {
            let mut command = Command::new(&this);
            command.args(["run", "--quiet", "--runs-dir", "runs", "--agent", &agent]).args(flags);
            command.args(["--input", &json!({ "steps": steps }).to_string()]);
            command
        })
    };
    let mut rows =
        vec![("typed-workflow", ours(&[])), ("typed-workflow `--no-sync`", ours(&["--no-sync"]))];
    match env::var_os("ACPX") {
        None => println!("acpx is left out: run benches/agent/run to install it\n"),
        Some(acpx) => rows.push((
            "`acpx flow run`",
            measure(ACPX_LONG, |dir, steps| {
                fs::write(dir.join("repeat.flow.ts"), include_str!("repeat.flow.ts")).unwrap();
                let mut command = Command::new(&acpx);
                command.args(["--agent", &agent, "flow", "run", "repeat.flow.ts", "--input-json"]);
                command.arg(json!({ "steps": steps }).to_string());
                command
            }),
        )),
    }
    println!("| engine | a step | against the first | a run of one step |\n|---|--:|--:|--:|");
    let first = rows[0].1.0;
    for (name, (step, run)) in rows {
        println!("| {name} | {step:.2?} | {:.1}x | {run:.0?} |", step.div_duration_f64(first));
    }
}

/// The median time of a step, and of a short run.
fn measure(long_steps: usize, command: impl Fn(&Path, usize) -> Command) -> (Duration, Duration) {
    let median = |steps| {
        let mut times = [(); ROUNDS].map(|()| {
            let dir = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
            let mut command = command(dir.path(), steps);
            command.current_dir(&dir).env_clear().env("HOME", dir.path());
            command.env("PATH", env::var_os("PATH").unwrap()).stdout(Stdio::null());
            let began = Instant::now();
            assert!(command.status().unwrap().success(), "{command:?} failed");
            began.elapsed()
        });
        times.sort();
        times[ROUNDS / 2]
    };
    let (short, long) = (median(SHORT), median(long_steps));
    (long.saturating_sub(short) / (long_steps - SHORT) as u32, short)
}
