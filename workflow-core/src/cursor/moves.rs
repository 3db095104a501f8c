//! What the cursor tells a driver.

use std::{sync::Arc, time::Duration};

use super::{state::State, visit::Again};
use crate::{
    Cx, Json, Outcome, Status,
    cx::Host,
    journal::{Attempt, Question, RunFinished, Sleep, StepFinished, Timestamp},
    machine::{AnyMachine, Kind, Node},
};

pub(crate) enum Move {
    /// Start an attempt, after a delay.
    Begin(Begin, Duration),
    /// An attempt began and left no result, and may run again.
    CutOff(Attempt, Begin),
    /// These attempts were cut off and may have had their effects, so a person must look first.
    InDoubt(Attempt, Vec<Attempt>),
    /// An attempt's result is known, and only needs recording.
    Settle(Attempt, Box<StepFinished>),
    Ask(Attempt, Box<Question>),
    Sleep(Attempt, Sleep),
    /// Make the moves of each of these members or items, for at most `limit` at a time.
    Spread {
        parts: Vec<usize>,
        limit: usize,
    },
    /// This member or item has no more moves.
    Join,
    End(Box<Ending>),
}

pub(crate) struct Begin {
    pub node_id: Arc<str>,
    pub kind: Kind,
    pub again: bool,
}

pub(crate) struct Ending {
    pub record: RunFinished,
    /// The workflow's output type as JSON, if it completed.
    pub output: Option<Json>,
    /// No caller can route this: it ends the whole run.
    pub(super) fatal: bool,
}

impl Ending {
    /// A child's ending as the result of its call.
    pub(super) fn into_step(self) -> StepFinished {
        let outcome = match (self.output, self.record.status) {
            (Some(output), _) => return StepFinished::ok(output),
            (None, Status::TimedOut) => Outcome::TimedOut,
            (None, Status::Cancelled) => Outcome::Cancelled,
            (None, _) => Outcome::Failed,
        };
        StepFinished::unsuccessful(
            outcome,
            self.record.error.unwrap_or_else(|| outcome.to_string()),
        )
    }
}

/// Who is asking for a move, and when.
#[derive(Clone, Copy)]
pub(crate) struct Outlook<'a> {
    pub(super) host: &'a Arc<Host>,
    /// The member or item of the last [`Move::Spread`], or `None` for the run itself.
    pub(super) part: Option<usize>,
    now: Timestamp,
    /// The earliest `timeout` of the calls and groups on the way here.
    pub(super) deadline: Option<Timestamp>,
}

impl<'a> Outlook<'a> {
    pub fn new(host: &'a Arc<Host>, part: Option<usize>, now: Timestamp) -> Self {
        Self { host, part, now, deadline: None }
    }

    /// For a [`Place`], which does not depend on the time.
    pub fn timeless(host: &'a Arc<Host>, part: Option<usize>) -> Self {
        Self::new(host, part, Timestamp::default())
    }

    pub(super) fn within(self, deadline: Option<Timestamp>) -> Self {
        Self { deadline: self.deadline.into_iter().chain(deadline).min(), ..self }
    }

    pub(super) fn is_overdue(self) -> bool {
        self.deadline.is_some_and(|deadline| deadline <= self.now)
    }
}

/// All that a step needs of the run's state. It is dropped before the step's result is applied.
pub(crate) struct Place {
    pub machine: Arc<dyn AnyMachine>,
    pub cx: Cx,
    pub again: Option<Again>,
    /// The earliest `timeout` of the calls and groups around the step.
    pub deadline: Option<Timestamp>,
    /// How many calls are around it.
    pub depth: usize,
    /// The step only shares work out to members or items.
    pub spreads: bool,
    /// The step has a child, members or items from an earlier attempt, which can go on.
    pub reopens: bool,
}

impl Place {
    pub(super) fn new(state: &State, node: Option<usize>, outlook: Outlook<'_>) -> Self {
        let (machine, cx) = (state.machine.clone(), state.cx(outlook.host, node));
        Self {
            machine,
            cx,
            again: None,
            deadline: outlook.deadline,
            depth: 0,
            spreads: false,
            reopens: false,
        }
    }

    pub fn node(&self) -> Option<&'static Node> {
        self.cx.node.map(|node| &self.cx.past.definition.nodes[node])
    }
}
