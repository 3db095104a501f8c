//! A model that follows a script. Each API dialect has a module that only translates.

mod anthropic;
mod gemini;
mod openai_chat;
mod openai_responses;
mod script;

use std::{
    sync::{Arc, Mutex},
    thread,
};

use script::Script;
pub use script::{Action, SUMMARY};
use serde_json::Value;
use tiny_http::{Header, Response, Server};

/// The usage of every reply.
pub const INPUT_TOKENS: u64 = 1000;
pub const OUTPUT_TOKENS: u64 = 50;

const DIALECTS: &[Dialect] =
    &[anthropic::DIALECT, gemini::DIALECT, openai_chat::DIALECT, openai_responses::DIALECT];

struct Dialect {
    /// How the path of its requests ends.
    endpoint: &'static str,
    /// Gives `None` for a request that is no part of the conversation, as for a title.
    read: fn(body: &Value) -> Option<Request>,
    /// Gives a stream of server-sent events, or the JSON body of an error.
    write: fn(reply: &Reply, serial: usize) -> String,
}

/// What an agent sent, in no particular dialect.
#[derive(Clone, Default)]
pub struct Request {
    pub model: String,
    pub thinking: String,
    pub tools: Vec<String>,
    /// The text of each message and tool result, oldest first.
    pub messages: Vec<String>,
    /// All of it, with the system prompt.
    pub body: String,
}

impl Request {
    pub fn last(&self) -> &str {
        self.messages.last().map_or("", String::as_str)
    }

    pub fn transcript(&self) -> String {
        self.messages.join("\n")
    }
}

/// What the model sends back, in no particular dialect.
enum Reply {
    Text(String),
    Call { tool: String, arguments: Value },
    Error { status: u16, message: &'static str },
}

/// The server, which stops when this is dropped.
pub struct Model {
    server: Arc<Server>,
    script: Arc<Mutex<Script>>,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Model {
    /// `$PROJECT` in the arguments of a call stands for `project`.
    pub fn serve(script: impl IntoIterator<Item = Action>, project: String) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let (script, requests) = (Arc::new(Mutex::new(Script::new(script))), Arc::default());
        let model = Self {
            server: server.clone(),
            script: script.clone(),
            requests: Arc::clone(&requests),
        };
        thread::spawn(move || answer(&server, &script, &requests, &project));
        model
    }

    /// Replaces what is left of the script.
    pub fn rescript(&self, script: impl IntoIterator<Item = Action>) {
        *self.script.lock().unwrap() = Script::new(script);
    }

    pub fn origin(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    pub fn url(&self) -> String {
        self.origin() + "/v1"
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn answer(server: &Server, script: &Mutex<Script>, requests: &Mutex<Vec<Request>>, project: &str) {
    let (mut unanswered, mut held) = (Vec::new(), Vec::new());
    for (serial, mut http) in server.incoming_requests().enumerate() {
        let path = http.url().split('?').next().unwrap().to_owned();
        let dialect = DIALECTS.iter().find(|dialect| path.ends_with(dialect.endpoint));
        let mut body = String::new();
        let (Some(dialect), Ok(_)) = (dialect, http.as_reader().read_to_string(&mut body)) else {
            let _ = http.respond(Response::empty(404));
            continue;
        };
        let Some(mut request) = (dialect.read)(&serde_json::from_str(&body).unwrap()) else {
            let _ = http.respond(Response::empty(400));
            continue;
        };
        request.body = body;
        if let Some((_, model)) = path.split_once("/models/") {
            request.model = model.replace(dialect.endpoint, "");
        }
        let is_a_step = !request.tools.is_empty();
        let awaits_company = script.lock().unwrap().awaits_company();
        let reply = script.lock().unwrap().reply(&request);
        requests.lock().unwrap().push(request);
        let Some(reply) = reply else {
            unanswered.push(http);
            continue;
        };
        let (status, content_type) = match reply {
            Reply::Error { status, .. } => (status, "application/json"),
            _ => (200, "text/event-stream"),
        };
        let body = (dialect.write)(&reply, serial).replace("$PROJECT", project);
        // As providers do, since some clients take it for the end of an event.
        let response = Response::from_data(body.replace('\u{2028}', "\\u2028"))
            .with_status_code(status)
            .with_header(Header::from_bytes("Content-Type", content_type).unwrap());
        // Agents that heed this then retry at once.
        let response = response.with_header(Header::from_bytes("retry-after-ms", "1").unwrap());
        held.push((http, response));
        let staying = if is_a_step { usize::from(awaits_company) } else { held.len() - 1 };
        for (http, response) in held.drain(staying..) {
            // The agent may have been killed meanwhile.
            let _ = http.respond(response);
        }
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The text in a string, a block or a list of blocks.
fn text(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(blocks) => blocks.iter().map(text).collect(),
        Value::Object(_) => text(&content["text"]) + &text(&content["content"]),
        _ => String::new(),
    }
}

/// Server-sent events, each named after its `type` if it has one.
fn events(events: impl IntoIterator<Item = Value>) -> String {
    let event = |event: Value| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    events.into_iter().map(event).collect()
}
