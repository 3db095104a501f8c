use typed_workflow::prelude::*;

workflow! {
    Recon {
        parallel both {
            subagent code { role: "scout", prompt: "Find the parser." }
            agent docs { prompt: "Read the manual.", output: String }
        }

        start -> both -> end;
    }
}

fn main() {}
