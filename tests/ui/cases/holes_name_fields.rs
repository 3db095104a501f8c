use typed_workflow::prelude::*;

workflow! {
    Review {
        agent verify { prompt: "Test it.", output: { passed: bool, details: String } }
        agent fix { prompt: "Fix this: {verify.detail}", output: String }
        shell test { command: ["cargo", "test"], status: "last time: {test?.code}" }
        compute passed { output: bool, run: |verify| verify.pased }

        start -> verify -> fix -> test -> passed -> match passed { true => end, false => verify };
    }
}

fn main() {}
