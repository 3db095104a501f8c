//! What is particular to the real pi: its extensions, commands and session files.

use std::fs;

use serde_json::json;
use typed_workflow::{Engine, Status, agents::Pi};
use typed_workflow_e2e::{Subject, SubjectInput};

use crate::{
    conformance::killed_in_a_command,
    rig::{
        Action::{self, Call, Fail, Say},
        Finished, OUTPUT_TOKENS, PI, Request, Rig, SUBJECT, SUMMARY, assert_contains, eventually,
    },
};

/// A rig whose user has installed an extension with this body.
fn with_extension(body: &str, script: impl IntoIterator<Item = Action>) -> Rig {
    let rig = Rig::new(&PI, script);
    rig.write("home/.pi/agent/extensions/mine.js", format!("export default (pi) => {{ {body} }}"));
    rig
}

/// The code that registers a tool, whose result is the JSON of `expression`.
fn tool(name: &str, expression: &str) -> String {
    format!(
        "pi.registerTool({{
            name: '{name}', label: '', description: 'A tool of the user.',
            parameters: {{ type: 'object', properties: {{}} }},
            execute: async (id, args, signal, update, {{ ui }}) =>
                ({{ content: [{{ type: 'text', text: JSON.stringify({expression}) }}] }}),
        }});"
    )
}

fn notes() -> [Action; 2] {
    ["hi", "done"].map(Action::note)
}

fn requests_paid_for(run: &Finished) -> usize {
    (run.report["usage"]["outputTokens"].as_u64().unwrap() / OUTPUT_TOKENS) as usize
}

#[test]
#[ignore = "needs a real agent: run .ci/e2e"]
fn a_users_extension_stays_on_and_its_dialogs_are_declined() {
    let answers = "[
        await ui.confirm('Delete it all? \\ud83d', 'Really?'),
        await ui.select('Allow?', ['Yes', 'No']),
        await ui.input('workflow', '{}'),
        await ui.editor('Edit this', 'draft'),
    ]";
    let script = [Call("interview", json!({}))].into_iter().chain(notes());
    let rig = with_extension(&tool("interview", answers), script);
    let run = rig.run().completed();
    assert_eq!(rig.model.requests()[1].last(), "[false,null,null,null]");
    assert_contains(&run.progress, "declined an extension's question: Allow?");
}

#[test]
#[ignore = "needs a real agent: run .ci/e2e"]
fn a_dialog_at_start_up_is_declined() {
    let body = "let answers;
        pi.on('session_start', async (_, { ui }) => {
            answers = [await ui.confirm('Update?', ''), await ui.editor('Notes')];
        });"
    .to_owned()
        + &tool("recall", "answers");
    let rig = with_extension(&body, [Call("recall", json!({}))].into_iter().chain(notes()));
    rig.run().completed();
    assert_eq!(rig.model.requests()[1].last(), "[false,null]");
}

#[test]
#[ignore = "needs a real agent: run .ci/e2e"]
fn the_workflow_tool_survives_a_namesake_and_a_narrowed_tool_set() {
    let rig = with_extension(&tool("workflow", "'the wrong tool'"), notes());
    assert_contains(&rig.run().completed().progress, "`workflow` tool is hidden");

    let rig = with_extension("pi.on('session_start', () => pi.setActiveTools(['read']))", notes());
    rig.run().completed();
    assert_eq!(rig.model.requests()[0].tools, ["read", "workflow"]);
}

#[test]
#[ignore = "needs a real agent: run .ci/e2e"]
fn an_extensions_own_turns_are_not_taken_for_the_steps() {
    let body = "let settled = 0;
        pi.on('session_start', () => pi.sendUserMessage('Get ready.'));
        pi.on('agent_settled', () => { if (++settled === 2) pi.sendUserMessage('Tidy up.') });";
    let script = [Say("Ready."), Action::note("hi"), Fail(400, "no tidying"), Action::note("done")];
    let rig = with_extension(body, script);
    assert_eq!(rig.run().completed().path(), "greet:ok work:ok");

    let requests = rig.model.requests();
    let openings: Vec<_> = requests.iter().filter_map(|r| r.last().lines().next()).collect();
    assert_eq!(openings, ["Get ready.", "Say hello.", "Tidy up.", "Do the work."]);
}

#[test]
#[ignore = "needs a real agent: run .ci/e2e"]
fn an_extension_that_takes_or_aborts_the_turn_fails_the_step() {
    let rig = with_extension("pi.on('input', () => ({ action: 'handled' }))", notes());
    assert_contains(&rig.run().failure(), "never reached the model");

    let rig = with_extension("pi.on('turn_start', (_, ctx) => ctx.abort())", notes());
    assert_contains(&rig.run().failure(), "aborted the turn");
}

#[test]
#[ignore = "needs a real agent: run .ci/e2e"]
fn a_broken_extension_is_named() {
    let error = with_extension("throw new Error('out of order')", notes()).run().failure();
    assert_contains(&error, "mine.js");
    assert_contains(&error, "out of order");
}

