//! `runs`, `show` and the ways to name a run.

use std::fs;

use serde_json::json;

use crate::sandbox::{Sandbox, column, run};

fn count_to(sandbox: &Sandbox, number: &str) -> String {
    sandbox.run(&["run", number, "--json"]).exits(0).json()["runId"].as_str().unwrap().into()
}

#[test]
fn no_runs_is_no_error() {
    let sandbox = Sandbox::new("count");
    assert_eq!(sandbox.run(&["runs"]).exits(0).says("no runs").stdout, "");
    assert_eq!(sandbox.run(&["runs", "--json"]).exits(0).json(), json!([]));
    sandbox.run(&["show", "last"]).exits(2).says("no run matches `last`");
}

#[test]
fn a_damaged_bundle_is_listed_as_such_among_the_rest() {
    let sandbox = Sandbox::new("count");
    let ids = ["1", "2", "3"].map(|number| count_to(&sandbox, number));
    let trace = sandbox.runs_dir().join(&ids[1]).join("trace.ndjson");
    let journal = fs::read_to_string(&trace).unwrap();
    fs::write(&trace, journal.replacen(journal.lines().nth(2).unwrap(), "\0\0\0", 1)).unwrap();

    let runs = sandbox.run(&["runs", "--json"]).exits(0).json();
    assert_eq!(column(&runs, "runId"), json!([ids[2], ids[1], ids[0]]));
    assert_eq!(column(&runs, "status"), json!(["completed", "damaged", "completed"]));
    assert_eq!(column(&runs, "finalOutput"), json!([3, null, 1]));

    let table = sandbox.run(&["runs"]).exits(0).stdout;
    let statuses: Vec<_> = table.lines().filter_map(|row| row.split_whitespace().nth(1)).collect();
    assert_eq!(statuses, ["STATUS", "completed", "damaged", "completed"]);
    sandbox.run(&["show", &ids[1]]).exits(2).says("line 3");
}

#[test]
fn a_run_is_named_by_a_unique_part_of_its_id() {
    let sandbox = Sandbox::new("count");
    let (first, _) = (count_to(&sandbox, "1"), count_to(&sandbox, "2"));
    let suffix = first.rsplit('-').next().unwrap();
    sandbox.run(&["show", suffix]).exits(0).prints(&first).prints("1. tick: ok");
    sandbox.run(&["show", "count"]).exits(2).says("2 run ids");
    sandbox.run(&["show", "../runs"]).exits(2).says("no run matches");
}

#[test]
fn another_workflows_run_can_be_listed_shown_and_cancelled_but_not_resumed() {
    let sandbox = Sandbox::new("count");
    let own = count_to(&sandbox, "1");
    run(sandbox.command(&["run"]).env("SUBJECT", "form")).exits(3);

    assert_eq!(sandbox.last()["runId"], own);
    let runs = sandbox.run(&["runs", "--json"]).json();
    assert_eq!(column(&runs, "workflowName"), json!(["form", "count"]));
    sandbox.run(&["show", "form"]).exits(0).prints("1. name: waiting");
    sandbox.run(&["resume", "form"]).exits(2).says("belongs to the workflow `form`");
    sandbox.run(&["pause", "form"]).exits(0).prints("already waiting");
    assert_eq!(sandbox.run(&["cancel", "form", "--json"]).exits(0).json()["status"], "cancelled");
}
