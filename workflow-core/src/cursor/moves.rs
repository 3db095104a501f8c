//! Chooses what a run does next.

use std::{sync::Arc, time::Duration};

use tokio_util::sync::CancellationToken;

use super::frame::{Again, Frame, Phase, Visit};
use crate::{
    Cx, Json, Outcome, Status,
    caught::caught,
    cx::Host,
    journal::{Attempt, Question, RunFinished, Sleep, StepFinished, Timestamp},
    machine::{AnyMachine, Kind, Next, Node, To, read::typed_output},
};

pub(crate) enum Move {
    /// Start an attempt, after a delay.
    Begin(Begin, Duration),
    /// An attempt began and left no result. The next is there if it may run unasked.
    CutOff(Attempt, Option<Begin>),
    /// An attempt's result is known, and only needs recording.
    Settle(Attempt, Box<StepFinished>),
    Ask(Attempt, Box<Question>),
    Sleep(Attempt, Sleep),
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
    fatal: bool,
}

/// All that a step needs of the run's state. It is dropped before the step's result is applied.
pub(crate) struct Place {
    pub machine: Arc<dyn AnyMachine>,
    pub cx: Cx,
    pub again: Option<Again>,
    /// The earliest `timeout` of the calls around the step.
    pub deadline: Option<Timestamp>,
    pub depth: usize,
    /// Whether a `call` has a child from an earlier attempt that can go on.
    pub reopens_child: bool,
}

impl Place {
    pub fn node(&self) -> Option<&'static Node> {
        self.cx.node.map(|node| &self.cx.past.definition.nodes[node])
    }
}

const FIRST_RETRY_DELAY: Duration = Duration::from_millis(250);
const LAST_RETRY_DELAY: Duration = Duration::from_secs(60);

impl Frame {
    pub(super) fn next(&self, host: &Arc<Host>, now: Timestamp) -> Move {
        let Some(visit) = &self.visit else { return self.follow_edge(host) };
        let (node, attempt) = (self.node(visit), || visit.attempt.clone());
        let again = || Begin { node_id: attempt().node_id, kind: node.kind, again: true };
        match (&visit.phase, &visit.child) {
            (Phase::Calling { deadline }, Some(child)) => {
                within_call(child.next(host, now), attempt(), *deadline, now)
            }
            (Phase::Working | Phase::Calling { .. }, _) => {
                let safe = visit.may_repeat || node.idempotent || !node.kind.has_effects();
                Move::CutOff(attempt(), safe.then(again))
            }
            (Phase::Accepted(output), _) => {
                Move::Settle(attempt(), StepFinished::ok(output.clone()).into())
            }
            (Phase::Asked(question), _) => Move::Ask(attempt(), question.clone()),
            (Phase::Sleeping(sleep), _) => Move::Sleep(attempt(), *sleep),
            (Phase::Failed { .. }, _) if visit.may_repeat => Move::Begin(again(), Duration::ZERO),
            (Phase::Failed { failure, .. }, _)
                if failure.outcome != Outcome::Cancelled && visit.failures <= node.retry =>
            {
                let doubling = 2_u32.saturating_pow(visit.failures.saturating_sub(1));
                Move::Begin(
                    again(),
                    FIRST_RETRY_DELAY.saturating_mul(doubling).min(LAST_RETRY_DELAY),
                )
            }
            (Phase::Succeeded, _) if matches!(node.kind, Kind::Checkpoint) => {
                self.checkpoint(visit)
            }
            (Phase::Succeeded | Phase::Failed { .. }, _) => self.follow_edge(host),
        }
    }

    fn follow_edge(&self, host: &Arc<Host>) -> Move {
        let next = match self.way_on() {
            Some(To::Node(node)) => Next::Node(*node),
            Some(To::End) => Next::End,
            Some(To::Computed { id, .. }) => caught(|| Ok(self.machine.route(*id, &self.cx(host))))
                .unwrap_or_else(|why| Next::Fail(format!("the edge from `{}` {why}", self.at()))),
            None => {
                let error = self.past.failure.as_ref().map(ToString::to_string);
                return self.end(
                    RunFinished::unsuccessful(self.past.last_outcome(), error),
                    None,
                    false,
                );
            }
        };
        let failed = |error| RunFinished::unsuccessful(Outcome::Failed, Some(error));
        match next {
            Next::Node(node) if self.steps < self.definition.max_steps => {
                let Node { name, kind, .. } = self.definition.nodes[node];
                let node_id = [&self.prefix, name].concat().into();
                Move::Begin(Begin { node_id, kind, again: false }, Duration::ZERO)
            }
            Next::Node(node) => {
                let (name, max) = (self.definition.name, self.definition.max_steps);
                let next = self.definition.nodes[node].name;
                let error = format!("`{name}` used up its max_steps of {max} before `{next}`");
                self.end(failed(error), None, true)
            }
            Next::Fail(error) => self.end(failed(error), None, false),
            Next::End => match typed_output(self.definition, &self.cx(host)) {
                Ok(output) => self.end(self.success(Status::Completed), Some(output), false),
                Err(why) => {
                    self.end(failed(format!("the output cannot be saved: {why}")), None, false)
                }
            },
        }
    }

