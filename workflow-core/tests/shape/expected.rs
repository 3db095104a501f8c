use std::collections::BTreeMap;

use schemars::JsonSchema;
use typed_workflow_core::{Data, machine::Shape};

use crate::types::*;

fn shown<T: Data + JsonSchema>() -> String {
    Shape::of::<T>().expected().to_owned()
}

#[test]
fn small_types_take_one_line() {
    assert_eq!(shown::<Work>(), "{ summary: string, files: string[] }");
    assert_eq!(shown::<Review>(), r#"{ route: "clean" | "issues_found", reason?: string }"#);
    assert_eq!(shown::<String>(), "string");
    assert_eq!(shown::<()>(), "null");
    assert_eq!(shown::<serde_json::Value>(), "any");
    assert_eq!(shown::<(f64, bool)>(), "[number, boolean]");
    assert_eq!(shown::<Vec<Option<u8>>>(), "Array<integer | null>");
    assert_eq!(shown::<BTreeMap<u32, Note>>(), "{ [key: string]: { note?: string | null } }");
}

#[test]
fn docs_and_defaults_are_comments() {
    fn three() -> u32 {
        3
    }
    data! {
        enum Level {
            /// Blocks the release.
            High,
            Low,
        }
        /// One finding.
        struct Finding {
            /// Where it is,
            /// from the root.
            path: String,
            /// How bad.
            level: Level,
            #[serde(default = "three", rename = "max-tries")]
            tries: u32,
        }
    }
    let expected = r#"// One finding.
{
  path: string // Where it is, from the root.
  level: // How bad.
    | "High" // Blocks the release.
    | "Low"
  "max-tries"?: integer // default 3
}"#;
    let shown = shown::<Finding>();
    let sorted =
        |text: &str| text.lines().map(String::from).collect::<std::collections::BTreeSet<_>>();
    // The schema lists documented variants apart from the others.
    assert_eq!(sorted(&shown), sorted(expected), "{shown}");
    assert!(shown.find("path:") < shown.find("level:"));
}

#[test]
fn enums_are_shown_in_every_tagging() {
    assert_eq!(
        shown::<External>(),
        r#""skipped" | { moved: [string, string] } | { fixed_up: { lines: integer } }"#
    );
    assert_eq!(
        shown::<Internal>(),
        r#"| { kind: "skipped" }
| { kind: "fixed_up", lines: integer }
| { kind: "noted", note?: string | null }"#
    );
    assert_eq!(shown::<Adjacent>(), r#"{ kind: "skipped" } | { kind: "lines", data: integer[] }"#);
    assert_eq!(shown::<Untagged>(), "integer[] | string[] | { summary: string, files: string[] }");
}

#[test]
fn flattened_fields_join_their_parent() {
    data! {
        struct Flat { id: u8, #[serde(flatten)] note: Note, last: bool }
        struct Tagged { id: u8, #[serde(flatten)] what: Adjacent }
    }
    assert_eq!(shown::<Flat>(), "{ id: integer, note?: string | null, last: boolean }");
    assert_eq!(
        shown::<Tagged>(),
        "| { id: integer, kind: \"skipped\" }\n| { id: integer, kind: \"lines\", data: integer[] }"
    );
}

#[test]
fn recursive_types_are_named_once() {
    data! {
        struct Dir { entries: Vec<Entry> }
        struct Entry { dir: Option<Dir>, link: Option<Box<Entry>> }
    }
    assert_eq!(shown::<Tree>(), "Tree\n\ntype Tree = { name: string, children: Tree[] }");
    assert_eq!(
        shown::<Dir>(),
        "Dir\n\ntype Dir = { entries: Entry[] }\n\ntype Entry = { dir?: Dir | null, link?: Entry | null }"
    );
}

#[test]
fn shared_types_are_not_repeated() {
    data! {
        struct A(B, B, B, B);
        struct B(C, C, C, C);
        struct C(D, D, D, D);
        struct D(Work, Work, Work, Work);
    }
    let shown = shown::<A>();
    assert!(shown.starts_with("[B, B, B, B]\n\ntype B = [C, C, C, C]"), "{shown}");
    assert!(shown.len() < 300, "{shown}");
}
