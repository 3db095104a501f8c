//! Google's generated content, streamed.

use serde_json::{Value, json};

use super::{Dialect, INPUT_TOKENS, OUTPUT_TOKENS, Reply, Request, events, items, text};

pub(super) const DIALECT: Dialect = Dialect { endpoint: ":streamGenerateContent", read, write };

/// The model is named in the URL alone.
fn read(body: &Value) -> Option<Request> {
    items(&body["tools"]).next()?;
    let tools = items(&body["tools"]).flat_map(|tool| items(&tool["functionDeclarations"]));
    let part = |part: &Value| match part.get("functionResponse") {
        Some(result) => result["response"].to_string(),
        None => text(part),
    };
    let messages = items(&body["contents"]).map(|turn| items(&turn["parts"]).map(part).collect());
    Some(Request {
        tools: tools.map(|tool| text(&tool["name"])).collect(),
        messages: messages.collect(),
        ..Request::default()
    })
}

fn write(reply: &Reply, _: usize) -> String {
    let part = match reply {
        Reply::Error { status, message } => {
            return json!({ "error": { "code": status, "message": message } }).to_string();
        }
        Reply::Text(text) => json!({ "text": text }),
        Reply::Call { tool, arguments } => {
            json!({ "functionCall": { "name": tool, "args": arguments } })
        }
    };
    events([json!({
        "candidates": [{ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" }],
        "usageMetadata": {
            "promptTokenCount": INPUT_TOKENS,
            "candidatesTokenCount": OUTPUT_TOKENS,
            "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
        },
    })])
}
