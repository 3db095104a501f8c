//! What the model does, one action for each request.

use std::collections::VecDeque;

use serde_json::{Value, json};
use typed_workflow::agent::tool;

use super::{Reply, Request};

/// The answer to a request that offers no tools, as when an agent compacts its conversation.
pub const SUMMARY: &str = "A summary of the conversation.";

pub enum Action {
    /// Submits this output for the newest step contract.
    Submit(Value),
    /// Calls the offered tool with the shortest name that ends so.
    Call(&'static str, Value),
    /// Ends the turn with these words.
    Say(&'static str),
    /// As `Say`, but not before a second conversation has sent a request.
    SayOnceJoined(&'static str),
    /// Answers with this HTTP status and message.
    Fail(u16, &'static str),
    /// Never answers.
    Hang,
    /// Decides once the request has come.
    Later(Box<dyn FnOnce() -> Action + Send>),
}

impl Action {
    /// Submits the output of a step of `Subject`.
    pub fn note(note: &str) -> Self {
        Self::Submit(json!({ "note": note }))
    }
}

pub(super) struct Script(VecDeque<Action>);

impl Script {
    pub fn new(actions: impl IntoIterator<Item = Action>) -> Self {
        Self(actions.into_iter().collect())
    }

    pub fn awaits_company(&self) -> bool {
        matches!(self.0.front(), Some(Action::SayOnceJoined(_)))
    }

    /// Requests that only some agents make do not use up the script.
    pub fn reply(&mut self, request: &Request) -> Option<Reply> {
        if request.tools.is_empty() {
            return Some(Reply::Text(SUMMARY.to_owned()));
        }
        // An agent may send the next prompt in one message with the last result.
        let after_acceptance = request.last().rsplit_once(tool::ACCEPTED).map(|(_, rest)| rest);
        if after_acceptance.is_some_and(|rest| newest_contract(rest).is_none()) {
            return Some(Reply::Text("Done.".to_owned()));
        }
        perform(self.0.pop_front().unwrap_or(Action::Fail(400, "the script has run out")), request)
    }
}

fn perform(action: Action, request: &Request) -> Option<Reply> {
    match action {
        Action::Submit(output) => {
            let call = match newest_contract(&request.transcript()) {
                Some((step, attempt)) => Action::Call(
                    tool::NAME,
                    json!({ "step": step, "attempt": attempt, "output": output }),
                ),
                None => Action::Fail(400, "there is no step contract to submit for"),
            };
            perform(call, request)
        }
        Action::Call(name, arguments) => {
            let matches = request.tools.iter().filter(|offered| offered.ends_with(name));
            Some(match matches.min_by_key(|offered| offered.len()) {
                Some(tool) => Reply::Call { tool: tool.clone(), arguments },
                None => Reply::Error { status: 400, message: "the script's tool is not offered" },
            })
        }
        Action::Say(text) | Action::SayOnceJoined(text) => Some(Reply::Text(text.to_owned())),
        Action::Fail(status, message) => Some(Reply::Error { status, message }),
        Action::Hang => None,
        Action::Later(decide) => perform(decide(), request),
    }
}

/// The step and the attempt.
fn newest_contract(transcript: &str) -> Option<(&str, &str)> {
    let (_, rest) = transcript.rsplit_once("Workflow step contract (")?;
    let (fields, _) = rest.split_once(')')?;
    fields.split_once(", step: ")?.1.split_once(", attempt: ")
}
