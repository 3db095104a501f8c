use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// What a command did: the output of a `shell` node that has no `parse`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ShellResult {
    /// Standard output, with its middle cut out if it is longer than `max_output`.
    pub stdout: String,
    /// Standard error, capped in the same way.
    pub stderr: String,
    /// `None` if a signal ended the command.
    pub exit_code: Option<i32>,
    /// The signal that ended the command, such as `SIGKILL`.
    pub signal: Option<String>,
    /// How long it ran, to the millisecond.
    #[serde(rename = "durationMs", serialize_with = "to_millis", deserialize_with = "from_millis")]
    #[schemars(with = "u64")]
    pub duration: Duration,
}

fn to_millis<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u128(duration.as_millis())
}

fn from_millis<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    u64::deserialize(deserializer).map(Duration::from_millis)
}
