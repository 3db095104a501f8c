//! Titles, and what the agent says once a run is saved.

use serde_json::json;
use typed_workflow::{Change, agent::AgentError, prelude::*};

use crate::support::{Act::*, Puppet, assert_has, on_disk, trace, until};

workflow! { Presented {
    input: { mode: String },
    title: "mode {input.mode}",
    present: async |input, status| match input.mode.as_str() {
        "silent" => " ".into(),
        "slow" => std::future::pending().await,
        "broken" => panic!("no words"),
        _ => format!("Explain why it is {status}."),
    },
    agent work { prompt: "Work.", output: { answer: u8 } }
    start -> work -> end;
} }

fn mode(mode: &str) -> PresentedInput {
    PresentedInput { mode: mode.into() }
}

fn answer() -> Vec<crate::support::Act> {
    vec![Submit(json!({ "answer": 42 }))]
}

#[tokio::test]
async fn a_presentation_follows_the_saved_run_and_cannot_change_it() {
    let (_dir, engine) = on_disk();
    let puppet =
        Puppet::new([answer(), vec![Spend(3), Submit(json!({ "answer": 1 })), Say("It is 42.")]]);
    let report =
        engine.clone().agent(puppet.clone()).run::<Presented>(mode("plain")).await.unwrap();
    assert_eq!(report.title.as_deref(), Some("mode plain"));
    let presentation = report.presentation.as_ref().unwrap();
    assert_eq!((&*presentation.text, presentation.usage.total_tokens), ("It is 42.", 3));
    assert_has(
        &puppet.saw("prompt")[1],
        "Explain why it is completed.\n\nIts final output: {\"answer\":42}",
    );
    assert_has(&puppet.saw("rejected")[0], "No workflow step is pending");
    assert_eq!(report.output().unwrap().answer, 42);
    let journal = std::fs::read_to_string(trace(&engine, &report.run_id)).unwrap();
    assert_has(journal.lines().last().unwrap(), "run_finished");
}

#[tokio::test]
async fn the_run_is_saved_before_it_is_presented_and_a_cancel_then_changes_nothing() {
    let puppet = Puppet::new([answer(), vec![Hang]]);
    let engine = Engine::in_memory().agent(puppet.clone());
    let run = engine.start::<Presented>(mode("plain")).await.unwrap();
    until(|| puppet.saw("prompt").len() == 2).await;
    assert_eq!(engine.runs().summary(run.id()).unwrap().status, Status::Completed);
    run.cancel();
    assert_eq!(run.await.unwrap().status, Status::Completed);
}

#[tokio::test]
async fn a_failed_run_is_presented_and_a_cancelled_one_never() {
    let puppet = Puppet::new([
        vec![Fail(AgentError::Failed("refused".into()))],
        vec![Say("It failed.")],
        vec![Hang],
    ]);
    let engine = Engine::in_memory().agent(puppet.clone());
    let report = engine.run::<Presented>(mode("plain")).await.unwrap();
    assert_eq!(report.presentation.unwrap().text, "It failed.");
    assert_has(&puppet.saw("prompt")[1], "Its error: step `work`: refused");

    let run = engine.start::<Presented>(mode("plain")).await.unwrap();
    until(|| puppet.saw("prompt").len() == 3).await;
    run.cancel();
    assert_eq!((run.await.unwrap().status, puppet.saw("prompt").len()), (Status::Cancelled, 3));
}

#[tokio::test(start_paused = true)]
async fn text_that_is_empty_late_or_broken_gives_no_presentation_and_at_most_a_warning() {
    for (name, warning) in
        [("silent", None), ("slow", Some("not ready after 30s")), ("broken", Some("no words"))]
    {
        let puppet = Puppet::new([answer(), vec![Say("unasked")]]);
        let engine = Engine::in_memory().agent(puppet.clone());
        let mut updates = engine.watch();
        let report = engine.run::<Presented>(mode(name)).await.unwrap();
        assert_eq!((report.status, puppet.saw("prompt").len()), (Status::Completed, 1));
        drop(engine);
        let mut warnings = Vec::new();
        while let Some(update) = updates.next().await {
            if let Change::Warning(text) = &update.change {
                warnings.push(text.clone());
            }
        }
        assert_eq!(warnings.len(), usize::from(warning.is_some()));
        assert_has(warnings.concat(), warning.unwrap_or_default());
    }
}
