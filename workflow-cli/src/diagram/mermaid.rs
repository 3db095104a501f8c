//! A graph as a Mermaid flowchart. Ids are numbers, so a name can never be read as syntax.

use std::collections::{HashMap, HashSet};

use typed_workflow_core::journal::{Graph, GraphNode};

use super::{kind, label, links::links, with_called};

pub fn draw(graph: &Graph) -> String {
    let mut lines = Vec::new();
    for (number, graph) in with_called(graph).enumerate() {
        let chart = chart(graph, &format!("w{number}_"));
        lines.extend(if number == 0 {
            chart
        } else {
            boxed(&format!("w{number}"), &graph.name, chart)
        });
    }
    lines.iter().fold("flowchart TD\n".into(), |text, line| text + "    " + line + "\n")
}

fn chart(graph: &Graph, prefix: &str) -> Vec<String> {
    let ends = ["start", "end", "fail"];
    let names = || ends.into_iter().chain(graph.nodes.iter().map(|node| &*node.name));
    let ids: HashMap<_, _> =
        names().zip(0..).map(|(name, n)| (name, format!("{prefix}{n}"))).collect();
    let used = |end: &&str| graph.edges.iter().any(|edge| edge.from == *end || edge.to == *end);
    let mut lines: Vec<_> =
        ends.into_iter().filter(used).map(|end| format!("{}([\"{end}\"])", ids[end])).collect();

    let declare = |node: &GraphNode| {
        let (open, close) = if node.kind == "decision" { ("{{", "}}") } else { ("[", "]") };
        let (name, kind) = (encode(&label(&node.name)), encode(&kind(node)));
        format!("{}{open}\"{name}<br>{kind}\"{close}", ids[&*node.name])
    };
    let members: HashSet<_> = graph.nodes.iter().flat_map(|node| &node.members).collect();
    for node in graph.nodes.iter().filter(|node| !members.contains(&node.name)) {
        if node.members.is_empty() {
            lines.push(declare(node));
        } else {
            let inside = graph.nodes.iter().filter(|other| node.members.contains(&other.name));
            let title = format!("{} (parallel)", node.name);
            lines.extend(boxed(&ids[&*node.name], &title, inside.map(declare).collect()));
        }
    }

    let mut links = links(graph);
    for link in names().filter_map(|name| links.remove(name)).flatten() {
        let Some(to) = ids.get(link.to) else { continue };
        let (from, arrow) = (&ids[link.from], if link.on_failure { "-.->" } else { "-->" });
        lines.push(match encode(&label(&link.condition())) {
            always if always.is_empty() => format!("{from} {arrow} {to}"),
            condition => format!("{from} {arrow}|\"{condition}\"| {to}"),
        });
    }
    lines
}

fn boxed(id: &str, title: &str, lines: Vec<String>) -> Vec<String> {
    let head = format!("subgraph {id}[\"{}\"]", encode(&label(title)));
    let lines = lines.into_iter().map(|line| format!("    {line}"));
    [head].into_iter().chain(lines).chain(["end".into()]).collect()
}

/// Spells as an entity whatever Mermaid, Markdown or HTML might give a meaning.
fn encode(text: &str) -> String {
    let mut encoded = String::new();
    for (at, c) in text.char_indices() {
        let plain = match c {
            // Emphasis begins only at the start of a word.
            '_' => text[..at].ends_with(char::is_alphanumeric),
            // `direction TB` is a statement even inside quotes.
            ' ' => !text[..at].ends_with("direction"),
            c => c.is_alphanumeric() || c == ',',
        };
        if plain { encoded.push(c) } else { encoded += &format!("#{};", u32::from(c)) }
    }
    encoded
}
