use std::{
    collections::BTreeMap,
    fs,
    process::{Command, Stdio},
};

use serde_json::{Value, json};
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_crash-subject");
pub const RUN: &[&str] = &["run", "--script", "script.json"];

/// A directory with one run of the subject in it.
pub struct Subject(pub TempDir);

impl Subject {
    pub fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let review = |route, reason| json!({ "route": route, "reason": reason });
        let reviews = [
            review("again", "1"),
            review("what", "2"),
            review("again", "2"),
            review("again", "3"),
            review("done", "4"),
        ];
        fs::write(dir.path().join("script.json"), json!({ "review": reviews }).to_string())
            .unwrap();
        Self(dir)
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.0).env_remove("WORKFLOW_AGENT").env("WORKFLOW_RUNS_DIR", "runs");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(BINARY);
        command.args(args).args(["--json", "--quiet"]);
        command
    }

    /// The run as `show` gives it, or `None` if there is no run yet.
    pub fn show(&self) -> Option<Value> {
        let shown = self.command(&["show", "last"]).output().unwrap();
        let said = String::from_utf8_lossy(&shown.stderr);
        assert!(shown.status.success() || said.contains("no run matches"), "{said}");
        serde_json::from_slice(&shown.stdout).ok()
    }

    /// How often each effect has happened.
    pub fn effects(&self) -> BTreeMap<String, usize> {
        let mut counts = BTreeMap::new();
        for line in fs::read_to_string(self.0.path().join("effects")).unwrap_or_default().lines() {
            *counts.entry(line.to_owned()).or_default() += 1;
        }
        counts
    }

    /// Takes the run to its end, with whatever command it needs at each point.
    pub fn finish(&self) -> Value {
        for _ in 0..5 {
            let args: &[&str] = match self.show() {
                None => RUN,
                Some(run) if run["status"] == "completed" => return run,
                Some(run) if run["status"] == "waiting" => &["answer", "last", "yes"],
                Some(_) => &["resume", "last", "--retry"],
            };
            self.command(args).output().unwrap();
        }
        panic!("it does not finish: {:?}", self.show());
    }
}

/// What must be the same however often a run was disturbed.
pub fn result(run: &Value) -> Value {
    let steps = run["steps"].as_array().unwrap().iter().map(|step| {
        // A command's output holds its duration.
        let output =
            if step["nodeId"] == "deploy" { &step["output"]["exitCode"] } else { &step["output"] };
        json!([step["nodeId"], step["outcome"], output, step["error"]])
    });
    json!([run["status"], run["finalOutput"], Vec::from_iter(steps)])
}

/// Each step as its effect would be named, with its record.
pub fn steps(run: &Value) -> Vec<(String, &Value)> {
    let mut round = 0;
    let steps = run["steps"].as_array().unwrap().iter().map(|step| {
        round += usize::from(step["nodeId"] == "build");
        (format!("{} {round}", step["nodeId"].as_str().unwrap()), step)
    });
    steps.collect()
}
