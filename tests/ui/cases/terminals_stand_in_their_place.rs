use typed_workflow::prelude::*;

workflow! {
    Review {
        decision review { prompt: "Review it.", choices: [clean, issues_found] }
        agent fix { prompt: "Fix it.", output: String }

        start -> review;
        review.issues_found -> fix -> start;
        review.clean -> end;
        fix on failed -> fail;
    }
}

fn main() {}
