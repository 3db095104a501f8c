use typed_workflow::prelude::*;

workflow! {
    Review {
        decision review { prompt: "Review it.", choices: [clean, issues_found] }
        agent review_choice { prompt: "Explain.", output: { why: String } }

        start -> review -> review_choice -> end;
    }
}

fn main() {}
