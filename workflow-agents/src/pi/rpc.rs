//! Commands to pi, and its records back.

use std::collections::VecDeque;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use typed_workflow_core::agent::AgentError;

use super::{
    extensions::Extensions,
    record::{Record, Response},
};
use crate::child::AgentChild;

/// The connection to one pi process.
pub(super) struct Rpc {
    pub child: AgentChild,
    extensions: Extensions,
    commands_sent: u64,
    /// What pi said during [`ask`](Self::ask), kept for the next turn.
    backlog: VecDeque<Record>,
}

impl Rpc {
    pub fn new(child: AgentChild, extensions: Extensions) -> Self {
        Self { child, extensions, commands_sent: 0, backlog: VecDeque::new() }
    }

    /// Carries out a command that starts no turn.
    pub async fn ask<T: DeserializeOwned + Default>(
        &mut self,
        command: Value,
    ) -> Result<T, AgentError> {
        let id = self.command(command);
        loop {
            let line = self.child.receive().await?;
            // A launcher's banner may lack its line feed.
            let start = line.windows(2).position(|pair| pair == b"{\"");
            let start = start.filter(|_| self.commands_sent == 1).unwrap_or(0);
            match self.interpret(&line[start..]) {
                Some(Record::Response(response)) if response.id == id => return data(response),
                record => self.backlog.extend(record),
            }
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

    /// Answers a dialog of the bridge or the gate.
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
            Record::Dialog { id, title, placeholder } if title == self.extensions.gate => {
                Some(Record::Gate { id, permission: serde_json::from_str(&placeholder).ok() })
            }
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
