//! What agents said and did. It is kept beside the journal, and no run depends on it.

use std::io::BufRead;

use serde::{Deserialize, Serialize};

use super::{Attempt, Timestamp};
use crate::{agent::Activity, text::excerpt};

/// Characters kept of one message or tool call.
const MAX_ENTRY: usize = 4_000;

/// Bytes kept for one attempt.
const MAX_ATTEMPT: usize = 1 << 20;

/// One line of `activity.ndjson`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Logged {
    /// When it happened.
    pub at: Timestamp,
    /// The attempt that it was part of.
    #[serde(flatten)]
    pub attempt: Attempt,
    /// What happened.
    pub activity: Activity,
}

impl Logged {
    /// The line to keep for `activity`, if any. `kept` counts the attempt's bytes so far.
    pub(crate) fn line(
        attempt: &Attempt,
        activity: &Activity,
        kept: &mut usize,
    ) -> Option<Vec<u8>> {
        let short = |text: &str| excerpt(text, MAX_ENTRY).into_owned();
        let full = *kept >= MAX_ATTEMPT;
        let activity = match activity {
            _ if *kept == usize::MAX => return None,
            _ if full => Activity::Notice("the rest of this attempt's activity is not kept".into()),
            Activity::Thinking => return None,
            Activity::Message(text) => Activity::Message(short(text)),
            Activity::Notice(text) => Activity::Notice(short(text)),
            Activity::Tool { name, detail } => {
                Activity::Tool { name: short(name), detail: short(detail) }
            }
        };
        let mut line =
            serde_json::to_vec(&Self { at: Timestamp::now(), attempt: attempt.clone(), activity })
                .ok()?;
        line.push(b'\n');
        *kept = if full { usize::MAX } else { *kept + line.len() };
        Some(line)
    }

    /// The file is never synced or repaired, so a line that a crash has torn is passed over.
    pub(crate) fn read(source: impl BufRead) -> std::io::Result<Vec<Self>> {
        let lines = source.split(b'\n');
        lines
            .filter_map(|line| line.map(|line| serde_json::from_slice(&line).ok()).transpose())
            .collect()
    }
}
