//! One attempt's surroundings: its state, its deadline and what can stop it.

use std::{fmt::Display, pin::pin, time::Duration};

use futures_util::FutureExt;
use tokio::time::Instant;

use super::Ledger;
use crate::{
    caught::caught,
    cursor::Place,
    journal::{Attempt, Event, Timestamp},
    machine::{DEFAULT_TIMEOUT, Kind, Node, Timeout},
};

pub(crate) struct Step<'a> {
    pub ledger: &'a Ledger,
    pub attempt: &'a Attempt,
    pub place: Place,
    pub(super) index: usize,
    pub(super) node: &'static Node,
    pub(super) began: Instant,
    /// The node's own timeout.
    timeout: Option<Duration>,
    /// The earlier of that and the timeouts of the calls and groups around it.
    time_allowed: Option<Duration>,
}

/// Why an attempt gave no output.
pub(crate) enum Stop {
    Failed(String),
    /// A failure that stands even if the run is being interrupted.
    Condemned(String),
    TimedOut(String),
    Cancelled,
    /// The attempt stays open, as cut off, and so does the next.
    Interrupted,
    Paused(Option<String>),
}

impl Stop {
    pub fn failed(error: impl Display) -> Self {
        Self::Failed(error.to_string())
    }
}

impl<'a> Step<'a> {
    /// For the attempt that was recorded last.
    pub(super) fn new(ledger: &'a Ledger, attempt: &'a Attempt, part: Option<usize>) -> Self {
        let place = ledger.place(part);
        let (index, node) = place.cx.node.zip(place.node()).expect("a step has started");
        Self {
            ledger,
            attempt,
            place,
            index,
            node,
            began: Instant::now(),
            timeout: None,
            time_allowed: None,
        }
    }

    pub(super) fn start_clock(&mut self) -> Result<(), Stop> {
        self.timeout = match (self.node.timeout, self.node.kind) {
            (Timeout::None, _)
            | (Timeout::Default, Kind::Ask(_) | Kind::Wait | Kind::Parallel | Kind::Call(_)) => {
                None
            }
            (Timeout::Default, _) => Some(DEFAULT_TIMEOUT),
            (Timeout::After(timeout), _) => Some(timeout),
            (Timeout::Computed, _) => {
                caught(|| self.place.machine.timeout(self.index, &self.place.cx))
                    .map_err(Stop::Failed)?
            }
        };
        let inherited = self.place.deadline.map(|deadline| deadline.since(Timestamp::now()));
        self.time_allowed = self.timeout.into_iter().chain(inherited).min();
        Ok(())
    }

    /// The node's timeout as a deadline that survives a restart.
    pub(super) fn saved_deadline(&self) -> Option<Timestamp> {
        self.timeout.map(|timeout| Timestamp::now().plus(timeout))
    }

    pub fn workflow_name(&self) -> &'static str {
        self.place.cx.past.definition.name
    }

    pub fn note(&self, event: Event) {
        self.ledger.note(Some(self.attempt), event);
    }

    pub fn is_overdue(&self) -> bool {
        self.time_allowed.is_some_and(|allowed| self.began.elapsed() >= allowed)
    }

    /// Whether the run is interrupted now, or is within `patience`.
    pub async fn is_interrupted(&self, patience: Duration) -> bool {
        let control = &self.ledger.control;
        if !patience.is_zero() {
            let _ = tokio::time::timeout(patience, control.until(|asked| asked.interrupt)).await;
        }
        let asked = control.requests();
        asked.interrupt && !asked.cancel
    }

    /// Waits for `work` unless the step is stopped first. Work that is ready wins.
    pub async fn race<T>(&self, work: impl Future<Output = T>) -> Result<T, Stop> {
        let mut work = pin!(work);
        tokio::select! {
            biased;
            done = &mut work => Ok(done),
            stop = self.stopped() => {
                // One last poll lets code that watches `cx` see it. Its result is too late to count.
                work.now_or_never();
                Err(stop)
            }
        }
    }

    /// Completes when the step must stop, and tells its `cx`.
    pub async fn stopped(&self) -> Stop {
        let overdue = async {
            match self.time_allowed.and_then(|allowed| self.began.checked_add(allowed)) {
                Some(deadline) => tokio::time::sleep_until(deadline).await,
                None => std::future::pending().await,
            }
        };
        let stop = tokio::select! {
            biased;
            asked = self.ledger.control.until(|asked| asked.cancel || asked.interrupt) => {
                if asked.cancel { Stop::Cancelled } else { Stop::Interrupted }
            }
            () = overdue => Stop::TimedOut(match self.timeout {
                Some(own) if self.timeout == self.time_allowed => {
                    format!("timed out after {}", humantime::format_duration(own))
                }
                _ => "timed out with the step that it is part of".into(),
            }),
        };
        self.place.cx.cancellation.cancel();
        stop
    }
}
