//! Where a run is, and what comes next. Pure and synchronous.
//!
//! [`Cursor::apply`] is the only thing that changes a run's state. A live run calls it on each
//! record before writing it, and a resume calls it on each record read, so they cannot disagree.

mod frame;
mod moves;

use std::{collections::HashMap, sync::Arc};

pub(crate) use frame::Again;
use frame::Frame;
pub(crate) use moves::{Begin, Move, Place};

use crate::{
    Json, Outcome,
    cx::Host,
    journal::{Event, Record, Timestamp},
    machine::Definition,
};

/// How deep calls may nest.
pub(crate) const MAX_CALL_DEPTH: usize = 32;

pub(crate) struct Cursor {
    root: Frame,
    finished: bool,
    /// How many submissions, good or bad, each step name has had.
    submissions: HashMap<Arc<str>, usize>,
    /// The key of the last conversation, once there has been one.
    pub conversation: Option<Option<String>>,
}

/// Why a record does not fit the workflow.
pub(crate) type Misfit = String;

impl Cursor {
    pub fn new(definition: &'static Definition, input: &Json) -> serde_json::Result<Self> {
        let root = Frame::new(definition, input, String::new())?;
        Ok(Self { root, finished: false, submissions: HashMap::new(), conversation: None })
    }

    /// An error changes nothing.
    pub fn apply(&mut self, record: &Record) -> Result<(), Misfit> {
        let Some(attempt) = &record.attempt else {
            self.apply_to_run(&record.event);
            return Ok(());
        };
        let (frame, name) = self.root.holding(&attempt.node_id)?;
        frame.apply(name, attempt, &record.event)?;
        let submitted = match &record.event {
            Event::SubmissionRejected(_) => true,
            Event::StepFinished(step) => step.outcome == Outcome::Ok && frame.is_at_agent(),
            _ => false,
        };
        if submitted {
            *self.submissions.entry(attempt.node_id.clone()).or_default() += 1;
        }
        Ok(())
    }

    fn apply_to_run(&mut self, event: &Event) {
        match event {
            Event::RunFinished(_) => self.finished = true,
            Event::RunResumed(resumed) => {
                if resumed.retry {
                    self.root.allow_repeat(self.finished);
                }
                self.finished = false;
            }
            Event::ConversationOpened(opened) => self.conversation = Some(opened.key.clone()),
            _ => {}
        }
    }

    pub fn next(&self, host: &Arc<Host>, now: Timestamp) -> Move {
        self.root.next(host, now)
    }

    /// The innermost step that has begun, or the start of the run.
    pub fn place(&self, host: &Arc<Host>) -> Place {
        self.root.innermost(host)
    }

    /// The outermost workflow's state, for its `title` and `present`.
    pub fn outermost(&self, host: &Arc<Host>) -> Place {
        self.root.place(host)
    }

    pub fn submissions(&self, node_id: &str) -> usize {
        self.submissions.get(node_id).copied().unwrap_or(0)
    }
}
