//! The live display and `ask`, on a pseudo-terminal whose screen is emulated.

use rustix::process::Signal;
use serde_json::json;

use crate::{
    pty::Terminal,
    sandbox::{Process, Sandbox, column, eventually},
};

#[test]
fn the_live_step_shows_below_the_finished_ones_and_leaves_no_trace() {
    for columns in [80, 24] {
        let sandbox = Sandbox::new("gate");
        let (terminal, process) = Terminal::start(&sandbox, columns, &["run"]);
        let first = terminal.shows("hold · at the gate");
        eventually("the live line moves", || {
            let screen = terminal.screen();
            screen != first && screen.contains("hold · at the gate")
        });
        sandbox.write("open", "");
        process.wait().exits(0);

        let screen = terminal.shows("\nthrough");
        let rows: Vec<_> = screen.lines().filter_map(|row| row.split([' ', ':']).nth(1)).collect();
        assert_eq!(rows[..4], ["run", "before", "hold", "after"], "{screen}");
        assert_eq!(screen.matches("\n✓ ").count(), 3, "{screen}");
        assert!(!screen.contains('·'), "{screen}");
    }
}

#[test]
fn a_question_is_asked_until_it_is_answered() {
    let sandbox = Sandbox::new("approval");
    sandbox.script(&json!({
        "draft": [{ "plan": "Plan A\u{1b}[2J" }],
        "revise": [{ "plan": "Plan B" }],
        "carry_out": [{ "summary": "built" }],
    }));
    let (terminal, process) =
        Terminal::start(&sandbox, 80, &["run", "x", "--script", "script.json"]);
    terminal.prompts_after(r"| Plan A\u{1b}[2J");
    terminal.types("perhaps\n");
    terminal.prompts_after("does not answer");
    terminal.types("Send_back too long\n");
    terminal.prompts_after("| Plan B");
    terminal.types("approve\n");
    process.wait().exits(0);
    terminal.shows(r#""summary": "built""#);
    let sent_back = &sandbox.last()["steps"][2]["output"];
    assert_eq!(*sent_back, json!({ "route": "send_back", "reason": "too long" }));
}

#[test]
fn ctrl_c_or_the_end_of_input_leaves_the_run_parked() {
    let leave: [fn(&Terminal, &Process); 2] =
        [|terminal, _| terminal.types("\x04"), |_, process| process.signal(Signal::INT)];
    for leave in leave {
        let sandbox = Sandbox::new("form");
        let (terminal, process) = Terminal::start(&sandbox, 80, &["run"]);
        terminal.prompts_after("Who is it for?");
        leave(&terminal, &process);
        process.wait().exits(3);
        terminal.shows("To answer:");
        assert_eq!(sandbox.last()["status"], "waiting");
    }
}

#[test]
fn a_deadline_ends_the_prompt_and_what_was_typed_for_it() {
    let sandbox = Sandbox::new("hurry");
    let (terminal, process) = Terminal::start(&sandbox, 80, &["run"]);
    terminal.shows("Quickly?");
    terminal.types("yes, half");
    terminal.prompts_after("At leisure?");
    terminal.types("no\n");
    process.wait().exits(0);
    let report = sandbox.last();
    assert_eq!(column(&report["steps"], "answeredBy"), json!(["default", "person"]));
    assert_eq!(report["finalOutput"]["route"], "no");
}

#[test]
fn another_process_can_cancel_a_run_at_its_prompt() {
    let sandbox = Sandbox::new("form");
    let (terminal, process) = Terminal::start(&sandbox, 80, &["run"]);
    terminal.prompts_after("Who is it for?");
    sandbox.run(&["cancel", "last"]).exits(0);
    process.wait().exits(130);
}

#[test]
fn steps_that_run_at_once_each_have_a_live_line() {
    let sandbox = Sandbox::new("checks");
    let (terminal, process) = Terminal::start(&sandbox, 80, &["run"]);
    terminal.shows("lint · linting");
    assert!(!terminal.shows("test · testing").contains("checks ·"));
    sandbox.write("open", "");
    terminal.shows("and 5 more");
    sandbox.write("wider", "");
    process.wait().exits(0);
    let screen = terminal.shows("completed: run");
    assert_eq!(screen.matches("\n✓ ").count(), 16, "{screen}");
    assert!(!screen.contains('·') && !screen.contains("more"), "{screen}");
}
