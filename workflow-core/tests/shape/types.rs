//! The types that the tests share.

use typed_workflow_core::machine::Shape;

/// Declares types that can cross a step's edge.
macro_rules! data {
    ($($item:item)*) => {
        $(#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)] $item)*
    };
}
pub(crate) use data;

data! {
    pub struct Work { summary: String, files: Vec<String> }

    pub struct Tree { name: String, children: Vec<Tree> }

    pub struct Note { note: Option<String> }

    #[serde(rename_all = "snake_case")]
    pub enum Route { Clean, IssuesFound }

    pub struct Review { route: Route, #[serde(default)] reason: String }

    #[serde(rename_all = "snake_case")]
    pub enum External { Skipped, Moved(String, String), FixedUp { lines: u32 } }

    #[serde(tag = "kind", rename_all = "snake_case")]
    pub enum Internal { Skipped, FixedUp { lines: u32 }, Noted(Note) }

    #[serde(tag = "kind", content = "data", rename_all = "snake_case")]
    pub enum Adjacent { Skipped, Lines(Vec<u32>) }

    #[serde(untagged)]
    pub enum Untagged { Numbers(Vec<u32>), Words(Vec<String>), Work(Work) }
}

pub static REVIEW: Shape = Shape::of_choices::<Review>("route", &["clean", "issues_found"]);
