use typed_workflow::prelude::*;

workflow! {
    Check {
        shell test { command: ["cargo", "test"], limit: 2 }

        start -> test -> end;
    }
}

fn main() {}
