use typed_workflow::prelude::*;

workflow! {
    Review {
        agent implement { prompt: "Implement it." }
        shell test { command: ["cargo", "test"], output: bool }

        start -> implement -> test -> end;
    }
}

fn main() {}
