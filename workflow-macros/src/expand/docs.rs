//! The list of nodes and edges in a workflow's rustdoc.

use std::fmt::Write;

use proc_macro2::TokenStream;

use crate::graph::{Graph, Link, Stop};

pub fn outline(graph: &Graph) -> String {
    let mut text = String::from("\n# Nodes\n\n");
    for node in graph.nodes() {
        let about = node.attributes.about.split("\n\n").next().unwrap_or_default().trim();
        let colon = if about.is_empty() { "" } else { ": " };
        let _ = writeln!(
            text,
            "{}- {} `{}`{colon}{}",
            if node.parent.is_some() { "  " } else { "" },
            node.kind.name(),
            node.name,
            about.replace('\n', " ")
        );
    }
    text.push_str("\n# Edges\n\n```text\n");
    let origins = std::iter::once(None).chain((0..graph.nodes().len()).map(Some));
    for link in origins.flat_map(|node| graph.links_from(node)) {
        let _ = writeln!(text, "{} -> {}", link.label(), destination(graph, link));
    }
    text + "```"
}

fn destination(graph: &Graph, link: &Link) -> String {
    let name = |stop: &Stop| stop.name.as_ref().map_or("fail".to_owned(), ToString::to_string);
    let route = link.route.map(|route| &graph.workflow.routes[route]);
    let Some((route, scrutinee)) = route.and_then(|route| Some((route, route.scrutinee.as_ref()?)))
    else {
        return link.stops.iter().map(name).collect();
    };
    let arms = route.arms.iter().zip(&*link.stops);
    let arms = arms.map(|(arm, stop)| format!("    {} => {},\n", label(&arm.pattern), name(stop)));
    format!("match {} {{\n{}}}", label(&scrutinee.0), arms.collect::<String>())
}

/// Code on one line, close to how it was written.
pub fn label(code: &TokenStream) -> String {
    code.to_string().split_whitespace().collect::<Vec<_>>().join(" ").replace(" :: ", "::")
}
