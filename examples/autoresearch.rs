//! A search that goes on for as long as the agent has a useful experiment to try.
//!
//! `cargo run --example autoresearch -- run "a signal that tells spam from mail" --agent pi`

use typed_workflow::prelude::*;

workflow! {
    /// Runs rounds of experiments against a fixed yardstick until the results level off.
    pub Autoresearch {
        input: {
            /// What to look for.
            goal: String = "the goal discussed so far",
            /// Where the harness, the candidate and the journal go.
            dir: String = "research",
        },
        title: "autoresearch: {input.goal}",
        present: "State the finding with its figures, or what was ruled out, and where the journal is.",
        max_steps: 40,

        agent setup {
            prompt: "
                Prepare a search for: {input.goal}

                Put these in {input.dir}:
                - A harness that scores a candidate on the data. It reports held-out data apart,
                  and that score never decides anything. After today the harness stays as it is.
                - The candidate: one function in a file of its own, the only thing that will change.
                - program.md: the goal, what a candidate may use, and the score that earns keeping.
                - A journal, with an entry for every experiment.

                Score a trivial candidate, and enter it in the journal as the baseline.
            ",
            output: {
                dir: String,
                /// The result that a candidate needs in order to be kept.
                keep_criterion: String,
                /// The trivial candidate's scores.
                baseline: String,
            },
            timeout: 20m,
            status: "building the harness",
        }
        agent experiment {
            prompt: "
                Do one round of experiments in {setup.dir}. To be kept: {setup.keep_criterion}

                Change only the candidate, and let the last scores suggest each change. Cheap ideas
                can share one sweep. Before you believe a good score, see whether nearby parameters
                give it too. If the harness has a bug, mend it, note that, and score all kept
                candidates again. Enter each idea, its scores and its verdict in the journal, the
                failures as well.
            ",
            output: {
                /// What this round tried.
                generation: String,
                /// The best scores of any round.
                best: String,
                /// Whether this round kept a candidate.
                kept: bool,
                /// The experiment that would teach the most, if one is left.
                next: Option<String>,
            },
            timeout: 30m,
            status: "experimenting",
        }
        decision assess {
            prompt: "
                The last round: {experiment}

                Choose `continue` if another round would teach something, `plateau` if a kept
                candidate holds up and no change improves on it, or `dead_end` if a wide range of
                ideas all failed.
            ",
            choices: [continue, plateau, dead_end],
            status: "weighing the results",
        }
        agent conclude {
            prompt: "
                The search is over: {assess}

                Close the journal with what won and the evidence that it is stable, and with what
                failed, so that nobody tries it again. Then, if there is a winner and the project
                has a place for it, move it there.
            ",
            output: {
                /// The winning candidate and its scores, if there is one.
                winner: Option<String>,
                /// The journal's path.
                journal: String,
            },
            status: "writing up",
        }
        compute finalize {
            output: { baseline: String, winner: Option<String>, journal: String, rounds: usize },
            run: |setup, conclude, experiment: Vec<_>| Output {
                baseline: setup.baseline.clone(),
                winner: conclude.winner.clone(),
                journal: conclude.journal.clone(),
                rounds: experiment.len(),
            },
        }

        start -> setup -> experiment -> assess;
        assess.continue -> experiment;
        assess.plateau -> conclude;
        assess.dead_end -> conclude;
        conclude -> finalize -> end;
    }
}

fn main() -> std::process::ExitCode {
    typed_workflow::main::<Autoresearch>()
}
