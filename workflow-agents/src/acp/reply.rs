//! Works out how an agent answered one prompt.

use std::mem;

use agent_client_protocol::{
    ErrorCode,
    v1::schema::{ContentBlock, ContentChunk, MessageId, Meta, StopReason},
};
use serde::Deserialize;
use typed_workflow_core::agent::{Activity, AgentError, Turn};

use super::{
    profile::Profile,
    wire::{Answer, describe},
};
use crate::model_error::{classify, unauthorized};

/// Bytes kept of one message.
const MAX_MESSAGE: usize = 64 << 20;

/// The code of an error for a spent quota.
const QUOTA_EXCEEDED: i32 = -32003;

/// What is known so far about the answer to a prompt.
#[derive(Default)]
pub(super) struct Reply {
    /// The message that is coming in, and its id.
    draft: String,
    draft_id: Option<MessageId>,
    /// The last message that had any text.
    last: String,
    /// The model has said or done something.
    pub began: bool,
    /// The model has done nothing since one of its calls was refused.
    pub just_refused: bool,
    /// Codex flags a failed request, gives the error as a message, and ends its turn as usual.
    flagged: bool,
    /// The error that the agent was still retrying when its turn was cancelled.
    retrying: Option<String>,
    /// The agent has taken an error for a passing one.
    pub retried: bool,
}

impl Reply {
    pub fn hear(&mut self, chunk: ContentChunk, turn: &Turn<'_>) {
        let ContentBlock::Text(text) = chunk.content else { return };
        if text.text.is_empty() {
            return;
        }
        if chunk.message_id != self.draft_id {
            self.end_message(turn);
            self.draft_id = chunk.message_id;
        }
        (self.began, self.just_refused) = (true, false);
        if self.draft.len() < MAX_MESSAGE {
            self.draft += &text.text;
        }
    }

    /// Takes in a thought, and says whether it shows that the agent keeps retrying a request.
    pub fn overhear(&mut self, chunk: ContentChunk, profile: &Profile) -> bool {
        self.began = true;
        let (ContentBlock::Text(thought), Some(sign)) = (chunk.content, profile.keeps_retrying)
        else {
            return false;
        };
        thought.text.starts_with(sign) && self.retrying.replace(thought.text).is_none()
    }

    pub fn end_message(&mut self, turn: &Turn<'_>) {
        let message = mem::take(&mut self.draft);
        if !message.trim().is_empty() {
            turn.report_activity(Activity::Message(message.clone()));
            self.last = message;
        }
    }

    /// Reads the `_meta` of a `session_info_update`.
    pub fn note_status(&mut self, meta: Option<Meta>, turn: &Turn<'_>) {
        let Some(codex) = meta.as_ref().and_then(|meta| meta.get("codex")) else { return };
        self.retried |= codex["error"]["willRetry"] == true;
        if codex["threadStatus"]["type"] == "systemError" {
            self.end_message(turn);
            self.flagged = true;
        }
    }

    /// The model's last words.
    pub fn finish(self, answer: Answer, profile: &Profile) -> Result<String, AgentError> {
        if let Some(error) = &self.retrying {
            return Err(classify(error, true, profile.log_in));
        }
        let answer = answer.map_err(|error| match (error.code, describe(&error)) {
            (QUOTA_EXCEEDED, words) => classify(&format!("402 {words}"), true, profile.log_in),
            (code, words) if ErrorCode::from(code) == ErrorCode::AUTH_REQUIRED => {
                unauthorized(&words, profile.log_in)
            }
            (_, words) => classify(&words, self.retried, profile.log_in),
        })?;
        let failed = |why: &str| Err(AgentError::Failed(why.into()));
        match StopReason::deserialize(&answer["stopReason"]) {
            _ if self.flagged => Err(classify(self.last.trim(), self.retried, profile.log_in)),
            Ok(StopReason::Refusal) => {
                failed(format!("the model refused to go on. {}", self.last).trim())
            }
            Ok(StopReason::MaxTokens) if !self.began => {
                failed("the prompt does not fit in the model's context")
            }
            Ok(StopReason::Cancelled) if !self.just_refused => {
                failed("the agent cancelled its turn")
            }
            _ => Ok(self.last),
        }
    }
}
