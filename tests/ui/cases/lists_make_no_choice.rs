use typed_workflow::prelude::*;

workflow! {
    Review {
        input: Vec<String>,

        subagent look { role: "reviewer", each: |input| input.clone(), prompt: "{item}", choices: [clean] }

        start -> look;
        look.clean -> end;
    }
}

fn main() {}
