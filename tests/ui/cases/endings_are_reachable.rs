use typed_workflow::prelude::*;

workflow! {
    Review {
        agent implement { prompt: "Implement it.", output: String }
        agent verify { prompt: "Test it.", output: String }
        agent fix { prompt: "Fix it.", output: String }

        start -> implement -> verify -> fix -> verify;
        verify on failed -> end;
    }
}

fn main() {}
