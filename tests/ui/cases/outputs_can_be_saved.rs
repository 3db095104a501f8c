use typed_workflow::prelude::*;

struct Plan;

#[derive(serde::Serialize, serde::Deserialize)]
struct Verdict;

struct Finding;

workflow! {
    Review {
        compute plan { output: Plan, run: || Plan }
        agent judge { prompt: "Judge {plan}.", output: Verdict }
        agent list { prompt: "List what is wrong.", output: { findings: Vec<Finding> } }
        agent sum_up { prompt: "Sum up {list}.", output: Sumary }

        start -> plan -> judge -> list -> sum_up -> end;
    }
}

fn main() {}
