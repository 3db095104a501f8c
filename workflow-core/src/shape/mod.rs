//! The shape of a Rust type, for those who write its value as JSON: agents and people.

use std::sync::OnceLock;

use schemars::JsonSchema;
use serde_json::Value;

use crate::{Data, Json};

/// One type's schema and decoder.
pub struct Shape {
    generate: fn() -> schemars::Schema,
    decode: fn(&Value) -> Result<Json, String>,
    choices: Option<(&'static str, &'static [&'static str])>,
    schema: OnceLock<Value>,
    expected: OnceLock<String>,
}

impl Shape {
    pub const fn of<T: Data + JsonSchema>() -> Self {
        Self::new::<T>(None)
    }

    /// The output of a node with `choices`: one of them in `field`, and a `reason`.
    pub const fn of_choices<T: Data + JsonSchema>(
        field: &'static str,
        choices: &'static [&'static str],
    ) -> Self {
        Self::new::<T>(Some((field, choices)))
    }

    const fn new<T: Data + JsonSchema>(
        choices: Option<(&'static str, &'static [&'static str])>,
    ) -> Self {
        Self {
            generate: || schemars::schema_for!(T),
            decode: |value| {
                let typed = T::deserialize(value).map_err(|error| error.to_string())?;
                Json::encode(&typed).map_err(|error| error.to_string())
            },
            choices,
            schema: OnceLock::new(),
            expected: OnceLock::new(),
        }
    }

    pub fn schema(&self) -> &Value {
        self.schema.get_or_init(|| (self.generate)().to_value())
    }

    /// The field that holds the choice, and the choices.
    pub fn choices(&self) -> Option<(&'static str, &'static [&'static str])> {
        self.choices
    }

    /// The type as a prompt shows it.
    pub fn expected(&self) -> &str {
        self.expected.get_or_init(|| self.schema().to_string())
    }

    /// Reads what a model or a person submitted, and gives it as the type encodes it.
    /// The error tells them what to change.
    pub fn read(&self, submitted: &Value) -> Result<Json, String> {
        (self.decode)(submitted)
    }

    /// Reads a run's input, given as JSON, as `text` for its first field, or as both.
    pub fn read_input(&self, _text: Option<&str>, json: Option<Value>) -> Result<Json, InputError> {
        (self.decode)(&json.unwrap_or_default()).map_err(InputError::Invalid)
    }
}

/// Why a run's input was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InputError {
    /// It does not fit the input type.
    #[error("the input does not fit: {0}")]
    Invalid(String),
}
