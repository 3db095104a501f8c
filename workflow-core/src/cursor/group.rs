//! The members of a `parallel`, or the items of an `each`, within one visit.

use std::{sync::Arc, time::Duration};

use serde::Serialize;

use super::{
    Misfit,
    moves::{Begin, Move, Outlook},
    state::State,
    visit::{Phase, Standing, Visit},
};
use crate::{
    Failure, Json, Outcome,
    journal::{Attempt, Event, StepFinished},
    machine::{self, Kind, Parts},
};

/// How many failed parts a group's error describes.
const FAILURES_NAMED: usize = 5;

pub(super) struct Group {
    rules: machine::Group,
    parts: Vec<Part>,
    /// The items of a `call` share the run's conversation, so the run's own loop takes them in turn.
    in_turn: bool,
    /// The part that began last.
    latest: usize,
    cancelled: bool,
}

struct Part {
    node: usize,
    standing: Standing,
    visit: Option<Visit>,
}

impl Group {
    pub fn new(state: &State, node: usize, items: Option<&[Json]>) -> Result<Self, Misfit> {
        let part = |node, standing| Part { node, standing, visit: None };
        let rules = state.node(node).group.ok_or("it no longer has members or items")?;
        let parts = match (rules.parts, items) {
            (Parts::Members(members), None) => {
                members.iter().map(|&node| part(node, Standing::Member)).collect()
            }
            (Parts::Items { .. }, Some(items)) => {
                items.iter().map(|item| part(node, Standing::Item(item.clone()))).collect()
            }
            _ => return Err("it has changed between `parallel` and `each`".into()),
        };
        let in_turn = matches!(state.node(node).kind, Kind::Call(_));
        Ok(Self { rules, parts, in_turn, latest: 0, cancelled: false })
    }

    /// The part that has this name: a member's own, or `node[index]`.
    pub fn find(&self, state: &State, name: &str) -> Option<usize> {
        if let Parts::Members(members) = self.rules.parts {
            return members.iter().position(|&node| state.node(node).name == name);
        }
        let (node, index) = name.strip_suffix(']')?.split_once('[')?;
        let index = index.parse().ok()?;
        self.parts
            .get(index)
            .is_some_and(|part: &Part| state.node(part.node).name == node)
            .then_some(index)
    }

    pub fn apply(
        &mut self,
        state: &mut State,
        index: usize,
        inside: Option<&str>,
        attempt: &Attempt,
        event: &Event,
    ) -> Result<(), Misfit> {
        let part = &mut self.parts[index];
        match (&mut part.visit, event, inside) {
            (Some(visit), _, _) => visit.apply(state, inside, attempt, event)?,
            (None, Event::StepStarted(_), None) => {
                part.visit = Some(Visit::new(state, part.node, part.standing.clone(), attempt));
            }
            (None, _, _) => return Err("that step never started".into()),
        }
        self.latest = index;
        self.cancelled |=
            part.failure().is_some_and(|failure| failure.outcome == Outcome::Cancelled);
        Ok(())
    }

    pub fn visits(&mut self) -> impl Iterator<Item = &mut Visit> {
        self.parts.iter_mut().filter_map(|part| part.visit.as_mut())
    }

    pub fn can_go_on(&self, outlook: Outlook<'_>) -> bool {
        let mut unfinished = self.parts.iter().filter(|part| part.output().is_none()).peekable();
        // With all done, it was the joining that failed, and that repeats nothing.
        unfinished.peek().is_none()
            || unfinished
                .any(|part| part.visit.as_ref().is_none_or(|visit| visit.can_go_on(outlook)))
    }

    pub fn allow_repeat(&mut self, failed_too: bool) {
        self.visits().for_each(|visit| visit.allow_repeat(failed_too));
        if failed_too {
            self.latest = 0;
        }
    }

    pub fn at_work(&self, outlook: Outlook<'_>) -> Option<&Visit> {
        let index = if self.in_turn { self.latest } else { outlook.part? };
        self.parts.get(index)?.visit.as_ref()
    }

