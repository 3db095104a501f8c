use std::{collections::BTreeMap, num::ParseIntError, path::PathBuf};

use serde_json::json;
use typed_workflow::prelude::*;

use crate::{output, run};

workflow! {
    Exits {
        input: String,
        compute number {
            output: i64,
            run: |input| {
                fn doubled(n: i64) -> i64 {
                    if n > 1000 {
                        return n;
                    }
                    n * 2
                }
                let clamp = |n: i64| {
                    if n < 0 {
                        return 0;
                    }
                    n
                };
                match input.as_str() {
                    "none" => return -1,
                    "bad" => return Err("bad input".into()),
                    _ => {}
                }
                doubled(clamp(input.parse()?))
            },
        }
        start -> number -> end;
    }
}

#[tokio::test]
async fn a_compute_may_return_a_value_or_an_error_and_use_the_question_mark() {
    for (input, expected) in [("4", 8), ("-4", 0), ("2000", 2000), ("none", -1)] {
        assert_eq!(output::<Exits>(input.into()).await, expected);
    }
    assert!(run::<Exits>("bad".into()).await.error.as_ref().unwrap().contains("bad input"));
    assert!(run::<Exits>("x".into()).await.error.as_ref().unwrap().contains("invalid digit"));
}

workflow! {
    Spellings {
        input: String,
        compute parsed { output: u8, run: move |input: &String| -> Result<u8, ParseIntError> { input.parse() } }
        compute typed { output: u8, run: |parsed: &u8, _input| -> u8 { parsed + 1 } }
        action older { output: u8, run: |typed| async move { Ok(typed + 1) } }
        action io { output: u8, run: async move |older| -> std::io::Result<u8> { Ok(older + 1) } }
        action nothing { run: async || Ok(()) }
        compute map {
            output: BTreeMap<String, u8>,
            run: |io: Option<_>, input,| [(input.clone(), *io.unwrap())].into_iter().collect::<BTreeMap<_, _>>()
        }
        start -> parsed -> typed -> older -> io -> nothing -> map -> end
    }
}

#[tokio::test]
async fn closures_are_spelled_as_in_rust() {
    assert_eq!(output::<Spellings>("1".into()).await, BTreeMap::from([("1".into(), 4)]));
}

const RETRIES: u32 = 1;

workflow! {
    Slow {
        input: Option<u64>,
        max_steps: 1 + RETRIES as usize,
        wait nap { duration: |input| Duration::from_secs(input.unwrap_or(1)) }
        action sleep {
            run: async || {
                tokio::time::sleep(Duration::from_hours(1)).await;
                Ok(())
            },
            timeout: |input| input.map(Duration::from_secs),
            retry: RETRIES,
        }
        start -> nap -> sleep -> end;
    }
}

#[tokio::test(start_paused = true)]
async fn a_timeout_closure_gives_a_limit_or_none() {
    assert_eq!(run::<Slow>(Some(1)).await.status, Status::TimedOut);
    assert_eq!(run::<Slow>(None).await.status, Status::Completed);
}

workflow! {
    Fields {
        input: #[derive(PartialEq)] #[serde(rename_all = "camelCase")] {
            task_name: String = "tidy up",
            dir: PathBuf = "src",
            rounds: u64 = 3,
            #[serde(rename = "kind")]
            type: Option<u8> = None,
        },
        start -> end;
    }
}

#[test]
fn inline_fields_take_defaults_and_attributes() {
    let input: FieldsInput = serde_json::from_value(json!({"taskName": "x", "kind": 2})).unwrap();
    assert_eq!(
        input,
        FieldsInput { task_name: "x".into(), dir: "src".into(), rounds: 3, r#type: Some(2) }
    );
    assert_eq!(FieldsInput::default().task_name, "tidy up");
}

#[tokio::test]
async fn a_workflow_may_stand_in_a_function_or_come_from_a_macro() {
    #[typed_workflow::data]
    struct Local(u8);

    macro_rules! constant {
        ($visibility:vis $name:ident, $ty:ty, $status:literal, $run:expr) => {
            workflow! {
                $visibility $name {
                    compute only { output: $ty, status: $status, run: $run }
                    start -> only -> end;
                }
            }
        };
    }
    constant!(Seven, Local, "{input}", || Local(7));
    constant!(pub(crate) Eight, u8, "eight", |cx| if cx.visits() == 1 { 8 } else { 0 });

    assert_eq!((output::<Seven>(()).await.0, output::<Eight>(()).await), (7, 8));
}
