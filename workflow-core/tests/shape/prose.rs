use serde_json::{Value, json};
use typed_workflow_core::machine::Shape;

use crate::{accepted, rejected, types::*, value};

const WORK: &str = r#"{"summary": "use ```json\n{\"a\": [1]}\n``` or }", "files": ["a.rs"]}"#;

/// What a message may hold beside its answer.
const ASIDES: &[&str] = &[
    "Here it is:",
    "As [1] says, it's done.",
    "I removed the {} and the [].",
    "a stray { brace",
    "a stray } or ] too",
    "the \"{\" character",
    "an odd \" quote",
    "- [ ] see [the docs](x), é",
    "for x in [0, 1) use args[0]",
    "```rust\nfn main() { let v = vec![1, 2]; std::mem::drop(v) }\n```",
    "```json\n{\"other\": true}\n```",
    "```\n42\n```",
];

fn work() -> Value {
    serde_json::from_str(WORK).unwrap()
}

#[test]
fn json_in_a_string_is_accepted() {
    for text in [
        WORK.to_owned(),
        format!("\u{feff}{WORK}\r\n"),
        format!("```json\r\n{WORK}\r\n```"),
        format!("Done. ```{WORK}``` Anything else?"),
        format!("The \"result\": {WORK}"),
        format!("The form is {{\"summary\": ...}}, so:\n{WORK}"),
        format!("{WORK} and again, {:#}", work()),
        Value::from(WORK).to_string(),
    ] {
        assert_eq!(accepted::<Work>(text.clone()), work(), "{text}");
    }
}

#[test]
fn two_different_values_are_rejected() {
    let other = r#"{"summary": "", "files": []}"#;
    assert!(
        rejected::<Work>(format!("{other} or\n```\n{WORK}\n```")).contains("two different values")
    );
    assert!(rejected::<Vec<u8>>("It was [3, 4] and is now [].").contains("two different values"));
}

#[test]
fn a_damaged_value_never_yields_its_inside() {
    for damaged in [
        r#"{"result": @, "more": "#,
        r#"{"result": @"#,
        r#"[@, "#,
        r#"[@,]"#,
        r#"[oops, @]"#,
        r#"{result: @}"#,
        r#"{'a': '}', 'result': @}"#,
        r#"{"a": 1,, "result": @}"#,
        r#"{"a": "say "}" twice", "result": @}"#,
        r#"{"result" @}"#,
        "{ // note\n result: @ }",
        r#""a": 1, "result": @}"#,
        r#"For example @. Mine is {"summary": "cut"#,
        r#"{"result": @}"#,
    ] {
        rejected::<Work>(format!("Here:\n{}", damaged.replace('@', WORK)));
    }
    assert!(rejected::<Work>(r#"{"summary": "cut"#).contains("is cut off"));
}

#[test]
fn punctuation_in_prose_is_not_an_answer() {
    rejected::<Note>("I replaced {} in the format string.");
    rejected::<Note>("The config is {\"debug\": true} now.");
    rejected::<Vec<String>>("It returned [] before, and env[\"HOME\"] was unset.");
    rejected::<Vec<u8>>("See [1] for the reason.");
    rejected::<u8>("I could not run 3 of the tests.");
    assert_eq!(accepted::<Note>("I replaced {} so {\"note\": \"x\"}"), json!({"note": "x"}));
    assert_eq!(accepted::<Vec<u8>>("By [1], it is [2, 3]."), json!([2, 3]));
    assert_eq!(accepted::<Vec<u8>>("Failing lines: []"), json!([]));
    assert_eq!(accepted::<u8>("Of 9 tests, these fail:\n```\n3\n```"), 3);
}

#[test]
fn the_error_is_about_the_value_that_was_meant() {
    assert_eq!(
        rejected::<Work>(r#"By [1, 2]: {"summary": 1, "files": []}"#),
        "`summary`: expected a string, got 1"
    );
    assert_eq!(rejected::<Work>("Done."), r#"expected an object { summary, files }, got "Done.""#);
}

#[test]
fn an_answer_is_found_among_any_asides_but_not_once_cut() {
    let (shape, mut random) = (Shape::of::<Work>(), fastrand::Rng::with_seed(7));
    let outer = format!(r#"{{"draft": {WORK}, "drafts": [{WORK}]}}"#);
    for _ in 0..500 {
        let mut asides = || {
            let picks = (0..random.usize(..4)).map(|_| random.choice(ASIDES).unwrap().to_string());
            picks.collect::<Vec<_>>().join("\n")
        };
        let (before, after) = (asides(), asides());
        let text = format!("{before}\nSo {WORK}\n{after}");
        assert_eq!(shape.read(&text.as_str().into()).map(value), Ok(work()), "{text}");

        let text = format!("{before}\nSo {}", &outer[..random.usize(..outer.len())]);
        assert!(shape.read(&text.as_str().into()).is_err(), "{text}");
    }
}

#[test]
fn noise_is_rejected_without_a_panic() {
    let pieces =
        ["{", "}", "[", "]", "\"", "'", "\\", ":", ",", ")", "`", "```", "\n", " ", "é", "1", "a"];
    let (shape, mut random) = (Shape::of::<Work>(), fastrand::Rng::with_seed(11));
    for _ in 0..20_000 {
        let text: String =
            (0..random.usize(..16)).map(|_| random.choice(pieces).unwrap()).collect();
        assert!(shape.read(&text.as_str().into()).is_err(), "{text}");
        assert!(shape.read_text(&text).is_err(), "{text}");
    }
}

/// A scan that went back over the text would not finish these.
#[test]
fn megabytes_of_brackets_are_rejected() {
    for unit in ["{", "[", "{\"", "['", "{\"a\":", "[1] ", "{ x ", "```\n", "[\"\\\"", "{a:}   "] {
        let error = rejected::<Work>(unit.repeat((2 << 20) / unit.len()));
        assert!(error.len() < 300, "{unit}");
    }
}
