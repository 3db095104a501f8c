//! What a resumed run keeps, and who gets to resume it.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::sandbox::{Process, SUBJECT, Sandbox, eventually, run};

#[test]
fn a_run_keeps_its_script_directory_and_sync_until_it_is_told_otherwise() {
    let sandbox = Sandbox::new("approval");
    sandbox.script(&json!({ "draft": [{ "plan": "A" }], "revise": [{ "plan": "B" }] }));
    sandbox.write("work/other.json", json!({ "carry_out": [{ "summary": "other" }] }).to_string());
    let settings = || {
        let events = sandbox.journal();
        let mut events = events.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        events.rfind(|event| event["settings"].is_object()).unwrap()["settings"].take()
    };
    sandbox.run(&["run", "x", "--script", "script.json", "--cwd", "work", "--no-sync"]).exits(3);

    let mut answer = sandbox.command(&["answer", "last", "send_back"]);
    run(answer.current_dir("/").env("WORKFLOW_AGENT", "pi")).exits(3).says("| B");
    let labels = json!({ "binary": SUBJECT, "script": sandbox.path("script.json") });
    let kept = ["cwd", "sync", "labels"].map(|key| settings()[key].take());
    assert_eq!(kept, [json!(sandbox.path("work")), json!(false), labels]);

    fs::remove_file(sandbox.path("script.json")).unwrap();
    sandbox.run(&["answer", "last", "approve"]).exits(2).says("script.json");
    let args = ["answer", "last", "approve", "--script", "work/other.json", "--cwd", "."];
    sandbox.run(&args).exits(0).prints("other");
    assert_eq!(settings()["cwd"].as_str(), sandbox.path("work").parent().unwrap().to_str());
}

#[test]
fn relative_flags_mean_where_the_user_stands_and_actions_work_where_the_run_does() {
    let sandbox = Sandbox::new("gate");
    sandbox.write("work/open", "");
    sandbox.write("in.json", r#"{"note": "noted"}"#);
    sandbox.run(&["run", "--cwd", "work", "--input", "@in.json", "--runs-dir", "kept"]).exits(0);
    assert_eq!(sandbox.read("work/log"), "noted\nafter\n");
    assert!(sandbox.path("kept").is_dir() && !sandbox.path("work/kept").exists());
}

#[test]
fn retry_reopens_a_failed_run() {
    let sandbox = Sandbox::new("ending");
    let failed = sandbox.run(&["run", "refuse"]).exits(1);
    sandbox.run(&["resume", "last"]).exits(2).says("--retry");
    sandbox.write("mended", "it works");
    assert_eq!(sandbox.shell(failed.advice()).exits(0).stdout, "it works\n");

    assert!(!sandbox.run(&["run", "fail"]).exits(1).stderr.contains("--retry"));
}

#[test]
fn of_two_resumes_at_once_one_goes_on() {
    let sandbox = Sandbox::new("gate");
    sandbox.start_held(&mut sandbox.command(&["run"])).signal(Signal::KILL);
    assert_eq!(sandbox.last()["status"], "interrupted");

    let mut both = [(); 2].map(|()| sandbox.start(&["resume", "last", "--retry"]));
    eventually("one is turned away", || both.iter_mut().any(Process::has_ended));
    sandbox.write("open", "");
    let mut ended = both.map(Process::wait);
    ended.sort_by_key(|ended| ended.status.code());
    let [winner, loser] = ended;
    winner.exits(0);
    loser.exits(2).says("is held by process");
    assert_eq!(sandbox.read("log"), "before\nafter\n");
}

#[test]
fn deps_are_built_only_to_run_steps() {
    let sandbox = Sandbox::new("tidy");
    sandbox.run(&["run"]).exits(2).says("cannot build the workflow's deps");
    assert!(!sandbox.runs_dir().exists());

    sandbox.write("deps", "");
    sandbox.run(&["run"]).exits(3);
    fs::remove_file(sandbox.path("deps")).unwrap();
    for args in [&["runs"][..], &["show", "last"], &["pause", "last"], &["--help"]] {
        sandbox.run(args).exits(0);
    }
}
