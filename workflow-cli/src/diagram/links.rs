//! A graph's edges, merged where they would be drawn on top of each other.

use std::collections::HashMap;

use typed_workflow_core::{
    Outcome,
    journal::{Graph, GraphEdge},
};

/// All the success edges, or all the `on` edges, from one node to another.
#[derive(Clone)]
pub struct Link<'a> {
    pub from: &'a str,
    pub to: &'a str,
    pub on_failure: bool,
    conditions: Vec<String>,
}

/// The links out of each node, and out of `start`, in the order of their declaration.
pub type Links<'a> = HashMap<&'a str, Vec<Link<'a>>>;

impl Link<'_> {
    /// When it is taken, which is empty if always. It is not yet escaped.
    pub fn condition(&self) -> String {
        format!("{}{}", if self.on_failure { "on " } else { "" }, self.conditions.join(" | "))
    }
}

pub fn links(graph: &Graph) -> Links<'_> {
    let mut links = Links::new();
    for edge in &graph.edges {
        let (from, to, on_failure) = (&*edge.from, &*edge.to, edge.on != Outcome::Ok);
        let out = links.entry(from).or_default();
        match out.iter_mut().find(|link| (link.to, link.on_failure) == (to, on_failure)) {
            Some(link) => link.conditions.push(condition(edge)),
            None => out.push(Link { from, to, on_failure, conditions: vec![condition(edge)] }),
        }
    }
    links
}

fn condition(edge: &GraphEdge) -> String {
    let outcome = (edge.on != Outcome::Ok).then(|| edge.on.to_string());
    let arm = edge.arm.as_ref().map(|arm| arm.split_whitespace().collect::<Vec<_>>().join(" "));
    [outcome, edge.choice.clone(), arm].into_iter().flatten().collect::<Vec<_>>().join(", ")
}
