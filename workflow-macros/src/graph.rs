//! The workflow with its names resolved: what the rules check and the expansion reads.
//!
//! A misspelt name stands for its nearest node, and any other unknown name becomes a node of
//! [`Kind::Broken`], so that the rest is checked as if that mistake had been mended.

use std::{collections::HashMap, rc::Rc};

use proc_macro2::Span;

use crate::{
    errors::{Errors, nearest},
    model::{
        Attributes, DataType, Destination, Edge, Form, Keys, Kind, Mode, Node, Origin, Outcome,
        Read, Target, Workflow,
    },
    names::Name,
};

/// The analysis holds a few bits for each pair of nodes.
const MAX_NODES: usize = 5_000;

pub struct Graph {
    pub workflow: Workflow,
    pub links: Vec<Link>,
    /// For each of the workflow's routes, where each arm leads.
    pub arms: Vec<Rc<[Stop]>>,
    /// The unknown names in edges, each with the name that it was taken for.
    pub unknown: Vec<(Name, Option<String>)>,
    /// The members that edges name, each with its `parallel`.
    pub members_in_edges: Vec<(Name, Name)>,
    /// Later declarations of a name, which are otherwise left out.
    pub repeated: Vec<Name>,
    /// An edge may be missing only because of a mistake that has been reported.
    pub is_partial: bool,
    index: HashMap<String, usize>,
    members: HashMap<usize, Vec<usize>>,
    /// The links out of each node, and last those out of `start`.
    outgoing: Vec<Vec<usize>>,
}

/// One way out of one node.
pub struct Link {
    /// `None` for `start`.
    pub from: Option<usize>,
    pub origin: Name,
    pub when: When,
    /// Of the word that tells this link from the node's others.
    pub span: Span,
    pub route: Option<usize>,
    pub stops: Rc<[Stop]>,
    /// An earlier link that claims the same case.
    pub rival: Option<usize>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum When {
    Success,
    Choice(String),
    /// `None` for a word that is no outcome.
    On(Option<Outcome>),
}

pub struct Stop {
    pub goal: Goal,
    /// `None` for `fail`.
    pub name: Option<Name>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Node(usize),
    End,
    Fail,
}

/// Where a read stands.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Title,
    Present,
    Node(usize),
    Route(usize),
}

/// What a read names.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Node(usize),
    Input,
    Deps,
    Cx,
    Failure,
    Previous,
    Item,
    Status,
    Output,
}

impl Link {
    pub fn is_success(&self) -> bool {
        !matches!(self.when, When::On(_))
    }

    pub fn nodes(&self) -> impl Iterator<Item = usize> {
        self.stops.iter().filter_map(|stop| match stop.goal {
            Goal::Node(node) => Some(node),
            Goal::End | Goal::Fail => None,
        })
    }

