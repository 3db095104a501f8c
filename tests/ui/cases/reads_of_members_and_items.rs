use typed_workflow::prelude::*;

workflow! {
    Recon {
        parallel both {
            keep_going: true,
            subagent code { role: "scout", prompt: "Find the parser." }
            subagent docs { role: "docs-scout", prompt: "Explain {code}." }
        }
        subagent plan { role: "planner", prompt: "Plan {item} from {docs}." }

        start -> both -> plan -> end;
    }
}

fn main() {}
