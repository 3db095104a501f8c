//! One run's screen: its graph, the selected step and, where there is room, its history.

use ratatui::{
    buffer::Buffer,
    crossterm::event::KeyCode,
    layout::{Constraint, Layout, Rect},
    style::Stylize,
    text::Line,
    widgets::{Block, Widget},
};
use typed_workflow_core::{Follower, Status, journal::Summary};

use super::{
    chart::{Chart, chart},
    step, style,
};
use crate::{diagram::label, escape, report};

/// The width from which the history has a pane.
const WIDE: u16 = 130;
const HISTORY_COLUMNS: u16 = 34;
const MIN_GRAPH_COLUMNS: u16 = 36;
const MIN_SNAPSHOT_ROWS: usize = 20;
const ERROR_ROWS: usize = 3;

pub struct RunScreen {
    run: Follower,
    /// Why the run can no longer be read.
    trouble: Option<String>,
    /// `None` follows the run.
    chosen: Option<usize>,
    graph: Scroll,
    step: Scroll,
    graph_has_focus: bool,
    /// It only grows, so that the panes hold still.
    graph_columns: u16,
    /// The second of the run's clock that is on the screen.
    second: u64,
}

#[derive(Default)]
struct Scroll {
    top: usize,
    page: usize,
    /// The user has scrolled, and the pane stays where it is.
    by_hand: bool,
}

impl RunScreen {
    pub fn new(run: Follower) -> Self {
        let (trouble, chosen, graph, step, graph_has_focus, second) = Default::default();
        Self {
            run,
            trouble,
            chosen,
            graph,
            step,
            graph_has_focus,
            graph_columns: MIN_GRAPH_COLUMNS,
            second,
        }
    }

    pub fn summary(&self) -> &Summary {
        self.run.summary()
    }

    pub fn refresh(&mut self) -> bool {
        let (selected, read) = (self.selected(), self.run.refresh());
        let changed = read.as_ref().is_ok_and(|changed| *changed);
        let trouble = read.err().map(|error| error.to_string());
        let second = style::now(self.summary()).since(self.summary().started_at).as_secs();
        let moved = (&self.trouble, self.second) != (&trouble, second);
        (self.trouble, self.second) = (trouble, second);
        self.step.by_hand &= selected == self.selected();
        changed || moved
    }

    pub fn press(&mut self, key: KeyCode) {
        let (selected, count) = (self.selected(), self.run.steps().len());
        self.chosen = match key {
            KeyCode::Left | KeyCode::Char('h') => Some(selected.saturating_sub(1)),
            KeyCode::Right | KeyCode::Char('l') => Some(selected + 1).filter(|next| *next < count),
            KeyCode::Home | KeyCode::Char('g') => Some(0),
            KeyCode::End | KeyCode::Char('G') => None,
            KeyCode::Tab | KeyCode::BackTab => return self.graph_has_focus ^= true,
            key => {
                return if self.graph_has_focus {
                    self.graph.press(key)
                } else {
                    self.step.press(key)
                };
            }
        };
        (self.graph.by_hand, self.step.by_hand) = (false, false);
    }

