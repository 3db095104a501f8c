use typed_workflow::prelude::*;

workflow! {
    Review {
        output: String,

        agent count { prompt: "Count the failing tests.", output: u32 }

        start -> count -> end;
        count on failed -> end;
    }
}

fn main() {}
