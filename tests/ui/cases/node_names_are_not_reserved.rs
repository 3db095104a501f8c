use typed_workflow::prelude::*;

workflow! {
    Review {
        agent input { prompt: "Ask what to do.", output: String }
        agent loop { prompt: "Do it.", output: String }

        start -> input -> loop -> end;
    }
}

fn main() {}