    /// What stands before the arrow: `a`, `a.choice` or `a on failed`.
    pub fn label(&self) -> String {
        match &self.when {
            When::Success => self.origin.to_string(),
            When::Choice(choice) => format!("{}.{choice}", self.origin),
            When::On(outcome) => {
                format!("{} on {}", self.origin, outcome.map_or("..", Outcome::name))
            }
        }
    }
}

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

    pub fn nodes(&self) -> &[Node] {
        &self.workflow.nodes
    }

    pub fn node_named(&self, name: &str) -> Option<usize> {
        self.index.get(name).copied()
    }

    /// The `parallel` that a node is a member of.
    pub fn parent(&self, node: usize) -> Option<usize> {
        let parent = self.node_named(&self.nodes()[node].parent.as_ref()?.text)?;
        // The name may have been declared twice, and stand for some other node.
        (parent < node && self.nodes()[parent].kind == Kind::Parallel).then_some(parent)
    }

    pub fn members(&self, node: usize) -> &[usize] {
        self.members.get(&node).map_or(&[], Vec::as_slice)
    }

    /// The node on a run's path of which this one is part, which is itself unless it is a member.
    pub fn step_of(&self, node: usize) -> usize {
        self.parent(node).map_or(node, |parent| self.step_of(parent))
    }

    pub fn links_from(&self, node: Option<usize>) -> impl Iterator<Item = &Link> {
        self.outgoing[node.unwrap_or(self.nodes().len())].iter().map(|&link| &self.links[link])
    }

    /// Whether `written` was only taken for the name of its node.
    pub fn is_guess(&self, written: &Name) -> bool {
        self.node_named(&written.text).is_none()
            && !["start", "end"].contains(&written.text.as_str())
    }

    /// Every read in the workflow.
    pub fn reads(&self) -> Vec<(Place, &Read)> {
        let settings = &self.workflow.settings;
        let mut reads = Vec::new();
        for (place, text) in [(Place::Title, &settings.title), (Place::Present, &settings.present)]
        {
            reads.extend(text.iter().flat_map(|text| text.reads()).map(|read| (place, read)));
        }
        for (index, node) in self.nodes().iter().enumerate() {
            reads.extend(node.keys.reads().into_iter().map(|read| (Place::Node(index), read)));
        }
        for (index, route) in self.workflow.routes.iter().enumerate() {
            let in_texts = route.arms.iter().flat_map(|arm| match &arm.target {
                Target::Fail(Some(text)) => text.reads(),
                _ => Vec::new(),
            });
            let all = self.mentions(index).chain(in_texts);
            reads.extend(all.map(|read| (Place::Route(index), read)));
        }
        reads
    }

    /// The variables of a `match` that are reads.
    pub fn mentions(&self, route: usize) -> impl Iterator<Item = &Read> {
        let mentions = self.workflow.routes[route].mentions.iter();
        mentions.filter(move |read| self.source(read, Place::Route(route)).is_some())
    }

    pub fn source(&self, read: &Read, place: Place) -> Option<Source> {
        let named = |name: &str| match name {
            "status" if place == Place::Present && read.mode == Mode::Required => {
                Some(Source::Status)
            }
            _ if self.index.contains_key(name) => self.node_named(name).map(Source::Node),
            "output" if place == Place::Present => Some(Source::Output),
            "input" => Some(Source::Input),
            "deps" => Some(Source::Deps),
            "cx" => Some(Source::Cx),
            "failure" => Some(Source::Failure),
            "previous" => Some(Source::Previous),
            "item" => Some(Source::Item),
            _ => None,
        };
        let unused = read.name.text.strip_prefix('_').filter(|_| read.form == Form::Parameter);
        named(&read.name.text).or_else(|| named(unused?))
    }

    /// The first field in a hole and the fields that there are, if it is not one of them and
    /// `source` has a generated type. rustc finds the others, but cannot suggest a name in a string.
    pub fn unknown_field<'a>(
        &self,
        read: &'a Read,
        source: Source,
    ) -> Option<(&'a str, Vec<String>)> {
        let written = read.fields.split('.').nth(1)?.trim_end_matches('?').trim_start_matches("r#");
        let ty = match source {
            Source::Input => &self.workflow.settings.input,
            Source::Node(node) if self.nodes()[node].keys.given("each").is_none() => {
                &self.nodes()[node].keys.output
            }
            _ => return None,
        };
        let known: Vec<_> = match (source, ty) {
            (Source::Node(node), _) if self.nodes()[node].keys.choices.is_some() => {
                vec![self.nodes()[node].keys.choice_field().text, "reason".to_owned()]
            }
            (_, Some(DataType::Inline { fields, .. })) => {
                fields.iter().map(|field| Name::new(&field.name).text).collect()
            }
            _ => return None,
        };
        (!known.iter().any(|field| field == written)).then_some((written, known))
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
        } else if ["start", "end", "fail"].contains(&name.text.as_str()) || self.unknown.len() > 100
        {
            return Found::Nothing;
        }
        let declared =
            self.nodes().iter().filter(|node| node.kind != Kind::Broken && node.parent.is_none());
        let names = declared.map(|node| node.name.text.as_str()).chain([terminal]);
        let near = nearest(&name.text, names).map(str::to_owned);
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

enum Found {
    Node(usize),
    Terminal,
    Nothing,
}
