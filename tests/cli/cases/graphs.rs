//! `graph`. `UPDATE_EXPECT=1` rewrites the snapshots.

use std::fs;

use expect_test::expect_file;
use serde_json::{Value, json};

use crate::sandbox::{Sandbox, column};

#[test]
fn loops_branches_failure_edges_groups_and_calls_are_drawn() {
    for (workflow, format) in
        ["large", "nest", "checks"].map(|it| [(it, "text"), (it, "mermaid")]).concat()
    {
        let drawn = Sandbox::new(workflow).run(&["graph", "--format", format]).exits(0).stdout;
        expect_file![format!("snapshots/{workflow}.{format}")].assert_eq(&drawn);
    }
}

#[test]
fn a_run_has_the_graph_of_its_binary() {
    let sandbox = Sandbox::new("nest");
    sandbox.run(&["run"]).exits(0);
    assert_eq!(sandbox.workflow(&["graph", "last"]).stdout, sandbox.run(&["graph"]).stdout);
    let graph = sandbox.run(&["graph", "--format", "json"]).exits(0).json();
    assert_eq!(column(&graph["called"], "name"), json!(["count"]));
    assert_eq!(sandbox.workflow(&["graph", "last", "--json"]).json(), graph);
}

/// Draws a graph that only an edited bundle could hold.
fn drawn(names: &[&str], edges: &[(&str, &str)], format: &str) -> String {
    let sandbox = Sandbox::new("form");
    let run_id = sandbox.run_of("form", &[]);
    let mut started: Value =
        serde_json::from_str(sandbox.journal().lines().next().unwrap()).unwrap();
    started["graph"]["nodes"] =
        names.iter().map(|name| json!({ "name": name, "kind": name })).collect();
    started["graph"]["edges"] = edges
        .iter()
        .map(|(from, to)| json!({ "from": from, "to": to, "on": "ok", "choice": to }))
        .collect();
    fs::write(sandbox.runs_dir().join(run_id).join("trace.ndjson"), started.to_string()).unwrap();
    sandbox.workflow(&["view", "last"]).exits(0);
    sandbox.workflow(&["graph", "last", "--format", format]).exits(0).stdout
}

#[test]
fn a_name_cannot_drive_the_terminal_or_leave_its_label() {
    let name = "a\"]\nclick a call x()\u{1b}[2J|<img>`#quot;";
    let edges = [("start", name), (name, "missing"), ("missing", name), (name, "start")];
    assert!(!drawn(&[name], &edges, "text").contains(|c: char| c.is_control() && c != '\n'));
    let chart = drawn(&[name], &edges, "mermaid");
    let labels: Vec<_> = chart.split('"').skip(1).step_by(2).collect();
    assert_eq!(labels.iter().filter(|label| label.contains("click")).count(), 2, "{chart}");
    for label in labels {
        let plain = |c: char| c.is_alphanumeric() || "#; ".contains(c);
        assert!(label.replace("<br>", "").chars().all(plain), "{chart}");
    }
}

#[test]
fn every_edge_of_a_dense_graph_is_named_and_the_drawing_stays_narrow() {
    let names: Vec<_> = (0..30).map(|n| format!("n{n}")).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let pairs = names.iter().flat_map(|from| names.iter().map(move |to| (*from, *to)));
    let text = drawn(&names, &pairs.chain([("start", "n0")]).collect::<Vec<_>>(), "text");
    assert_eq!(text.matches(" → n").count(), 30 * 30 + 1);
    assert!(text.lines().all(|line| line.chars().count() < 40), "{text}");
}
