//! Every example, with a script or the rehearsal's stand-in for its agent.

use std::{env, fs};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::sandbox::{Sandbox, column, eventually, run};

const AUTOIMPLEMENT: &str = env!("CARGO_BIN_EXE_cli-autoimplement");
const SCRIPTED: [&str; 5] = ["run", "the task", "--script", "script.json", "--json"];

fn scripted(example: &'static str, script: &Value, code: i32) -> Value {
    let sandbox = Sandbox::new(example);
    sandbox.script(script);
    sandbox.run(&SCRIPTED).exits(code).json()
}

#[test]
fn the_rehearsal_finds_and_fixes_a_real_bug_and_leaves_nothing_behind() {
    let sandbox = Sandbox::new("");
    let scratch = sandbox.path("scratch");
    fs::create_dir(&scratch).unwrap();
    let mut command = sandbox.program(AUTOIMPLEMENT);
    // It runs rustc, which needs the real toolchain and linker.
    let toolchain = |name: &str| name.starts_with("RUSTUP_") || ["HOME", "PATH"].contains(&name);
    command.envs(env::vars().filter(|(name, _)| toolchain(name)));
    command.env("XDG_STATE_HOME", &scratch).env("TMPDIR", &scratch);

    let ended = run(&mut command).exits(0).says("stand-in").says("1900 is not a leap year");
    let ended = ended.prints(r#""passed": true"#).prints(r#""fixes": 1"#);
    let ended = ended.prints("I am a stand-in");
    assert!(ended.stdout.lines().last().unwrap().contains("--agent pi"));
    assert_eq!(fs::read_dir(scratch).unwrap().count(), 0);
}

#[test]
fn autoimplement_loops_until_the_review_is_clean() {
    let sandbox = Sandbox::new("");
    sandbox.script(&json!({
        "implement": [{ "summary": 7, "files": {} }, { "summary": "built", "files": ["a.rs"] }],
        "verify": [{ "passed": false, "details": "red" }, { "passed": true, "details": "green" }],
        "review": [{ "route": "issues_found", "reason": "off by one" }, { "route": "clean" }],
        "fix": [{ "fixed": "the bound" }],
    }));
    let ended = run(sandbox.program(AUTOIMPLEMENT).args(SCRIPTED)).exits(0);
    let report = ended.says("implement: submission rejected").json();
    let path = ["implement", "verify", "review", "fix", "verify", "review", "finalize"];
    assert_eq!(column(&report["steps"], "nodeId"), json!(path));
    assert!(report["steps"][3]["promptText"].as_str().unwrap().contains("off by one"));
    assert_eq!(report["finalOutput"], json!({ "summary": "built", "passed": true, "fixes": 1 }));
}

#[test]
fn autoresearch_goes_on_until_it_levels_off() {
    let round = json!({ "generation": "ratios", "best": "0.9", "kept": true });
    let script = json!({
        "setup": [{ "dir": "research", "keep_criterion": "above 0.8", "baseline": "0.5" }],
        "experiment": [round, round],
        "assess": ["continue", "plateau"],
        "conclude": [{ "winner": "ratio", "journal": "j.md" }],
    });
    let found = json!({ "baseline": "0.5", "winner": "ratio", "journal": "j.md", "rounds": 2 });
    assert_eq!(scripted("autoresearch", &script, 0)["finalOutput"], found);
}

#[test]
fn branch_goes_on_or_stops_at_its_checkpoint() {
    let clear = json!({ "classify": ["continue"], "continue_lane": [{ "summary": "bisect" }] });
    assert_eq!(scripted("branch", &clear, 0)["finalOutput"], json!({ "summary": "bisect" }));

    let vague = json!({ "classify": [{ "route": "checkpoint", "reason": "Which test?" }] });
    let report = scripted("branch", &vague, 3);
    assert_eq!(report["waitingOn"], "checkpoint_lane");
    assert!(report["finalOutput"]["summary"].as_str().unwrap().ends_with("Which test?"));
}

#[test]
fn echo_replies_or_runs_out_of_script() {
    let report = scripted("echo", &json!({ "reply": [{ "reply": "hello" }] }), 0);
    assert_eq!(report["finalOutput"], json!({ "reply": "hello" }));
    assert!(scripted("echo", &json!({}), 1)["error"].as_str().unwrap().contains("ran out"));
}

#[test]
fn approval_fails_with_the_reason_for_a_rejection() {
    let sandbox = Sandbox::new("approval");
    sandbox.script(&json!({ "draft": [{ "plan": "Rewrite it all" }] }));
    sandbox.run(&SCRIPTED).exits(3).says("Rewrite it all");
    sandbox.run(&["answer", "last", "reject", "Too much."]).exits(1).says("rejected. Too much.");
}

#[test]
fn mentions_needs_no_agent() {
    let sandbox = Sandbox::new("mentions");
    let word = "-$(needle) 'x'";
    for (file, text) in [("src/b", word), ("src/a", word), ("src/c", "hay")] {
        sandbox.write(file, text);
    }
    let search = |word, dir| {
        sandbox.run(&["run", "--input", &json!({ "dir": dir }).to_string(), "--", word])
    };
    assert_eq!(search(word, "src").exits(0).json(), json!({ "files": ["src/a", "src/b"] }));
    assert_eq!(search("absent", "src").exits(0).json(), json!({ "files": [] }));
    search(word, "nowhere").exits(1).says("No such file");
}

#[test]
fn monitor_polls_across_a_restart_and_gives_up_in_the_end() {
    let sandbox = Sandbox::new("monitor");
    let process = sandbox.start(&["run", "done", "--input", r#"{"seconds": 1}"#]);
    eventually("it rests", || sandbox.journal().contains("step_sleeping"));
    process.signal(Signal::INT);
    let ended = process.wait().exits(3);
    sandbox.write("done", "built");
    assert_eq!(sandbox.shell(ended.advice()).exits(0).stdout, "built\n");

    let args = ["run", "never", "--input", r#"{"seconds": 0, "looks": 3}"#];
    sandbox.run(&args).exits(1).says("after 3 looks");
}
