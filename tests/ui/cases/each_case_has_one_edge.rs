use typed_workflow::prelude::*;

workflow! {
    Review {
        agent implement { prompt: "Implement it.", output: String }
        decision review { prompt: "Review it.", choices: [clean, issues_found] }
        agent fix { prompt: "Fix it.", output: String }

        start -> implement -> review;
        start -> review;
        implement -> fix -> review;
        review.issues_found -> fix;
        review.clean -> end;
        review.clean -> fix;
        review -> end;
    }
}

fn main() {}
