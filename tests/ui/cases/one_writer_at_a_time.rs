use typed_workflow::prelude::*;

workflow! {
    Build {
        input: Vec<String>,

        parallel both {
            subagent api { role: "worker", prompt: "Build the API.", writes: ["src/api"] }
            subagent core { role: "worker", prompt: "Build the core.", writes: ["src"] }
        }
        subagent tidy { role: "worker", each: |input| input.clone(), prompt: "Tidy {item}.", writes: true }

        start -> both -> tidy -> end;
    }
}

fn main() {}
