use typed_workflow::prelude::*;

workflow! {
    Review {
        ask approve { prompt: "Ship it?" }

        start -> approve -> end;
    }
}

fn main() {}
