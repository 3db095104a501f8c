//! One workflow's state within a run, and how each event changes it.

use std::{mem, sync::Arc};

use super::Misfit;
use crate::{
    Failure, Json, Outcome, StepResult,
    caught::caught,
    cx::Past,
    journal::{Attempt, CallEntered, Event, Question, Sleep, StepFinished, Timestamp},
    machine::{AnyMachine, Definition, Kind, Node, Slot, Target, To, When},
};

pub(super) struct Frame {
    pub definition: &'static Definition,
    pub machine: Arc<dyn AnyMachine>,
    pub past: Arc<Past>,
    /// What stands before this workflow's node names: empty, `call/`, `call/inner/` and so on.
    pub prefix: String,
    pub steps: usize,
    /// A step was cancelled, so whatever follows is clean-up.
    pub cancelled: bool,
    /// The latest visit.
    pub visit: Option<Visit>,
}

pub(super) struct Visit {
    pub node: usize,
    pub attempt: Attempt,
    pub phase: Phase,
    /// Counted against the node's `retry`.
    pub failures: u32,
    /// Set by a resume with `--retry`, and good for one attempt.
    pub may_repeat: bool,
    pub again: Option<Again>,
    pub child: Option<Box<Frame>>,
}

/// What became of the attempt before this one at the same visit.
#[derive(Clone)]
pub(crate) enum Again {
    CutOff,
    Failed(Arc<Failure>),
}

pub(super) enum Phase {
    Working,
    Accepted(Json),
    Asked(Box<Question>),
    Sleeping(Sleep),
    Calling { deadline: Option<Timestamp> },
    Succeeded,
    Failed { failure: Arc<Failure>, before: Before },
}

/// What a failure overwrote, so that another attempt sees the state that the visit began with.
pub(super) struct Before {
    result: Option<StepResult>,
    failure: Option<Arc<Failure>>,
}

impl Frame {
    pub fn new(
        definition: &'static Definition,
        input: &Json,
        prefix: String,
    ) -> serde_json::Result<Self> {
        let (machine, past) = ((definition.boot)(input)?, Arc::new(Past::new(definition)));
        Ok(Self { definition, machine, past, prefix, steps: 0, cancelled: false, visit: None })
    }

