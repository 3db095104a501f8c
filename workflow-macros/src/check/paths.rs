//! Rules for whole paths.

use fixedbitset::FixedBitSet;

use super::{edges::unrouted_choices, is_reserved};
use crate::{
    errors::{Errors, list},
    graph::{Goal, Graph, Link},
    model::{Kind, Node},
};

pub fn nodes_are_reachable(graph: &Graph, errors: &mut Errors) {
    for node in CutOff::find(graph).unexplained {
        let name = &graph.nodes()[node].name;
        let message = format!(
            "no path from `start` reaches `{name}`; add an edge that leads to it, or remove it"
        );
        errors.at(name.span(), message);
    }
}

/// The first node of each part of the graph that `start` does not reach.
#[derive(Default)]
pub struct CutOff {
    /// Edges that are known to be missing could lead to all of these.
    pub explained: Vec<usize>,
    unexplained: Vec<usize>,
}

impl CutOff {
    pub fn find(graph: &Graph) -> Self {
        if graph.is_partial || graph.links_from(None).next().is_none() {
            return Self::default();
        }
        let arrows = Arrows::new(graph, |_| true);
        let mut reached = reach(&arrows.forward, graph.links_from(None).flat_map(Link::nodes));
        let mut firsts = Vec::new();
        while let Some(node) = reached.zeroes().next() {
            let group = farthest_group(&arrows.backward, &arrows.forward, node);
            let first = group.ones().next().unwrap_or(node);
            reached.union_with(&reach(&arrows.forward, [first]));
            let Node { kind, name, .. } = &graph.nodes()[first];
            firsts.extend((*kind != Kind::Broken && !is_reserved(name)).then_some(first));
        }
        firsts.sort_unstable();
        let loose_ends = (0..graph.nodes().len())
            .filter(|node| !firsts.contains(node) && is_loose_end(graph, *node));
        let missing_edges: usize =
            loose_ends.map(|node| unrouted_choices(graph, node).len().max(1)).sum();
        let is_wired = |&node: &usize| {
            graph.links_from(Some(node)).next().is_some()
                || graph.nodes()[node].kind == Kind::Checkpoint
        };
        let (explained, unexplained): (Vec<_>, _) = firsts.iter().copied().partition(is_wired);
        if explained.len() > missing_edges {
            return Self { explained: Vec::new(), unexplained: firsts };
        }
        Self { explained, unexplained }
    }
}

/// Reports each loop that has no way out, and not the nodes that only lead into one.
pub fn endings_are_reachable(graph: &Graph, errors: &mut Errors) {
    if graph.is_partial {
        return;
    }
    let arrows = Arrows::new(graph, Link::is_success);
    let endings = (0..graph.nodes().len()).filter(|&node| may_end(graph, node));
    let mut settled = reach(&arrows.backward, endings);
    while let Some(node) = settled.zeroes().next().filter(|_| !errors.is_full()) {
        let trap = farthest_group(&arrows.forward, &arrows.backward, node);
        settled.union_with(&reach(&arrows.backward, trap.ones()));
        let names: Vec<_> = trap
            .ones()
            .filter(|&node| graph.parent(node).is_none())
            .map(|node| &graph.nodes()[node].name)
            .collect();
        let message = format!(
            "the loop through {} has no way out while its steps succeed; add a choice or a \
             `match` arm that leads to `end`, `fail` or a checkpoint",
            list(&names)
        );
        errors.at(names[0].span(), message);
    }
}

/// Whether the edges are all there, and none is in dispute.
pub fn is_whole(graph: &Graph) -> bool {
    !graph.is_partial
        && graph.repeated.is_empty()
        && graph.links.iter().all(|link| link.rival.is_none())
        && (0..graph.nodes().len()).all(|node| !is_loose_end(graph, node))
}

/// Whether a run can end after `node` succeeds, or might once another mistake is mended.
fn may_end(graph: &Graph, node: usize) -> bool {
    let mut links = graph.links_from(Some(node)).filter(|link| link.is_success());
    let ends = links.any(|link| {
        link.stops.iter().any(|stop| {
            let is_guess = stop.name.as_ref().is_some_and(|name| graph.is_guess(name));
            is_guess || !matches!(stop.goal, Goal::Node(_))
        })
    });
    let declared = &graph.nodes()[node];
    ends || is_loose_end(graph, node)
        || matches!(declared.kind, Kind::Checkpoint | Kind::Broken)
        || is_reserved(&declared.name)
        || graph.repeated.iter().any(|name| name.text == declared.name.text)
}

fn is_loose_end(graph: &Graph, node: usize) -> bool {
    let goes_on = graph.links_from(Some(node)).any(Link::is_success);
    let Node { kind, parent, .. } = &graph.nodes()[node];
    let needs_edges = !matches!(kind, Kind::Checkpoint | Kind::Broken) && parent.is_none();
    needs_edges && (!goes_on || !unrouted_choices(graph, node).is_empty())
}

/// The neighbours of each node.
struct Arrows {
    forward: Vec<Vec<usize>>,
    backward: Vec<Vec<usize>>,
}

impl Arrows {
    fn new(graph: &Graph, counts: impl Fn(&Link) -> bool) -> Self {
        let empty = vec![Vec::new(); graph.nodes().len()];
        let mut arrows = Self { forward: empty.clone(), backward: empty };
        for link in graph.links.iter().filter(|link| counts(link)) {
            let Some(from) = link.from else { continue };
            for to in link.nodes() {
                arrows.forward[from].push(to);
                arrows.backward[to].push(from);
            }
        }
        // A member is reached, and can end, exactly when its `parallel` is and can.
        for (member, parent) in
            (0..graph.nodes().len()).filter_map(|node| Some((node, graph.parent(node)?)))
        {
            for neighbours in [&mut arrows.forward, &mut arrows.backward] {
                neighbours[parent].push(member);
                neighbours[member].push(parent);
            }
        }
        arrows
    }
}

fn reach(neighbours: &[Vec<usize>], from: impl IntoIterator<Item = usize>) -> FixedBitSet {
    let mut reached = FixedBitSet::with_capacity(neighbours.len());
    let mut pending: Vec<_> = from.into_iter().collect();
    while let Some(node) = pending.pop() {
        if !reached.put(node) {
            pending.extend(&neighbours[node]);
        }
    }
    reached
}

/// Goes `along` from `node` to a group of nodes that all reach each other and nothing else.
fn farthest_group(along: &[Vec<usize>], against: &[Vec<usize>], mut node: usize) -> FixedBitSet {
    loop {
        let ahead = reach(along, [node]);
        let beyond: Vec<_> = ahead.difference(&reach(against, [node])).collect();
        // The middle one, so that a long chain is halved in whichever order it was declared.
        match beyond.get(beyond.len() / 2) {
            Some(&next) => node = next,
            None => return ahead,
        }
    }
}
