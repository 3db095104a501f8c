//! Commands to pi, and its records back.

use std::{collections::VecDeque, time::Duration};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::timeout;
use typed_workflow_core::agent::AgentError;

use super::{
    extensions::Extensions,
    record::{Record, Response, State},
};
use crate::child::AgentChild;

/// The connection to one pi process.
pub(super) struct Rpc {
    pub child: AgentChild,
    extensions: Extensions,
    commands_sent: u64,
    /// What pi said while it started, kept for the first turn.
    backlog: VecDeque<Record>,
}

impl Rpc {
    pub fn new(child: AgentChild, extensions: Extensions) -> Self {
        Self { child, extensions, commands_sent: 0, backlog: VecDeque::new() }
    }

    /// Waits for pi to answer its first command.
    pub async fn start(&mut self, limit: Duration) -> Result<State, AgentError> {
        let id = self.command(json!({ "type": "get_state" }));
        let answered = timeout(limit, async {
            loop {
                let line = self.child.receive().await?;
                // A launcher's banner may lack its line feed.
                let start = line.windows(2).position(|pair| pair == b"{\"").unwrap_or(0);
                match self.interpret(&line[start..]) {
                    Some(Record::Response(response)) if response.id == id => return data(response),
                    record => self.backlog.extend(record),
                }
            }
        });
        match answered.await {
            Ok(state) => state,
            Err(_) => Err(self.child.give_up(&format!("did not start within {limit:?}")).await),
        }
    }

    /// Sends a command, and gives the id that its response will have.
    pub fn command(&mut self, mut command: Value) -> String {
        self.commands_sent += 1;
        let id = self.commands_sent.to_string();
        command["id"] = id.as_str().into();
        self.child.send(command);
        id
    }

    /// Answers a dialog of the bridge.
    pub fn answer(&self, id: &str, accepted: bool, text: &str) {
        let value = json!({ "accepted": accepted, "text": text }).to_string();
        self.child.send(json!({ "type": "extension_ui_response", "id": id, "value": value }));
    }

    /// The next record. A [`Record::Dialog`] is always the bridge's.
    pub async fn next(&mut self) -> Result<Record, AgentError> {
        if let Some(record) = self.backlog.pop_front() {
            return Ok(record);
        }
        loop {
            let line = self.child.receive().await?;
            if let Some(record) = self.interpret(&line) {
                return Ok(record);
            }
        }
    }

    /// Nobody is there to answer other extensions, so their dialogs are dismissed, as by Escape.
    fn interpret(&self, line: &[u8]) -> Option<Record> {
        match Record::parse(line)? {
            Record::Dialog { id, title, .. } if title != self.extensions.channel => {
                let cancel =
                    json!({ "type": "extension_ui_response", "id": id, "cancelled": true });
                self.child.send(cancel);
                Some(Record::Notice(format!("declined an extension's question: {title}")))
            }
            record => Some(record),
        }
    }
}

/// The data of a successful response.
pub(super) fn data<T: DeserializeOwned + Default>(response: Response) -> Result<T, AgentError> {
    let data = response.result.map_err(|error| AgentError::Failed(format!("pi: {error}")))?;
    let data = serde_json::from_str::<Option<T>>(data.get());
    data.map(Option::unwrap_or_default)
        .map_err(|error| AgentError::Lost(format!("pi's response cannot be read: {error}")))
}
