//! Which outputs exist where.
//!
//! A success edge gives its node an output and an `on` edge takes that output away. Nothing else
//! changes one, except that the members of a `parallel` may each have failed or not unless it
//! succeeded without `keep_going`. So a fixed point over bit sets is exact: each fact has a real path behind it.

use std::collections::{BTreeSet, VecDeque};

use fixedbitset::FixedBitSet;

use crate::graph::{Graph, Link, Place};

pub struct Flow<'a> {
    graph: &'a Graph,
    /// On entering each node; `None` if no path does.
    entries: Vec<Option<Facts>>,
    /// The links that a run can take into each node, and then into each route.
    arrivals: Vec<Vec<&'a Link>>,
}

/// Sets of nodes at one point of the graph.
#[derive(Clone, PartialEq)]
pub struct Facts {
    /// Has an output on every path to here.
    pub always: FixedBitSet,
    /// Has an output on some path.
    pub sometimes: FixedBitSet,
    /// Has run on some path.
    pub ran: FixedBitSet,
}

impl Facts {
    fn merged(mut self, other: &Self) -> Self {
        self.always.intersect_with(&other.always);
        self.sometimes.union_with(&other.sometimes);
        self.ran.union_with(&other.ran);
        self
    }
}

impl<'a> Flow<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let nodes = graph.nodes().len();
        let arrivals = vec![Vec::new(); nodes + graph.arms.len()];
        let mut flow = Self { graph, entries: vec![None; nodes], arrivals };
        let mut changed = BTreeSet::from([None]);
        while let Some(from) = changed.pop_first() {
            for link in flow.links_from(from) {
                let Some(facts) = flow.after(link) else { continue };
                for node in link.nodes() {
                    let known = &mut flow.entries[node];
                    let merged = known.iter().fold(facts.clone(), Facts::merged);
                    if known.as_ref() != Some(&merged) {
                        *known = Some(merged);
                        changed.insert(Some(node));
                    }
                }
            }
        }
        let reached = (0..nodes).filter(|&node| flow.entries[node].is_some()).map(Some);
        for from in reached.chain([None]).collect::<Vec<_>>() {
            for link in flow.links_from(from) {
                for slot in link.nodes().chain(link.route.map(|route| nodes + route)) {
                    flow.arrivals[slot].push(link);
                }
            }
        }
        flow
    }

    pub fn reaches(&self, node: usize) -> bool {
        self.entries[self.graph.step_of(node)].is_some()
    }

    /// `None` for a place that no path reaches.
    pub fn at(&self, place: Place) -> Option<Facts> {
        if let Place::Node(node) = place {
            return self.entries[self.graph.step_of(node)].clone();
        }
        let each = self.arrivals(place).iter().filter_map(|link| self.after(link));
        each.reduce(|all, facts| all.merged(&facts))
    }

    pub fn arrivals(&self, place: Place) -> &[&'a Link] {
        match place {
            Place::Node(node) => &self.arrivals[self.graph.step_of(node)],
            Place::Route(route) => &self.arrivals[self.entries.len() + route],
            Place::Title | Place::Present => &[],
        }
    }

    /// A shortest path from `start` to `place` that leaves `node` with no output.
    pub fn path_without(&self, node: usize, place: Place) -> Vec<&'a Link> {
        let step = Some(self.graph.step_of(node));
        let place = match place {
            Place::Node(reader) => Place::Node(self.graph.step_of(reader)),
            other => other,
        };
        // A state is a place in the graph and whether `node` has an output there.
        let mut came_by = vec![[None; 2]; self.entries.len()];
        let mut queue = VecDeque::from([(None, false)]);
        while let Some((from, had_output)) = queue.pop_front() {
            for link in self.links_from(from) {
                let has_output =
                    if from == step { self.surely_gives(link, node) } else { had_output };
                let arrives = link.route.is_some_and(|route| place == Place::Route(route))
                    || link.nodes().any(|to| place == Place::Node(to));
                if arrives && !has_output {
                    let steps =
                        std::iter::successors(Some((link, had_output)), |(link, had_output)| {
                            came_by[link.from?][usize::from(*had_output)]
                        });
                    let mut path: Vec<_> = steps.map(|(link, _)| link).collect();
                    path.reverse();
                    return path;
                }
                for to in link.nodes() {
                    let step = &mut came_by[to][usize::from(has_output)];
                    if step.is_none() {
                        *step = Some((link, had_output));
                        queue.push_back((Some(to), has_output));
                    }
                }
            }
        }
        Vec::new()
    }

    /// Leaves out a link with a rival, since a path through it may not be meant to exist.
    fn links_from(&self, node: Option<usize>) -> impl Iterator<Item = &'a Link> + use<'a> {
        self.graph.links_from(node).filter(|link| link.rival.is_none())
    }

    fn after(&self, link: &Link) -> Option<Facts> {
        let Some(node) = link.from else {
            let none = FixedBitSet::with_capacity(self.entries.len());
            return Some(Facts { always: none.clone(), sometimes: none.clone(), ran: none });
        };
        let mut facts = self.entries[node].clone()?;
        facts.always.set(node, link.is_success());
        facts.sometimes.set(node, link.is_success());
        facts.ran.insert(node);
        for &member in self.graph.members(node) {
            facts.always.set(member, self.surely_gives(link, member));
            facts.sometimes.insert(member);
            facts.ran.insert(member);
        }
        Some(facts)
    }

    /// Whether taking `link` proves that `node`, its origin or a member of that, has an output.
    fn surely_gives(&self, link: &Link, node: usize) -> bool {
        let may_have_failed = self
            .graph
            .parent(node)
            .is_some_and(|parent| self.graph.nodes()[parent].keys.keep_going);
        link.is_success() && !may_have_failed
    }
}
