use typed_workflow::prelude::*;

workflow! {
    Review {
        title: "review of {implement}",
        present: "Sum up {verify}.",

        agent implement { prompt: "Go on from {previous}, minding {verify?}.", output: String }
        agent verify { prompt: "Test {implment} against {deps.url}.", output: String }

        start -> implement -> verify -> end;
    }
}

fn main() {}
