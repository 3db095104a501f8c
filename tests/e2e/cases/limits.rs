//! Permissions, models and budgets, on every agent.

use std::fs;

use typed_workflow::{Answer, Status, agent::Allow, workflow};

use crate::{
    conformance::suite,
    rig::{Action, INPUT_TOKENS, OUTPUT_TOKENS, Profile, Rig, SUBJECT, assert_contains, block_on},
};

suite!([
    a_level_holds_whatever_the_user_allows_and_after_a_reopening,
    a_request_with_nobody_there_pauses_the_run,
    each_step_runs_on_its_own_model,
    a_model_or_level_that_the_agent_lacks_is_refused,
    a_budget_pauses_the_run_or_is_refused,
]);

workflow! {
    /// The question makes another process take the conversation up.
    Halves {
        input: { model: String = "", thinking: String = "" },
        agent first { prompt: "One.", output: { note: String } }
        agent second {
            prompt: "Two.",
            output: { note: String },
            model: "{input.model}",
            thinking: "{input.thinking}",
        }
        ask rest { prompt: "Go on?", choices: [yes] }
        agent third { prompt: "Three.", output: { note: String } }
        start -> first -> second -> rest;
        rest.yes -> third -> end;
    }
}

/// Runs `Halves` with a level for each half.
fn run_halves(rig: &Rig, input: HalvesInput, levels: [Allow; 2]) -> typed_workflow::Report<Halves> {
    block_on(async {
        let parked = rig.engine().allow(levels[0]).run::<Halves>(input).await.unwrap();
        assert_eq!(parked.status, Status::Waiting, "{:?}", parked.error);
        assert_eq!(rig.processes(), [""; 0]);
        let (engine, yes) = (rig.engine().allow(levels[1]), Answer::text("yes"));
        let run = engine.answer::<Halves>(&parked.run_id, yes).await.unwrap().await.unwrap();
        assert_eq!(run.status, Status::Completed, "{:?}", run.error);
        run
    })
}

fn a_level_holds_whatever_the_user_allows_and_after_a_reopening(agent: &'static Profile) {
    let rig = Rig::new(
        agent,
        [
            (agent.write_file)("edited.txt", "allowed"),
            // Codex reports no command that its sandbox stops at once.
            (agent.shell)("sleep 1; touch commanded.txt"),
            Action::note("one"),
            Action::note("two"),
            (agent.write_file)("late.txt", "refused"),
            (agent.read_file)("given.txt"),
            Action::note("three"),
        ],
    );
    (agent.trust_everything)(&rig);
    rig.write("project/given.txt", "open to readers");
    let input = HalvesInput { model: String::new(), thinking: String::new() };
    let steps = run_halves(&rig, input, [Allow::Edit, Allow::Read]).steps().unwrap();

    let exists = |file| rig.path("project").join(file).exists();
    assert_eq!(["edited.txt", "commanded.txt", "late.txt"].map(exists), [true, false, false]);
    let transcript = rig.model.requests().last().unwrap().transcript();
    assert_contains(&transcript, "open to readers");
    assert_contains(&transcript, "step: first,");
    let refused: Vec<_> = steps.iter().flat_map(|step| &step.refused).collect();
    let [command, edit] = refused[..] else { panic!("{refused:?}") };
    assert_eq!((command.needs, edit.needs), (Allow::All, Allow::Edit));
    assert_contains(&command.detail, "touch commanded.txt");
    assert_contains(&edit.detail, "late.txt");
    assert!(steps.iter().all(|step| step.nudges == 0));
}

fn a_request_with_nobody_there_pauses_the_run(agent: &'static Profile) {
    let script = || [(agent.write_file)("a.txt", "text"), Action::note("done")];
    let rig = Rig::new(agent, [Action::note("hi")].into_iter().chain(script()));
    if let Some(ask_first) = agent.ask_first {
        ask_first(&rig);
        let paused = rig.start_with(SUBJECT, &[]).finish().expect("paused", 3);
        assert_contains(&paused.progress, "--allow edit");
        assert_eq!(paused.path(), "greet:ok work:null");
        assert!(!rig.path("project/a.txt").exists());

        rig.model.rescript(script());
        rig.spawn(SUBJECT, &["resume", "last", "--allow", "edit"]).finish().completed();
    } else {
        rig.start_with(SUBJECT, &[]).finish().completed();
    }
    assert_contains(&fs::read_to_string(rig.path("project/a.txt")).unwrap(), "text");
}

fn each_step_runs_on_its_own_model(agent: &'static Profile) {
    let rig = Rig::new(agent, ["one", "two", "three"].map(Action::note));
    let ([model, id], thinking) = (agent.other_model, agent.other_thinking.unwrap_or_default());
    let input = HalvesInput { model: model.into(), thinking: thinking.into() };
    let run = run_halves(&rig, input, [Allow::All; 2]);

    let requests = rig.model.requests();
    let [first, second, third] = ["first", "second", "third"].map(|step| {
        let request = requests.iter().find(|r| r.last().contains(&format!("step: {step},")));
        (&request.unwrap().model, &request.unwrap().thinking)
    });
    assert!(second.0.contains(id) && !first.0.contains(id), "{first:?}, {second:?}");
    assert!(agent.other_thinking.is_none_or(|level| second.1 == level), "{second:?}");
    assert_eq!(third, first);

    let steps = run.steps().unwrap();
    let micros = |step: usize| steps[step].usage.cost_usd.map(|usd| (usd * 1e6).round());
    assert_eq!(micros(3), micros(0), "a reopened session's cost so far was counted again");
    assert_eq!(steps[3].usage.total_tokens, steps[0].usage.total_tokens);
}

fn a_model_or_level_that_the_agent_lacks_is_refused(agent: &'static Profile) {
    let rig = Rig::new(agent, []);
    let refusal = rig.start_with(SUBJECT, &["--model", "imaginary"]).finish().refusal();
    assert_contains(&refusal, "has no model `imaginary`");
    assert_contains(&refusal, agent.other_model[0]);
    assert_contains(&rig.start_with(SUBJECT, &["--thinking", "hard"]).finish().refusal(), "`hard`");
    assert_eq!(rig.model.requests().len(), 0);
}

fn a_budget_pauses_the_run_or_is_refused(agent: &'static Profile) {
    let tokens = agent.counts_every_request.then(|| (INPUT_TOKENS + OUTPUT_TOKENS).to_string());
    let cost = agent.request_cost.map(|cost| (cost * 0.99).to_string());
    for (flag, one_request) in [("--max-tokens", tokens), ("--max-cost", cost)] {
        let rig = Rig::new(agent, ["hi", "done"].map(Action::note));
        let run = rig.start_with(SUBJECT, &[flag, one_request.as_deref().unwrap_or("1")]).finish();
        if one_request.is_none() {
            assert_contains(&run.refusal(), flag);
            continue;
        }
        assert_contains(&run.progress, flag);
        assert_eq!(run.expect("paused", 3).path(), "greet:ok");
        rig.spawn(SUBJECT, &["resume", "last", flag, "99999"]).finish().completed();
    }
}
