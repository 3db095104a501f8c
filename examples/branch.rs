//! A decision with two ways on, one of which ends at a checkpoint.
//!
//! `cargo run --example branch -- run "Make it faster" --agent pi`

use typed_workflow::prelude::*;

workflow! {
    /// Outlines a task that is clear, and hands a vague one back to you.
    pub Branch {
        input: {
            /// The task to judge.
            task: String = "Find out why one of the tests is flaky.",
        },
        present: |status| match status {
            Status::Waiting => "Ask the one question that would make the task clear.".to_owned(),
            Status::Completed => "Give the approach in one sentence.".to_owned(),
            _ => String::new(),
        },

        decision classify {
            prompt: "
                Could work on this task begin without a question to its author?
                If so choose `continue`. If not choose `checkpoint`, and say what is missing.

                The task: {input.task}
            ",
            choices: [continue, checkpoint],
        }
        agent continue_lane {
            prompt: "Without starting on it, say in a sentence how you would go about the task.",
            output: { summary: String },
        }
        checkpoint checkpoint_lane {
            summary: "The task is not clear yet. {classify.reason}",
        }

        start -> classify;
        classify.continue -> continue_lane -> end;
        classify.checkpoint -> checkpoint_lane;
    }
}

fn main() -> std::process::ExitCode {
    typed_workflow::main::<Branch>()
}
