use typed_workflow::prelude::*;

workflow! {
    Review {
        agent implement { prompt: "Implement it.", output: String }
        agent verify { prompt: "Test it.", output: String }

        start -> implement -> verfy -> publish -> end;
    }
}

fn main() {}
