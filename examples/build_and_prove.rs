//! A worker's change gets a fresh review, and only findings that hold up go back to a worker.
//!
//! `cargo run --example build_and_prove -- run "Validate the form" --agent pi --cwd path/to/project`

use typed_workflow::prelude::*;

workflow! {
    /// Makes a change, reviews it, checks the review's claims and mends the real faults.
    pub BuildAndProve {
        input: {
            /// The change to make.
            task: String,
        },
        title: "build and prove: {input.task}",

        subagent build {
            role: "worker",
            writes: true,
            timeout: 1h,
            prompt: "{input.task}",
        }
        subagent review {
            role: "reviewer",
            prompt: "
                Review the uncommitted change that was made for this task: {input.task}
                Choose `check` if existing tests and code can settle your findings, and `prove` if
                that takes a new test. Give the findings as your reason.

                {build}
            ",
            choices: [clean, check, prove],
        }
        subagent validate {
            role: "validator",
            prompt: "Confirm or refute each of these findings: {review.reason}",
        }
        subagent prove {
            role: "bug-prover",
            writes: true,
            prompt: "Write a failing test for each of these findings: {review.reason}",
        }
        subagent mend {
            role: "worker",
            writes: true,
            timeout: 1h,
            prompt: "
                A review of the change for this task made claims, which were then put to the test.
                Mend those that held up, and leave the rest.

                The task: {input.task}
                The claims: {review.reason}

                {previous}
            ",
        }

        start -> build -> review;
        review.clean -> end;
        review.check -> validate -> mend -> end;
        review.prove -> prove -> mend;
    }
}

fn main() -> std::process::ExitCode {
    typed_workflow::main::<BuildAndProve>()
}
