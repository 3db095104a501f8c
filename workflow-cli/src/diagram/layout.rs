//! Lays a graph out in rows: a node, then one row for each of its links.
//!
//! A link to the next node goes straight down. Any other takes a lane on the left, which it shares
//! only with links to the same node, and names its target. So no two lines can be confused, and
//! the drawing stays narrow however many nodes there are.

use std::{collections::HashMap, ops::RangeInclusive};

use typed_workflow_core::journal::{Graph, GraphNode};

use super::{
    label,
    links::{Link, links},
    order::order,
    rails::{Cell, Rails, Stroke},
};

/// A link that finds no lane only names its target.
const MAX_LANES: usize = 8;

pub struct Row<'a> {
    /// What stands to the left of the item.
    pub rails: Vec<Cell>,
    pub item: Item<'a>,
}

pub enum Item<'a> {
    Start,
    Node(&'a GraphNode),
    /// With its caption, which is escaped.
    Link(Link<'a>, String),
}

/// A link's row, and the rows of its two ends. `end` and `fail` have none.
struct Route {
    from: usize,
    row: usize,
    to: Option<usize>,
    stroke: Stroke,
}

/// The links that were `taken` are drawn heavy.
pub fn layout<'a>(graph: &'a Graph, taken: impl Fn(&Link) -> bool) -> Vec<Row<'a>> {
    let (mut rows, row_of) = rows(graph);
    let routes = rows.iter().enumerate().filter_map(|(row, Row { item, .. })| {
        let Item::Link(link, _) = item else { return None };
        let stroke = Stroke { heavy: taken(link), dashed: link.on_failure };
        Some(Route { from: row_of[link.from], row, to: row_of.get(link.to).copied(), stroke })
    });
    let routes: Vec<_> = routes.collect();
    let lanes = lanes(&routes);
    let spine = lanes.values().max().map_or(0, |outermost| 2 * outermost + 3);

    let mut rails = Rails::new(spine + 2, rows.len());
    for &Route { from, row, to, stroke } in &routes {
        rails.line((spine, from), (spine, row), Stroke { dashed: false, ..stroke });
        match to.map(|to| (to, lanes.get(&to))) {
            Some((to, _)) if to == row + 1 => rails.line((spine, row), (spine, to), stroke),
            Some((to, Some(lane))) => {
                let lane = spine - 3 - 2 * lane;
                rails.line((spine, row), (lane, row), stroke);
                rails.line((lane, row), (lane, to), stroke);
                rails.line((lane, to), (spine - 1, to), stroke);
                rails.point((spine - 1, to));
            }
            _ => {
                rails.line((spine, row), (spine + 1, row), stroke);
                rows[row].rails.push(Cell { glyph: ' ', heavy: false });
            }
        }
    }
    for (index, row) in rows.iter_mut().enumerate() {
        let on_spine = row.rails.is_empty() && !matches!(row.item, Item::Link(..));
        row.rails.splice(..0, rails.row(index).take(if on_spine { spine } else { spine + 2 }));
    }
    rows
}

/// The rows, with only a member's bracket in their rails, and the row of each node.
fn rows(graph: &Graph) -> (Vec<Row<'_>>, HashMap<&str, usize>) {
    let nodes: HashMap<_, _> = graph.nodes.iter().map(|node| (&*node.name, node)).collect();
    let mut links = links(graph);
    let mut order = order(&links);
    order.retain(|name| *name == "start" || nodes.contains_key(name));

    let (mut rows, mut row_of) = (Vec::new(), HashMap::new());
    let mut push = |rails: &str, item| {
        let rails = rails.chars().map(|glyph| Cell { glyph, heavy: false }).collect();
        rows.push(Row { rails, item });
        rows.len() - 1
    };
    for (index, &name) in order.iter().enumerate() {
        let node = nodes.get(name).copied();
        row_of.insert(name, push("", node.map_or(Item::Start, Item::Node)));
        let members = node.into_iter().flat_map(|node| &node.members);
        let mut members = members.filter_map(|member| nodes.get(&**member)).peekable();
        while let Some(member) = members.next() {
            push(if members.peek().is_some() { "╠ " } else { "╚ " }, Item::Node(member));
        }
        let is_next = |link: &Link| order.get(index + 1) == Some(&link.to);
        let mut out = links.remove(name).unwrap_or_default();
        out.sort_by_key(|link| (is_next(link), !link.on_failure));
        for link in out {
            let caption = match label(&link.condition()) {
                always if always.is_empty() && is_next(&link) => always,
                condition => format!("{condition} → {}", label(link.to)).trim_start().into(),
            };
            push("", Item::Link(link, caption));
        }
    }
    (rows, row_of)
}

/// The lane that leads to each row, counted from the spine. Short ones lie inside long ones.
fn lanes(routes: &[Route]) -> HashMap<usize, usize> {
    let mut spans = HashMap::new();
    for &Route { row, to, .. } in routes {
        if let Some(to) = to.filter(|&to| to != row + 1) {
            let span = spans.entry(to).or_insert(to..=to);
            *span = row.min(*span.start())..=row.max(*span.end());
        }
    }
    let mut spans: Vec<_> = spans.into_iter().collect();
    spans.sort_by_key(|(to, span)| (span.end() - span.start(), *to));
    let mut in_use: [Vec<RangeInclusive<usize>>; MAX_LANES] = Default::default();
    let placed = spans.into_iter().filter_map(|(to, span)| {
        let apart =
            |other: &RangeInclusive<_>| other.end() < span.start() || span.end() < other.start();
        let lane = in_use.iter().position(|lane| lane.iter().all(apart))?;
        in_use[lane].push(span);
        Some((to, lane))
    });
    placed.collect()
}
