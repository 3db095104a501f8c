use typed_workflow::prelude::*;

workflow! {
    Review {
        input: { branch: String },

        shell log { command: ["bash", "-lc", "git log {input.branch} | head"] }

        start -> log -> end;
    }
}

fn main() {}
