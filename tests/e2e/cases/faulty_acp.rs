//! The ACP adapter against a stand-in that misbehaves. These need no Node.

use std::{
    fs,
    path::Path,
    sync::{Arc, Mutex},
    time::Duration,
};

use serde_json::{Value, json};
use typed_workflow::{
    Engine, Report, Status,
    agent::{Agent, Allow, Demands},
    agents::Acp,
    workflow,
};

use crate::rig::{STAND_IN, assert_contains, is_running};

workflow! {
    Chore {
        input: { task: String = "Do the chore.", seconds: u64 = 120 },
        present: "Report.",
        agent chore {
            prompt: "{input.task}",
            output: { note: String },
            timeout: |input| Duration::from_secs(input.seconds),
        }
        start -> chore -> end;
    }
}

/// The stand-in, taken for `agent`.
fn posing_as(agent: Acp, fault: &str) -> Acp {
    agent.program(STAND_IN).env_clear().envs([("PATH", "/usr/bin:/bin"), ("FAULT", fault)])
}

fn faulty(fault: &str) -> Engine {
    Engine::in_memory().agent(posing_as(Acp::command(STAND_IN, ["--acp"]), fault))
}

/// Runs `Chore`, and checks that the stand-in, or the process that it left, is gone.
async fn run_with(engine: Engine, input: Value) -> Report<Chore> {
    let dir = tempfile::tempdir().unwrap();
    let input = serde_json::from_value(input).unwrap();
    let report = engine.cwd(dir.path()).run::<Chore>(input).await.unwrap();
    assert!(!is_running(fs::read_to_string(dir.path().join("pid")).unwrap().trim()));
    report
}

async fn run(engine: Engine) -> Report<Chore> {
    run_with(engine, json!({})).await
}

async fn failure(engine: Engine) -> String {
    let report = run(engine).await;
    assert_eq!(report.status, Status::Failed);
    report.error.clone().unwrap()
}

#[test]
fn a_missing_agent_comes_with_the_command_that_installs_it() {
    let empty = tempfile::tempdir().unwrap();
    for (_, agent) in Acp::known() {
        let error = agent.envs([("PATH", empty.path())]).check(&Demands::default()).unwrap_err();
        assert_contains(&error.to_string(), "is not on PATH; install it with `npm install -g ");
    }
}

#[tokio::test]
async fn an_unknown_agent_refuses_what_it_is_not_known_to_honour() {
    let dir = tempfile::tempdir().unwrap();
    let engine = || faulty("none").cwd(dir.path());
    for (engine, words) in [
        (engine().allow(Allow::Edit), "cannot be held to `--allow edit`"),
        (engine().max_tokens(9), "--max-tokens"),
        (engine().max_cost(9.0), "--max-cost"),
        (engine().model("big"), "has no choice of model"),
        (engine().thinking("high"), "has no choice of thinking level"),
    ] {
        let error = engine.run::<Chore>(serde_json::from_str("{}").unwrap()).await.err().unwrap();
        assert_contains(&error.to_string(), words);
    }
}

#[tokio::test]
async fn trouble_at_start_up_quotes_the_end_of_stderr() {
    let error = failure(faulty("dies-at-start")).await;
    assert_contains(&error, "exit status: 7");
    assert!(error.ends_with("the last words") && error.len() < 3000, "{error}");

    let hanging = posing_as(Acp::qwen(), "hangs-at-start").startup_timeout(Duration::from_secs(2));
    let error = failure(Engine::in_memory().agent(hanging)).await;
    assert_contains(&error, "qwen did not start within 2s");
    assert_contains(&error, "waiting for a lock");
}

#[tokio::test]
async fn a_turn_that_goes_wrong_fails_with_its_cause() {
    for (fault, cause) in [
        ("dies-in-a-turn", "out of memory"),
        ("has-no-mcp", "never connected to the MCP server"),
        ("refuses", "the model refused"),
    ] {
        assert_contains(&failure(faulty(fault)).await, cause);
    }
}

#[tokio::test]
async fn noise_is_skipped_and_empty_text_does_not_hide_the_report() {
    let report = run(faulty("noisy")).await;
    assert_eq!(report.output().unwrap().note, "a\u{2028}b");
    assert_eq!(report.presentation.as_ref().unwrap().text, "the report");
}

#[tokio::test]
async fn a_huge_prompt_arrives_whole() {
    let report =
        run_with(faulty("counts-the-prompt"), json!({ "task": "é".repeat(2_500_000) })).await;
    let sent = report.steps().unwrap().remove(0).prompt_text.unwrap();
    assert_eq!(report.output().unwrap().note, sent.len().to_string());
}

#[tokio::test]
async fn an_agent_that_will_not_stop_is_ended_with_its_commands() {
    assert_eq!(run(faulty("outstays")).await.status, Status::Completed);
    let report = run_with(faulty("ignores-cancel"), json!({ "seconds": 1 })).await;
    assert_eq!(report.status, Status::TimedOut);
}

#[tokio::test]
async fn the_channel_is_for_its_owner_and_goes_with_the_run() {
    let note = run(faulty("looks-at-the-channel")).await.output().unwrap().note;
    let (mode, dir) = note.split_once(' ').unwrap();
    assert_eq!(mode, "700");
    assert!(!Path::new(dir).exists());
}

#[tokio::test]
async fn only_our_own_tool_is_granted_without_asking() {
    let ours = "mcp__wfstep__workflow";
    let calls = json!([
        { "toolCallId": "1", "name": ours, "kind": "other" },
        { "toolCallId": "2", "name": "mcp__other__workflow", "kind": "other" },
        { "toolCallId": "3", "name": "mcp__wfstep__workflow_too", "kind": "read" },
        { "toolCallId": "4", "title": ours, "kind": "execute" },
        { "toolCallId": "5", "name": "Workflow", "title": ours, "kind": "other" },
        { "toolCallId": "6", "name": "Write", "kind": "edit" },
    ]);
    for agent in [Acp::claude(), Acp::command(STAND_IN, ["--acp"])] {
        let agent = posing_as(agent, "asks").envs([("CALLS", calls.to_string())]);
        let asked = Arc::new(Mutex::new(Vec::new()));
        let log = asked.clone();
        let engine = Engine::in_memory().agent(agent).permissions(move |request| {
            log.lock().unwrap().push(request.permission.needs);
            async move { request.permission.needs == Allow::Edit }
        });
        assert_eq!(run(engine).await.output().unwrap().note, "yes no no no no yes");
        assert_eq!(asked.lock().unwrap()[..4], [Allow::All; 4]);
    }
}

#[tokio::test]
async fn a_submission_does_not_overtake_a_request_that_nobody_answers() {
    assert_eq!(run(faulty("submits-before-asking")).await.status, Status::Paused);
}

#[tokio::test]
async fn an_agent_that_gets_round_its_level_fails_the_step() {
    let agent = posing_as(Acp::claude(), "never-asks");
    let error = failure(Engine::in_memory().agent(agent).allow(Allow::Edit)).await;
    assert_contains(&error, "(rm -r src) without asking");
}
