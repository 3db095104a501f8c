//! Works out how pi answered one prompt, among retries and the turns of other extensions.

use typed_workflow_core::agent::AgentError;

use super::record::{Disposition, Record, Stop};
use crate::model_error;

/// What is known so far about the answer to a prompt.
#[derive(Default)]
pub(super) struct Reply {
    phase: Phase,
    /// The last message that had any text.
    text: String,
    stop: Option<Stop>,
    /// The last error that pi retried.
    retried: Option<String>,
    settled: bool,
}

#[derive(Default, PartialEq)]
enum Phase {
    /// pi has not taken the prompt, so whatever the model says is about something else.
    #[default]
    Unsent,
    Queued,
    Open,
    /// The model has answered. Anything more is for a follow-up by an extension.
    Complete,
}

impl Reply {
    /// Notes that pi has taken the prompt.
    pub fn begin(&mut self, disposition: Disposition) {
        self.phase = if disposition == Disposition::Queued { Phase::Queued } else { Phase::Open };
        self.settled = disposition == Disposition::Handled;
    }

    /// Notes that the step has its output, which no later error can take away.
    pub fn accept(&mut self) {
        self.phase = Phase::Complete;
    }

    pub fn observe(&mut self, record: Record) {
        match (&self.phase, record) {
            (Phase::Unsent, _) => {}
            (Phase::Queued, Record::Prompted) => self.phase = Phase::Open,
            (Phase::Open, Record::Assistant(message)) => {
                if matches!(message.stop, Stop::Finished) {
                    self.phase = Phase::Complete;
                }
                if !message.text.is_empty() {
                    self.text = message.text;
                }
                self.stop = Some(message.stop);
            }
            (_, Record::Retry(error)) => self.retried = Some(error),
            (_, Record::Settled { aborted }) => {
                self.settled = true;
                if aborted {
                    self.stop = Some(Stop::Aborted);
                }
            }
            _ => {}
        }
    }

    /// Whether the work that the prompt started has ended.
    pub fn is_settled(&self) -> bool {
        self.settled
    }

    /// The model's last words. pi ends a turn in the same way whether or not the model failed.
    pub fn finish(self) -> Result<String, AgentError> {
        let failed = |reason: &str| Err(AgentError::Failed(reason.to_owned()));
        match self.stop {
            _ if self.phase == Phase::Complete => Ok(self.text),
            Some(Stop::Finished | Stop::Unfinished) => Ok(self.text),
            Some(Stop::Error(error)) => {
                let retried = self.retried.as_ref() == Some(&error);
                Err(model_error::classify(&error, retried, "run `pi` and type /login"))
            }
            Some(Stop::Aborted) => failed("a pi extension aborted the turn"),
            None => failed("a pi extension took the prompt, and it never reached the model"),
        }
    }
}
