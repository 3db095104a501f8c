//! Polls with `wait`. Stop it with Ctrl-C, and `resume last` keeps to the same schedule.
//!
//! `cargo run --example monitor -- run build/done --input '{"seconds": 5}'`

use typed_workflow::prelude::*;

workflow! {
    /// Waits for a file to appear, and gives what is in it.
    pub Monitor {
        input: {
            /// The file to wait for.
            path: String,
            /// The time between two looks.
            seconds: u64 = 30,
            /// How often to look before giving up.
            looks: usize = 120,
        },
        title: "monitor: {input.path}",
        max_steps: 10_000,

        action look {
            output: bool,
            run: async |input| Ok(std::fs::exists(&input.path)?),
            idempotent: true,
        }
        wait rest {
            duration: |input| Duration::from_secs(input.seconds),
        }
        action read {
            output: String,
            run: async |input| Ok(std::fs::read_to_string(&input.path)?),
            idempotent: true,
        }

        start -> look;
        look -> match look {
            true => read,
            false if cx.visits() < input.looks => rest,
            false => fail "{input.path} was still missing after {input.looks} looks",
        };
        rest -> look;
        read -> end;
    }
}

fn main() -> std::process::ExitCode {
    typed_workflow::main::<Monitor>()
}
