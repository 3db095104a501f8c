//! What a run's steps amount to on one graph: the path taken, and each node's totals.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use typed_workflow_core::{
    Outcome, Status, Usage,
    journal::{Graph, Step, Summary},
};

use super::style::elapsed;
use crate::diagram::Link;

#[derive(Default)]
pub struct Trail<'a> {
    pub nodes: HashMap<&'a str, Tally<'a>>,
    /// By source, target and whether the source failed.
    taken: HashMap<(&'a str, &'a str, bool), usize>,
    last: Option<&'a Step>,
    prefix: &'a str,
}

#[derive(Default)]
pub struct Tally<'a> {
    pub visits: usize,
    pub time: Duration,
    /// Includes that of its items and its child's steps.
    pub usage: Usage,
    pub latest: Option<&'a Step>,
    /// The items of the latest visit that have succeeded.
    pub items: usize,
}

impl<'a> Trail<'a> {
    /// `prefix` leads to the graph, as in `call/`. `whole` says that `steps` are all the run's.
    pub fn new(
        graph: &Graph,
        prefix: &'a str,
        steps: &'a [Step],
        run: &Summary,
        whole: bool,
    ) -> Self {
        let members: HashSet<_> =
            graph.nodes.iter().flat_map(|node| &node.members).map(String::as_str).collect();
        let mut trail = Self { prefix, ..Self::default() };
        let (mut call, mut visits) = (None::<&Step>, 0);
        for step in steps {
            if prefix.strip_suffix('/') == Some(&step.node_id) {
                trail.leave(call.replace(step).and_then(|call| call.outcome).map(Status::from));
            }
            let Some(path) = step.node_id.strip_prefix(prefix) else { continue };
            let name = node_of(path);
            let tally = trail.nodes.entry(name).or_default();
            tally.usage += step.usage;
            if name != path {
                tally.items +=
                    usize::from(!path.contains('/') && step.outcome == Some(Outcome::Ok));
                continue;
            }
            (tally.latest, tally.time) =
                (Some(step), tally.time.saturating_add(elapsed(step, run)));
            if !step.again {
                (tally.visits, tally.items) = (tally.visits + 1, 0);
            }
            if !members.contains(name) {
                if !step.again {
                    trail.go(name);
                    visits += 1;
                }
                trail.last = Some(step);
            }
        }
        if whole {
            let status = call.map_or(Some(run.status), |call| call.outcome.map(Status::from));
            // A run that used up its steps failed without taking an edge.
            trail.leave(
                status.filter(|&status| status != Status::Failed || visits < graph.max_steps),
            );
        }
        trail
    }

    pub fn times_taken(&self, link: &Link<'_>) -> usize {
        self.taken.get(&(link.from, link.to, link.on_failure)).copied().unwrap_or(0)
    }

    fn leave(&mut self, status: Option<Status>) {
        match status {
            Some(Status::Completed) => self.go("end"),
            Some(Status::Failed) => self.go("fail"),
            _ => {}
        }
        self.last = None;
    }

    fn go(&mut self, to: &'a str) {
        let from = self.last.map_or("start", |step| &step.node_id[self.prefix.len()..]);
        let failed = self.last.is_some_and(|step| step.outcome != Some(Outcome::Ok));
        *self.taken.entry((from, to, failed)).or_default() += 1;
    }
}

/// The node that a path such as `deploy[2]/check` begins with.
pub fn node_of(path: &str) -> &str {
    path.split(['[', '/']).next().unwrap_or(path)
}
