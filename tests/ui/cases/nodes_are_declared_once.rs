use typed_workflow::prelude::*;

workflow! {
    Review {
        agent verify { prompt: "Test it.", output: String }
        shell verify { command: ["cargo", "test"] }

        start -> verify -> end;
    }
}

fn main() {}
