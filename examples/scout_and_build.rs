//! Two scouts look around side by side, a planner reads both reports, and one worker writes.
//!
//! `cargo run --example scout_and_build -- run "Retry failed uploads" --agent pi --cwd path/to/project`

use typed_workflow::prelude::*;

workflow! {
    /// Scouts the code and its libraries, plans a change and makes it.
    pub ScoutAndBuild {
        input: {
            /// The change to make.
            task: String,
        },
        title: "scout and build: {input.task}",

        parallel recon {
            subagent code {
                role: "scout",
                prompt: "Map the code that this task touches: {input.task}",
            }
            subagent docs {
                role: "docs-scout",
                prompt: "Find out how to use the libraries that this task needs: {input.task}",
            }
        }
        subagent plan {
            role: "planner",
            prompt: "
                Plan this task: {input.task}

                {previous}
            ",
        }
        subagent build {
            role: "worker",
            writes: true,
            timeout: 1h,
            prompt: "
                Carry out the plan for this task: {input.task}

                {plan}
            ",
        }

        start -> recon -> plan -> build -> end;
    }
}

fn main() -> std::process::ExitCode {
    typed_workflow::main::<ScoutAndBuild>()
}
