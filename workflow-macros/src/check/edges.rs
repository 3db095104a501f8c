//! Rules for the edges out of one node.

use std::collections::HashSet;

use super::{is_reserved, paths::CutOff};
use crate::{
    errors::{Errors, list, nearest, suggest},
    graph::{Graph, Link, When},
    model::{Kind, Node},
    names::Name,
};

pub fn edges_name_known_nodes(graph: &Graph, errors: &mut Errors) {
    for (name, near) in &graph.unknown {
        let fix = match near {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("declare it, as in `agent {name} {{ .. }}`"),
        };
        errors.at(name.span(), format!("there is no node called `{name}`; {fix}"));
    }
}

/// `start` begins a path, and `end` and `fail` finish one.
pub fn terminals_stand_in_their_place(graph: &Graph, errors: &mut Errors) {
    let is = |name: &Name, word| name.text == word && graph.node_named(word).is_none();
    let workflow = &graph.workflow;
    for edge in &workflow.edges {
        for origin in &edge.origins {
            let node = &origin.node;
            if is(node, "end") || is(node, "fail") && !origin.is_chained {
                errors.at(node.span(), format!("`{node}` finishes a run, so no edge can leave it"));
            } else if is(node, "start") && (origin.choice.is_some() || !edge.outcomes.is_empty()) {
                errors.at(node.span(), "`start` is not a step, so it has no choices and cannot fail; write `start -> ..`");
            } else if let Some(choice) =
                origin.choice.as_ref().filter(|_| !edge.outcomes.is_empty())
            {
                errors.at(
                    choice.span(),
                    format!("a step that does not succeed makes no choice; write `{node} on ..`"),
                );
            }
        }
    }
    for name in workflow.destinations() {
        if is(name, "start") {
            errors.at(
                name.span(),
                "no edge can lead to `start`; to go round again, lead it to the first node",
            );
        } else if is(name, "fail") {
            errors.at(
                name.span(),
                "`fail` needs the run's error message, as in `fail \"the tests are still red\"`",
            );
        }
    }
}

pub fn there_is_a_start(graph: &Graph, errors: &mut Errors) {
    if graph.links_from(None).next().is_none()
        && !graph.is_partial
        && graph.node_named("start").is_none()
    {
        let name = &graph.workflow.name;
        let first = graph.nodes().first().map_or("end", |node| &node.name.text);
        errors.at(
            name.span(),
            format!("`{name}` does not say where it starts; add `start -> {first};`"),
        );
    }
}

pub fn checkpoints_have_no_way_on(graph: &Graph, errors: &mut Errors) {
    for (index, Node { kind, name, .. }) in graph.nodes().iter().enumerate() {
        let link = links_written_from(graph, index).next();
        if let Some(link) = link.filter(|_| *kind == Kind::Checkpoint) {
            let message = format!(
                "the checkpoint `{name}` ends the run for good, so no edge can leave it; to wait \
                 for a person and then go on, make it an `ask`"
            );
            errors.at(link.origin.span(), message);
        }
    }
}

pub fn choice_edges_name_choices(graph: &Graph, errors: &mut Errors) {
    for (index, node) in steps(graph) {
        let name = &node.name;
        let choices = choices(node);
        for link in links_written_from(graph, index) {
            let When::Choice(choice) = &link.when else { continue };
            if choices.is_empty() {
                let may_have_them = node.kind == Kind::Decision
                    || node.keys.given("choices").is_some()
                    || node.keys.has_strays
                    || node.kind == Kind::Ask && node.keys.output.is_none();
                if !may_have_them {
                    let message = format!(
                        "the {} `{name}` has no choices; to branch on its output, write \
                         `{name} -> match {name}.field {{ .. }}`",
                        node.kind.name()
                    );
                    errors.at(link.span, message);
                }
                break;
            } else if !choices.contains(&choice.as_str()) {
                let fix = suggest(choice, &choices, "its choices are");
                errors.at(link.span, format!("`{name}` has no choice `{choice}`; {fix}"));
            }
        }
    }
}

