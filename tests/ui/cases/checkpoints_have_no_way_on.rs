use typed_workflow::prelude::*;

workflow! {
    Review {
        checkpoint approve { summary: "the plan needs a look" }
        agent implement { prompt: "Implement it.", output: String }

        start -> approve -> implement -> end;
    }
}

fn main() {}
