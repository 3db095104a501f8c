//! A person approves a plan, or sends it back with a reason.
//!
//! `cargo run --example approval -- run "Add a --verbose flag" --agent pi`
//!
//! A terminal asks there and then. Otherwise the run parks and prints the command that answers it.

use typed_workflow::prelude::*;

workflow! {
    /// Plans a task, and carries the plan out once you have approved it.
    pub Approval {
        input: {
            /// What to plan.
            task: String,
        },
        title: "approval: {input.task}",

        agent draft {
            prompt: "Plan this, and change no file yet: {input.task}",
            output: { plan: String },
            status: "planning",
        }
        // The plan is revised in its own node, so this picks whichever is the newest.
        compute current {
            output: String,
            run: |draft, revise: Option<_>| revise.map_or(&draft.plan, |new| &new.plan).clone(),
        }
        ask sign_off {
            prompt: "Go ahead with this plan?\n\n{current}",
            choices: [approve, send_back, reject],
        }
        agent revise {
            prompt: "Rework the plan, and change no file yet. It was sent back: {sign_off.reason}",
            output: { plan: String },
            status: "revising",
        }
        agent carry_out {
            prompt: "This plan is approved. Carry it out.\n\n{current}",
            output: { summary: String },
            timeout: 1h,
            status: "implementing",
        }

        start -> draft -> current -> sign_off;
        sign_off.approve -> carry_out -> end;
        sign_off.send_back -> revise -> current;
        sign_off.reject -> fail "the plan was rejected. {sign_off.reason}";
    }
}

fn main() -> std::process::ExitCode {
    typed_workflow::main::<Approval>()
}
