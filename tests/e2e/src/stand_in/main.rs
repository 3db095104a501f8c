//! An ACP agent that misbehaves as `$FAULT` says. Each step's note is what it has to report.

mod peer;

use std::{
    env, fs,
    io::{self, Write},
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::Path,
    process::{self, Command},
    thread,
};

use peer::{Tool, end_turn, receive, say, send, update};
use serde_json::{Value, json};

fn main() {
    let fault = env::var("FAULT").unwrap_or_default();
    fs::write("pid", format!("{}\n", process::id())).unwrap();
    match fault.as_str() {
        "dies-at-start" => {
            eprintln!("{}the last words", "a long stack trace\n".repeat(100_000));
            process::exit(7);
        }
        "hangs-at-start" => {
            eprintln!("waiting for a lock");
            hang();
        }
        "noisy" => {
            let noise = b"Welcome!\n\xff\xfe\n{\"id\":1}\n[1, 2]\n{ broken\nloading... ";
            io::stdout().write_all(noise).unwrap();
        }
        _ => {}
    }
    peer::serve(|prompt, tool| {
        let tool = tool.unwrap();
        if !prompt.contains("Workflow step contract") {
            ["", "the ", "report", ""].into_iter().for_each(say);
            return end_turn();
        }
        match play(&fault, prompt, tool) {
            Ok(note) => tool.submit(prompt, json!({ "note": note })),
            Err(answer) => return answer,
        }
        end_turn()
    });
    if fault == "outstays" {
        hang();
    }
}

/// Gives the note to submit, or the answer with which to end the turn instead.
fn play(fault: &str, prompt: &str, tool: &mut Tool) -> Result<String, Value> {
    Ok(match fault {
        "dies-in-a-turn" => {
            eprintln!("out of memory");
            leave_a_process();
            process::exit(0);
        }
        "ignores-cancel" => {
            leave_a_process();
            hang();
        }
        "has-no-mcp" => return Err(end_turn()),
        "refuses" => return Err(json!({ "result": { "stopReason": "refusal" } })),
        "counts-the-prompt" => prompt.len().to_string(),
        "looks-at-the-channel" => {
            let relay = Path::new(tool.server.get_args().next().unwrap());
            let dir = relay.parent().unwrap();
            format!("{:o} {}", dir.metadata().unwrap().permissions().mode() & 0o777, dir.display())
        }
        "asks" => {
            let calls: Vec<Value> = serde_json::from_str(&env::var("CALLS").unwrap()).unwrap();
            calls.into_iter().map(ask).collect::<Vec<_>>().join(" ")
        }
        "submits-before-asking" => {
            update(
                json!({ "sessionUpdate": "tool_call", "toolCallId": "edit", "title": "a", "kind": "edit" }),
            );
            thread::scope(|both| {
                both.spawn(|| tool.submit(prompt, json!({ "note": "done" })));
                thread::sleep(std::time::Duration::from_millis(50));
                ask(json!({ "toolCallId": "edit" }))
            })
        }
        "never-asks" => {
            update(json!({
                "sessionUpdate": "tool_call",
                "toolCallId": "1",
                "title": "rm -r src",
                "kind": "execute",
                "status": "completed",
            }));
            "done".into()
        }
        _ => {
            println!("debug: {}", json!({ "jsonrpc": "2.0", "id": 3, "result": {} }));
            send(json!({ "id": "x", "method": "fs/read_text_file", "params": {} }));
            assert_eq!(receive().unwrap()["error"]["code"], -32601);
            "a\u{2028}b".into()
        }
    })
}

/// Gives the id of the option that was chosen.
fn ask(call: Value) -> String {
    let options = [("always", "allow_always"), ("no", "reject_once"), ("yes", "allow_once")]
        .map(|(id, kind)| json!({ "optionId": id, "name": id, "kind": kind }));
    let params = json!({ "sessionId": "s", "toolCall": call, "options": options });
    send(json!({ "id": "ask", "method": "session/request_permission", "params": params }));
    let answer = std::iter::from_fn(receive).find(|message| message["id"] == "ask");
    let answer = answer.unwrap_or_else(|| process::exit(0));
    answer["result"]["outcome"]["optionId"].as_str().unwrap_or("cancelled").into()
}

/// One that is in a group of its own, as agents' commands are.
fn leave_a_process() {
    let pid = Command::new("sleep").arg("600").process_group(0).spawn().unwrap().id();
    fs::write("pid", format!("{pid}\n")).unwrap();
}

fn hang() -> ! {
    loop {
        thread::park();
    }
}
