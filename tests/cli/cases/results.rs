//! Exit codes, stdout and stderr.

use std::{fs::File, io, process::Stdio};

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, column, run};

const RUN_KEYS: [&str; 7] =
    ["runId", "workflowName", "status", "finalOutput", "error", "waitingOn", "usage"];
const STEP_KEYS: [&str; 6] = ["nodeId", "attemptId", "outcome", "output", "error", "promptText"];

#[track_caller]
fn assert_has(object: &Value, keys: &[&str]) {
    assert!(keys.iter().all(|key| object.get(key).is_some()), "{object} lacks one of {keys:?}");
}

#[test]
fn each_ending_has_its_exit_code_and_every_json_key() {
    let sandbox = Sandbox::new("ending");
    for (how, code, status, outcome, error, waiting_on) in [
        ("well", 0, "completed", "ok", None, None),
        ("fail", 1, "failed", "ok", Some("the text"), None),
        ("refuse", 1, "failed", "failed", Some("the text"), None),
        ("panic", 1, "failed", "failed", Some("the text"), None),
        ("checkpoint", 3, "waiting", "ok", None, Some("review")),
        // The step never returns, so this also shows that it cannot hold the process.
        ("spin", 124, "timed_out", "timed_out", Some("50ms"), None),
    ] {
        let report = sandbox.run(&["run", how, "--json"]).exits(code).json();
        assert_has(&report, &RUN_KEYS);
        assert_eq!((&report["status"], &report["waitingOn"]), (&json!(status), &json!(waiting_on)));
        match error {
            Some(error) => assert!(report["error"].as_str().unwrap().contains(error), "{report}"),
            None => assert!(report["error"].is_null(), "{report}"),
        }
        let steps = report["steps"].as_array().unwrap();
        steps.iter().for_each(|step| assert_has(step, &STEP_KEYS));
        assert_eq!(steps.last().unwrap()["outcome"], outcome);
        assert_eq!(sandbox.last(), report);

        let listed = &sandbox.run(&["runs", "--json"]).exits(0).json()[0];
        assert!(RUN_KEYS.iter().all(|key| listed.get(key) == report.get(key)), "{listed}");
        assert!(listed.get("steps").is_none());
    }
}

#[test]
fn progress_goes_to_stderr_and_the_result_to_stdout() {
    let sandbox = Sandbox::new("gate");
    sandbox.write("open", "");
    let ended = sandbox.run(&["run"]).exits(0);
    assert_eq!(ended.stdout, "through\n");
    let ended = ended.says("\nhold: started\nhold: at the gate\nhold: ok (").says("\ncompleted: ");
    assert!(!ended.stderr.contains(['\x1b', '\r']));

    let quiet = sandbox.run(&["run", "--quiet"]).exits(0);
    assert_eq!((&*quiet.stdout, &*quiet.stderr), ("through\n", ""));
}

#[test]
fn quiet_still_tells_of_a_failure() {
    let ended = Sandbox::new("ending").run(&["run", "refuse", "--quiet"]).exits(1).says("the text");
    assert_eq!(ended.stdout, "");
}

#[test]
fn a_runs_text_cannot_drive_the_terminal_or_forge_a_row() {
    let sandbox = Sandbox::new("ending");
    let text = "a\x1b[2J\x07\x08\x7f\u{9b}31m\u{202e}\u{2066}\u{2028}\rb\nFORGED";
    let is_raw = |c| "\x1b\x07\x08\x7f\u{9b}\u{202e}\u{2066}\u{2028}\r".contains(c);
    let input = json!({ "text": text }).to_string();
    for how in ["well", "refuse", "panic", "fail", "checkpoint"] {
        let ran = sandbox.run(&["run", how, "--input", &input]);
        assert!(!ran.stdout.contains(is_raw), "{ran:#?}");
        let reads: [&[&str]; 4] =
            [&["show", "last"], &["show", "last", "--json"], &["runs"], &["runs", "--json"]];
        for shown in reads.map(|args| sandbox.run(args).stdout).iter().chain([&ran.stderr]) {
            assert!(shown.contains("FORGED") && !shown.contains(is_raw), "{how}: {shown:?}");
            assert!(!shown.lines().any(|line| line.trim().starts_with("FORGED")), "{how}: {shown}");
        }
        assert_eq!(sandbox.last()["title"], text);
    }
}

#[test]
fn a_stalled_stderr_holds_up_neither_the_run_nor_its_result() {
    let sandbox = Sandbox::new("count");
    let (_unread, stderr) = io::pipe().unwrap();
    let ended = run(sandbox.command(&["run", "20000", "--no-sync"]).stderr(stderr)).exits(0);
    assert_eq!(ended.stdout, "20000\n");
}

#[test]
fn closed_pipes_change_nothing() {
    let sandbox = Sandbox::new("ending");
    let closed = || Stdio::from(io::pipe().unwrap().1);
    for (args, code) in [
        (&["run", "well"][..], 0),
        (&["run", "panic", "--json"], 1),
        (&["runs"], 0),
        (&["show", "last"], 0),
        (&["--help"], 0),
        (&["show", "absent"], 2),
    ] {
        run(sandbox.command(args).stdout(closed()).stderr(closed())).exits(code);
    }
    let runs = sandbox.run(&["runs", "--json"]).json();
    assert_eq!(column(&runs, "status"), json!(["failed", "completed"]));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /dev/full")]
fn a_result_that_cannot_be_written_is_no_success() {
    let sandbox = Sandbox::new("count");
    let full = File::options().write(true).open("/dev/full").unwrap();
    run(sandbox.command(&["run", "1"]).stdout(full)).exits(1).says("No space").says("is saved");
    assert_eq!(sandbox.last()["status"], "completed");
}