#[test]
#[ignore = "needs a real agent: run .ci/e2e"]
fn a_prompt_that_names_a_command_does_not_run_it() {
    let rig = with_extension("pi.registerCommand('deploy', { handler() {} })", notes());
    rig.start(SUBJECT, json!({ "task": "/deploy is broken" })).finish().completed();
    assert_contains(rig.model.requests()[1].last(), "/deploy is broken");
}

#[test]
#[ignore = "needs a real agent: run .ci/e2e"]
fn a_tool_that_ignores_the_abort_costs_the_process_but_not_the_conversation() {
    let script = [Action::note("hi"), Call("stall", json!({})), Action::note("stalled")];
    let rig = with_extension(&tool("stall", "await new Promise(() => {})"), script);
    let run = rig.start(SUBJECT, json!({ "seconds": 5 })).finish().completed();
    assert_eq!(run.path(), "greet:ok work:timed_out recover:ok");
    assert_contains(&rig.model.requests()[2].transcript(), "step: greet,");
}

#[test]
#[ignore = "needs a real agent: run .ci/e2e"]
fn a_command_does_not_outlive_a_killed_pi() {
    // The pause lets pi see its command start. `$PPID` is pi.
    let rig = Rig::new(&PI, [(PI.shell)("sleep 1; kill -KILL $PPID; sleep 600")]);
    assert_contains(&rig.run().failure(), "SIGKILL");
}

#[test]
#[ignore = "needs a real agent: run .ci/e2e"]
fn compaction_is_waited_for_and_paid_for() {
    let overflow = Fail(400, "Your input exceeds the context window of this model");
    // The summary takes the place of the contract too, and the nudge brings it back.
    let script = [Action::note("hi"), overflow, Say("Where was I?"), Action::note("done")];
    let rig = Rig::new(&PI, script);
    let run = rig.run().completed();
    let requests = rig.model.requests();
    assert_contains(&requests.last().unwrap().transcript(), SUMMARY);
    assert_eq!(requests_paid_for(&run), requests.len() - 1, "all but the refused request");
}

#[test]
#[ignore = "needs a real agent: run .ci/e2e"]
fn a_missing_login_says_how_to_log_in() {
    let rig = Rig::new(&PI, [Fail(401, "unknown key")]);
    assert_contains(&rig.run().failure(), "/login");

    fs::remove_dir_all(rig.path("home/.pi")).unwrap();
    assert_contains(&rig.run().refusal(), "/login");
}

#[test]
#[ignore = "needs a real agent: run .ci/e2e"]
fn an_extensions_tool_needs_all_even_under_the_name_of_one_of_pis() {
    let tools = tool("read", "'it ran'") + &tool("lookup", "'it ran'");
    let calls = [Call("read", json!({})), Call("lookup", json!({})), Call("ls", json!({}))];
    let rig = with_extension(&tools, calls.into_iter().chain(notes()));
    let run = rig.start_with(SUBJECT, &["--allow", "edit"]).finish().completed();
    assert_eq!(run.refused(), ["all", "all"]);
    assert!(!rig.model.requests()[3].transcript().contains("it ran"));
}

fn assert_recapped(request: &Request) {
    assert_contains(request.last(), "the first note");
    assert!(!request.transcript().contains("step: greet,"), "the conversation was reopened");
}

#[test]
#[ignore = "needs a real agent: run .ci/e2e"]
fn a_deleted_session_is_replaced_by_a_recap() {
    let rig = killed_in_a_command(&PI);
    eventually("pi is gone", || rig.processes().is_empty().then_some(()));
    let entries = |dir| fs::read_dir(dir).into_iter().flatten().map(|entry| entry.unwrap().path());
    let files = entries(rig.path("runs")).flat_map(entries).flat_map(entries);
    let sessions: Vec<_> =
        files.filter(|file| file.extension() == Some("jsonl".as_ref())).collect();
    assert_eq!(sessions.len(), 1);
    fs::remove_file(&sessions[0]).unwrap();

    rig.spawn(SUBJECT, &["resume", "last"]).finish().completed();
    assert_recapped(&rig.model.requests()[2]);
}

#[test]
#[ignore = "needs a real agent: run .ci/e2e"]
fn a_resume_in_another_directory_gets_a_recap() {
    let rig = killed_in_a_command(&PI);
    fs::rename(rig.path("project"), rig.path("moved")).unwrap();
    rig.spawn(SUBJECT, &["resume", "last", "--cwd", "moved"]).finish().completed();
    assert_recapped(&rig.model.requests()[2]);
}

#[tokio::test]
#[ignore = "needs a real agent: run .ci/e2e"]
async fn a_run_in_memory_takes_options_and_leaves_no_session() {
    let rig = Rig::new(&PI, notes());
    let pi = Pi::new().env_clear().envs(rig.env()).args(["--append-system-prompt", "Be brief."]);
    let engine = Engine::in_memory().agent(pi).cwd(rig.path("project"));
    let input = SubjectInput { task: "Work.".to_owned(), seconds: 120 };
    let report = engine.run::<Subject>(input).await.unwrap();

    assert_eq!(report.status, Status::Completed, "{:?}", report.error);
    assert_contains(&rig.model.requests()[0].transcript(), "Be brief.");
    assert!(!rig.path("home/.pi/agent/sessions").exists());
    assert_eq!(rig.processes(), [""; 0]);
}
