//! Keeps up with a run that any process may be writing.

use std::{
    collections::HashMap,
    io::{self, BufRead},
};

use super::{Part, Runs, graph_in};
use crate::{
    Error, Status,
    journal::{Graph, Logged, Progress, Reader, Step, Steps, Summary, Tail},
};

/// A run as it stood at the last [`refresh`](Self::refresh), from [`Runs::follow`].
pub struct Follower {
    runs: Runs,
    tail: Tail,
    summary: Summary,
    graph: Graph,
    steps: Steps,
    /// By attempt id, as is `progress`.
    activity: HashMap<String, Vec<Logged>>,
    activity_bytes: u64,
    progress: HashMap<String, Progress>,
    /// The journal says `running`, and no process holds it.
    abandoned: bool,
}

impl Runs {
    /// Reads a run in such a way that later reads take in only what is new.
    ///
    /// # Errors
    /// If there is no such run, or its journal is damaged.
    pub fn follow(&self, run_id: &str) -> Result<Follower, Error> {
        let mut follower = Follower {
            runs: self.clone(),
            tail: Tail::default(),
            summary: Summary::new(run_id),
            graph: Graph::default(),
            steps: Steps::default(),
            activity: HashMap::new(),
            activity_bytes: 0,
            progress: HashMap::new(),
            abandoned: false,
        };
        follower.refresh().map(|_| follower)
    }
}

impl Follower {
    /// Reads what has been written since the last time, and tells whether anything has changed.
    ///
    /// # Errors
    /// If the run is gone, or its journal is damaged. What was read before that stays.
    pub fn refresh(&mut self) -> Result<bool, Error> {
        let run_id = self.summary.run_id.clone();
        let before = (self.tail.seq, self.activity_bytes, self.abandoned);
        let was_held = self.runs.0.is_held(&run_id);
        self.read_journal(&run_id)?;
        let running = self.summary.status == Status::Running;
        self.abandoned = running && !was_held && !self.runs.0.is_held(&run_id);
        if self.abandoned {
            self.summary.status = Status::Interrupted;
        }
        let beside = self.read_activity(&run_id).and_then(|()| self.read_progress(&run_id));
        let moved = beside.map_err(self.runs.cannot("read the files beside", &run_id))?;
        Ok(moved || before != (self.tail.seq, self.activity_bytes, self.abandoned))
    }

    /// Where the run stands.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// The graph that the run had last.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The run's steps, in the order in which they began.
    pub fn steps(&self) -> &[Step] {
        &self.steps.all
    }

    /// What the agent said and did in a step's latest attempt, oldest first.
    pub fn activity(&self, step: &Step) -> &[Logged] {
        self.activity.get(&step.attempt_id).map_or(&[], Vec::as_slice)
    }

    /// How far a running step has got, if it has said.
    pub fn progress(&self, step: &Step) -> Option<Progress> {
        self.progress.get(&step.attempt_id).copied().filter(|_| step.outcome.is_none())
    }

    fn read_journal(&mut self, run_id: &str) -> Result<(), Error> {
        let source = self.runs.0.read(run_id, Part::Trace, self.tail.bytes);
        let source = source.map_err(self.runs.cannot("read", run_id))?;
        let mut reader = Reader::after(self.tail, run_id, source);
        if self.abandoned {
            self.summary.status = Status::Running;
        }
        loop {
            let record = reader.next();
            self.tail = reader.tail().terminated();
            let Some(record) = record? else {
                return reader.ensure_not_wiped(|| self.runs.0.saved_length(run_id));
            };
            if let Some(graph) = graph_in(&record) {
                self.graph.clone_from(graph);
            }
            self.summary.apply(&record);
            self.steps.apply(record);
        }
    }

    fn read_activity(&mut self, run_id: &str) -> io::Result<()> {
        let mut source = self.runs.0.read(run_id, Part::Activity, self.activity_bytes)?;
        let mut line = Vec::new();
        while source.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            self.activity_bytes += line.len() as u64;
            for logged in Logged::read(&*line)? {
                let attempt_id = logged.attempt.attempt_id.to_string();
                self.activity.entry(attempt_id).or_default().push(logged);
            }
            line.clear();
        }
        Ok(())
    }

    fn read_progress(&mut self, run_id: &str) -> io::Result<bool> {
        let progress = match self.summary.status {
            Status::Running => {
                let source = self.runs.0.read(run_id, Part::Progress, 0)?;
                // The file is rewritten in place, so it may be caught half written.
                let Ok(progress) = serde_json::from_reader(source) else { return Ok(false) };
                progress
            }
            _ => HashMap::new(),
        };
        Ok(std::mem::replace(&mut self.progress, progress) != self.progress)
    }
}