pub fn each_case_has_one_edge(graph: &Graph, errors: &mut Errors) {
    let mut mixed = HashSet::new();
    for link in &graph.links {
        let Some(rival) = link.rival.map(|rival| &graph.links[rival]) else { continue };
        let node = link.from.map(|node| &graph.nodes()[node]);
        let is_follow_on = graph.is_guess(&link.origin)
            || graph.is_guess(&rival.origin)
            || graph.repeated.iter().any(|name| name.text == link.origin.text)
            || node.is_some_and(|node| matches!(node.kind, Kind::Checkpoint | Kind::Broken));
        if is_follow_on {
            continue;
        }
        let (name, case, taken) = (&link.origin, link.label(), destination(rival));
        let message = match (node, &link.when) {
            (Some(node), when) if *when != rival.when => {
                if choices(node).is_empty() || !mixed.insert(link.from) {
                    continue;
                }
                format!(
                    "`{name}` has both a plain edge and edges for its choices; give each choice its own edge, or keep only the plain one"
                )
            }
            (None, _) => format!(
                "`start` already leads to {taken}; keep one `start` edge, or branch with `start -> match input.field {{ .. }}`"
            ),
            (_, When::Success) => format!(
                "`{name}` already leads to {taken}, and a node has one way on; to branch, use a `decision` or `{name} -> match .. {{ .. }}`"
            ),
            _ => format!("`{case}` already leads to {taken}; remove one of the two edges"),
        };
        errors.at(link.span, message);
    }
}

pub fn nodes_have_a_way_on(graph: &Graph, errors: &mut Errors) {
    if graph.is_partial {
        return;
    }
    let entered: HashSet<_> = graph.links.iter().flat_map(Link::nodes).collect();
    let cut_off = CutOff::find(graph).explained;
    let cut_off: Vec<_> = cut_off.iter().map(|&node| &graph.nodes()[node].name).collect();
    let hint = if cut_off.is_empty() {
        String::new()
    } else {
        format!(" (no path reaches {} yet)", list(&cut_off))
    };
    for (index, Node { name, .. }) in steps(graph) {
        let has_edges = entered.contains(&index) || graph.links_from(Some(index)).next().is_some();
        if !has_edges || is_reserved(name) {
            continue;
        }
        let unrouted = unrouted_choices(graph, index);
        if let Some(first) = unrouted.first() {
            let noun = if unrouted.len() == 1 { "choice" } else { "choices" };
            let all = list(&unrouted);
            let message = format!(
                "`{name}` has no edge for its {noun} {all}; add `{name}.{first} -> ..;`{hint}"
            );
            errors.at(first.span(), message);
        } else if !graph.links_from(Some(index)).any(Link::is_success) {
            let message = format!(
                "nothing says what follows when `{name}` succeeds; add `{name} -> end;` or an edge to another node{hint}"
            );
            errors.at(name.span(), message);
        }
    }
}

/// The choices that no edge is for, unless an edge for an unknown choice may be meant for one.
pub fn unrouted_choices(graph: &Graph, node: usize) -> Vec<&Name> {
    let all = graph.nodes()[node].branches().iter().map(|choice| &choice.name);
    let mut unrouted: Vec<_> = all.collect();
    let known = choices(&graph.nodes()[node]);
    for link in graph.links_from(Some(node)) {
        match &link.when {
            When::Choice(written) if known.contains(&written.as_str()) => {
                unrouted.retain(|choice| choice.text != *written);
            }
            When::Choice(written) => match nearest(written, known.iter().copied()) {
                Some(meant) => unrouted.retain(|choice| choice.text != meant),
                None => unrouted.clear(),
            },
            When::Success => unrouted.clear(),
            When::On(_) => {}
        }
    }
    unrouted
}

/// The nodes that a run goes on from.
fn steps(graph: &Graph) -> impl Iterator<Item = (usize, &Node)> {
    let nodes = graph.nodes().iter().enumerate();
    nodes.filter(|(_, node)| !matches!(node.kind, Kind::Checkpoint | Kind::Broken))
}

fn links_written_from(graph: &Graph, node: usize) -> impl Iterator<Item = &Link> {
    graph.links_from(Some(node)).filter(|link| !graph.is_guess(&link.origin))
}

fn choices(node: &Node) -> Vec<&str> {
    node.branches().iter().map(|choice| choice.name.text.as_str()).collect()
}

fn destination(link: &Link) -> String {
    match &link.stops[..] {
        [only] => only.name.as_ref().map_or("`fail`".to_owned(), |name| format!("`{name}`")),
        _ => "a `match`".to_owned(),
    }
}
