use typed_workflow::prelude::*;

workflow! {
    Review {
        agent count { prompt: "Count the failing tests.", output: u32 }
        agent fix { prompt: "Fix it.", output: String }

        start -> count -> match count { 0 => end, 1..10 => fix };
        fix -> count;
    }
}

fn main() {}