    fn checkpoint(&self, visit: &Visit) -> Move {
        let waiting_on = Some(visit.attempt.node_id.to_string());
        self.end(RunFinished { waiting_on, ..self.success(Status::Waiting) }, None, true)
    }

    fn success(&self, status: Status) -> RunFinished {
        RunFinished { status, final_output: self.bare_output(), error: None, waiting_on: None }
    }

    /// A call's recorded output may carry the tag of the child's enum, so ask the child.
    fn bare_output(&self) -> Option<Json> {
        let visit = self.visit.as_ref().filter(|visit| matches!(visit.phase, Phase::Succeeded))?;
        visit.child.as_ref().map_or_else(|| self.past.previous.clone(), |child| child.bare_output())
    }

    fn end(&self, record: RunFinished, output: Option<Json>, fatal: bool) -> Move {
        Move::End(Box::new(if self.cancelled {
            let record = RunFinished::unsuccessful(Outcome::Cancelled, record.error);
            Ending { record, output: None, fatal: false }
        } else {
            Ending { record, output, fatal }
        }))
    }

    fn at(&self) -> &str {
        self.visit.as_ref().map_or("start", |visit| &visit.attempt.node_id)
    }

    fn cx(&self, host: &Arc<Host>) -> Cx {
        Cx {
            host: host.clone(),
            past: self.past.clone(),
            node: self.visit.as_ref().map(|visit| visit.node),
            cancellation: CancellationToken::new(),
            ending: None,
        }
    }

    pub(super) fn place(&self, host: &Arc<Host>) -> Place {
        let child = self.visit.as_ref().and_then(|visit| visit.child.as_ref());
        Place {
            machine: self.machine.clone(),
            cx: self.cx(host),
            again: self.visit.as_ref().and_then(|visit| visit.again.clone()),
            deadline: None,
            depth: 0,
            reopens_child: child.is_some_and(|child| child.can_go_on(host)),
        }
    }

    pub(super) fn innermost(&self, host: &Arc<Host>) -> Place {
        match &self.visit {
            Some(Visit { phase: Phase::Calling { deadline }, child: Some(child), .. }) => {
                let place = child.innermost(host);
                Place {
                    deadline: earliest(place.deadline, *deadline),
                    depth: place.depth + 1,
                    ..place
                }
            }
            _ => self.place(host),
        }
    }

    /// False for a workflow whose steps all succeeded and led to `fail`: it can only start over.
    fn can_go_on(&self, host: &Arc<Host>) -> bool {
        self.past.failure.is_some() || !matches!(self.follow_edge(host), Move::End(_))
    }
}

/// What a child's next move means for the call around it.
fn within_call(next: Move, call: Attempt, deadline: Option<Timestamp>, now: Timestamp) -> Move {
    let finished = match next {
        Move::End(ending) if !ending.fatal => match (ending.output, ending.record.status) {
            (Some(output), _) => StepFinished::ok(output),
            (None, status) => {
                let outcome = match status {
                    Status::TimedOut => Outcome::TimedOut,
                    Status::Cancelled => Outcome::Cancelled,
                    _ => Outcome::Failed,
                };
                let error = ending.record.error.unwrap_or_else(|| outcome.to_string());
                StepFinished::unsuccessful(outcome, error)
            }
        },
        Move::Begin(..) if deadline.is_some_and(|deadline| deadline <= now) => {
            StepFinished::unsuccessful(Outcome::TimedOut, "its timeout passed")
        }
        Move::Ask(attempt, mut question) => {
            if earliest(deadline, question.deadline) != question.deadline {
                (question.deadline, question.default) = (deadline, None);
            }
            return Move::Ask(attempt, question);
        }
        Move::Sleep(attempt, sleep) => {
            return Move::Sleep(
                attempt,
                Sleep { deadline: earliest(deadline, sleep.deadline), ..sleep },
            );
        }
        other => return other,
    };
    Move::Settle(call, finished.into())
}

fn earliest(a: Option<Timestamp>, b: Option<Timestamp>) -> Option<Timestamp> {
    a.into_iter().chain(b).min()
}
