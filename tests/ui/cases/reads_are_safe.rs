use typed_workflow::prelude::*;

workflow! {
    Review {
        agent implement { prompt: "Implement it.", output: String }
        agent verify { prompt: "Test it.", output: String }
        decision review { prompt: "Review it.", choices: [clean, issues_found] }
        agent fix { prompt: "Fix it.", output: String }
        compute finalize { output: String, run: |fix| fix.clone() }

        start -> implement -> verify -> review;
        review.issues_found -> fix -> verify;
        review.clean -> finalize -> end;
    }
}

fn main() {}
