use typed_workflow::prelude::*;

workflow! {
    Recon {
        parallel both {
            subagent code { role: "scout", prompt: "Find the parser." }
            subagent docs { role: "docs-scout", prompt: "Read the manual." }
        }

        start -> both;
        docs -> end;
    }
}

fn main() {}
