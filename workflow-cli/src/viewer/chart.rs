//! The graph pane: the diagram of `graph`, with a run's trail on it.

use ratatui::{
    style::{Style, Stylize},
    text::{Line, Span},
};
use typed_workflow_core::{
    Follower,
    journal::{Graph, GraphNode},
};

use super::{
    style,
    trail::{Tally, Trail, node_of},
};
use crate::{
    diagram::{self, Item, label},
    report,
};

const BAR_COLUMNS: usize = 8;

#[derive(Default)]
pub struct Chart {
    pub lines: Vec<Line<'static>>,
    /// The line of the selected step's node.
    pub focus: usize,
}

/// The run after its first `count` steps. Below it come the calls that `selected` is inside.
pub fn chart(run: &Follower, count: usize, selected: &str) -> Chart {
    let (mut chart, mut graph, mut prefix) = (Chart::default(), Some(run.graph()), "");
    while let Some(current) = graph {
        let path = &selected[prefix.len()..];
        let whole = count == run.steps().len();
        let trail = Trail::new(current, prefix, &run.steps()[..count], run.summary(), whole);
        chart.add(current, &trail, node_of(path), run);

        let Some(slash) = path.find('/') else { break };
        prefix = &selected[..=prefix.len() + slash];
        let call = current.nodes.iter().find(|node| node.name == node_of(path));
        let child = call.and_then(|call| call.workflow.as_ref());
        graph = diagram::with_called(run.graph()).find(|graph| Some(&graph.name) == child);
        chart.lines.extend([Line::default(), label(prefix).bold().into()]);
    }
    chart
}

impl Chart {
    fn add(&mut self, graph: &Graph, trail: &Trail<'_>, selected: &str, run: &Follower) {
        let lit = |taken| if taken { Style::new().green() } else { Style::new().dim() };
        for row in diagram::layout(graph, |link| trail.times_taken(link) > 0) {
            let rails =
                row.rails.iter().map(|cell| Span::styled(cell.glyph.to_string(), lit(cell.heavy)));
            let mut line = Line::from_iter(rails);
            match row.item {
                Item::Start => line.push_span("start".dim()),
                Item::Link(link, caption) => match trail.times_taken(&link) {
                    times @ 2.. if !caption.is_empty() => {
                        line.push_span(Span::styled(format!("{caption} ×{times}"), lit(true)));
                    }
                    times => line.push_span(Span::styled(caption, lit(times > 0))),
                },
                Item::Node(node) => {
                    if node.name == selected {
                        self.focus = self.lines.len();
                    }
                    line.extend(describe(
                        node,
                        trail.nodes.get(&*node.name),
                        node.name == selected,
                        run,
                    ));
                }
            }
            self.lines.push(line);
        }
    }
}

fn describe(
    node: &GraphNode,
    tally: Option<&Tally<'_>>,
    selected: bool,
    run: &Follower,
) -> Vec<Span<'static>> {
    let name = Span::raw(label(&node.name));
    let Some((tally, step)) = tally.and_then(|tally| Some((tally, tally.latest?))) else {
        return vec!["○ ".dim(), name, format!("  {}", diagram::kind(node)).dim()];
    };
    let name = if selected { name.bold().reversed() } else { name.bold() };
    let mut spans = vec![style::sign(style::standing(step, run.summary())), " ".into(), name];
    spans.extend((tally.visits > 1).then(|| format!(" ×{}", tally.visits).into()));
    spans.extend(node.each.then(|| format!(" [{} done]", tally.items).into()));
    spans.extend(run.progress(step).map(|it| format!(" {}", report::bar(it, BAR_COLUMNS)).cyan()));
    let cost = tally.usage.cost_usd.map(|cost| format!(" {}", report::dollars(cost)));
    spans.push(format!("  {}{}", report::time(tally.time), cost.unwrap_or_default()).dim());
    spans
}
