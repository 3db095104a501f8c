//! Which screen is up, what the keys do, and the line at the bottom.

use ratatui::{
    Frame,
    crossterm::event::{KeyCode, KeyEvent, KeyModifiers},
    layout::{Constraint, Layout},
    style::Stylize,
    text::Line,
};
use typed_workflow_core::{
    Status,
    journal::{Attempt, Summary},
};

use super::{errands::Errands, list::ListScreen, run::RunScreen};
use crate::{ask, commands::Context, escape};

pub struct App<'a> {
    context: &'a Context,
    list: ListScreen<'a>,
    /// Covers the list.
    run: Option<RunScreen>,
    footer: Footer,
    errands: Errands<'a>,
    pub is_done: bool,
}

enum Footer {
    Keys,
    /// Stays until the next key.
    Notice(String),
    Cancel,
    Answer {
        asked_by: Option<Attempt>,
        typed: String,
    },
}

impl<'a> App<'a> {
    pub fn new(context: &'a Context, run: Option<RunScreen>) -> Self {
        let (list, errands) = (ListScreen::new(context), Errands::new(&context.runs_dir));
        Self { context, list, run, footer: Footer::Keys, errands, is_done: false }
    }

    /// Tells whether there is anything new to draw.
    pub fn refresh(&mut self) -> bool {
        let changed = match &mut self.run {
            Some(run) => run.refresh(),
            None => self.list.refresh(),
        };
        let notice = match (&self.footer, self.run.as_ref().map(RunScreen::summary)) {
            (Footer::Answer { asked_by, .. }, Some(run))
                if run.question.is_none() || run.last_attempt != *asked_by =>
            {
                Some("that question is no longer open".into())
            }
            (Footer::Keys | Footer::Notice(_), _) => self.errands.complaint(),
            _ => None,
        };
        notice.map(|notice| self.footer = Footer::Notice(notice)).is_some() || changed
    }

    pub fn press(&mut self, key: KeyEvent) {
        if key.modifiers == KeyModifiers::CONTROL {
            self.is_done |= key.code == KeyCode::Char('c');
            return;
        }
        self.footer = match (std::mem::replace(&mut self.footer, Footer::Keys), key.code) {
            (Footer::Cancel, KeyCode::Char('y')) => self.send("cancel", &[], "cancelling"),
            (Footer::Cancel, _) | (Footer::Answer { .. }, KeyCode::Esc) => Footer::Keys,
            (Footer::Answer { typed, .. }, KeyCode::Enter) if !typed.trim().is_empty() => {
                self.answer(typed.trim())
            }
            (Footer::Answer { asked_by, mut typed }, key) => {
                match key {
                    KeyCode::Backspace => drop(typed.pop()),
                    key => typed.extend(key.as_char()),
                }
                Footer::Answer { asked_by, typed }
            }
            (_, key) => self.command(key),
        };
    }

    pub fn paste(&mut self, text: &str) {
        if let Footer::Answer { typed, .. } = &mut self.footer {
            *typed += &text.replace("\r\n", "\n").replace('\r', "\n");
        }
    }

    pub fn draw(&mut self, frame: &mut Frame<'_>) {
        let room = usize::from(frame.area().width).max(1);
        let text = escape::line(&self.footer_text());
        let mut lines: Vec<_> = textwrap::wrap(&text, room).into_iter().map(Line::raw).collect();
        // What is being typed is at the end.
        lines.drain(..lines.len().saturating_sub(usize::from(frame.area().height / 3).max(1)));
        let heights = [Constraint::Fill(1), Constraint::Length(lines.len() as u16)];
        let [screen, footer] = Layout::vertical(heights).areas(frame.area());
        for (line, row) in lines.into_iter().zip(footer.rows()) {
            let quiet = matches!(self.footer, Footer::Keys);
            frame.render_widget(if quiet { line.dim() } else { line.bold().yellow() }, row);
        }
        match &mut self.run {
            Some(run) => run.draw(screen, frame.buffer_mut()),
            None => self.list.draw(screen, frame.buffer_mut()),
        }
    }

    fn command(&mut self, key: KeyCode) -> Footer {
        self.is_done = key == KeyCode::Char('q');
        let Some(screen) = &mut self.run else {
            return match self.list.press(key).map(|run_id| self.context.runs.follow(run_id)) {
                Some(Err(error)) => Footer::Notice(error.to_string()),
                opened => {
                    self.run = opened.and_then(Result::ok).map(RunScreen::new);
                    Footer::Keys
                }
            };
        };
        let run = screen.summary();
        match key.as_char().filter(|key| offers(run).any(|offer| offer.starts_with(*key))) {
            Some('a') => {
                return Footer::Answer { asked_by: run.last_attempt.clone(), typed: String::new() };
            }
            Some('c') => return Footer::Cancel,
            Some('p') => {
                return Footer::Notice(match self.context.runs.pause(&run.run_id) {
                    Ok(_) => "the run will pause once its current step has finished".into(),
                    Err(error) => error.to_string(),
                });
            }
            Some(_) => return self.send("resume", &[], "resuming"),
            None if key == KeyCode::Esc => {
                self.run = None;
                self.list.refresh();
            }
            None => screen.press(key),
        }
        Footer::Keys
    }

    fn answer(&self, typed: &str) -> Footer {
        let question = self.run.as_ref().and_then(|run| run.summary().question.as_ref());
        match question.and_then(|question| ask::with_reason(typed, &question.choices)) {
            Some(words) => self.send("answer", &words, "answering"),
            None => self.send("answer", &[typed], "answering"),
        }
    }

    fn send(&self, command: &str, words: &[&str], notice: &str) -> Footer {
        let Some(run) = &self.run else { return Footer::Keys };
        Footer::Notice(match self.errands.send(command, &run.summary().run_id, words) {
            Ok(()) => notice.into(),
            Err(error) => format!("cannot start `workflow {command}`: {error}"),
        })
    }

    fn footer_text(&self) -> String {
        match (&self.footer, self.run.as_ref().map(RunScreen::summary)) {
            (Footer::Notice(notice), _) => notice.clone(),
            (Footer::Cancel, _) => "Cancel this run for good? y/n".into(),
            (Footer::Answer { typed, .. }, run) => {
                let choices =
                    run.and_then(|run| run.question.as_ref()).map(|it| it.choices.join(", "));
                let choices = choices.filter(|it| !it.is_empty()).map(|it| format!(" ({it})"));
                format!("Answer{}: {typed}▏", choices.unwrap_or_default())
            }
            (Footer::Keys, None) => "↑↓ choose  enter open  q quit".into(),
            (Footer::Keys, Some(run)) => {
                let keys = ["←→ step", "↑↓ scroll", "tab pane"].into_iter().chain(offers(run));
                keys.chain(["esc runs", "q quit"]).collect::<Vec<_>>().join("  ")
            }
        }
    }
}

/// What can be done with a run as it stands, each after its key.
fn offers(run: &Summary) -> impl Iterator<Item = &'static str> {
    let offers = [
        ("a answer", run.status == Status::Waiting && run.question.is_some()),
        ("p pause", run.status == Status::Running),
        ("r resume", matches!(run.status, Status::Paused | Status::Interrupted)),
        ("c cancel", !run.finished),
    ];
    offers.into_iter().filter_map(|(offer, open)| open.then_some(offer))
}
