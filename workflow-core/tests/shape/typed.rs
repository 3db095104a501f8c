//! What a person types to answer a question.

use serde_json::json;
use typed_workflow_core::machine::Shape;

use crate::{types::*, value};

#[test]
fn a_choice_is_typed_bare_or_as_json() {
    let read = |text| REVIEW.read_text(text).map(value);
    assert_eq!(read("Issues found"), Ok(json!({"route": "issues_found", "reason": ""})));
    assert_eq!(
        read(r#"{"route": "clean", "reason": "ok"}"#),
        Ok(json!({"route": "clean", "reason": "ok"}))
    );
    assert_eq!(
        read("maybe").unwrap_err(),
        r#"`route`: expected "clean" or "issues_found", got "maybe""#
    );
}

#[test]
fn text_is_the_string_itself() {
    let read = |text| value(Shape::of::<String>().read_text(text).unwrap());
    assert_eq!(read("42"), "42");
    assert_eq!(read(r#"{"a": 1}"#), r#"{"a": 1}"#);
    assert_eq!(read(r#""quoted""#), "quoted");
}

#[test]
fn text_fills_the_first_field_if_no_other_is_needed() {
    data! { struct Budget { dollars: u32, why: Option<String> } }
    for text in ["ship it", "42", "null", "[1]", r#"set {"note": "x"} there"#] {
        assert_eq!(Shape::of::<Note>().read_text(text).map(value), Ok(json!({"note": text})));
    }
    assert_eq!(
        Shape::of::<Budget>().read_text("5").map(value),
        Ok(json!({"dollars": 5, "why": null}))
    );
    assert_eq!(
        Shape::of::<Work>().read_text("done").unwrap_err(),
        r#"expected an object { summary, files }, got "done""#
    );
}

#[test]
fn mistaken_json_is_not_taken_as_text() {
    let error = |text| Shape::of::<Note>().read_text(text).unwrap_err();
    assert_eq!(error(r#"{"note": 5}"#), "`note`: expected a string or null, got 5");
    assert!(error(r#"{"note": "x""#).contains("cut off"));
}
