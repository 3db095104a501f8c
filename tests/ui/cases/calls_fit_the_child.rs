use typed_workflow::prelude::*;

struct Pool;

workflow! { Lint { input: { path: String }, start -> end; } }
workflow! { Store { deps: Pool, start -> end; } }

workflow! {
    Review {
        call bare { workflow: Lint }
        call wrong { workflow: Lint, input: || Input { path: 1 } }
        call store { workflow: Store }
        call other { workflow: Pool }

        start -> bare -> wrong -> store -> other -> end;
    }
}

fn main() {}
