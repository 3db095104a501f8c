//! Rules for work that runs side by side: the members of a `parallel` and the items of an `each`.

use crate::{
    errors::Errors,
    graph::{Graph, When},
    model::{Kind, Node, Writes},
    tokens::span_of,
};

pub fn members_can_run_side_by_side(graph: &Graph, errors: &mut Errors) {
    for (index, Node { kind, name, keys, parent, .. }) in graph.nodes().iter().enumerate() {
        if *kind == Kind::Parallel && graph.members(index).is_empty() && !keys.has_strays {
            let message =
                format!("the parallel `{name}` is empty; declare its members inside its braces");
            errors.at(name.span(), message);
        }
        let Some(parent) = parent else { continue };
        let fix = match (kind, keys.given("each")) {
            (Kind::Subagent | Kind::Shell | Kind::Action | Kind::Broken, None) => continue,
            (Kind::Subagent | Kind::Shell | Kind::Action, Some(each)) => {
                let message = format!(
                    "a member of a `parallel` cannot have `each`; move `{name}` out of `{parent}`"
                );
                errors.at(each.span(), message);
                continue;
            }
            (Kind::Agent | Kind::Decision, _) => {
                "it shares the run's one conversation, so make it a `subagent`".to_owned()
            }
            _ => format!(
                "members are `subagent`, `shell` or `action` nodes, so put it before or after `{parent}`"
            ),
        };
        errors.at(
            name.span(),
            format!("the {} `{name}` cannot be in a `parallel`; {fix}", kind.name()),
        );
    }
}

pub fn members_have_no_edges(graph: &Graph, errors: &mut Errors) {
    for (name, parent) in &graph.members_in_edges {
        let message = format!(
            "`{name}` is a member of `{parent}`, so it has no edges; give this one to `{parent}`"
        );
        errors.at(name.span(), message);
    }
}

pub fn one_writer_at_a_time(graph: &Graph, errors: &mut Errors) {
    for (index, node) in graph.nodes().iter().enumerate() {
        let (name, keys) = (&node.name, &node.keys);
        let (Some(writes), Some(key)) = (&keys.writes, keys.given("writes")) else { continue };
        if keys.given("each").is_some()
            && keys.limit.as_ref().is_none_or(|limit| limit.to_string() != "1")
        {
            let message = format!(
                "the items of `{name}` would write at the same time; add `limit: 1`, or let them only read and leave the writing to a later node"
            );
            errors.at(key.span(), message);
        }
        let siblings = graph.parent(index).map_or(&[][..], |parent| graph.members(parent));
        let mut earlier = siblings
            .iter()
            .take_while(|&&sibling| sibling != index)
            .map(|&sibling| &graph.nodes()[sibling]);
        let clash = earlier
            .find_map(|other| Some((&other.name, overlap(writes, other.keys.writes.as_ref()?)?)));
        if let Some((other, place)) = clash {
            let message = format!(
                "`{other}` and `{name}` would both write {place} at the same time; give each its own paths, as in `writes: [\"src/api\"]`, or run one after the other"
            );
            errors.at(key.span(), message);
        }
    }
}

/// Where two writers meet. Case does not tell paths apart, since on macOS it does not.
fn overlap(one: &Writes, other: &Writes) -> Option<String> {
    let (one, other) = match (one, other) {
        (Writes::Paths(one), Writes::Paths(other)) => (one, other),
        (Writes::Paths(paths), _) | (_, Writes::Paths(paths)) => {
            return Some(format!("`{}`", paths.first()?));
        }
        _ => return Some("anywhere".to_owned()),
    };
    let is_within = |inner: &str, outer: &str| {
        std::path::Path::new(&inner.to_lowercase()).starts_with(outer.to_lowercase())
    };
    let within = |inner: &[String], outer: &[String]| {
        inner.iter().find(|path| outer.iter().any(|other| is_within(path, other))).cloned()
    };
    within(one, other).or_else(|| within(other, one)).map(|path| format!("`{path}`"))
}

pub fn limits_have_something_to_limit(graph: &Graph, errors: &mut Errors) {
    for Node { kind, name, keys, .. } in graph.nodes() {
        if *kind != Kind::Parallel && keys.given("each").is_none() && !keys.has_strays {
            for key in ["limit", "keep_going"].into_iter().filter_map(|key| keys.given(key)) {
                errors.at(key.span(), format!("`{key}` is about items, and `{name}` has none; add `each: |..| items` or remove it"));
            }
            continue;
        }
        let Some(limit) = &keys.limit else { continue };
        match (kind, limit.to_string().as_str()) {
            (_, "0") => errors.at(
                span_of(limit),
                "with `limit: 0` nothing could run; raise it, or leave it out for 4",
            ),
            (Kind::Call, text) if text != "1" => {
                errors.at(span_of(limit), "a `call` shares the run's conversation, so it takes one item at a time; remove `limit`");
            }
            _ => {}
        }
    }
}

pub fn lists_make_no_choice(graph: &Graph, errors: &mut Errors) {
    for (index, Node { name, keys, .. }) in graph.nodes().iter().enumerate() {
        let link = graph.links_from(Some(index)).find(|link| matches!(link.when, When::Choice(_)));
        if let Some(link) =
            link.filter(|_| keys.given("each").is_some() && keys.given("choices").is_some())
        {
            let message = format!(
                "`{name}` makes one choice for each item, so no one choice can lead on; write `{name} -> match {name}.iter().any(..) {{ .. }}`"
            );
            errors.at(link.span, message);
        }
    }
}
