//! How a type is shown to those who write its value, and how what they write is read.

mod expected;
mod input;
mod prose;
mod submissions;
mod typed;
mod types;

use schemars::JsonSchema;
use serde_json::Value;
use typed_workflow_core::{Data, Json, machine::Shape};

fn value(json: Json) -> Value {
    json.decode().unwrap()
}

#[track_caller]
fn accepted<T: Data + JsonSchema>(submitted: impl Into<Value>) -> Value {
    value(Shape::of::<T>().read(&submitted.into()).unwrap())
}

#[track_caller]
fn rejected<T: Data + JsonSchema>(submitted: impl Into<Value>) -> String {
    Shape::of::<T>().read(&submitted.into()).unwrap_err()
}
