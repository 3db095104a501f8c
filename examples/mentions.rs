//! Only shell steps, so it needs no agent.
//!
//! `cargo run --example mentions -- run unwrap --input '{"dir": "workflow-core"}'`

use typed_workflow::prelude::*;

workflow! {
    /// Finds the files that mention a word, and lists them in order.
    pub Mentions {
        input: {
            /// The text to look for.
            word: String,
            /// The directory to search.
            dir: String = ".",
        },
        title: "mentions of {input.word}",

        // A hole is always one argument, whatever it holds.
        shell search {
            command: ["grep", "-rlF", "-e", "{input.word}", "--", "{input.dir}"],
            allow_failure: true,
            idempotent: true,
            timeout: 1m,
        }
        shell sort {
            command: ["sort"],
            stdin: "{search.stdout}",
            idempotent: true,
            output: { files: Vec<String> },
            parse: |result| Ok(Output { files: result.stdout.lines().map(String::from).collect() }),
        }

        start -> search;
        // grep exits with 1 when it finds nothing, and with more when it cannot search.
        search -> match search.exit_code {
            Some(0 | 1) => sort,
            _ => fail "{search.stderr}",
        };
        sort -> end;
    }
}

fn main() -> std::process::ExitCode {
    typed_workflow::main::<Mentions>()
}
