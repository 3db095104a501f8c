//! The smallest workflow: one agent step.
//!
//! `cargo run --example echo -- run "What does this project do?" --agent pi`

use typed_workflow::prelude::*;

workflow! {
    /// Puts one request to the agent and gives its reply.
    pub Echo {
        input: {
            /// The request.
            task: String = "Describe this repository in one sentence.",
        },
        present: "Pass the reply on as it is.",

        agent reply {
            prompt: "Reply briefly: {input.task}",
            output: { reply: String },
        }

        start -> reply -> end;
    }
}

fn main() -> std::process::ExitCode {
    typed_workflow::main::<Echo>()
}
