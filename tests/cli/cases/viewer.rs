//! `workflow view` on a pseudo-terminal. `UPDATE_EXPECT=1` rewrites the snapshots.

use std::fs;

use expect_test::expect_file;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{
    pty::Terminal,
    sandbox::{Process, Sandbox, eventually, run},
};

const LEFT: &str = "\x1b[D";
const HOME: &str = "\x1b[H";
const ESCAPE: &str = "\x1b";

fn view(sandbox: &Sandbox, size: (u16, u16), args: &[&str]) -> (Terminal, Process) {
    Terminal::open(sandbox.workflow_command(&["view"]).args(args), size)
}

/// Replaces the newest run with a copy in which all that varies is fixed, and each event takes 1s.
fn freeze(sandbox: &Sandbox, run_id: &str) {
    let (mut journal, old) = (String::new(), sandbox.journal());
    for (second, line) in old.lines().enumerate() {
        let mut event: Value = serde_json::from_str(line).unwrap();
        event["at"] = format!("2026-01-01T00:{:02}:{:02}Z", second / 60, second % 60).into();
        if let Some(duration) = event.pointer_mut("/receipt/durationMs") {
            *duration = 5.into();
        }
        if let Some(prompt) = event["promptText"].as_str() {
            event["promptText"] = prompt.lines().next().into();
        }
        if event["type"] == "step_status" {
            event["type"] = "step_usage".into();
            (event["totalTokens"], event["costUsd"]) = (1200.into(), 0.25.into());
        }
        journal += &format!("{event}\n");
    }
    fs::remove_dir_all(sandbox.runs_dir()).unwrap();
    sandbox.write(&format!("{}/{run_id}/trace.ndjson", sandbox.runs_dir().display()), journal);
}

fn autoimplement() -> Sandbox {
    let sandbox = Sandbox::new("");
    sandbox.script(&json!({
        "implement": [{ "summary": 7 }, { "summary": "built", "files": ["a.rs"] }],
        "verify": [{ "passed": false, "details": "red" }, { "passed": true, "details": "green" }],
        "review": [{ "route": "issues_found", "reason": "off by one" }, { "route": "clean" }],
        "fix": [{ "fixed": "the bound" }],
    }));
    let mut command = sandbox.program(env!("CARGO_BIN_EXE_cli-autoimplement"));
    run(command.args(["run", "add a flag", "--script", "script.json"])).exits(0);
    freeze(&sandbox, "20260101T000000000Z-autoimplement-00000000");
    sandbox
}

fn large() -> Sandbox {
    let sandbox = Sandbox::new("large");
    sandbox.run(&["run", "--no-sync"]).exits(1);
    freeze(&sandbox, "20260101T000000000Z-large-00000000");
    sandbox
}

#[test]
fn a_run_looks_the_same_with_and_without_colour() {
    let runs = [
        ("autoimplement", autoimplement(), HOME.into(), "step 1/"),
        ("large", large(), LEFT.repeat(4), "step 39/"),
    ];
    for (name, sandbox, keys, step) in runs {
        for (columns, rows) in [(80, 24), (160, 50)] {
            for no_color in [None, Some(("NO_COLOR", "1"))] {
                let mut command = sandbox.workflow_command(&["view", "last"]);
                let (terminal, _viewer) = Terminal::open(command.envs(no_color), (columns, rows));
                terminal.shows("q quit");
                terminal.types(&keys);
                terminal.shows(step);
                assert_eq!(terminal.has_colour(), no_color.is_none());
                let screen = terminal.settled();
                expect_file![format!("snapshots/{name}-{columns}x{rows}.view")].assert_eq(&screen);
            }
        }
    }
}

#[test]
fn once_prints_the_whole_graph() {
    let printed = large().workflow(&["view", "last", "--once"]).exits(0).stdout;
    expect_file!["snapshots/large-once.view"].assert_eq(&printed);
}

#[test]
fn a_childs_step_shows_its_graph_too() {
    let sandbox = Sandbox::new("nest");
    sandbox.run(&["run"]).exits(0);
    let (terminal, _viewer) = view(&sandbox, (80, 40), &["last"]);
    terminal.shows("q quit");
    terminal.types(&format!("{HOME}ll"));
    terminal.shows("tick ×2");
}

#[test]
fn members_and_items_are_shown_while_they_run() {
    let sandbox = Sandbox::new("checks");
    let process = sandbox.start(&["run"]);
    eventually("the run has begun", || sandbox.journal().contains("testing"));
    let (terminal, _viewer) = view(&sandbox, (80, 24), &["last"]);
    terminal.shows("╠ ► lint");
    terminal.shows("╚ ► test");
    sandbox.write("open", "");
    sandbox.write("wider", "");
    process.wait().exits(0);
    terminal.shows("✓ ship [12 done]");
    terminal.shows("┗━ → end");
}

#[test]
fn the_list_follows_the_directory_and_survives_a_damaged_bundle() {
    let sandbox = autoimplement();
    sandbox.write(
        &format!("{}/20250101T000000000Z-x-00000000/trace.ndjson", sandbox.runs_dir().display()),
        "?\n",
    );
    let (terminal, _viewer) = view(&sandbox, (80, 8), &[]);
    terminal.shows("q quit");
    expect_file!["snapshots/list.view"].assert_eq(&terminal.settled());
    terminal.types("j\r");
    terminal.shows("line 1");
    sandbox.run_of("form", &[]);
    terminal.shows("? waiting");
    terminal.types("k\r");
    terminal.shows("step 7/7");
    terminal.types(ESCAPE);
    terminal.shows("runs (3)");
}

