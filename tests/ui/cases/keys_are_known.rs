use typed_workflow::prelude::*;

workflow! {
    Review {
        max_step: 20,

        agnet implement { prompt: "Implement it.", output: String }
        agent verify { promt: "Test it.", output: String, retry: 1, retry: 2 }
        compute count { run: || 1, output: u8, idempotent: true }

        start -> implement -> verify -> count -> end;
    }
}

fn main() {}
