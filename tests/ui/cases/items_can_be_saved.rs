use typed_workflow::prelude::*;

struct Package {
    name: String,
}

workflow! {
    Check {
        shell test {
            each: || vec![Package { name: "core".into() }],
            command: ["cargo", "test"],
        }

        start -> test -> end;
    }
}

fn main() {}
