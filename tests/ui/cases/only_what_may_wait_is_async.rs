use typed_workflow::prelude::*;

workflow! {
    Review {
        compute count { output: u8, run: async || 1 }
        action save { run: || Ok(()) }

        start -> count -> save -> end;
    }
}

fn main() {}
