//! An implement, verify and review loop.
//!
//! `cargo run --example autoimplement` rehearses it with no agent. For real work, add
//! `-- run "your task" --agent pi`.

mod rehearsal;

use typed_workflow::prelude::*;

workflow! {
    /// Implements a task, then reviews and fixes it until the review is clean.
    pub Autoimplement {
        input: {
            /// What to build.
            task: String = "the plan discussed so far",
        },
        title: "autoimplement: {input.task}",
        present: "Say what was built, what was checked and what is left.",
        max_steps: 20,

        agent implement {
            prompt: "Implement this, end to end: {input.task}",
            output: { summary: String, files: Vec<String> },
            timeout: 1h,
            status: "implementing",
        }
        agent verify {
            prompt: "Run the tests, builds and linters that cover your change.",
            output: { passed: bool, details: String },
            timeout: 30m,
            status: "verifying",
        }
        decision review {
            prompt: "Review your change strictly. Verification: {verify}",
            choices: [clean, issues_found],
            status: "reviewing",
        }
        agent fix {
            prompt: "Fix what you found: {review.reason}",
            output: { fixed: String },
            timeout: 30m,
            status: "fixing",
        }
        compute finalize {
            output: { summary: String, passed: bool, fixes: usize },
            run: |implement, verify, fix: Vec<_>| Output {
                summary: implement.summary.clone(),
                passed: verify.passed,
                fixes: fix.len(),
            },
        }

        start -> implement -> verify -> review;
        review.issues_found -> fix -> verify;
        review.clean -> finalize -> end;
    }
}

fn main() -> std::process::ExitCode {
    match std::env::args_os().len() {
        1 => rehearsal::rehearse::<Autoimplement>(),
        _ => typed_workflow::main::<Autoimplement>(),
    }
}
