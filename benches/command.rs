//! The installed `workflow` command, each measure beside the least that could do its job.
//!
//! `cargo bench --bench command`

use std::{
    fs,
    hint::black_box,
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use typed_workflow::{Runs, prelude::*};

const COUNT: usize = 10_000;
const TRIES: usize = 15;

workflow! {
    /// Takes as many steps as it is told to, each with an output of 1 KB.
    Steps {
        input: usize,
        max_steps: 1_000_000,
        action step { output: String, run: async || Ok("the quick brown fox ".repeat(50)) }
        start -> step;
        step -> match cx.visits() < *input { true => step, false => end };
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join("command");
    let mut install = Command::new("cargo");
    install.args(["install", "--locked", "--path", "workflow-cli", "--root"]).arg(&kept);
    run(&mut install);
    let scratch = tempfile::tempdir_in(&kept)?;
    let [many, long, hellos] = ["many", "long", "hellos"].map(|name| scratch.path().join(name));
    let program = |path: &str, args: &[&str], runs: &Path| {
        let mut command = Command::new(kept.join(path));
        run(command.args(args).env("WORKFLOW_RUNS_DIR", runs).current_dir(&kept));
    };
    let workflow = |args: &[&str], runs: &Path| program("bin/workflow", args, runs);
    println!("{:34} {:>8} {:>8} {:>6}  floor", "", "time", "floor", "ratio");

    let engine = Engine::on_disk(&many).sync(false);
    for _ in 0..COUNT {
        let _ = engine.run::<Steps>(1).await?;
    }
    let read_summaries = || {
        for bundle in fs::read_dir(&many).unwrap() {
            black_box(fs::read(bundle.unwrap().path().join("summary.json")).unwrap());
        }
    };
    compare(
        "runs, 10,000 bundles",
        || workflow(&["runs"], &many),
        "reading one file of each",
        read_summaries,
    );

    let _ = Engine::on_disk(&long).sync(false).run::<Steps>(COUNT).await?;
    let runs = Runs::on_disk(&long);
    let run_id = runs.find("last", None)?;
    let trace = long.join(&run_id).join("trace.ndjson");
    let parse_journal = || {
        for line in fs::read_to_string(&trace).unwrap().lines() {
            black_box(serde_json::from_str::<serde_json::Value>(line).unwrap());
        }
    };
    let view = || workflow(&["view", "last", "--once"], &long);
    compare("view --once, 10,000 steps", view, "parsing its journal", parse_journal);
    let mut follower = runs.follow(&run_id)?;
    let look = || assert!(!follower.refresh().unwrap());
    compare("the viewer's look at an idle run", look, "opening its journal", || {
        drop(fs::File::open(&trace))
    });

    workflow(&["init"], &hellos);
    if !kept.join(".workflows/src/bin/hello.rs").exists() {
        workflow(&["new", "hello"], &hellos);
    }
    let direct = || program(".workflows/target/debug/hello", &["run", "--no-sync"], &hellos);
    let through = || workflow(&["run", "hello", "--no-sync"], &hellos);
    compare("run hello, nothing to build", through, "its binary alone", direct);
    Ok(())
}

fn run(command: &mut Command) {
    let output = command.stdout(Stdio::null()).output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}

fn compare(name: &str, ours: impl FnMut(), floor_name: &str, floor: impl FnMut()) {
    let (ours, floor) = (median(ours), median(floor));
    println!(
        "{name:34} {ours:>8.0?} {floor:>8.0?} {:>5.1}x  {floor_name}",
        ours.div_duration_f64(floor)
    );
}

fn median(mut work: impl FnMut()) -> Duration {
    let mut times = [(); TRIES].map(|()| {
        let began = Instant::now();
        work();
        began.elapsed()
    });
    times.sort();
    times[TRIES / 2]
}
