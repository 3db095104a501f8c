use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use typed_workflow_core::machine::Shape;

use crate::{accepted, rejected, types::*, value};

#[test]
fn nested_strings_are_decoded_where_no_string_can_be_meant() {
    data! { struct Mixed { work: Work, count: u8, ok: bool, ratio: Option<f64>, whole: u8 } }
    let work = r#"{"summary": "[1]", "files": "[\"a.rs\"]"}"#;
    assert_eq!(
        accepted::<Mixed>(
            json!({"work": work, "count": " 7", "ok": "true", "ratio": "0.5", "whole": 2.0})
        ),
        json!({"work": {"summary": "[1]", "files": ["a.rs"]}, "count": 7, "ok": true, "ratio": 0.5, "whole": 2})
    );
    assert_eq!(rejected::<u8>(2.5), "expected an integer, got 2.5");
}

#[test]
fn what_may_be_a_string_is_never_touched() {
    data! { #[serde(untagged)] enum Either { List(Vec<u8>), Text(String) } }
    for text in [r#"{"a": 1}"#, "[1]", "null", "\"quoted\"", "```json\n1\n```"] {
        assert_eq!(accepted::<String>(text), text);
        assert_eq!(accepted::<Option<String>>(text), text);
        assert_eq!(accepted::<Value>(text), text);
        assert_eq!(accepted::<Either>(text), text);
        assert_eq!(accepted::<Untagged>(json!([text, "1"])), json!([text, "1"]));
    }
    assert_eq!(accepted::<Untagged>(json!(["1"])), json!(["1"]));
}

#[test]
fn choices_are_matched_loosely() {
    let read = |submitted: Value| REVIEW.read(&submitted).map(|json| value(json)["route"].clone());
    for loose in
        ["Issues Found", "issues-found", "IssuesFound", "\"issues_found\"", "`issues_found`."]
    {
        assert_eq!(read(json!(loose)).unwrap(), "issues_found");
        assert_eq!(read(json!({"route": loose})).unwrap(), "issues_found");
    }
    assert_eq!(read(json!({"route": " CLEAN ", "reason": null})).unwrap(), "clean");
    assert_eq!(read(json!("So: {\"route\": \"Clean\"}")).unwrap(), "clean");
    assert_eq!(
        read(json!("not clean")).unwrap_err(),
        r#"`route`: expected "clean" or "issues_found", got "not clean""#
    );
    assert_eq!(
        accepted::<Vec<Route>>(json!(["clean", "CLEAN", "clean"])),
        json!(["clean", "clean", "clean"])
    );
}

#[test]
fn a_spelling_of_two_choices_is_neither() {
    data! { #[serde(rename_all = "snake_case")] enum Twins { ReRun, Rerun } }
    assert_eq!(accepted::<Twins>("re_run"), "re_run");
    assert_eq!(rejected::<Twins>("Re-run"), r#"expected "re_run" or "rerun", got "Re-run""#);
}

#[test]
fn a_boolean_or_number_may_spell_a_choice() {
    data! {
        enum Word { #[serde(rename = "true")] True, #[serde(rename = "1")] One }
        struct Pick { pick: Word }
    }
    let shape = Shape::of_choices::<Pick>("pick", &["true", "1"]);
    assert_eq!(value(shape.read(&json!(true)).unwrap()), json!({"pick": "true"}));
    assert_eq!(value(shape.read(&json!({"pick": 1})).unwrap()), json!({"pick": "1"}));
    assert!(shape.read(&json!(-1)).is_err());
}

#[test]
fn variants_are_matched_and_mended_in_every_tagging() {
    assert_eq!(accepted::<External>("Skipped"), "skipped");
    assert_eq!(
        accepted::<External>(json!({"Fixed Up": {"lines": "2"}})),
        json!({"fixed_up": {"lines": 2}})
    );
    assert_eq!(
        accepted::<Internal>(json!({"kind": "FixedUp", "lines": "2"})),
        json!({"kind": "fixed_up", "lines": 2})
    );
    assert_eq!(
        accepted::<Adjacent>(json!({"kind": "LINES", "data": "[2]"})),
        json!({"kind": "lines", "data": [2]})
    );
    assert_eq!(
        rejected::<Internal>(json!({"kind": "gone"})),
        r#"`kind`: expected "skipped", "fixed_up" or "noted", got "gone""#
    );
    assert_eq!(
        rejected::<Internal>(json!({"kind": "fixed_up", "lines": "many"})),
        r#"`lines`: expected an integer, got "many""#
    );
    assert_eq!(rejected::<Untagged>(json!({"summary": ""})), "missing field `files` (a list)");
}

#[test]
fn errors_give_the_path_and_every_fault() {
    let works = json!({"a": [{"summary": "", "files": []}, {"files": ["a.rs", 3]}]});
    assert_eq!(
        rejected::<BTreeMap<String, Vec<Work>>>(works),
        "`a[1].files[1]`: expected a string, got 3; missing field `a[1].summary` (a string)"
    );
    assert_eq!(
        rejected::<Vec<u8>>(json!([1, 300])),
        "`[1]`: invalid value: integer `300`, expected u8"
    );
    let error = rejected::<u8>(format!("\u{1b}[2J\n{}", "é".repeat(9999)));
    assert!(error.len() < 200 && !error.contains(char::is_control), "{error}");
}

#[test]
fn a_list_never_fills_a_struct() {
    assert_eq!(rejected::<Note>(json!(["x"])), "expected an object { note? }, got a list");
    assert!(rejected::<Vec<Work>>(json!([["x", []]])).starts_with("`[0]`: expected an object"));
    assert!(rejected::<Internal>(json!(["fixed_up", 1])).ends_with("got a list"));
}

#[test]
fn a_key_meant_for_an_empty_field_is_rejected_and_others_are_dropped() {
    assert_eq!(
        rejected::<Review>(json!({"route": "clean", "reasons": "x"})),
        "unknown key `reasons` (did you mean `reason`?)"
    );
    assert_eq!(
        rejected::<Note>(json!({"output": {"note": "x"}})),
        "unknown key `output` (the keys are `note`)"
    );
    assert!(rejected::<Internal>(json!({"kind": "noted", "ntoe": "x"})).contains("`note`?"));
    assert_eq!(
        accepted::<Review>(json!({"route": "clean", "confidence": 1})),
        json!({"route": "clean", "reason": ""})
    );
}

#[test]
fn serde_has_the_last_word_on_aliases_and_custom_decoders() {
    fn digits<'de, D: Deserializer<'de>>(from: D) -> Result<u8, D::Error> {
        String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
    }
    data! {
        enum Level { #[serde(alias = "severe")] High }
        struct Custom {
            #[serde(alias = "levels")] level: Option<Level>,
            #[serde(deserialize_with = "digits")] count: u8,
        }
    }
    assert_eq!(
        accepted::<Custom>(json!({"levels": "High", "count": "7"})),
        json!({"level": "High", "count": 7})
    );
    assert_eq!(accepted::<Level>("severe"), "High");
}

#[test]
fn a_wrong_value_does_not_silently_empty_a_flattened_option() {
    data! { struct Flat { tags: HashSet<u8>, #[serde(flatten)] work: Option<Work> } }
    assert_eq!(
        rejected::<Flat>(json!({"tags": [1, 2, 3], "summary": 1, "files": []})),
        "`summary`: expected a string, got 1"
    );
}

#[test]
fn nesting_has_a_limit() {
    let nested = |levels| (0..levels).fold(json!(0), |inner, _| json!([inner]));
    assert_eq!(accepted::<Value>(nested(100)), nested(100));
    assert_eq!(rejected::<Value>(nested(101)), "it nests more than 100 levels deep");
    assert!(rejected::<Vec<Value>>(nested(101).to_string()).contains("100 levels"));

    let leaf = json!({"name": "", "children": []});
    let tree = (0..49).fold(leaf, |child, _| json!({"name": "", "children": [child]}));
    assert_eq!(accepted::<Tree>(tree.clone()), tree);
}

#[test]
fn nothing_is_null_or_an_empty_object() {
    assert_eq!(accepted::<()>(json!({})), Value::Null);
    assert_eq!(rejected::<()>(json!({"a": 1})), "expected null, got an object { a }");
}
