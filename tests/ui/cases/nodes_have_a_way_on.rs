use typed_workflow::prelude::*;

workflow! {
    Review {
        agent implement { prompt: "Implement it.", output: String }
        decision review { prompt: "Review it.", choices: [clean, issues_found] }
        agent fix { prompt: "Fix it.", output: String }
        agent ship { prompt: "Ship it.", output: String }

        start -> implement -> review;
        review.issues_found -> fix;
        ship -> end;
    }
}

fn main() {}
