//! ACP command lines, the flags that limit an agent, and its requests for permission.

use rustix::process::Signal;
use serde_json::json;

use crate::{
    pty::Terminal,
    sandbox::{Sandbox, column, eventually, run},
};

const ASKER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/cases/asker");

/// A sandbox in which `asker` is on `PATH` under this name.
fn with_asker(name: &str) -> Sandbox {
    let sandbox = Sandbox::new("echo");
    std::os::unix::fs::symlink(ASKER, sandbox.path("bin").join(name)).unwrap();
    sandbox
}

#[test]
fn a_bad_limit_is_refused() {
    let sandbox = with_asker("asker");
    let costs = ["0", "-1", "NaN", "inf", "$5", ""].map(|value| ["--max-cost", value]);
    let tokens =
        ["0", "-1", "1.5", "1e3", "99999999999999999999"].map(|value| ["--max-tokens", value]);
    for [flag, value] in
        costs.into_iter().chain(tokens).chain([["--allow", "write"], ["--model", ""]])
    {
        sandbox.run(&["run", "--agent", "asker", flag, value]).exits(2).says(flag);
    }
    assert_eq!(sandbox.read("started"), "");
}

#[test]
fn agents_are_listed_and_a_missing_one_has_its_cure() {
    let sandbox = with_asker("codex-acp");
    sandbox.run(&["run"]).exits(2).says("found on PATH: codex\n");
    sandbox.run(&["run", "--agent", "qwen"]).exits(2).says("npm install -g @qwen-code/qwen-code");
    sandbox.run(&["run", "--agent", "gone --acp"]).exits(2).says("`gone` is not on PATH");
    sandbox.run(&["run", "--agent", "it's"]).exits(2).says("unknown agent");
}

#[test]
fn without_a_terminal_a_request_pauses_the_run_and_a_resume_finds_the_command_again() {
    let sandbox = with_asker("asker");
    sandbox.write("project/open", "");
    let args = ["run", "--agent", "bin/asker 'two words'", "--cwd", "project"];
    sandbox.run(&args).exits(3).says("--allow all");
    assert_eq!(sandbox.read("project/answers"), "");

    run(sandbox.command(&["resume", "last", "--allow", "all"]).current_dir("/")).exits(1);
    assert_eq!(sandbox.read("project/answers"), "build yes\ndeploy yes\n");
    assert_eq!(sandbox.read("project/started"), "two words\n");
}

#[test]
fn on_a_terminal_only_what_is_typed_after_a_request_answers_it() {
    let sandbox = with_asker("asker");
    let (terminal, process) = Terminal::start(&sandbox, 100, &["run", "--agent", "asker"]);
    let prompts_for = |call: &str| {
        let request = format!("  | {call} \\u{{1b}}[2J\n  | Allow it? [y/n] \nAllow it? [y/n] ");
        eventually(&request, || terminal.screen().ends_with(&request));
    };
    terminal.shows("reply");
    terminal.types("y\ny\ny");
    sandbox.write("open", "");
    prompts_for("build");
    terminal.types("n\ny\n");
    prompts_for("deploy");
    terminal.types("Yes\n");
    process.wait().exits(1);

    assert_eq!(sandbox.read("answers"), "build no\ndeploy yes\n");
    terminal.shows("refused `execute` (needs --allow all): build");
    sandbox.run(&["show", "last"]).prints(r"| refused `execute` (needs --allow all): build \u{1b}");
    assert_eq!(column(&sandbox.last()["steps"][0]["refused"], "needs"), json!(["all"]));
}

#[test]
fn the_end_of_input_at_a_request_answers_nothing() {
    let sandbox = with_asker("asker");
    sandbox.write("open", "");
    let (terminal, process) = Terminal::start(&sandbox, 100, &["run", "--agent", "asker"]);
    terminal.shows("\nAllow it?");
    terminal.types("\u{4}");
    process.wait().exits(3);
    assert_eq!(sandbox.read("answers"), "");
}

#[test]
fn ctrl_c_while_the_agent_starts_leaves_no_run() {
    let sandbox = with_asker("asker");
    let process = sandbox.start(&["run", "--agent", "asker --hang"]);
    eventually("the agent starts", || !sandbox.read("started").is_empty());
    process.signal(Signal::INT);
    process.wait().exits(3).says("while the agent was starting");
    assert_eq!(sandbox.run(&["runs", "--json"]).json(), json!([]));
}