#[test]
fn a_live_run_is_followed_paused_and_resumed() {
    let sandbox = Sandbox::new("gate");
    let process = sandbox.start_held(&mut sandbox.command(&["run"]));
    let (terminal, _viewer) = view(&sandbox, (80, 24), &["last"]);
    terminal.shows("► hold");
    terminal.types("p");
    terminal.shows("will pause");
    sandbox.write("open", "");
    process.wait().exits(3);
    terminal.shows("‖ paused");
    terminal.types("r");
    terminal.shows("✓ after");
}

#[test]
fn a_run_whose_process_dies_turns_interrupted_and_can_be_cancelled() {
    let sandbox = Sandbox::new("gate");
    let process = sandbox.start_held(&mut sandbox.command(&["run"]));
    let (terminal, _viewer) = view(&sandbox, (80, 24), &["last"]);
    terminal.shows("► running");
    process.signal(Signal::KILL);
    terminal.shows("‖ interrupted");
    terminal.types("r");
    terminal.shows("--retry");
    eventually("the resume has stopped", || sandbox.last()["status"] != "running");
    terminal.types("cnc");
    terminal.shows("for good?");
    assert_ne!(sandbox.last()["status"], "cancelled");
    terminal.types("y");
    terminal.shows("⊘ cancelled");
}

#[test]
fn a_question_is_answered_and_a_wrong_answer_is_explained() {
    let sandbox = Sandbox::new("approval");
    sandbox.script(&json!({ "draft": [{ "plan": "Plan A" }], "revise": [{ "plan": "Plan B" }] }));
    sandbox.run(&["run", "x", "--script", "script.json"]).exits(3);
    let (terminal, _viewer) = view(&sandbox, (100, 30), &["last"]);
    terminal.shows("Plan A");
    terminal.types("aperhaps\r");
    terminal.shows("does not answer");
    terminal.types("asend_back \x1b[200~too\rlong\x1b[201~\r");
    terminal.shows("Plan B");
    assert_eq!(sandbox.last()["steps"][2]["output"]["reason"], "too\nlong");
    eventually("the run is parked", || sandbox.last()["status"] == "waiting");
}

#[test]
fn a_late_answer_is_said_not_to_count() {
    let sandbox = Sandbox::new("hurry");
    sandbox.run(&["run"]).exits(3);
    std::thread::sleep(std::time::Duration::from_millis(1100));
    let (terminal, _viewer) = view(&sandbox, (200, 30), &["last"]);
    terminal.shows("a answer");
    terminal.types("ayes\r");
    terminal.shows("does not count");
}

#[test]
fn progress_is_a_bar_in_both_displays_and_stays_out_of_the_journal() {
    let sandbox = Sandbox::new("copy");
    let (display, process) = Terminal::open(&mut sandbox.command(&["run"]), (80, 24));
    display.shows("copy · ███████████████░░░░░ 3/4");
    view(&sandbox, (80, 24), &["last"]).0.shows("► copy ██████░░ 3/4");
    sandbox.write("open", "");
    process.wait().exits(0);
    assert_eq!(sandbox.journal().lines().count(), 4);
    let bundle = sandbox.runs_dir().join(sandbox.last()["runId"].as_str().unwrap());
    assert!(!bundle.join("progress.json").exists());
}

#[test]
fn text_from_a_run_stays_text_at_any_size() {
    let sandbox = Sandbox::new("ending");
    let input = json!({ "how": "refuse", "text": "\u{1b}[?1049l\u{9b}2J\r\n日本\t\u{202e}x" });
    sandbox.run(&["run", "--input", &input.to_string()]).exits(1);
    let printed = sandbox.workflow(&["view", "last"]).exits(0).prints("日本").stdout;
    assert!(!printed.contains(|c: char| c != '\n' && (c.is_control() || c == '\u{202e}')));
    for size in [(80, 24), (12, 5), (2, 2)] {
        let (terminal, viewer) = view(&sandbox, size, &[]);
        eventually("the viewer is up", || terminal.is_taken());
        for key in ["\r", LEFT, "\t", "j"] {
            terminal.types(key);
            terminal.settled();
            assert!(terminal.is_taken());
        }
        terminal.types("q");
        viewer.wait().exits(0);
    }
}

#[test]
fn the_terminal_is_restored_after_a_key_a_signal_and_a_panic() {
    for (way, code) in [("key", 0), ("signal", 0), ("panic", 101)] {
        let sandbox = Sandbox::new("");
        let mut command = sandbox.workflow_command(&["view"]);
        let (terminal, viewer) = Terminal::open(command.env("PANIC_AT", "now"), (80, 24));
        terminal.shows("there are no runs");
        assert!(terminal.is_taken());
        match way {
            "key" => terminal.types("\x03"),
            "signal" => viewer.signal(Signal::TERM),
            _ => sandbox.write("now", ""),
        }
        viewer.wait().exits(code);
        eventually("the terminal is as it was", || terminal.is_as_new());
        if way == "panic" {
            terminal.shows("on purpose");
        }
    }
}
