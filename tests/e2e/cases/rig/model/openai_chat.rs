//! OpenAI's chat completions, streamed.

use serde_json::{Value, json};

use super::{Dialect, INPUT_TOKENS, OUTPUT_TOKENS, Reply, Request};

pub(super) const DIALECT: Dialect = Dialect { endpoint: "/chat/completions", read, write };

fn read(body: &Value) -> Request {
    let tools = items(&body["tools"]).filter_map(|tool| tool["function"]["name"].as_str());
    let messages = items(&body["messages"]).map(|message| match &message["content"] {
        Value::String(text) => text.clone(),
        parts => items(parts).filter_map(|part| part["text"].as_str()).collect(),
    });
    Request { tools: tools.map(str::to_owned).collect(), messages: messages.collect() }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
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
    format!("data: {chunk}\n\ndata: [DONE]\n\n")
}
