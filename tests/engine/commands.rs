//! Shell steps, with real processes.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use rustix::process::{Pid, Signal, kill_process};
use typed_workflow::{Report, prelude::*};

use crate::support::{assert_has, error, is_alive, on_disk, path, pid_in, until};

workflow! { Exec {
    input: { argv: Vec<String>, cwd: String = ".", timeout_ms: u64 = 120_000 },
    shell run {
        command: |input| input.argv.clone(),
        cwd: "{input.cwd}",
        allow_failure: true,
        timeout: |input| Duration::from_millis(input.timeout_ms),
    }
    start -> run -> end;
} }

fn argv(argv: &[&str]) -> ExecInput {
    ExecInput {
        argv: argv.iter().map(|&part| part.into()).collect(),
        cwd: ".".into(),
        timeout_ms: 120_000,
    }
}

fn sh(script: &str) -> ExecInput {
    argv(&["sh", "-c", script])
}

async fn run(input: ExecInput) -> Report<Exec> {
    Engine::in_memory().run::<Exec>(input).await.unwrap()
}

/// The grandchild notes TERM and carries on, so only KILL ends it.
const STUBBORN: &str = r#"sh -c 'trap "echo > termed" TERM; echo $$ > pid; while :; do sleep 0.05; done' >/dev/null 2>&1 &
    echo begun; wait"#;

#[tokio::test]
async fn a_timeout_ends_the_whole_group_with_term_then_kill() {
    let (dir, engine) = on_disk();
    let report = engine.run::<Exec>(ExecInput { timeout_ms: 1500, ..sh(STUBBORN) }).await.unwrap();
    assert!(!is_alive(&pid_in(&dir.path().join("pid")).await));
    assert!(dir.path().join("termed").exists());
    assert_eq!(report.status, Status::TimedOut);
    let receipt = report.steps().unwrap().remove(0).receipt.unwrap();
    assert_eq!((receipt.signal.as_deref(), &*receipt.stdout), (Some("SIGTERM"), "begun\n"));
}

#[tokio::test]
async fn a_cancel_or_an_interrupt_ends_the_group_before_the_result_is_recorded() {
    for cancel in [true, false] {
        let (dir, engine) = on_disk();
        let run = engine.start::<Exec>(sh(STUBBORN)).await.unwrap();
        let pid = pid_in(&dir.path().join("pid")).await;
        if cancel {
            run.cancel()
        } else {
            run.interrupt()
        }
        until(|| engine.runs().summary(run.id()).unwrap().status != Status::Running).await;
        assert!(!is_alive(&pid));
        assert_eq!(path(&run.await.unwrap()), if cancel { "run:cancelled" } else { "run:open" });
    }
}

#[tokio::test]
async fn a_background_child_that_holds_stdout_neither_holds_the_step_nor_dies() {
    let (dir, engine) = on_disk();
    let server =
        "(until [ -e stop ]; do echo tick; sleep 0.05; done; echo $$ > survived) & echo launched";
    let report = engine.run::<Exec>(sh(server)).await.unwrap();
    assert_has(report.output().unwrap().stdout, "launched\n");
    tokio::time::sleep(Duration::from_millis(200)).await;
    std::fs::write(dir.path().join("stop"), "").unwrap();
    pid_in(&dir.path().join("survived")).await;
}

#[tokio::test]
async fn five_gigabytes_of_output_leave_the_head_the_tail_and_a_marker() {
    let flood =
        "echo HEAD; dd if=/dev/zero bs=1000000 count=5000 2>/dev/null; echo TAIL; echo small >&2";
    let result = run(sh(flood)).await.output().unwrap();
    assert!(result.stdout.starts_with("HEAD\n") && result.stdout.ends_with("TAIL\n"));
    assert!((999_900..=1_000_000).contains(&result.stdout.chars().count()));
    let (head, rest) = result.stdout.split_once("\n[... ").unwrap();
    let (cut, tail) = rest.split_once(" bytes truncated ...]\n").unwrap();
    assert_eq!(head.len() + cut.parse::<usize>().unwrap() + tail.len(), 5_000_000_010);
    assert_eq!(result.stderr, "small\n");
}

#[tokio::test]
async fn characters_survive_reads_and_the_cap_and_bad_bytes_spoil_only_themselves() {
    let split = r"printf 'a\377b\342\202'; sleep 0.1; printf '\254c'";
    assert_eq!(run(sh(split)).await.output().unwrap().stdout, "a\u{fffd}b€c");

    workflow! { Capped {
        input: String,
        shell echo { command: ["cat"], stdin: "{input}", max_output: 7 }
        start -> echo -> end;
    } }
    let mut rng = fastrand::Rng::with_seed(7);
    for length in 0..60 {
        let chars: Vec<char> = (0..length).map(|_| ['a', 'é', '€', '🦀'][rng.usize(..4)]).collect();
        let text = String::from_iter(&chars);
        let kept =
            Engine::in_memory().run::<Capped>(text.clone()).await.unwrap().output().unwrap().stdout;
        if length <= 7 {
            assert_eq!(kept, text);
        } else {
            let [head, cut, tail] = [0..4, 4..length - 3, length - 3..length]
                .map(|part| String::from_iter(&chars[part]));
            assert_eq!(kept, format!("{head}\n[... {} bytes truncated ...]\n{tail}", cut.len()));
        }
    }
}