    pub fn full_height(&self) -> u16 {
        let rows =
            self.chart().lines.len().max(MIN_SNAPSHOT_ROWS) + 2 + self.header(usize::MAX).len();
        rows.try_into().unwrap_or(u16::MAX)
    }

    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer) {
        let (header, chart) = (self.header(area.width.into()), self.chart());
        let [top, body] =
            Layout::vertical([Constraint::Length(header.len() as u16), Constraint::Fill(1)])
                .areas(area);
        header.iter().zip(top.rows()).for_each(|(line, row)| line.render(row, buffer));

        let history = if area.width >= WIDE { HISTORY_COLUMNS } else { 0 };
        let widest = chart.lines.iter().map(Line::width).max().unwrap_or(0) + 4;
        self.graph_columns = self.graph_columns.max(widest.try_into().unwrap_or(u16::MAX));
        let graph = self.graph_columns.min((area.width - history) / 2 + 2);
        let widths = [Constraint::Length(graph), Constraint::Length(history), Constraint::Fill(1)];
        let [graph, history, detail] = Layout::horizontal(widths).areas(body);

        let block = style::pane("graph".into(), self.graph_has_focus);
        let centred = chart.focus.saturating_sub(usize::from(block.inner(graph).height) / 2);
        self.graph.draw(&chart.lines, centred, block, graph, buffer);
        self.draw_history(history, buffer);
        self.draw_step(detail, buffer);
    }

    /// A run that is followed shows its latest step that is still going.
    fn selected(&self) -> usize {
        let steps = self.run.steps();
        let live = || steps.iter().rposition(|step| step.outcome.is_none());
        self.chosen.or_else(live).unwrap_or(steps.len().saturating_sub(1))
    }

    fn chart(&self) -> Chart {
        let steps = self.run.steps();
        let count = self.chosen.map_or(steps.len(), |chosen| steps.len().min(chosen + 1));
        chart(&self.run, count, steps.get(self.selected()).map_or("", |step| &step.node_id))
    }

    fn header(&self, columns: usize) -> Vec<Line<'static>> {
        let run = self.summary();
        let totals = report::totals(run, style::now(run));
        let mut status = Line::from_iter([style::status(run.status), format!("  {totals}").into()]);
        let run_id = format!("  {}", escape::line(&run.run_id)).dim();
        status.extend((status.width() + run_id.width() <= columns).then_some(run_id));
        let trouble = self.trouble.as_ref().or(run.error.as_ref());
        // An error ends with its remedy, so it gets more than one row.
        let width = columns.clamp(1, 1000);
        let trouble = trouble.map(|text| escape::clipped(text, width * ERROR_ROWS));
        let rows = trouble.iter().flat_map(|text| textwrap::wrap(text, width));
        let trouble = rows.map(|row| row.into_owned().red().into());
        [style::title(run).bold().into(), status].into_iter().chain(trouble).collect()
    }

    fn draw_history(&self, area: Rect, buffer: &mut Buffer) {
        let (block, steps) = (style::pane("history".into(), false), self.run.steps());
        let (inside, selected) = (block.inner(area), self.selected());
        block.render(area, buffer);
        let page = usize::from(inside.height);
        let top = selected.saturating_sub(page / 2).min(steps.len().saturating_sub(page));
        let digits = steps.len().to_string().len();
        for ((index, step), row) in steps.iter().enumerate().skip(top).zip(inside.rows()) {
            let name = label(&step.node_id);
            let line = Line::from_iter([
                format!("{:digits$} ", index + 1).dim(),
                style::sign(style::standing(step, self.summary())),
                " ".into(),
                if index == selected { name.bold().reversed() } else { name.into() },
                format!("  {}", report::time(style::elapsed(step, self.summary()))).dim(),
            ]);
            line.render(row, buffer);
        }
    }

    fn draw_step(&mut self, area: Rect, buffer: &mut Buffer) {
        let (steps, selected, focused) = (self.run.steps(), self.selected(), !self.graph_has_focus);
        let Some(step) = steps.get(selected) else {
            return style::pane("no step has begun".into(), focused).render(area, buffer);
        };
        let title = format!("step {}/{}: {}", selected + 1, steps.len(), label(&step.node_id));
        let block = style::pane(title, focused);
        let lines = step::describe(&self.run, step, block.inner(area).width.into());
        // The newest of a working agent's activity is at the end.
        let working = style::standing(step, self.run.summary()) == Status::Running;
        let top = if working && !self.run.activity(step).is_empty() { usize::MAX } else { 0 };
        self.step.draw(&lines, top, block, area, buffer);
    }
}

impl Scroll {
    fn press(&mut self, key: KeyCode) {
        let top = style::moved(self.top, key, self.page);
        (self.by_hand, self.top) = (self.by_hand || top != self.top, top);
    }

    /// Starts at the line `wanted`, unless the user has scrolled.
    fn draw(
        &mut self,
        lines: &[Line<'_>],
        wanted: usize,
        block: Block<'_>,
        area: Rect,
        buffer: &mut Buffer,
    ) {
        let inside = block.inner(area);
        self.page = inside.height.into();
        let last = lines.len().saturating_sub(self.page);
        self.top = if self.by_hand { self.top } else { wanted }.min(last);
        let more = |sign, count| if count > 0 { format!(" {sign}{count} ") } else { String::new() };
        let hidden = more('↑', self.top) + &more('↓', last - self.top);
        block.title_bottom(Line::raw(hidden).right_aligned()).render(area, buffer);
        lines[self.top..]
            .iter()
            .zip(inside.rows())
            .for_each(|(line, row)| line.render(row, buffer));
    }
}
