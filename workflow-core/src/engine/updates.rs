//! What observers see. They have a bounded queue each, so none can slow or break a run.

use std::sync::{Arc, OnceLock};

use tokio::sync::broadcast::{self, error::RecvError};

use crate::{
    agent::Activity,
    journal::{Attempt, Progress, Record},
};

/// How far an observer may fall behind before it misses updates.
const QUEUE: usize = 8192;

/// Something that happened in a run.
#[derive(Debug)]
#[non_exhaustive]
pub struct Update {
    /// The run.
    pub run_id: Arc<str>,
    /// For a step's activity or progress, the attempt that it is part of.
    pub attempt: Option<Attempt>,
    /// What happened.
    pub change: Change,
}

/// See [`Update`].
#[derive(Debug)]
#[non_exhaustive]
pub enum Change {
    /// A line was written to the journal.
    Recorded(Box<Record>),
    /// The agent did something.
    Activity(Activity),
    /// A step said how far it has got. It comes at most about ten times a second.
    Progress(Progress),
    /// The run is saved, and the agent is presenting it.
    Presenting,
    /// Something went wrong that does not change the run's result.
    Warning(String),
}

/// A stream of [`Update`]s, from [`Engine::watch`](crate::Engine::watch).
pub struct Updates {
    receiver: broadcast::Receiver<Arc<Update>>,
    missed: u64,
}

impl Updates {
    /// The next update, or `None` once the engine, its clones and its runs are all gone.
    pub async fn next(&mut self) -> Option<Arc<Update>> {
        loop {
            match self.receiver.recv().await {
                Ok(update) => return Some(update),
                Err(RecvError::Lagged(count)) => self.missed += count,
                Err(RecvError::Closed) => return None,
            }
        }
    }

    /// Whether [`next`](Self::next) would have to wait.
    pub fn is_empty(&self) -> bool {
        self.receiver.is_empty()
    }

    /// How many updates were dropped because this observer was more than 8,192 behind.
    /// The journal misses nothing.
    pub fn missed(&self) -> u64 {
        self.missed
    }
}

/// The queue is made for the first observer, so an engine with none pays nothing.
#[derive(Clone, Default)]
pub(super) struct Observers(Arc<OnceLock<broadcast::Sender<Arc<Update>>>>);

impl Observers {
    pub fn subscribe(&self) -> Updates {
        Updates {
            receiver: self.0.get_or_init(|| broadcast::Sender::new(QUEUE)).subscribe(),
            missed: 0,
        }
    }

    pub fn any(&self) -> bool {
        self.0.get().is_some_and(|sender| sender.receiver_count() > 0)
    }

    pub fn tell(
        &self,
        run_id: &Arc<str>,
        attempt: Option<&Attempt>,
        change: impl FnOnce() -> Change,
    ) {
        if let Some(sender) = self.0.get().filter(|_| self.any()) {
            // The last observer may have just left.
            let _ = sender.send(Arc::new(Update {
                run_id: run_id.clone(),
                attempt: attempt.cloned(),
                change: change(),
            }));
        }
    }
}
