//! The workflow with its names resolved: what the rules check and the expansion reads.

mod resolve;

use std::{collections::HashMap, rc::Rc};

use proc_macro2::Span;

use crate::{
    model::{DataType, Form, Kind, Mode, Node, Outcome, Read, Target, Workflow},
    names::Name,
};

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
    renamed: Option<String>,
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

impl Stop {
    pub fn node(&self) -> Option<usize> {
        match self.goal {
            Goal::Node(node) => Some(node),
            Goal::End | Goal::Fail => None,
        }
    }
}

impl Link {
    pub fn is_success(&self) -> bool {
        !matches!(self.when, When::On(_))
    }

    pub fn nodes(&self) -> impl Iterator<Item = usize> {
        self.stops.iter().filter_map(Stop::node)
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
}
