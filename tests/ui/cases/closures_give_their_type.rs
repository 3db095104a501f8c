use typed_workflow::prelude::*;

workflow! {
    Review {
        compute count { output: usize, run: || "three" }
        action save { output: usize, run: async |count| *count }
        agent fix { prompt: |save| *save, output: String, timeout: || 30 }

        start -> count -> save -> fix -> end;
    }
}

fn main() {}
