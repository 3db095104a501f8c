//! OpenAI's chat completions, streamed.

use serde_json::{Value, json};

use super::{Dialect, INPUT_TOKENS, OUTPUT_TOKENS, Reply, Request, events, items, text};

pub(super) const DIALECT: Dialect = Dialect { endpoint: "/chat/completions", read, write };

fn read(body: &Value) -> Option<Request> {
    Some(Request {
        model: text(&body["model"]),
        thinking: text(&body["reasoning_effort"]),
        tools: items(&body["tools"]).map(|tool| text(&tool["function"]["name"])).collect(),
        messages: items(&body["messages"]).map(text).collect(),
        ..Request::default()
    })
}

fn write(reply: &Reply, serial: usize) -> String {
    let (delta, finish_reason) = match reply {
        Reply::Error { message, .. } => {
            return json!({ "error": { "message": message } }).to_string();
        }
        Reply::Text(text) => (json!({ "role": "assistant", "content": text }), "stop"),
        Reply::Call { tool, arguments } => {
            let call = json!({
                "index": 0,
                "id": format!("call-{serial}"),
                "type": "function",
                "function": { "name": tool, "arguments": arguments.to_string() },
            });
            (json!({ "role": "assistant", "tool_calls": [call] }), "tool_calls")
        }
    };
    let chunk = json!({
        "id": format!("reply-{serial}"),
        "object": "chat.completion.chunk",
        "choices": [{ "index": 0, "delta": delta, "finish_reason": finish_reason }],
        "usage": {
            "prompt_tokens": INPUT_TOKENS,
            "completion_tokens": OUTPUT_TOKENS,
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        },
    });
    events([chunk]) + "data: [DONE]\n\n"
}
