//! What is wrong with a value, in words that a model or a person can act on.

use std::fmt::{self, Display, Write as _};

use serde_json::Value;
use serde_path_to_error::Segment;

use super::types::{Field, Form, Object};

/// How many faults one message lists.
const LISTED: usize = 8;

/// One thing that is wrong, and where.
pub(super) struct Fault<'t> {
    pub path: Path,
    pub problem: Problem<'t>,
}

pub(super) enum Problem<'t> {
    /// The value has none of these forms.
    Mismatch { expected: Vec<&'t Form>, got: String },
    /// A list where a struct is wanted, which serde would take as the fields in order.
    Positional { expected: Vec<&'t Form> },
    /// A required field is absent, unless an unknown key beside it is its alias.
    Missing { field: &'t Field, expected: Vec<&'t Form>, beside_unknown: bool },
    /// A key that is not a field.
    Unknown { key: String, object: &'t Object, nearest: Option<&'t Field> },
    /// The type's own decoder refused the value.
    Refused(String),
}

/// The way to a value, innermost step first: it grows as a walk returns.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Path(pub Vec<Step>);

#[derive(Clone, PartialEq)]
pub(super) enum Step {
    Key(String),
    Index(usize),
}

/// Serde's verdict on a value.
#[derive(PartialEq)]
pub(super) struct Refusal {
    pub path: Path,
    pub message: String,
}

/// The faults as one line.
pub(super) fn explain(faults: &[Fault<'_>]) -> String {
    let listed: Vec<_> = faults.iter().take(LISTED).map(Fault::to_string).collect();
    listed.join("; ") + if faults.len() > LISTED { "; and more" } else { "" }
}

impl Display for Fault<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let at = if self.path.0.is_empty() { String::new() } else { format!("`{}`: ", self.path) };
        match &self.problem {
            Problem::Mismatch { expected, got } => {
                write!(f, "{at}expected {}, got {got}", describe(expected))
            }
            Problem::Positional { expected } => {
                write!(f, "{at}expected {}, got a list", describe(expected))
            }
            Problem::Missing { field, expected, .. } => {
                write!(
                    f,
                    "missing field `{}` ({})",
                    self.path.join(&field.name),
                    describe(expected)
                )
            }
            Problem::Unknown { key, object, nearest } => {
                let known: Vec<_> = object.fields.iter().map(|field| field.name.clone()).collect();
                let advice = advise(nearest.map(|field| field.name.as_str()), &known);
                write!(f, "unknown key `{}` ({advice})", self.path.join(key))
            }
            Problem::Refused(message) => write!(f, "{at}{}", excerpt(message, 400)),
        }
    }
}

/// What to write in place of an unknown key.
pub(super) fn advise(nearest: Option<&str>, known: &[String]) -> String {
    match (nearest, known) {
        (Some(nearest), _) => format!("did you mean `{nearest}`?"),
        (None, []) => "no keys are expected".to_owned(),
        (None, known) => format!("the keys are `{}`", known.join("`, `")),
    }
}

/// The forms in words, one level deep.
pub(super) fn describe(forms: &[&Form]) -> String {
    let mut words: Vec<_> = forms.iter().map(|form| describe_one(form)).collect();
    words.dedup();
    match words.split_last() {
        None => "nothing".to_owned(),
        Some((only, [])) => only.clone(),
        Some((last, others)) => format!("{} or {last}", others.join(", ")),
    }
}

fn describe_one(form: &Form) -> String {
    match form {
        Form::Any | Form::Named(_) => "any value".to_owned(),
        Form::Null => "null".to_owned(),
        Form::Bool => "a boolean".to_owned(),
        Form::Integer => "an integer".to_owned(),
        Form::Number => "a number".to_owned(),
        Form::String { .. } => "a string".to_owned(),
        Form::Literal(value) => value.to_string(),
        Form::List(_) => "a list".to_owned(),
        Form::Tuple(items) => format!("a list of {}", items.len()),
        Form::Object(object) if object.fields.is_empty() => "an object".to_owned(),
        Form::Object(object) => {
            let field = |field: &Field| match field.tag() {
                Some(tag) => format!("{}: {tag}", field.name),
                None => format!("{}{}", field.name, if field.required { "" } else { "?" }),
            };
            let fields: Vec<_> = object.fields.iter().map(field).collect();
            format!("an object {{ {} }}", fields.join(", "))
        }
    }
}

/// What came, in a few words.
pub(super) fn summarize(value: &Value) -> String {
    match value {
        Value::String(text) => format!("\"{}\"", excerpt(text, 60)),
        Value::Array(items) => format!("a list of {}", items.len()),
        Value::Object(map) if map.is_empty() => "an empty object".to_owned(),
        Value::Object(map) => {
            let keys: Vec<_> = map.keys().take(LISTED).map(|key| excerpt(key, 60)).collect();
            let more = if map.len() > LISTED { ", …" } else { "" };
            format!("an object {{ {}{more} }}", keys.join(", "))
        }
        scalar => scalar.to_string(),
    }
}

/// The start of `text`, safe to print on one line.
pub(super) fn excerpt(text: &str, limit: usize) -> String {
    let mut shown = String::new();
    for (count, c) in text.chars().enumerate() {
        match c {
            _ if count == limit => return shown + "…",
            c if c.is_control() => shown.extend(c.escape_default()),
            c => shown.push(c),
        }
    }
    shown
}

impl Path {
    /// The path to `key` in the object that this one leads to.
    pub fn join(&self, key: &str) -> Self {
        Self([Step::Key(key.to_owned())].into_iter().chain(self.0.iter().cloned()).collect())
    }

    pub fn find<'v>(&self, root: &'v mut Value) -> Option<&'v mut Value> {
        self.0.iter().rev().try_fold(root, |value, step| match step {
            Step::Key(key) => value.get_mut(key),
            Step::Index(index) => value.get_mut(index),
        })
    }
}

impl Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().rev().enumerate().try_for_each(|(depth, step)| match step {
            Step::Index(index) => write!(f, "[{index}]"),
            Step::Key(key) => {
                if depth > 0 {
                    f.write_char('.')?;
                }
                f.write_str(&excerpt(key, 60))
            }
        })
    }
}

impl Refusal {
    pub fn new(message: impl Display) -> Self {
        Self { path: Path::default(), message: message.to_string() }
    }
}

impl From<serde_path_to_error::Error<serde_json::Error>> for Refusal {
    fn from(error: serde_path_to_error::Error<serde_json::Error>) -> Self {
        let steps = error.path().iter().rev().filter_map(|segment| match segment {
            Segment::Seq { index } => Some(Step::Index(*index)),
            Segment::Map { key } | Segment::Enum { variant: key } => Some(Step::Key(key.clone())),
            Segment::Unknown => None,
        });
        Self { path: Path(steps.collect()), message: error.inner().to_string() }
    }
}

impl From<Refusal> for Fault<'_> {
    fn from(Refusal { path, message }: Refusal) -> Self {
        Self { path, problem: Problem::Refused(message) }
    }
}
