//! JSON-RPC with one agent process.
//!
//! Messages are pulled, by the turn that they belong to. That keeps them in order, and an agent
//! that writes faster than we read has to wait.

use std::collections::VecDeque;

use agent_client_protocol::{
    Error, JsonRpcMessage, RawJsonRpcError, RawJsonRpcId,
    v1::schema::{
        CLIENT_METHOD_NAMES, RequestPermissionOutcome, RequestPermissionRequest,
        RequestPermissionResponse, SessionNotification, SessionUpdate,
    },
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};
use typed_workflow_core::agent::AgentError;

use crate::child::AgentChild;

pub(super) struct Wire {
    pub child: AgentChild,
    requests_sent: i64,
    /// The request whose answer is due. There is one at a time.
    pub awaited: Option<RawJsonRpcId>,
    /// What came during [`ask`](Self::ask), for the next turn. `None` while it is to be dropped.
    backlog: Option<VecDeque<Message>>,
}

pub(super) enum Message {
    Answer(Answer),
    Update(Box<SessionUpdate>),
    Request(RawJsonRpcId, Box<RequestPermissionRequest>),
}

pub(super) type Answer = Result<Value, RawJsonRpcError>;

/// The parts stay raw, so that a request is answered even if they cannot be read.
#[derive(Deserialize)]
struct Envelope<'a> {
    jsonrpc: &'a str,
    id: Option<RawJsonRpcId>,
    method: Option<String>,
    params: Option<&'a RawValue>,
    result: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

impl Wire {
    pub fn new(child: AgentChild) -> Self {
        Self { child, requests_sent: 0, awaited: None, backlog: None }
    }

    /// Updates so far were about starting up, or the replay of a session's history.
    pub fn keep_updates(&mut self) {
        self.backlog = Some(VecDeque::new());
    }

    pub fn send(&mut self, request: &(impl JsonRpcMessage + Serialize)) {
        self.send_by_name(request.method(), request);
    }

    fn send_by_name(&mut self, method: &str, params: impl Serialize) {
        self.requests_sent += 1;
        let id = self.requests_sent;
        self.awaited = Some(id.into());
        self.child.send(json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }));
    }

    pub fn notify(&self, notification: &(impl JsonRpcMessage + Serialize)) {
        let method = notification.method();
        self.child.send(json!({ "jsonrpc": "2.0", "method": method, "params": notification }));
    }

    pub fn decide(&self, id: RawJsonRpcId, outcome: RequestPermissionOutcome) {
        let result = RequestPermissionResponse::new(outcome);
        self.child.send(json!({ "jsonrpc": "2.0", "id": id, "result": result }));
    }

    /// Makes a request outside a turn.
    pub async fn ask(
        &mut self,
        request: &(impl JsonRpcMessage + Serialize + Sync),
    ) -> Result<Answer, AgentError> {
        self.ask_by_name(request.method(), json!(request)).await
    }

    /// As [`ask`](Self::ask), for a request that is not part of the stable protocol.
    pub async fn ask_by_name(&mut self, method: &str, params: Value) -> Result<Answer, AgentError> {
        self.send_by_name(method, params);
        loop {
            match self.receive().await? {
                Message::Answer(answer) => return Ok(answer),
                Message::Request(id, _) => self.decide(id, RequestPermissionOutcome::Cancelled),
                update => {
                    if let Some(backlog) = &mut self.backlog {
                        backlog.push_back(update);
                    }
                }
            }
        }
    }

    /// Dropping the future loses nothing.
    pub async fn next(&mut self) -> Result<Message, AgentError> {
        match self.backlog.as_mut().and_then(VecDeque::pop_front) {
            Some(message) => Ok(message),
            None => self.receive().await,
        }
    }

    async fn receive(&mut self) -> Result<Message, AgentError> {
        loop {
            let line = self.child.receive().await?;
            if let Some(message) = self.interpret(&line) {
                return Ok(message);
            }
        }
    }

    /// Gives `None` for a message of no interest, and for a line that is not a message.
    fn interpret(&mut self, line: &[u8]) -> Option<Message> {
        let line = String::from_utf8_lossy(line);
        // A launcher's banner may lack its line feed.
        let start = if self.requests_sent == 1 { line.find("{\"")? } else { 0 };
        let envelope = serde_json::from_str::<Envelope>(&line[start..]).ok();
        let Envelope { id, method, params, result, error, .. } =
            envelope.filter(|envelope| envelope.jsonrpc == "2.0")?;
        let names = CLIENT_METHOD_NAMES;
        let (id, error) = match (id, method) {
            (None, Some(method)) if method == names.session_update => {
                let notification: SessionNotification = part(params).ok()?;
                return Some(Message::Update(notification.update.into()));
            }
            (None, Some(_)) => return None,
            (id, None) => {
                // An error has no id if the agent could not read the request.
                self.awaited.take_if(|awaited| id.map_or(error.is_some(), |id| *awaited == id))?;
                let answer =
                    if error.is_some() { part(error).map(Err) } else { part(result).map(Ok) };
                return Some(Message::Answer(match answer {
                    Ok(answer) => answer,
                    Err(why) => {
                        Err(RawJsonRpcError::new(0, format!("its answer cannot be read: {why}")))
                    }
                }));
            }
            (Some(id), Some(method)) if method == names.session_request_permission => {
                match part(params) {
                    Ok(request) => return Some(Message::Request(id, request)),
                    Err(why) => (id, Error::invalid_params().data(why.to_string())),
                }
            }
            (Some(id), Some(_)) => (id, Error::method_not_found()),
        };
        self.child.send(json!({ "jsonrpc": "2.0", "id": id, "error": error }));
        None
    }
}

fn part<T: DeserializeOwned>(raw: Option<&RawValue>) -> serde_json::Result<T> {
    serde_json::from_str(raw.unwrap_or(RawValue::NULL).get())
}

/// An error in words. Agents put the cause in its message, its code or its data.
pub(super) fn describe(error: &RawJsonRpcError) -> String {
    let message = error.message.trim_start_matches("Internal error").trim_start_matches([':', ' ']);
    let status = (400..600).contains(&error.code).then(|| error.code.to_string());
    let data = error.data.value().map(|data| {
        let cause = ["details", "errorKind", "errorName"].into_iter().find_map(|key| data.get(key));
        match cause.unwrap_or(data) {
            Value::String(cause) if message.is_empty() => cause.clone(),
            Value::String(cause) => format!("({cause})"),
            data => data.to_string(),
        }
    });
    let parts = [status.as_deref(), Some(message), data.as_deref()];
    match parts.into_iter().flatten().collect::<Vec<_>>().join(" ").trim() {
        "" => error.message.clone(),
        words => words.into(),
    }
}
