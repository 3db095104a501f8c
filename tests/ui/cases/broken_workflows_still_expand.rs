use typed_workflow::prelude::*;

workflow! {
    Review {
        input: { task: String },

        agent implement { prompt: "{input.task}", output: { files: Vec<String> } }
        decision review { prompt: "Review it.", choices: [clean, issues_found] }
        compute count { output: usize, run: |implement, plan| implement.file.len() + plan.steps + SPARE }

        start -> implement -> reveiw;
        review.clean -> count -> end;
    }
}

fn main() {
    let script = Script::new()
        .submit(Review::implement, ReviewImplement { files: Vec::new() })
        .submit(Review::review, ReviewReviewChoice::Clean.into());
    let engine = Engine::in_memory().script(script);
    drop(engine.run::<Review>(ReviewInput { task: "tidy".into() }));
}