    pub fn next(&self, state: &State, whole: &Attempt, outlook: Outlook<'_>) -> Move {
        let next_of = |index| self.next_of(state, index, outlook);
        let settle = || Move::Settle(whole.clone(), self.result(state, outlook).into());
        if self.in_turn {
            return (self.latest..self.parts.len()).find_map(next_of).unwrap_or_else(settle);
        }
        if let Some(index) = outlook.part {
            return next_of(index).unwrap_or(Move::Join);
        }
        let (mut parts, mut in_doubt) = (Vec::new(), Vec::new());
        for index in 0..self.parts.len() {
            match next_of(index) {
                Some(Move::InDoubt(attempt, _)) => in_doubt.push(attempt),
                Some(_) => parts.push(index),
                None => {}
            }
        }
        // No other part starts while a person has these to look into.
        if let Some((first, others)) = in_doubt.split_first() {
            return Move::InDoubt(first.clone(), others.into());
        }
        if parts.is_empty() { settle() } else { Move::Spread { parts, limit: self.rules.limit } }
    }

    fn next_of(&self, state: &State, index: usize, outlook: Outlook<'_>) -> Option<Move> {
        let part = &self.parts[index];
        let next = match &part.visit {
            Some(visit) => visit.next(state, outlook)?,
            None => {
                let (node, prefix) = (state.node(part.node), &state.prefix);
                let node_id = match part.standing {
                    Standing::Item(_) => format!("{prefix}{}[{index}]", node.name),
                    _ => format!("{prefix}{}", node.name),
                };
                Move::Begin(
                    Begin { node_id: node_id.into(), kind: node.kind, again: false },
                    Duration::ZERO,
                )
            }
        };
        match next {
            Move::Begin(..) if self.cancelled || outlook.is_overdue() => None,
            Move::CutOff(attempt, _) | Move::InDoubt(attempt, _) if self.cancelled => {
                Some(Move::Settle(attempt, StepFinished::cancelled().into()))
            }
            next => Some(next),
        }
    }

    fn result(&self, state: &State, outlook: Outlook<'_>) -> StepFinished {
        let failures: Vec<_> = self.parts.iter().filter_map(Part::failure).collect();
        let timed_out = |failure: &&Arc<Failure>| failure.outcome == Outcome::TimedOut;
        let unbegun = self.parts.iter().any(|part| part.visit.is_none());
        if self.cancelled {
            return StepFinished::cancelled();
        }
        if unbegun || (outlook.is_overdue() && failures.iter().any(timed_out)) {
            return StepFinished::unsuccessful(Outcome::TimedOut, "its timeout passed");
        }
        if failures.is_empty() || self.rules.keep_going {
            let unsavable = |why| {
                StepFinished::unsuccessful(
                    Outcome::Failed,
                    format!("the output cannot be saved: {why}"),
                )
            };
            return Json::encode(&Joined(self, state)).map_or_else(unsavable, StepFinished::ok);
        }
        let named: Vec<_> = failures.iter().take(FAILURES_NAMED).map(ToString::to_string).collect();
        let error = format!(
            "{} of {} did not succeed: {}",
            failures.len(),
            self.parts.len(),
            named.join("; ")
        );
        let outcome =
            if failures.iter().all(timed_out) { Outcome::TimedOut } else { Outcome::Failed };
        StepFinished {
            receipt: failures[0].receipt.clone(),
            ..StepFinished::unsuccessful(outcome, error)
        }
    }
}

impl Part {
    fn output(&self) -> Option<&Json> {
        match &self.visit.as_ref()?.phase {
            Phase::Succeeded(output) => Some(output),
            _ => None,
        }
    }

    fn failure(&self) -> Option<&Arc<Failure>> {
        match &self.visit.as_ref()?.phase {
            Phase::Failed { failure, .. } => Some(failure),
            _ => None,
        }
    }
}

/// A group's output: that of each member which has one, by name, or its items' in order.
struct Joined<'a>(&'a Group, &'a State);

impl Serialize for Joined<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (Self(group, state), parts) = (self, self.0.parts.iter());
        match (group.rules.parts, group.rules.keep_going) {
            (Parts::Members(_), _) => serializer.collect_map(
                parts.filter_map(|part| Some((state.node(part.node).name, part.output()?))),
            ),
            (Parts::Items { .. }, false) => serializer.collect_seq(parts.map(Part::output)),
            (Parts::Items { .. }, true) => {
                serializer.collect_seq(parts.map(|part| part.output().ok_or(part.failure())))
            }
        }
    }
}
