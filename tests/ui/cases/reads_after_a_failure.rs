use typed_workflow::prelude::*;

workflow! {
    Review {
        shell test { command: ["cargo", "test"] }
        agent fix { prompt: "Fix this: {test.stdout}", output: String }
        agent report { prompt: "Say what went wrong: {failure.message}", output: String }

        start -> test -> report -> end;
        test on failed -> fix -> test;
        fix on failed -> report;
    }
}

fn main() {}