#[tokio::test]
async fn a_command_with_no_stdin_sees_end_of_file_and_a_large_one_does_not_deadlock() {
    assert_eq!(run(argv(&["cat"])).await.output().unwrap().stdout, "");

    workflow! { Piped {
        input: String,
        shell ignore { command: ["true"], stdin: "{input}" }
        shell copy { command: ["cat"], stdin: "{input}" }
        start -> ignore -> copy -> end;
    } }
    let text = "0123456789".repeat(90_000);
    assert_eq!(
        Engine::in_memory().run::<Piped>(text.clone()).await.unwrap().output().unwrap().stdout,
        text
    );
}

#[tokio::test]
async fn allow_failure_covers_an_exit_code_and_each_other_cause_is_in_the_receipt() {
    assert_eq!(run(sh("exit 3")).await.output().unwrap().exit_code, Some(3));
    for (input, cause) in [
        (sh("kill -KILL $$"), "`sh` was killed by SIGKILL"),
        (argv(&["no-such-program"]), "`no-such-program`: program not found"),
        (ExecInput { cwd: "no/such/dir".into(), ..sh("true") }, "no/such/dir, is not a directory"),
        (argv(&[]), "the command is empty"),
        (argv(&["echo", "a\0b"]), "nul byte"),
    ] {
        let report = run(input.clone()).await;
        let receipt = report.steps().unwrap().remove(0).receipt.unwrap();
        assert_eq!((report.status, receipt.command), (Status::Failed, input.argv));
        assert_has(receipt.error.unwrap(), cause);
    }
}

#[tokio::test]
async fn a_non_zero_exit_fails_with_what_the_command_said() {
    workflow! { Strict { shell test { command: ["sh", "-c", "echo out; echo 2 failed >&2; exit 4"] } start -> test -> end; } }
    let report = Engine::in_memory().run::<Strict>(()).await.unwrap();
    assert_eq!(error(&report), "step `test`: `sh` exited with code 4: 2 failed");
    let receipt = report.steps().unwrap().remove(0).receipt.unwrap();
    assert_eq!((receipt.exit_code, &*receipt.stdout), (Some(4), "out\n"));
}

#[tokio::test]
async fn text_in_a_hole_is_one_argument_unchanged() {
    workflow! { Quoted {
        input: String,
        shell show { command: ["sh", "-c", r#"printf '%s|%s|%s' $# "$1" "$TEXT""#, "sh", "{input}"], env: { TEXT: "{input}" } }
        start -> show -> end;
    } }
    let text = "it's \"$(touch pwned)\" `id`\n  * ; {input}";
    let report = Engine::in_memory().run::<Quoted>(text.into()).await.unwrap();
    assert_eq!(report.output().unwrap().stdout, format!("1|{text}|{text}"));
}

#[tokio::test]
async fn a_command_that_a_shutdown_ends_along_with_us_is_cut_off_whatever_its_exit() {
    // The command's exit comes before any task could hear of the signal, or even before the signal.
    for (script, signal_first) in
        [("trap 'exit 0' TERM", true), ("trap 'exit 1' TERM", true), (":", false)]
    {
        let (dir, engine) = on_disk();
        let flag = Arc::new(AtomicBool::new(false));
        let script = format!("{script}; echo $$ > pid; sleep 60 & wait");
        let run = engine.interrupted_by(flag.clone()).start::<Exec>(sh(&script)).await.unwrap();
        let pid = pid_in(&dir.path().join("pid")).await;
        flag.store(signal_first, Ordering::SeqCst);
        kill_process(Pid::from_raw(pid.parse().unwrap()).unwrap(), Signal::TERM).unwrap();
        while is_alive(&pid) {}
        if !signal_first {
            tokio::time::sleep(Duration::from_millis(20)).await;
            flag.store(true, Ordering::SeqCst);
        }
        let report = run.await.unwrap();
        assert_eq!((report.status, &*path(&report)), (Status::Interrupted, "run:open"), "{script}");
    }
}

#[tokio::test]
async fn a_command_that_is_stopped_for_using_the_terminal_fails_at_once() {
    // This is what the kernel does to a group in the background that reads the terminal.
    let report = run(sh("sleep 0.5; kill -s TTIN 0")).await;
    assert_has(error(&report), "tried to use the terminal");
}
