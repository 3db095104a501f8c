//! What all screens have in common. Every state has a sign as well as a colour.

use std::time::Duration;

use ratatui::{
    crossterm::event::KeyCode,
    style::{Color, Style, Stylize},
    text::Span,
    widgets::{Block, BorderType, Padding},
};
use typed_workflow_core::{
    Status,
    journal::{Step, Summary, Timestamp},
};

use crate::escape;

const TITLE_COLUMNS: usize = 200;

pub fn pane(title: String, focused: bool) -> Block<'static> {
    let (border, title) = (Style::new().dim(), Span::raw(format!(" {title} ")).not_dim());
    let block = Block::bordered().border_type(BorderType::Rounded).padding(Padding::horizontal(1));
    match focused {
        true => block.title(title.bold()),
        false => block.border_style(border).title(title),
    }
}

pub fn sign(status: Status) -> Span<'static> {
    let (sign, colour) = match status {
        Status::Running => ("►", Color::Cyan),
        Status::Completed => ("✓", Color::Green),
        Status::Failed | Status::TimedOut => ("✗", Color::Red),
        Status::Cancelled => ("⊘", Color::Magenta),
        Status::Waiting => ("?", Color::Yellow),
        Status::Paused | Status::Interrupted => ("‖", Color::Yellow),
    };
    sign.fg(colour)
}

pub fn status(status: Status) -> Span<'static> {
    let sign = sign(status);
    Span::styled(format!("{sign} {status}"), sign.style)
}

/// A step that has no outcome stands as its run does.
pub fn standing(step: &Step, run: &Summary) -> Status {
    step.outcome.map_or(run.status, Status::from)
}

/// The moment up to which a run's open steps have been going.
pub fn now(run: &Summary) -> Timestamp {
    if run.status == Status::Running { Timestamp::now() } else { run.updated_at }
}

pub fn elapsed(step: &Step, run: &Summary) -> Duration {
    step.finished_at.unwrap_or_else(|| now(run)).since(step.started_at)
}

/// The run's title, with its workflow's name unless it has that already. It is escaped.
pub fn title(run: &Summary) -> String {
    let name = &run.workflow_name;
    let title = match &run.title {
        Some(title) if title.starts_with(name) => title,
        Some(title) => &format!("{name}: {}", escape::clipped(title, TITLE_COLUMNS)),
        None => name,
    };
    escape::clipped(title, TITLE_COLUMNS)
}

/// Where a key that scrolls leads from `row`.
pub fn moved(row: usize, key: KeyCode, page: usize) -> usize {
    match key {
        KeyCode::Up | KeyCode::Char('k') => row.saturating_sub(1),
        KeyCode::Down | KeyCode::Char('j') => row + 1,
        KeyCode::PageUp => row.saturating_sub(page),
        KeyCode::PageDown | KeyCode::Char(' ') => row + page,
        _ => row,
    }
}
