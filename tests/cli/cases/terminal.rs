//! The live display and `ask`, on a pseudo-terminal whose screen is emulated.

use std::{
    fs::File,
    io::{Read, Write},
    sync::{Arc, Mutex},
    thread,
};

use rustix::{
    fs::{Mode, OFlags},
    io::{FdFlags, fcntl_setfd},
    process::Signal,
    pty::{self, OpenptFlags},
    termios::{Winsize, tcsetwinsize},
};
use serde_json::json;

use crate::sandbox::{Process, Sandbox, column, eventually};

const ROWS: u16 = 60;

pub struct Terminal {
    keyboard: File,
    emulator: Arc<Mutex<vt100::Parser>>,
}

impl Terminal {
    pub fn start(sandbox: &Sandbox, columns: u16, args: &[&str]) -> (Self, Process) {
        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        fcntl_setfd(&master, FdFlags::CLOEXEC).unwrap();
        pty::grantpt(&master).and_then(|()| pty::unlockpt(&master)).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let name = pty::ptsname(&master, Vec::new()).unwrap();
        let tty = rustix::fs::open(name, flags, Mode::empty()).unwrap();
        tcsetwinsize(&tty, Winsize { ws_row: ROWS, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 })
            .unwrap();
        let [stdin, stdout, stderr] = [(); 3].map(|()| tty.try_clone().unwrap());
        let mut command = sandbox.command(args);
        command.env("TERM", "xterm").stdin(stdin).stdout(stdout).stderr(stderr);

        let emulator = Arc::new(Mutex::new(vt100::Parser::new(ROWS, columns, 0)));
        let (mut output, screen) = (File::from(master.try_clone().unwrap()), emulator.clone());
        thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = output.read(&mut bytes) {
                screen.lock().unwrap().process(&bytes[..count]);
            }
        });
        (Self { keyboard: master.into(), emulator }, Process::start(&mut command))
    }

    pub fn screen(&self) -> String {
        self.emulator.lock().unwrap().screen().contents()
    }

    #[track_caller]
    pub fn shows(&self, text: &str) -> String {
        let mut screen = String::new();
        eventually(&format!("the screen shows `{text}`"), || {
            screen = self.screen();
            screen.contains(text)
        });
        screen
    }

    #[track_caller]
    fn prompts_after(&self, text: &str) {
        eventually(&format!("a prompt follows `{text}`"), || {
            self.screen().split_once(text).is_some_and(|(_, rest)| rest.ends_with("\n> "))
        });
    }

    pub fn types(&self, keys: &str) {
        (&self.keyboard).write_all(keys.as_bytes()).unwrap();
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("the screen:\n{}", self.screen());
        }
    }
}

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
