use typed_workflow::prelude::*;

workflow! {
    Review {
        max_steps: 0,

        wait nap { duration: none }

        start -> nap -> end;
    }
}

fn main() {}
