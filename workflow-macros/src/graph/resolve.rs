//! From the names in edges to links between nodes.
//!
//! A misspelt name stands for its nearest node, and any other unknown name becomes a node of
//! [`Kind::Broken`], so that the rest is checked as if that mistake had been mended.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use super::{Goal, Graph, Link, Stop, When};
use crate::{
    errors::{Errors, nearest},
    model::{Attributes, Destination, Edge, Keys, Kind, Node, Origin, Target, Workflow},
    names::Name,
};

/// The analysis holds a few bits for each pair of nodes.
const MAX_NODES: usize = 5_000;

const TERMINALS: [&str; 3] = ["start", "end", "fail"];

impl Graph {
    pub fn resolve(mut workflow: Workflow, errors: &mut Errors) -> Self {
        if let Some(extra) = workflow.nodes.get(MAX_NODES) {
            let message = format!(
                "a workflow has at most {MAX_NODES} nodes; move some into one that it calls"
            );
            errors.at(extra.name.span(), message);
            workflow.nodes.clear();
            workflow.edges.clear();
            workflow.routes.clear();
            workflow.has_lost_edges = true;
        }
        let renamed = renamed_node(&workflow);
        let (nodes, edges) =
            (std::mem::take(&mut workflow.nodes), std::mem::take(&mut workflow.edges));
        let routes = std::mem::take(&mut workflow.routes);
        let mut graph = Self {
            is_partial: workflow.has_lost_edges,
            workflow,
            links: Vec::new(),
            arms: Vec::new(),
            unknown: Vec::new(),
            repeated: Vec::new(),
            index: HashMap::new(),
            renamed,
            members: HashMap::new(),
            members_in_edges: Vec::new(),
            outgoing: Vec::new(),
        };
        for node in nodes {
            graph.declare(node);
        }
        let declared = graph.nodes().len();
        for node in 0..declared {
            if let Some(parent) = graph.parent(node) {
                graph.members.entry(parent).or_default().push(node);
            }
        }
        for route in &routes {
            let stops = route.arms.iter().map(|arm| match &arm.target {
                Target::Name(name) => graph.stop(name),
                Target::Fail(_) => Stop { goal: Goal::Fail, name: None },
            });
            let stops = stops.collect();
            graph.arms.push(stops);
        }
        graph.workflow.routes = routes;
        for edge in &edges {
            graph.add_edge(edge);
        }
        graph.workflow.edges = edges;
        graph.index_links();
        // An undeclared name on only one side of the arrows probably stands for some other node.
        graph.is_partial |= (declared..graph.nodes().len()).any(|node| {
            let is_entered = graph.links.iter().any(|link| link.nodes().any(|to| to == node));
            !is_entered || graph.links_from(Some(node)).next().is_none()
        });
        graph
    }

    fn declare(&mut self, node: Node) {
        if self.index.contains_key(&node.name.text) {
            self.repeated.push(node.name);
        } else {
            self.index.insert(node.name.text.clone(), self.nodes().len());
            self.workflow.nodes.push(node);
        }
    }

    fn add_edge(&mut self, edge: &Edge) {
        let origins: Vec<_> =
            edge.origins.iter().filter_map(|origin| Some((origin, self.origin(origin)?))).collect();
        let (route, stops) = match &edge.to {
            Destination::Name(name) => (None, Rc::from([self.stop(name)])),
            Destination::Route(route) => (Some(*route), self.arms[*route].clone()),
        };
        for (origin, from) in origins {
            let cases = match &origin.choice {
                _ if !edge.outcomes.is_empty() => {
                    edge.outcomes.iter().map(|&(outcome, span)| (When::On(outcome), span)).collect()
                }
                Some(choice) => vec![(When::Choice(choice.text.clone()), choice.span())],
                None => vec![(When::Success, origin.node.span())],
            };
            for (when, span) in cases {
                let (origin, stops) = (origin.node.clone(), stops.clone());
                self.links.push(Link { from, origin, when, span, route, stops, rival: None });
            }
        }
    }

