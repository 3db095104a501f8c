//! Finds out whether a subagent changed files that were not its to change.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering},
    },
};

use super::checkout::Snapshot;
use crate::{agent::Role, blocking::Lock, engine::Step, machine::Scope};

/// How many files an error names.
const FILES_NAMED: usize = 20;

type Paths = Vec<PathBuf>;

/// One subagent's checkout, from before it began.
pub(crate) struct Watch {
    before: Snapshot,
    /// Its own paths, and those of every step that has run beside it.
    excused: Arc<Lock<Paths>>,
    writer: bool,
    /// A reader that used no tool which could write is not to blame for what others did.
    could_have_written: AtomicBool,
}

impl Watch {
    /// `None` where there is nothing to find out, or no way to.
    pub async fn begin(
        step: &Step<'_>,
        role: &Role,
        scope: &Scope,
        mut owned: Paths,
        cwd: &Path,
    ) -> Option<Self> {
        let (ledger, node_id) = (step.ledger, &step.attempt.node_id);
        if ledger.scripted || *scope == Scope::Anything || role.tools.are_harmless() {
            return None;
        }
        let kept = ledger.watches.kept.lock().remove(node_id);
        if kept.is_some() && step.place.again.is_some() {
            return kept;
        }
        let bundle = ledger.runs.bundle(&ledger.host.run_id);
        // Runs write their own files, which may lie in the checkout or even around it.
        if let Some(bundle) = bundle.and_then(|bundle| bundle.canonicalize().ok()) {
            let runs = bundle.parent().filter(|runs| !cwd.starts_with(runs));
            owned.push(runs.unwrap_or(&bundle).into());
        }
        let (excused, writer) = (ledger.watches.follow(owned), *scope != Scope::Nothing);
        let unchecked =
            |why: &_| ledger.warn(format!("`{node_id}` is not checked for edits: {why}"));
        let before = Snapshot::take(cwd, writer).await.inspect_err(unchecked).ok()??;
        Some(Self { before, excused, writer, could_have_written: writer.into() })
    }

    pub fn saw_tool_that_can_write(&self) {
        self.could_have_written.store(true, Ordering::Relaxed);
    }

    /// The error names the files.
    pub async fn verify(&self) -> Result<(), String> {
        if !self.could_have_written.load(Ordering::Relaxed) {
            return Ok(());
        }
        let unknown = |why| format!("cannot tell which files the subagent changed: {why}");
        let mut files = self.before.changed().await.map_err(unknown)?;
        let excused = self.excused.lock();
        files.retain(|file| {
            let file = self.before.root.join(file);
            !excused.iter().any(|path| file.starts_with(path))
        });
        if files.is_empty() {
            return Ok(());
        }
        let mut named: Vec<_> =
            files.iter().take(FILES_NAMED).map(|file| file.display().to_string()).collect();
        if files.len() > FILES_NAMED {
            named.push(format!("and {} more", files.len() - FILES_NAMED));
        }
        let fault = match self.writer {
            true => "files outside the subagent's `writes` changed while it ran",
            false => "the subagent may only read, but tracked files changed while it ran commands",
        };
        Err(format!("{fault}: {}. Undo that, or let `writes` cover them", named.join(", ")))
    }

    /// A retry answers for what the attempt before it left, and so may also undo it.
    pub fn keep_for_retry(self, step: &Step<'_>) {
        step.ledger.watches.kept.lock().insert(step.attempt.node_id.clone(), self);
    }
}

/// Tells each of a run's watches who else is writing.
#[derive(Default)]
pub(crate) struct Watches {
    company: Lock<Company>,
    kept: Lock<HashMap<Arc<str>, Watch>>,
}

#[derive(Default)]
struct Company {
    claims: Vec<Weak<Paths>>,
    followers: Vec<Weak<Lock<Paths>>>,
}

impl Watches {
    /// Excuses changes under `paths` for every watch that overlaps the life of the result.
    #[must_use]
    pub fn claim(&self, paths: Paths) -> Arc<Paths> {
        let (paths, company) = (Arc::new(paths), &mut *self.company.lock());
        if !paths.is_empty() {
            company.followers.retain(|follower| {
                follower.upgrade().inspect(|it| it.lock().extend_from_slice(&paths)).is_some()
            });
            company.claims.retain(|claim| claim.strong_count() > 0);
            company.claims.push(Arc::downgrade(&paths));
        }
        paths
    }

    fn follow(&self, mut excused: Paths) -> Arc<Lock<Paths>> {
        let company = &mut *self.company.lock();
        for claim in company.claims.iter().filter_map(Weak::upgrade) {
            excused.extend_from_slice(&claim);
        }
        let excused = Arc::new(Lock::new(excused));
        company.followers.retain(|follower| follower.strong_count() > 0);
        company.followers.push(Arc::downgrade(&excused));
        excused
    }
}
