//! OpenAI's responses, streamed.

use serde_json::{Value, json};

use super::{Dialect, INPUT_TOKENS, OUTPUT_TOKENS, Reply, Request, events, items, text};

pub(super) const DIALECT: Dialect = Dialect { endpoint: "/responses", read, write };

/// Stands between a namespace and a tool in it.
const WITHIN: &str = "::";

fn read(body: &Value) -> Option<Request> {
    if body["text"]["format"].is_object() {
        return None;
    }
    let name = |tool: &Value| text(&tool["name"]);
    let added = items(&body["input"]).flat_map(|item| items(&item["tools"]));
    let tools =
        items(&body["tools"]).chain(added).flat_map(|tool| match tool["tools"].as_array() {
            Some(inner) => inner.iter().map(|one| [name(tool), name(one)].join(WITHIN)).collect(),
            None => vec![name(tool)],
        });
    let messages =
        items(&body["input"]).map(|item| text(&item["content"]) + &text(&item["output"]));
    Some(Request {
        model: text(&body["model"]),
        thinking: text(&body["reasoning"]["effort"]),
        // For the models that it knows, Codex leaves MCP tools to be looked up.
        tools: tools.chain([["mcp__wfstep", "workflow"].join(WITHIN)]).collect(),
        messages: messages.collect(),
        ..Request::default()
    })
}

fn write(reply: &Reply, serial: usize) -> String {
    let id = format!("item-{serial}");
    let item = match reply {
        Reply::Error { status, message } => {
            return json!({ "error": { "code": status, "message": message } }).to_string();
        }
        Reply::Text(text) => json!({
            "type": "message",
            "id": id,
            "role": "assistant",
            "content": [{ "type": "output_text", "text": text }],
        }),
        Reply::Call { tool, arguments } => {
            let (namespace, name) = tool.split_once(WITHIN).unzip();
            json!({
                "type": "function_call",
                "call_id": id,
                "namespace": namespace,
                "name": name.unwrap_or(tool),
                "arguments": arguments.to_string(),
            })
        }
    };
    let mut stream = vec![json!({ "type": "response.created", "response": { "id": id } })];
    if let Reply::Text(text) = reply {
        let empty = json!({ "type": "message", "id": id, "role": "assistant", "content": [] });
        stream.push(json!({ "type": "response.output_item.added", "item": empty }));
        stream.push(json!({ "type": "response.output_text.delta", "delta": text }));
    }
    let usage = json!({
        "input_tokens": INPUT_TOKENS,
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    });
    stream.push(json!({ "type": "response.output_item.done", "item": item }));
    stream.push(json!({ "type": "response.completed", "response": { "id": id, "usage": usage } }));
    events(stream)
}
