//! Passes on what steps say of their progress. Only the latest figure of each is kept, and it goes
//! out a few times a second, so a step may report as often as it likes.

use std::{
    collections::HashMap,
    mem,
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use super::{Change, Observers};
use crate::{
    blocking::Lock,
    journal::{Attempt, Progress},
    store::Hold,
};

const INTERVAL: Duration = Duration::from_millis(100);

/// The meters of one run's open attempts.
pub(crate) struct Meters {
    run_id: Arc<str>,
    observers: Observers,
    hold: Arc<dyn Hold>,
    state: Lock<State>,
}

#[derive(Default)]
struct State {
    /// By attempt id.
    open: HashMap<Arc<str>, Option<Reading>>,
    changed: bool,
    published: Option<Instant>,
}

struct Reading {
    attempt: Attempt,
    progress: Progress,
    told: bool,
}

/// One attempt's way to report. A task that outlives the attempt keeps nothing of the run alive.
#[derive(Clone)]
pub(crate) struct Meter {
    meters: Weak<Meters>,
    attempt: Attempt,
}

/// Reports count until this is dropped.
pub(super) struct Open(pub Meter);

impl Meters {
    pub(super) fn new(run_id: Arc<str>, observers: Observers, hold: Arc<dyn Hold>) -> Arc<Self> {
        Arc::new(Self { run_id, observers, hold, state: Lock::default() })
    }

    pub(super) fn open(self: &Arc<Self>, attempt: &Attempt) -> Open {
        self.state.lock().open.insert(attempt.attempt_id.clone(), None);
        Open(Meter { meters: Arc::downgrade(self), attempt: attempt.clone() })
    }

    /// Sends out what was held back.
    pub(super) fn flush(&self) {
        self.publish(&mut self.state.lock());
    }

    fn publish(&self, state: &mut State) {
        if !mem::take(&mut state.changed) {
            return;
        }
        state.published = Some(Instant::now());
        let mut all = HashMap::new();
        for Reading { attempt, progress, told } in state.open.values_mut().flatten() {
            if !mem::replace(told, true) {
                self.observers.tell(&self.run_id, Some(attempt), || Change::Progress(*progress));
            }
            all.insert(&*attempt.attempt_id, *progress);
        }
        let json = serde_json::to_vec(&all).ok().filter(|_| !all.is_empty());
        self.hold.post_progress(json.as_deref());
    }
}

impl Meter {
    pub fn report(&self, progress: Progress) {
        let Some(meters) = self.meters.upgrade() else { return };
        let state = &mut *meters.state.lock();
        let Some(reading) = state.open.get_mut(&self.attempt.attempt_id) else { return };
        *reading = Some(Reading { attempt: self.attempt.clone(), progress, told: false });
        state.changed = true;
        // A step that never yields would starve a timer, so the report itself must publish.
        if state.published.is_none_or(|at| at.elapsed() >= INTERVAL) {
            meters.publish(state);
        }
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        if let Some(meters) = self.0.meters.upgrade() {
            let state = &mut *meters.state.lock();
            state.changed |= state.open.remove(&self.0.attempt.attempt_id).flatten().is_some();
        }
    }
}
