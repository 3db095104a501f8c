//! What must hold on every agent. Each case is written once and run on each profile.

use std::{fs, sync::mpsc};

use serde_json::json;
use typed_workflow::workflow;

use crate::rig::{
    AUTOIMPLEMENT,
    Action::{self, Call, Fail, Hang, Later, Say, Submit},
    INPUT_TOKENS, OUTPUT_TOKENS, Profile, Request, Rig, SUBJECT, assert_contains, block_on,
    eventually, is_running,
};

/// Makes a test of each case for each agent.
macro_rules! suite {
    ($cases:tt) => {
        suite!(pi, PI, $cases);
        suite!(opencode, OPENCODE, $cases);
        suite!(codex, CODEX, $cases);
        suite!(claude, CLAUDE, $cases);
        suite!(gemini, GEMINI, $cases);
        suite!(qwen, QWEN, $cases);
    };
    ($agent:ident, $profile:ident, [$($case:ident,)*]) => {
        mod $agent {
            $(
                #[test]
                #[ignore = "needs a real agent: run .ci/e2e"]
                fn $case() {
                    super::$case(&crate::rig::$profile);
                }
            )*
        }
    };
}

pub(crate) use suite;

suite!([
    autoimplement_gets_past_a_rejection_and_a_nudge,
    each_step_has_its_usage_and_cost,
    a_model_error_fails_the_step_without_a_nudge,
    a_busy_provider_is_waited_for_within_the_step,
    a_provider_that_stays_busy_pauses_the_run,
    talk_of_rate_limits_is_not_an_error,
    any_prompt_is_delivered_as_text,
    malformed_calls_count_as_rejections,
    a_timeout_stops_a_command_before_the_next_step,
    a_timeout_stops_a_silent_model,
    cancel_leaves_no_process,
    a_killed_run_resumes_with_its_conversation,
]);

fn autoimplement_gets_past_a_rejection_and_a_nudge(agent: &'static Profile) {
    let verified = || Submit(json!({ "passed": true, "details": "read it back" }));
    let rig = Rig::new(
        agent,
        [
            (agent.write_file)("greeting.txt", "helo"),
            Submit(json!({ "summary": "wrote a greeting", "files": 1 })),
            Submit(json!({ "summary": "wrote a greeting", "files": ["greeting.txt"] })),
            Say("It all passes."),
            verified(),
            Submit(json!({ "route": "issues_found", "reason": "a letter is missing" })),
            (agent.write_file)("greeting.txt", "hello"),
            Submit(json!({ "fixed": "the spelling" })),
            verified(),
            Submit(json!({ "route": "clean" })),
            Say("The greeting is in place."),
        ],
    );
    let run =
        rig.start_with(AUTOIMPLEMENT, &["add a greeting", "--allow", "edit"]).finish().completed();

    let path = "implement:ok verify:ok review:ok fix:ok verify:ok review:ok finalize:ok";
    assert_eq!(run.path(), path);
    assert_eq!(run.report["finalOutput"]["fixes"], 1);
    assert_eq!(fs::read_to_string(rig.path("project/greeting.txt")).unwrap().trim_end(), "hello");

    let requests = rig.model.requests();
    let count = |text| requests.iter().filter(|request| request.last().contains(text)).count();
    assert_contains(requests[2].last(), "files");
    assert_eq!(count("step: verify,"), 3, "two visits and one nudge");
    assert_eq!(count("a letter is missing"), 1);
    assert_eq!(count("what was checked"), 1, "one presentation");
    assert_contains(&requests.last().unwrap().transcript(), "add a greeting");
    assert_eq!(run.report["presentation"], "The greeting is in place.");
}

