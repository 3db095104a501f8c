//! Rules for what workflows and nodes are called.

use std::collections::HashMap;

use heck::ToKebabCase;

use crate::{
    errors::Errors,
    graph::{Goal, Graph},
    model::Kind,
    names::Name,
};

const SUBCOMMANDS: &[&str] = &["answer", "cancel", "list", "pause", "resume"];

const RESERVED: &[&str] =
    &["start", "end", "fail", "input", "output", "deps", "item", "failure", "previous", "cx"];

pub fn is_reserved(name: &Name) -> bool {
    RESERVED.contains(&name.text.as_str()) || name.is_keyword() || name.as_field().is_none()
}

pub fn workflow_name_is_free(graph: &Graph, errors: &mut Errors) {
    let name = &graph.workflow.name;
    let run_name = name.text.to_kebab_case();
    if SUBCOMMANDS.contains(&run_name.as_str()) {
        let message = format!(
            "a workflow cannot be named `{name}`, because `/workflow {run_name}` is a command; \
             choose another name"
        );
        errors.at(name.span(), message);
    } else if run_name.is_empty() {
        errors.at(
            name.span(),
            "a workflow's name needs a letter or a digit, since it names its runs",
        );
    }
}

pub fn node_names_are_not_reserved(graph: &Graph, errors: &mut Errors) {
    for node in graph.nodes().iter().filter(|node| node.kind != Kind::Broken) {
        let name = &node.name;
        if is_reserved(name) {
            let why = if name.is_keyword() {
                "is a Rust keyword"
            } else {
                "has its own meaning in a workflow"
            };
            errors.at(
                name.span(),
                format!("`{name}` {why}, so it cannot name a node; choose another name"),
            );
        }
    }
}

pub fn nodes_are_declared_once(graph: &Graph, errors: &mut Errors) {
    for name in &graph.repeated {
        errors.at(
            name.span(),
            format!("there is already a node called `{name}`; rename or remove one"),
        );
    }
}

/// Types and variants are named in camel case, in which different names can be the same.
pub fn generated_names_are_distinct(graph: &Graph, errors: &mut Errors) {
    let mut owners = HashMap::new();
    for (index, node) in graph.nodes().iter().enumerate() {
        let name = &node.name;
        if node.kind == Kind::Broken || is_reserved(name) {
            continue;
        }
        let camel = name.camel_case();
        if ["", "Input", "Output", "Start"].contains(&camel.as_str()) {
            errors.at(name.span(), format!("`{name}` is too like a reserved name; choose another"));
            continue;
        }
        let ends_on_failure = graph
            .links_from(Some(index))
            .any(|link| !link.is_success() && link.stops.iter().any(|stop| stop.goal == Goal::End));
        let choice = node.keys.choices.is_some().then(|| format!("{camel}Choice"));
        let failed = ends_on_failure.then(|| format!("{camel}Failed"));
        for claim in [Some(camel), choice, failed].into_iter().flatten() {
            if let Some(other) = owners.insert(claim.clone(), name) {
                let message = format!(
                    "`{other}` and `{name}` would both be `{claim}` in the names of generated \
                     types; rename one"
                );
                errors.at(name.span(), message);
                break;
            }
        }
    }
}