    /// `Some(None)` is `start`, and `None` is a word that no edge can leave.
    fn origin(&mut self, origin: &Origin) -> Option<Option<usize>> {
        match self.find(&origin.node, "start", !origin.is_chained) {
            Found::Node(node) => Some(Some(node)),
            Found::Terminal if !origin.is_chained => Some(None),
            Found::Terminal | Found::Nothing => {
                self.is_partial = true;
                None
            }
        }
    }

    fn stop(&mut self, name: &Name) -> Stop {
        let goal = match self.find(name, "end", true) {
            Found::Node(node) => Goal::Node(node),
            Found::Terminal => Goal::End,
            Found::Nothing => {
                self.is_partial |= name.text != "fail";
                Goal::Fail
            }
        };
        Stop { goal, name: Some(name.clone()) }
    }

    /// `terminal` is whichever of `start` and `end` may stand on this side of an arrow.
    fn find(&mut self, name: &Name, terminal: &str, record: bool) -> Found {
        if let Some(node) = self.node_named(&name.text) {
            let Some(parent) = self.nodes()[node].parent.clone() else { return Found::Node(node) };
            self.members_in_edges.extend(record.then(|| (name.clone(), parent)));
            return Found::Nothing;
        } else if name.text == terminal {
            return Found::Terminal;
        } else if TERMINALS.contains(&name.text.as_str()) || self.unknown.len() > 100 {
            return Found::Nothing;
        }
        let declared =
            self.nodes().iter().filter(|node| node.kind != Kind::Broken && node.parent.is_none());
        let names = declared.map(|node| node.name.text.as_str()).chain([terminal]);
        let near = nearest(&name.text, names).map(str::to_owned).or_else(|| self.renamed.clone());
        if record {
            self.unknown.push((name.clone(), near.clone()));
        }
        if let Some(near) = near {
            return self.node_named(&near).map_or(Found::Terminal, Found::Node);
        }
        let (attributes, keys) = (Attributes::default(), Keys::default());
        self.declare(Node {
            attributes,
            kind: Kind::Broken,
            name: name.clone(),
            keys,
            parent: None,
        });
        Found::Node(self.nodes().len() - 1)
    }

    fn index_links(&mut self) {
        let start = self.nodes().len();
        self.outgoing = vec![Vec::new(); start + 1];
        let mut claims = HashMap::new();
        let mut first_choices = HashMap::new();
        for (index, link) in self.links.iter_mut().enumerate() {
            self.outgoing[link.from.unwrap_or(start)].push(index);
            let mixed = match link.when {
                When::Success => first_choices.get(&link.from),
                When::Choice(_) => claims.get(&(link.from, When::Success)),
                When::On(None) => continue,
                When::On(_) => None,
            };
            link.rival = claims.get(&(link.from, link.when.clone())).or(mixed).copied();
            if link.rival.is_none() {
                claims.insert((link.from, link.when.clone()), index);
                if let When::Choice(_) = link.when {
                    first_choices.entry(link.from).or_insert(index);
                }
            }
        }
    }
}

/// The one node that no edge names, if the edges have one name that is no node.
fn renamed_node(workflow: &Workflow) -> Option<String> {
    let declared: HashSet<_> = workflow.nodes.iter().map(|node| &*node.name.text).collect();
    let used = workflow.names_in_edges().map(|name| &*name.text);
    let used: HashSet<_> = used.filter(|name| !TERMINALS.contains(name)).collect();
    let steps = workflow.nodes.iter().filter(|node| node.parent.is_none());
    let unused: Vec<_> = steps.filter(|node| !used.contains(&*node.name.text)).collect();
    (unused.len() == 1 && used.difference(&declared).count() == 1)
        .then(|| unused[0].name.text.clone())
}

enum Found {
    Node(usize),
    Terminal,
    Nothing,
}
