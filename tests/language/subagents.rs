use serde_json::json;
use typed_workflow::{Report, prelude::*};

fn prompt<W: Workflow>(report: &Report<W>, node: &str) -> String {
    let step = report.steps().unwrap().into_iter().rfind(|step| step.node_id == node);
    step.unwrap().prompt_text.unwrap()
}

workflow! { Plan {
    input: { task: String },
    parallel recon {
        /// Reads the code.
        subagent code { role: "scout", prompt: "Look at {input.task}." }
        subagent docs { role: "docs-scout", prompt: "Read about {input.task}.", thinking: low }
        shell count { command: ["echo", "3"], output: u8, parse: |result| Ok(result.stdout.trim().parse()?) }
    }
    subagent plan { role: "planner", prompt: "{previous}" }
    subagent judge { role: "reviewer", prompt: "{previous}|{code.raw_output}|{recon.count}", choices: [go, stop] }
    subagent build {
        role: "worker",
        prompt: "{plan}",
        writes: true,
        output: { files: Vec<String> },
    }
    start -> recon -> plan -> judge;
    judge.go -> build -> end;
    judge.stop -> fail "{judge.reason}";
} }

#[tokio::test]
async fn handoffs_fill_holes_compactly_and_literally() {
    let tricky = "Costs $& and $1 {previous}\n```\n## Goal\n```";
    let script = Script::new()
        .submit(Plan::code, tricky.into())
        .submit(Plan::docs, "See the manual.".into())
        .submit(Plan::plan, "x".repeat(50_000))
        .submit(Plan::judge, PlanJudgeChoice::Go.into())
        .submit(Plan::build, PlanBuild { files: vec!["a.rs".into()] });
    let report = Engine::in_memory()
        .script(script)
        .run::<Plan>(PlanInput { task: "auth".into() })
        .await
        .unwrap();
    assert_eq!(report.output().unwrap().files, ["a.rs"]);

    let joined = prompt(&report, "plan");
    assert_eq!(joined.matches(tricky).count(), 1, "{joined}");
    let places = ["From `code`:", tricky, "From `docs`:", "See the manual.", "From `count`:\n3"]
        .map(|part| joined.find(part).unwrap());
    assert!(places.is_sorted() && !joined.contains("rawOutput"), "{joined}");
    assert!(prompt(&report, "judge").contains(&format!("|{tricky}|3")));
    assert!((4_000..9_000).contains(&prompt(&report, "build").len()));
}

workflow! { Reviews {
    input: Vec<String>,
    subagent look {
        role: "reviewer",
        each: |input| input.iter().enumerate().map(|(rank, path)| (rank, path.clone())).collect(),
        keep_going: true,
        prompt: "Review {item.1}.",
        status: "file {item.0}",
        timeout: |item| Duration::from_secs(60 + item.0 as u64),
    }
    subagent vote {
        role: "validator",
        each: |look| look.iter().flatten().cloned().collect(),
        prompt: async |item| format!("Is it so? {}", item.raw_output),
        choices: [yes, no],
        validate: |output, item| if output.reason == item.raw_output { Ok(output) } else { Err("quote it".into()) },
    }
    subagent sum { role: "advisor", prompt: "{look}" }
    start -> look -> vote -> match vote.iter().all(|vote| vote.route == ReviewsVoteChoice::Yes) {
        true => sum,
        false => fail "disputed",
    };
    sum -> end;
} }

#[tokio::test]
async fn each_item_is_typed_in_every_key_and_a_list_of_handoffs_names_its_failures() {
    let script = json!({
        "look[0]": ["first"],
        "look[2]": ["third"],
        "vote[0]": ["yes", { "route": "yes", "reason": "first" }],
        "vote[1]": [{ "route": "yes", "reason": "third" }],
        "sum": [""],
    });
    let engine = Engine::in_memory().script(Script::<Reviews>::from_json(script).unwrap());
    let report =
        engine.run::<Reviews>(["a.rs", "b.rs", "c.rs"].map(String::from).into()).await.unwrap();
    assert_eq!(report.output().unwrap().raw_output, "(no output)");
    assert_eq!(prompt(&report, "look[1]"), "Review b.rs.");
    assert!(report.steps().unwrap().iter().any(|step| step.status.as_deref() == Some("file 2")));
    let listed = prompt(&report, "sum");
    assert!(
        ["first", "no handoff from step `look[1]`", "third"]
            .map(|part| listed.find(part).unwrap())
            .is_sorted()
    );
}

#[tokio::test]
async fn a_parallel_or_an_each_can_end_a_run_whatever_traits_its_types_have() {
    #[typed_workflow::data]
    struct Bare(u8);
    workflow! { Either {
        input: bool,
        parallel both {
            action one { output: Bare, run: async || Ok(Bare(1)) }
            action two { output: { n: u8 }, run: async || Ok(Output { n: 2 }) }
        }
        action many { each: || vec![3, 4], output: Bare, run: async |item| Ok(Bare(*item)) }
        start -> match input { true => both, false => many };
        both -> end;
        many -> end;
    } }
    let both = crate::output::<Either>(true).await;
    assert!(matches!(
        both,
        EitherOutput::Both(EitherBoth { one: Bare(1), two: EitherTwo { n: 2 } })
    ));
    let many = crate::output::<Either>(false).await;
    assert!(matches!(many, EitherOutput::Many(list) if matches!(list[..], [Bare(3), Bare(4)])));
}

#[tokio::test]
async fn borrowed_items_are_read_as_owned_ones() {
    workflow! { Echo {
        input: Vec<String>,
        action fixed { each: || vec!["a", "b"], output: String, run: async |item| Ok(item.clone()) }
        action lent { each: |input| input.iter().collect(), output: String, run: async |item, fixed| Ok(fixed.concat() + item) }
        start -> fixed -> lent -> end;
    } }
    assert_eq!(crate::output::<Echo>(vec!["c".into()]).await, ["abc"]);
}

#[tokio::test]
async fn under_keep_going_an_output_of_null_is_still_an_output() {
    workflow! { Tolerant {
        parallel both {
            keep_going: true,
            action quiet { run: async || Ok(()) }
            action broken { run: async || Err("no".into()) }
        }
        start -> both -> match (both.quiet, both.broken) { (Some(()), None) => fail "{previous}", _ => end };
    } }
    let error = crate::run::<Tolerant>(()).await.summary.error.unwrap();
    assert_eq!(error, "From `quiet`: (no output)\n\n(no output from step `broken`: no)");
}
