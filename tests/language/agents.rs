use serde_json::json;
use typed_workflow::prelude::*;

use crate::{final_output, path};

workflow! {
    /// Writes a patch and reworks it until it passes review.
    pub Rework {
        input: { task: String },
        title: "rework: {input.task}",
        max_steps: 20,

        agent write {
            prompt: "Do this: {input.task}",
            output: {
                /// What changed, in a line.
                summary: String,
                files: Vec<String> = Vec::new(),
            },
            validate: |mut output, input| {
                if output.summary.is_empty() {
                    return Err(format!("say what you did about {}", input.task).into());
                }
                output.files.sort();
                Ok(output)
            },
            timeout: 1h30m,
            status: "writing {input.task}",
        }
        decision review {
            prompt: "Review {write}. Last fix: {fix?.note}",
            choices: [clean, issues_found],
        }
        agent fix {
            prompt: "Fix: {review.reason}",
            output: { note: String },
        }
        compute tally {
            output: { files: Vec<String>, notes: Vec<String> },
            run: |write, fix: Vec<_>| Output {
                files: write.files.clone(),
                notes: fix.iter().map(|fix| fix.note.clone()).collect(),
            },
        }

        start -> write -> review;
        review.issues_found -> fix -> review;
        review.clean -> tally -> end;
    }
}

#[tokio::test]
async fn a_loop_reads_the_latest_output_and_the_history() {
    let issues = |reason: &str| ReworkReview {
        route: ReworkReviewChoice::IssuesFound,
        reason: reason.into(),
    };
    let script = Script::new()
        .submit(
            Rework::write,
            ReworkWrite { summary: "done".into(), files: vec!["b".into(), "a".into()] },
        )
        .submit(Rework::review, issues("typo"))
        .submit(Rework::fix, ReworkFix { note: "one".into() })
        .submit(Rework::review, issues("leak"))
        .submit(Rework::fix, ReworkFix { note: "two".into() })
        .submit(Rework::review, ReworkReviewChoice::Clean.into());
    let input = ReworkInput { task: "tidy".into() };
    let report = Engine::in_memory().script(script).run::<Rework>(input).await.unwrap();

    assert_eq!(path(&report), "write review fix review fix review tally");
    assert_eq!((&*report.workflow_name, report.title.as_deref()), ("rework", Some("rework: tidy")));
    let output = report.output().unwrap();
    assert_eq!(
        (output.files, output.notes),
        (vec!["a".into(), "b".into()], vec!["one".into(), "two".into()])
    );
    let steps = report.steps().unwrap();
    let prompt = |step: usize| steps[step].prompt_text.clone().unwrap();
    assert!(prompt(0).contains("What changed, in a line."), "{}", prompt(0));
    assert!(
        prompt(1).starts_with("Review {\"summary\":\"done\",\"files\":[\"a\",\"b\"]}. Last fix:")
    );
    assert!(prompt(4).starts_with("Fix: leak\n"));
    assert!(prompt(5).contains("Last fix: two\n"));
    assert_eq!(steps[0].status.as_deref(), Some("writing tidy"));
}

#[tokio::test]
async fn validate_rejects_with_its_own_words_and_defaults_fill_in() {
    let script = json!({
        "write": [{"summary": ""}, {"summary": "done"}],
        "review": [{"route": "clean", "reason": null}],
    });
    let engine = Engine::in_memory().script(Script::<Rework>::from_json(script).unwrap());
    let report = engine.run::<Rework>(ReworkInput { task: "tidy".into() }).await.unwrap();

    let steps = report.steps().unwrap();
    assert!(format!("{:?}", steps[0].rejected).contains("say what you did about tidy"));
    assert_eq!(steps[1].output.as_ref().unwrap().as_str(), r#"{"route":"clean","reason":""}"#);
    assert_eq!(final_output(&report), json!({"files": [], "notes": []}));
}

workflow! {
    OddWords {
        decision pick {
            prompt: "Pick.",
            choices: [continue, self, failed, end,],
            field: type,
        };
        compute named { output: String, run: |pick| pick.r#type.to_string() },

        start -> pick;
        pick.continue | pick.self | pick.failed -> named -> end;
        pick.end -> fail "picked {pick.type}";
    }
}

#[tokio::test]
async fn choices_and_their_field_may_be_keywords() {
    let run = async |word: &str| {
        let script = Script::<OddWords>::from_json(json!({"pick": [{"type": word}]})).unwrap();
        Engine::in_memory().script(script).run::<OddWords>(()).await.unwrap()
    };
    for word in ["continue", "self", "failed"] {
        assert_eq!(run(word).await.output().as_deref(), Some(word));
    }
    let report = run("end").await;
    assert_eq!(
        (&*report.workflow_name, report.error.as_deref()),
        ("odd-words", Some("picked end"))
    );
}

#[typed_workflow::data]
#[derive(Debug, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Output {
    Approved,
    Blocked { by: String },
}

workflow! {
    Declared {
        agent judge { prompt: "Judge.", output: Output }
        start -> judge -> end;
    }
}

#[tokio::test]
async fn an_output_may_be_a_type_of_the_users_even_one_called_output() {
    let script = Script::new().submit(Declared::judge, Output::Blocked { by: "ci".into() });
    let report = Engine::in_memory().script(script).run::<Declared>(()).await.unwrap();
    assert_eq!(final_output(&report), json!({"blocked": {"by": "ci"}}));
    assert_eq!(report.output(), Some(Output::Blocked { by: "ci".into() }));
}
