//! The least that an ACP agent must do, for stand-ins that need no model.

use std::{
    io::{self, BufRead, BufReader, Write},
    process::{Child, ChildStdout, Command, Stdio},
};

use serde_json::{Value, json};

/// The client's next message, or `None` once it has closed our input.
pub fn receive() -> Option<Value> {
    serde_json::from_str(&io::stdin().lines().next()?.ok()?).ok()
}

pub fn send(mut message: Value) {
    message["jsonrpc"] = "2.0".into();
    io::stdout().write_all(format!("{message}\n").as_bytes()).unwrap();
}

pub fn update(update: Value) {
    send(json!({ "method": "session/update", "params": { "sessionId": "s", "update": update } }));
}

pub fn say(text: &str) {
    let content = json!({ "type": "text", "text": text });
    update(json!({ "sessionUpdate": "agent_message_chunk", "content": content }));
}

/// Answers requests until the input ends. `prompted` plays a turn, and gives its `result` or `error`.
pub fn serve(mut prompted: impl FnMut(&str, Option<&mut Tool>) -> Value) {
    let mut tool = None;
    while let Some(request) = receive() {
        let params = &request["params"];
        let mut answer = match request["method"].as_str() {
            _ if request["id"].is_null() => continue,
            Some("initialize") => {
                json!({ "result": { "protocolVersion": 1, "agentCapabilities": { "loadSession": true } } })
            }
            Some("session/new" | "session/load") => {
                tool = params["mcpServers"].get(0).map(Tool::new);
                json!({ "result": { "sessionId": "s" } })
            }
            Some("session/prompt") => {
                prompted(params["prompt"][0]["text"].as_str().unwrap(), tool.as_mut())
            }
            _ => json!({ "result": {} }),
        };
        answer["id"] = request["id"].clone();
        send(answer);
    }
}

pub fn end_turn() -> Value {
    json!({ "result": { "stopReason": "end_turn" } })
}

/// The workflow tool. Its server is started at the first call.
pub struct Tool {
    pub server: Command,
    connection: Option<(Child, BufReader<ChildStdout>)>,
}

impl Tool {
    fn new(address: &Value) -> Self {
        let mut server = Command::new(address["command"].as_str().unwrap());
        server.args(address["args"].as_array().unwrap().iter().filter_map(Value::as_str));
        for variable in address["env"].as_array().unwrap() {
            server.env(variable["name"].as_str().unwrap(), variable["value"].as_str().unwrap());
        }
        server.stdin(Stdio::piped()).stdout(Stdio::piped());
        Self { server, connection: None }
    }

    /// Submits `output` for the step contract that ends `prompt`.
    pub fn submit(&mut self, prompt: &str, output: Value) {
        let (_, ids) = prompt.rsplit_once(", step: ").unwrap();
        let (step, attempt) = ids.split_once(')').unwrap().0.split_once(", attempt: ").unwrap();
        if self.connection.is_none() {
            let mut child = self.server.spawn().unwrap();
            let output = BufReader::new(child.stdout.take().unwrap());
            self.connection = Some((child, output));
            let client = json!({ "name": "stand-in", "version": "1" });
            let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
            self.request("initialize", hello);
        }
        let arguments = json!({ "step": step, "attempt": attempt, "output": output });
        self.request("tools/call", json!({ "name": "workflow", "arguments": arguments }));
    }

    fn request(&mut self, method: &str, params: Value) {
        let (child, output) = self.connection.as_mut().unwrap();
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        child.stdin.as_mut().unwrap().write_all(format!("{request}\n").as_bytes()).unwrap();
        output.read_line(&mut String::new()).unwrap();
    }
}
