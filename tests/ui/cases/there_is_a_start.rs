use typed_workflow::prelude::*;

workflow! {
    Review {
        agent implement { prompt: "Implement it.", output: String }
        agent verify { prompt: "Test it.", output: String }

        implement -> verify -> end;
    }
}

fn main() {}
