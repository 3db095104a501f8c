//! A run's input: strict JSON, and text for its first field.

use serde_json::{Map, Value, json};

use super::{
    Shape,
    fault::{self, Fault, Problem, advise, describe, excerpt},
    types::{Form, Type},
    walk::{Mode, Walk},
};
use crate::Json;

/// Why a run's input was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InputError {
    /// It has a key that the input type would ignore.
    #[error("unknown input key `{key}` ({})", advise(nearest.as_deref(), known))]
    UnknownKey {
        /// The key, with its path if it is nested.
        key: String,
        /// The field that it is probably a slip for.
        nearest: Option<String>,
        /// The fields of the object that holds it.
        known: Vec<String>,
    },
    /// Something that has no default was not given.
    #[error("{}; give {how}", missing(fields))]
    Missing {
        /// The fields, with their paths. Empty if the input is not a struct.
        fields: Vec<String>,
        /// How to give them.
        how: String,
    },
    /// Text was given, but the input has no first field.
    #[error("this workflow's input has no field for TEXT to fill; leave TEXT out")]
    NoFieldForText,
    /// The text and the JSON give the same thing.
    #[error("both TEXT and --input give {}; leave one out", field.as_ref().map_or("the input".into(), |field| format!("`{field}`")))]
    GivenTwice {
        /// The first field, or `None` if the text is the whole input.
        field: Option<String>,
    },
    /// It does not fit the input type.
    #[error("the input does not fit: {0}")]
    Invalid(String),
}

impl Shape {
    /// Reads a run's input, given as JSON, as `text` for its first field, or as both.
    pub fn read_input(&self, text: Option<&str>, json: Option<Value>) -> Result<Json, InputError> {
        let forms = self.types().forms(self.types().root());
        let json = json.filter(|json| !json.is_null());
        let value = match (text, json, &forms[..]) {
            (Some(_), _, [Form::Null]) => return Err(InputError::NoFieldForText),
            (Some(text), json, _) => self.fill(text, json)?,
            (None, Some(Value::Object(map)), [Form::Null]) => match map.keys().next() {
                Some(key) => {
                    let key = excerpt(key, 60);
                    return Err(InputError::UnknownKey { key, nearest: None, known: Vec::new() });
                }
                None => Value::Null,
            },
            (None, Some(json), _) => json,
            (None, None, [Form::Object(_), ..]) if !takes_null(&forms) => json!({}),
            (None, None, _) if takes_null(&forms) => Value::Null,
            (None, None, _) => {
                let how = format!("{} as TEXT or with --input", describe(&forms));
                return Err(InputError::Missing { fields: Vec::new(), how });
            }
        };
        self.judge(&value, Mode::Strict).map_err(|faults| self.input_error(&faults))
    }

    /// The input with `text` in its place.
    fn fill(&self, text: &str, json: Option<Value>) -> Result<Value, InputError> {
        let Some(fields) = self.types().root_fields() else {
            return match json {
                Some(_) => Err(InputError::GivenTwice { field: None }),
                None => Ok(self.parse(self.types().root(), text)),
            };
        };
        let first = fields.first().ok_or(InputError::NoFieldForText)?;
        let mut value = json.unwrap_or_else(|| Map::new().into());
        if let Some(map) = value.as_object_mut()
            && map.insert(first.name.clone(), self.parse(&first.ty, text)).is_some()
        {
            return Err(InputError::GivenTwice { field: Some(first.name.clone()) });
        }
        Ok(value)
    }

    /// `text` as a value of `ty`. If it is none it stays text, and is refused with the rest.
    fn parse(&self, ty: &Type, text: &str) -> Value {
        let text = Value::from(text);
        Walk::new(self.types(), Mode::Tolerant).value(ty, &text).unwrap_or(text)
    }

    /// An unknown key comes first, since it is often why a field is missing.
    fn input_error(&self, faults: &[Fault<'_>]) -> InputError {
        let first = self.types().root_fields().and_then(<[_]>::first);
        let (mut fields, mut ways) = (Vec::new(), Vec::new());
        for Fault { path, problem } in faults {
            match problem {
                Problem::Unknown { key, object, nearest } => {
                    return InputError::UnknownKey {
                        key: path.join(key).to_string(),
                        nearest: nearest.map(|field| field.name.clone()),
                        known: object.fields.iter().map(|field| field.name.clone()).collect(),
                    };
                }
                Problem::Missing { field, expected, .. } => {
                    let name = path.join(&field.name).to_string();
                    let is_first = first.is_some_and(|first| first.name == name);
                    let or_text = if is_first { "as TEXT or " } else { "" };
                    ways.push(format!("`{name}` ({}) {or_text}in --input", describe(expected)));
                    fields.push(name);
                }
                _ => {}
            }
        }
        if fields.len() < faults.len() {
            return InputError::Invalid(fault::explain(faults));
        }
        InputError::Missing { fields, how: ways.join(", and ") }
    }
}

fn takes_null(forms: &[&Form]) -> bool {
    forms.iter().any(|form| matches!(form, Form::Null | Form::Any))
}

fn missing(fields: &[String]) -> &'static str {
    match fields {
        [] => "the input is missing",
        [_] => "the input is missing a field",
        _ => "the input is missing fields",
    }
}
