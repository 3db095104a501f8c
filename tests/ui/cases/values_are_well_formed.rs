use typed_workflow::prelude::*;

workflow! {
    Review {
        agent implement {
            prompt: "Reply with {\"done\": true}.",
            output: String
            timeout: 30,
        }
        shell test { command: "cargo test" }

        start -> implement -> test -> end;
    }
}

fn main() {}