fn each_step_has_its_usage_and_cost(agent: &'static Profile) {
    let rig = Rig::new(agent, [Action::note("hi"), (agent.shell)("true"), Action::note("done")]);
    let run = rig.run().completed();

    let requests = rig.model.requests();
    let is_for_work = |text: String| text.contains("step: work,");
    let for_work = requests.iter().filter(|request| is_for_work(request.transcript())).count();
    let steps = run.steps();
    let expected = [
        (&steps[0], requests.len() - for_work, 1),
        (&steps[1], for_work, 1),
        (&run.report, requests.len(), 2),
    ];
    for (owner, requests, turns) in expected {
        let usage = &owner["usage"];
        let counted = if agent.counts_every_request { requests as u64 } else { turns };
        assert_eq!(usage["inputTokens"], INPUT_TOKENS * counted);
        assert_eq!(usage["outputTokens"], OUTPUT_TOKENS * counted);
        assert_eq!(usage["totalTokens"], (INPUT_TOKENS + OUTPUT_TOKENS) * counted);
        let micros = |dollars: f64| (dollars * 1e6).round();
        let cost = agent.request_cost.map(|cost| micros(cost * requests as f64));
        assert_eq!(usage["costUsd"].as_f64().map(micros), cost);
    }
}

fn a_model_error_fails_the_step_without_a_nudge(agent: &'static Profile) {
    for (status, message, words) in
        [(400, "not today", "not today"), (401, "Invalid API key", "To log in")]
    {
        let rig = Rig::new(agent, (0..9).map(|_| Fail(status, message)));
        assert_contains(&rig.run().failure(), words);
        let prompts = |request: &Request| request.transcript().matches("step: greet,").count();
        assert!(rig.model.requests().iter().all(|request| prompts(request) == 1));
    }
}

fn a_busy_provider_is_waited_for_within_the_step(agent: &'static Profile) {
    let errors = [429, 429, 503, 529].map(|status| Fail(status, "come back later"));
    let notes = ["hi", "done"].map(Action::note);
    let run = Rig::new(agent, errors.into_iter().chain(notes)).run().completed();
    assert_eq!(run.path(), "greet:ok work:ok");
}

fn a_provider_that_stays_busy_pauses_the_run(agent: &'static Profile) {
    let errors = (0..200).map(|_| Fail(429, "come back later"));
    let rig = Rig::new(agent, [Action::note("hi")].into_iter().chain(errors));
    assert_contains(&rig.run().expect("paused", 3).progress, "provider stays unavailable");

    rig.model.rescript([Action::note("done")]);
    let run = rig.spawn(SUBJECT, &["resume", "last"]).finish().completed();
    assert_eq!(run.path(), "greet:ok work:ok");
}

fn talk_of_rate_limits_is_not_an_error(agent: &'static Profile) {
    let words = "Error: 429 rate limit exceeded";
    let failing = (agent.shell)(&format!("echo {words}; echo {words} >&2; exit 1"));
    let rig = Rig::new(agent, [failing, Say(words), Say(words), Say(words), Action::note("late")]);
    let error = rig.run().failure();
    assert_contains(&error, "submi");
    assert_contains(rig.model.requests()[1].last(), words);
}

fn any_prompt_is_delivered_as_text(agent: &'static Profile) {
    let long = "five megabytes\u{2028}é ".repeat(250_000);
    let tasks = ["/help me", "--version", "@input.json", "a\u{2028}b\u{2029}c\r", &long];
    // With some to spare, for an agent that compacts its conversation to make room.
    let rig = Rig::new(agent, (0..12).map(|_| Action::note("a\u{2028}b")));
    let run = block_on(rig.engine().run::<Each>(tasks.map(String::from).into())).unwrap();

    let delivered = if agent.limits_prompts { 4 } else { 5 };
    let (requests, steps) = (rig.model.requests(), run.steps().unwrap());
    for (task, step) in tasks[..delivered].iter().zip(&steps) {
        assert_eq!(step.error, None, "{task:.20}");
        assert!(
            requests.iter().any(|request| request.last().contains(task.trim_end())),
            "{task:.20}"
        );
        assert_eq!(step.output.as_ref().unwrap().as_str(), "{\"note\":\"a\u{2028}b\"}");
    }
    let too_long =
        run.error.as_ref().is_some_and(|why| why.contains("length") || why.contains("not fit"));
    assert_eq!(too_long, agent.limits_prompts, "{:?}", run.error);
}