    pub fn node(&self, visit: &Visit) -> &'static Node {
        &self.definition.nodes[visit.node]
    }

    pub fn is_at_agent(&self) -> bool {
        self.visit.as_ref().is_some_and(|visit| self.node(visit).kind.is_agent())
    }

    /// The frame that a step such as `call/review` belongs to, and the step's name there.
    pub fn holding<'a>(&mut self, path: &'a str) -> Result<(&mut Self, &'a str), Misfit> {
        let Some((call, rest)) = path.split_once('/') else { return Ok((self, path)) };
        let nodes = self.definition.nodes;
        let visit = self.visit.as_mut().filter(|visit| nodes[visit.node].name == call);
        let child = visit.and_then(|visit| visit.child.as_mut());
        child.ok_or_else(|| format!("the call `{call}` is not under way"))?.holding(rest)
    }

    /// The edge that the latest step's result selects.
    pub fn way_on(&self) -> Option<&'static To> {
        let Some(visit) = &self.visit else { return Some(&self.definition.start) };
        let edges = self.node(visit).edges;
        let edge = |when| edges.iter().find(|edge| edge.when == when).map(|edge| &edge.to);
        match &visit.phase {
            Phase::Succeeded => (self.machine.choice(visit.node))
                .and_then(|choice| edge(When::Choice(choice)))
                .or_else(|| edge(When::Outcome(Outcome::Ok))),
            Phase::Failed { failure, .. } => edge(When::Outcome(failure.outcome)),
            _ => None,
        }
    }

    /// Lets a cut-off step run again and, where `failed_too`, the step that failed.
    pub fn allow_repeat(&mut self, failed_too: bool) {
        let Some(visit) = &mut self.visit else { return };
        match (&visit.phase, &mut visit.child) {
            (Phase::Calling { .. }, Some(child)) => child.allow_repeat(failed_too),
            (Phase::Working, _) => visit.may_repeat = true,
            (Phase::Failed { .. }, _) if failed_too => {
                (visit.may_repeat, visit.failures) = (true, 0)
            }
            _ => {}
        }
    }

    pub fn apply(&mut self, name: &str, attempt: &Attempt, event: &Event) -> Result<(), Misfit> {
        if matches!(event, Event::StepStarted(started) if !started.again) {
            return self.begin_visit(name, attempt);
        }
        let mut visit = self.visit.take().ok_or("that step never started")?;
        let applied = match event {
            _ if self.node(&visit).name != name => Err("that step is not under way".into()),
            Event::StepStarted(_) => self.begin_again(&mut visit, attempt),
            _ if visit.attempt != *attempt => Err("that attempt is not under way".into()),
            event => self.advance(&mut visit, event),
        };
        self.visit = Some(visit);
        applied
    }

    /// A recorded path must be a path of today's graph. Every read was proved safe on all of its
    /// paths, so this check also keeps those guarantees. `match` guards are not asked again.
    fn begin_visit(&mut self, name: &str, attempt: &Attempt) -> Result<(), Misfit> {
        let nodes = self.definition.nodes;
        let node = self.way_on().into_iter().flat_map(To::targets).find_map(|(_, to)| match to {
            Target::Node(node) if nodes[node].name == name => Some(node),
            _ => None,
        });
        let node = node.ok_or_else(|| self.no_edge_to(name))?;
        self.steps += 1;
        Arc::make_mut(&mut self.past).nodes[node].visits += 1;
        self.visit = Some(Visit {
            node,
            attempt: attempt.clone(),
            phase: Phase::Working,
            failures: 0,
            may_repeat: false,
            again: None,
            child: None,
        });
        Ok(())
    }

    fn no_edge_to(&self, name: &str) -> Misfit {
        if self.definition.nodes.iter().all(|node| node.name != name) {
            return format!("the run went through `{name}`, and there is no such node now");
        }
        let from = self.visit.as_ref().map_or("start".into(), |visit| {
            let from = self.node(visit).name;
            match (&visit.phase, self.machine.choice(visit.node)) {
                (Phase::Failed { failure, .. }, _) => format!("{from} on {}", failure.outcome),
                (_, Some(choice)) => format!("{from}.{choice}"),
                (_, None) => from.into(),
            }
        });
        format!("the run took `{from} -> {name}`, and there is no such edge now")
    }

    fn begin_again(&mut self, visit: &mut Visit, attempt: &Attempt) -> Result<(), Misfit> {
        if matches!(visit.phase, Phase::Succeeded) {
            return Err("that step had already succeeded".into());
        }
        visit.again = Some(match mem::replace(&mut visit.phase, Phase::Working) {
            Phase::Failed { failure, before } => {
                self.slot(visit.node).set_hidden(!matches!(before.result, Some(Ok(_))));
                let past = Arc::make_mut(&mut self.past);
                (past.nodes[visit.node].result, past.failure) = (before.result, before.failure);
                Again::Failed(failure)
            }
            _ => Again::CutOff,
        });
        (visit.attempt, visit.may_repeat) = (attempt.clone(), false);
        Ok(())
    }

    fn advance(&mut self, visit: &mut Visit, event: &Event) -> Result<(), Misfit> {
        if matches!(visit.phase, Phase::Succeeded | Phase::Failed { .. }) {
            return Err("that step had already finished".into());
        }
        // A node whose kind has since changed stays `Working`, and so counts as cut off.
        visit.phase = match (event, self.node(visit).kind) {
            (Event::StepFinished(finished), _) => self.finish(visit, finished)?,
            (Event::CallEntered(entered), kind) => self.enter(visit, kind, entered)?,
            (Event::SubmissionAccepted(accepted), _) => Phase::Accepted(accepted.output.clone()),
            (Event::StepAsked(question), Kind::Ask(_)) => Phase::Asked(question.clone().into()),
            (Event::StepSleeping(sleep), Kind::Wait) => Phase::Sleeping(*sleep),
            _ => return Ok(()),
        };
        Ok(())
    }

    fn enter(&self, visit: &mut Visit, kind: Kind, entered: &CallEntered) -> Result<Phase, Misfit> {
        let Kind::Call(definition) = kind else { return Err("it is no longer a `call`".into()) };
        match &mut visit.child {
            Some(child) if entered.reopened => child.allow_repeat(true),
            child => {
                let prefix = format!("{}/", visit.attempt.node_id);
                let frame = caught(|| Ok(Self::new(definition(), &entered.input, prefix)?));
                let misfit =
                    |why| format!("the child's input does not read back as its type: {why}");
                *child = Some(frame.map_err(misfit)?.into());
            }
        }
        Ok(Phase::Calling { deadline: entered.deadline })
    }

    fn finish(&mut self, visit: &mut Visit, finished: &StepFinished) -> Result<Phase, Misfit> {
        if finished.outcome == Outcome::Ok {
            let output = finished.output.clone().ok_or("it succeeded with no output")?;
            caught(|| Ok(self.slot(visit.node).accept(&output)?)).map_err(|why| {
                format!("the output does not read back as the node's type: {why}")
            })?;
            let past = Arc::make_mut(&mut self.past);
            past.nodes[visit.node].result = Some(Ok(output.clone()));
            (past.previous, past.failure) = (Some(output), None);
            return Ok(Phase::Succeeded);
        }
        let failure = Arc::new(Failure {
            node: self.node(visit).name.into(),
            outcome: finished.outcome,
            message: finished.error.clone().unwrap_or_default(),
            receipt: finished.receipt.clone(),
        });
        visit.failures = visit.failures.saturating_add(1);
        visit.may_repeat = false;
        self.cancelled |= finished.outcome == Outcome::Cancelled;
        self.slot(visit.node).set_hidden(true);
        let past = Arc::make_mut(&mut self.past);
        let result = past.nodes[visit.node].result.replace(Err(failure.clone()));
        let before = Before { result, failure: past.failure.replace(failure.clone()) };
        Ok(Phase::Failed { failure, before })
    }

    fn slot(&mut self, node: usize) -> &mut dyn Slot {
        // Only a `compute` that was abandoned at its timeout can still hold the old state.
        if Arc::strong_count(&self.machine) > 1 {
            self.machine = self.machine.duplicate();
        }
        Arc::get_mut(&mut self.machine).expect("it was just made unique").slot(node)
    }
}
