use typed_workflow::prelude::*;

workflow! {
    Review {
        decision review { prompt: "Review it.", choices: [clean, issues_found] }
        agent verify { prompt: "Test it.", output: String }

        start -> review;
        review.issues_fund -> end;
        review.clean -> verify;
        verify.passed -> end;
    }
}

fn main() {}