workflow! {
    Each {
        input: Vec<String>,
        agent say {
            prompt: |input, cx| input[cx.visits() - 1].clone(),
            output: { note: String },
        }
        start -> say;
        say -> match () { _ if cx.visits() < input.len() => say, _ => end };
    }
}

fn malformed_calls_count_as_rejections(agent: &'static Profile) {
    // Each differs, because some agents cut a loop of equal calls short.
    let call =
        |n| Call("workflow", json!({ "step": format!("s{n}"), "attempt": "a", "output": {} }));
    let rig = Rig::new(agent, (0..50).map(call));
    assert_contains(&rig.run().failure(), "submissions were rejected");
}

fn a_timeout_stops_a_command_before_the_next_step(agent: &'static Profile) {
    let (tell, pid) = mpsc::channel::<String>();
    let look =
        move || Action::note(if is_running(&pid.recv().unwrap()) { "running" } else { "gone" });
    let rig = Rig::new(agent, [Action::note("hi"), agent.long_command(), Later(Box::new(look))]);
    let running = rig.start(SUBJECT, json!({ "seconds": 5 }));
    tell.send(rig.long_command_pid()).unwrap();

    let run = running.finish().completed();
    assert_eq!(run.path(), "greet:ok work:timed_out recover:ok");
    assert_eq!(run.note(), "gone");
    if agent.counts_a_stopped_request {
        assert_eq!(run.steps()[1]["usage"]["totalTokens"], INPUT_TOKENS + OUTPUT_TOKENS);
    }
}

fn a_timeout_stops_a_silent_model(agent: &'static Profile) {
    let rig = Rig::new(agent, [Action::note("hi"), Hang, Action::note("nowhere")]);
    let run = rig.start(SUBJECT, json!({ "seconds": 5 })).finish().completed();
    assert_eq!(run.path(), "greet:ok work:timed_out recover:ok");
    assert_contains(&rig.model.requests().last().unwrap().transcript(), "step: greet,");
}

fn cancel_leaves_no_process(agent: &'static Profile) {
    let rig = Rig::new(agent, [Action::note("hi"), agent.long_command()]);
    let running = rig.start(SUBJECT, json!({}));
    rig.long_command_pid();
    assert!(rig.processes().iter().any(|process| process.starts_with("sleep 600")));

    assert_eq!(rig.spawn(SUBJECT, &["cancel", "last"]).wait().code, Some(0));
    assert_eq!(running.finish().expect("cancelled", 130).path(), "greet:ok work:cancelled");
}

fn a_killed_run_resumes_with_its_conversation(agent: &'static Profile) {
    let rig = killed_in_a_command(agent);
    eventually("the agent and its command are gone", || rig.processes().is_empty().then_some(()));

    let run = rig.spawn(SUBJECT, &["resume", "last"]).finish().completed();
    assert_eq!(run.path(), "greet:ok work:ok");
    let request = rig.model.requests().into_iter().rfind(|r| r.last().contains("step: work,"));
    let request = request.unwrap();
    assert_contains(&request.transcript(), "step: greet,");
    assert_contains(request.last(), "cut off");
    assert!(!request.last().contains("the first note"), "a recap was sent as well");
}

/// A run of `Subject` that got SIGKILL during `work`, and whose script can finish it.
pub fn killed_in_a_command(agent: &'static Profile) -> Rig {
    let script = [Action::note("the first note"), agent.long_command(), Action::note("done")];
    let rig = Rig::new(agent, script);
    let running = rig.start(SUBJECT, json!({}));
    rig.long_command_pid();
    running.kill();
    rig
}
