//! One reviewer for each changed file, four at a time.
//!
//! `cargo run --example review_each -- run main --agent pi --cwd path/to/project`

use typed_workflow::prelude::*;

workflow! {
    /// Reviews each file that differs from a commit, and lists the findings.
    pub ReviewEach {
        input: {
            /// The commit or branch to compare with.
            base: String = "HEAD",
        },
        title: "review of the changes since {input.base}",

        shell changed {
            command: ["git", "diff", "--name-only", "--relative", "-z", "--end-of-options", "{input.base}", "--"],
            idempotent: true,
            max_output: 1_000_000,
            output: Vec<String>,
            parse: |result| Ok(result.stdout.split_terminator('\0').map(Into::into).collect()),
        }
        subagent review {
            role: "reviewer",
            each: |changed| changed.clone(),
            retry: 1,
            prompt: "Review how the file `{item}` differs from `{input.base}`.",
            output: {
                /// One for each fault, with its line. Empty if there is none.
                findings: Vec<String>,
            },
        }
        compute report {
            output: { files: usize, findings: Vec<String> },
            run: |changed, review| Output {
                files: changed.len(),
                findings: std::iter::zip(changed, review)
                    .flat_map(|(file, review)| review.findings.iter().map(move |it| format!("{file}: {it}")))
                    .collect(),
            },
        }

        start -> changed -> review -> report -> end;
    }
}

fn main() -> std::process::ExitCode {
    typed_workflow::main::<ReviewEach>()
}
