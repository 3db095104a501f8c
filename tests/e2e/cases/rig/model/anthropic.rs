//! Anthropic's messages, streamed.

use serde_json::{Value, json};

use super::{Dialect, INPUT_TOKENS, OUTPUT_TOKENS, Reply, Request, events, items, text};

pub(super) const DIALECT: Dialect = Dialect { endpoint: "/v1/messages", read, write };

fn read(body: &Value) -> Option<Request> {
    items(&body["tools"]).next()?;
    // Claude Code puts reminders of its own after the user's words.
    let spoken = items(&body["messages"]).filter(|message| message["role"] != "system");
    Some(Request {
        model: text(&body["model"]),
        thinking: text(&body["output_config"]["effort"]),
        tools: items(&body["tools"]).map(|tool| text(&tool["name"])).collect(),
        messages: spoken.map(text).collect(),
        ..Request::default()
    })
}

fn write(reply: &Reply, serial: usize) -> String {
    let (block, delta, stop_reason) = match reply {
        Reply::Error { message, .. } => {
            let error = json!({ "type": "api_error", "message": message });
            return json!({ "type": "error", "error": error }).to_string();
        }
        Reply::Text(text) => (
            json!({ "type": "text", "text": "" }),
            json!({ "type": "text_delta", "text": text }),
            "end_turn",
        ),
        Reply::Call { tool, arguments } => (
            json!({ "type": "tool_use", "id": format!("call_{serial}"), "name": tool, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": arguments.to_string() }),
            "tool_use",
        ),
    };
    let message = json!({
        "id": format!("reply_{serial}"),
        "type": "message",
        "role": "assistant",
        "model": "claude-opus-5-5",
        "content": [],
        "usage": { "input_tokens": INPUT_TOKENS, "output_tokens": 0 },
    });
    events([
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({
            "type": "message_delta",
            "delta": { "stop_reason": stop_reason },
            "usage": { "output_tokens": OUTPUT_TOKENS },
        }),
        json!({ "type": "message_stop" }),
    ])
}
