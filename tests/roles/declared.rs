//! Subagents in a `workflow!`.

use serde_json::json;
use typed_workflow::{
    Engine, Script, Status,
    agent::{Agent, Role, Tool},
    agents::Acp,
    prelude::*,
};

use crate::{checkout::checkout, stand_in::StandIn};

workflow! {
    Aside {
        agent before { prompt: "submit 1", output: u8 }
        subagent count { role: "scout", prompt: "submit 2", output: u8 }
        agent after { prompt: "submit 3", output: u8 }
        start -> before -> count -> after -> end;
    }
}

#[tokio::test]
async fn a_subagent_submits_in_its_own_conversation_and_leaves_the_runs_alone() {
    let agent = StandIn::default();
    let report = Engine::in_memory().agent(agent.clone()).run::<Aside>(()).await.unwrap();
    assert_eq!(report.output(), Some(3));
    let [run, aside] = agent.conversations().try_into().unwrap();
    assert_eq!((run.role, run.prompts.len(), aside.earlier), (None, 2, None));
    assert!(
        aside.prompts[0]
            .starts_with("submit 2\n\n---\nWorkflow step contract (workflow: aside, step: count,")
    );
}

workflow! {
    Survey {
        subagent look {
            role: "scout",
            prompt: "Look.",
            validate: |output| if output.files.is_empty() { Err("name a file".into()) } else { Ok(output) },
        }
        subagent rate { role: "reviewer", each: |look| look.files.clone(), prompt: "{item.path}", output: u8 }
        start -> look -> rate -> end;
    }
}

#[tokio::test]
async fn a_rejected_reply_is_followed_by_the_next_also_across_a_resume() {
    let engine = Engine::in_memory();
    let short = Script::new().submit(Survey::look, "nothing".into());
    let report = engine.clone().script(short.clone()).run::<Survey>(()).await.unwrap();
    assert!(report.error.as_ref().unwrap().contains("ran out"), "{report:?}");
    assert_eq!(report.steps().unwrap()[0].rejected[0].reason, "name a file");

    let whole = short
        .submit(Survey::look, "`a.rs` and `b.rs`".into())
        .item(Survey::rate, 1, 9)
        .item(Survey::rate, 0, 4);
    let run = engine.script(whole).retry::<Survey>(&report.run_id).await.unwrap();
    assert_eq!(run.await.unwrap().output(), Some(vec![4, 9]));
}

#[tokio::test]
async fn replies_that_are_rejected_for_ever_fail_the_step() {
    let agent = StandIn::default();
    let report = Engine::in_memory().agent(agent.clone()).run::<Survey>(()).await.unwrap();
    assert!(report.error.as_ref().unwrap().contains("10 submissions were rejected"), "{report:?}");
    assert!(agent.asked("Look.").prompts[1].contains("rejected: name a file"));
}

#[test]
fn a_script_that_could_not_be_used_is_refused() {
    for (script, why) in [
        (json!({ "look": [{ "summary": "x" }] }), "give its final text as a string"),
        (json!({ "rate": [1] }), "[look, rate[0]]"),
        (json!({ "rate[01]": [1] }), "is not an agent step"),
        (json!({ "look[0]": ["x"] }), "is not an agent step"),
    ] {
        let error = Script::<Survey>::from_json(script).err().unwrap().to_string();
        assert!(error.contains(why), "{error}");
    }
}

workflow! {
    Beside {
        parallel both {
            subagent look { role: "scout", prompt: "sh touch .git/began; until [ -e .git/done ]; do sleep 0.01; done" }
            shell format {
                command: ["sh", "-c", "until [ -e .git/began ]; do sleep 0.01; done; echo 2 > a.txt; touch .git/done"],
            }
        }
        start -> both -> end;
    }
}

#[tokio::test]
async fn a_command_beside_a_reader_excuses_it() {
    let (engine, _dir) = checkout("true");
    let report = engine.run::<Beside>(()).await.unwrap();
    assert_eq!(report.status, Status::Completed, "{report:?}");
}

workflow! {
    Twice {
        input: { again: String },
        subagent look {
            role: "scout",
            retry: 1,
            prompt: "sh if mkdir .git/once 2>/dev/null; then echo 2 > a.txt; else {input.again}; fi",
        }
        start -> look -> end;
    }
}

#[tokio::test]
async fn a_retry_passes_only_if_it_undoes_what_the_first_attempt_changed() {
    for (again, status) in [("true", Status::Failed), ("git checkout -q a.txt", Status::Completed)]
    {
        let (engine, _dir) = checkout("true");
        let report = engine.run::<Twice>(TwiceInput { again: again.into() }).await.unwrap();
        assert_eq!((report.status, report.steps().unwrap().len()), (status, 2), "{report:?}");
    }
}

#[test]
fn an_agent_that_cannot_withhold_a_tool_refuses_the_role() {
    let (unknown, mut role) = (Acp::command("some-agent", ["--acp"]), Role::new("mine", ""));
    assert!(unknown.check_role(&role).is_ok());
    role.tools.remove([Tool::Write]);
    assert!(Acp::claude().check_role(&role).is_ok());
    for (agent, why) in [(unknown, "no way is known"), (Acp::opencode(), "both or neither")] {
        assert!(agent.check_role(&role).unwrap_err().to_string().contains(why));
    }
}
