use typed_workflow::prelude::*;

workflow! {
    Resume {
        start -> end;
    }
}

fn main() {}
