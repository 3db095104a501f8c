//! The adapter against `faulty-pi`, a shell script that misbehaves. These need no Node.

use std::{fs, time::Duration};

use typed_workflow::{
    Engine, Report, Status,
    agent::{Agent, Demands},
    agents::Pi,
    workflow,
};

use crate::rig::{assert_contains, is_running};

workflow! {
    Errand {
        present: "Report.",
        agent errand { prompt: "Run the errand.", output: { note: String } }
        start -> errand -> end;
    }
}

fn faulty(fault: &str) -> Pi {
    let program = concat!(env!("CARGO_MANIFEST_DIR"), "/cases/faulty-pi");
    Pi::new().program(program).env_clear().envs([("PATH", "/usr/bin:/bin"), ("FAULT", fault)])
}

/// Runs `Errand`, and checks that the stand-in, or the child that it left, is gone.
async fn run(pi: Pi) -> Report<Errand> {
    let dir = tempfile::tempdir().unwrap();
    let report = Engine::in_memory().agent(pi).cwd(dir.path()).run::<Errand>(()).await.unwrap();
    assert!(!is_running(fs::read_to_string(dir.path().join("pid")).unwrap().trim()));
    report
}

async fn failure(pi: Pi) -> String {
    let report = run(pi).await;
    assert_eq!(report.status, Status::Failed);
    report.error.clone().unwrap()
}

#[test]
fn a_missing_pi_comes_with_the_command_that_installs_it() {
    let empty = tempfile::tempdir().unwrap();
    let error = Pi::new()
        .envs([("PATH", empty.path())])
        .check(&Demands::default())
        .unwrap_err()
        .to_string();
    assert_contains(&error, "`pi` is not on PATH");
    assert_contains(&error, "npm install");

    let error = Pi::new().program(empty.path()).check(&Demands::default()).unwrap_err().to_string();
    assert_contains(&error, "is not an executable file");
}

#[tokio::test]
async fn death_at_start_up_quotes_the_end_of_stderr() {
    let error = failure(faulty("dies-at-start")).await;
    assert_contains(&error, "exit status: 7");
    assert!(error.ends_with("the last words") && error.len() < 3000, "{error}");
}

#[tokio::test]
async fn a_hang_at_start_up_quotes_the_end_of_stderr() {
    let error = failure(faulty("hangs-at-start").startup_timeout(Duration::from_secs(2))).await;
    assert_contains(&error, "did not start within 2s");
    assert_contains(&error, "waiting for a lock");
}

#[tokio::test]
async fn a_clean_exit_in_a_turn_fails_even_if_a_child_holds_the_pipes() {
    let error = failure(faulty("dies-in-a-turn")).await;
    assert_contains(&error, "ended unexpectedly");
    assert_contains(&error, "out of memory");
}

#[tokio::test]
async fn an_endless_line_is_refused() {
    assert_contains(&failure(faulty("endless-line")).await, "longer than 256 MiB");
}

#[tokio::test]
async fn noise_is_skipped_and_lines_end_only_at_line_feeds() {
    let report = run(faulty("noisy")).await;
    assert_eq!(report.output().unwrap().note, "a\u{2028}b");
}

#[tokio::test]
async fn an_empty_text_block_does_not_hide_the_report() {
    let report = run(faulty("none")).await;
    assert_eq!(report.presentation.as_ref().unwrap().text, "the report");
}

#[tokio::test]
async fn a_pi_that_outstays_its_input_is_ended() {
    assert_eq!(run(faulty("outstays")).await.status, Status::Completed);
}
