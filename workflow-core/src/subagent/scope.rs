//! Which files a subagent may change.

use std::path::{Component, Path, PathBuf};

use crate::machine::Scope;

impl Scope {
    /// Absolute, and with links resolved as far as they exist, which is how git names files.
    pub(super) fn paths(&self, home: &Path) -> Vec<PathBuf> {
        let resolved = |path: PathBuf| {
            let mut known = path.ancestors().filter_map(|start| {
                Some(start.canonicalize().ok()?.join(path.strip_prefix(start).ok()?))
            });
            known.next().unwrap_or_else(|| path.clone()).components().collect()
        };
        match self {
            Self::Nothing => Vec::new(),
            Self::Anything => vec!["/".into()],
            Self::Paths(paths) => paths.iter().map(|path| resolved(home.join(path))).collect(),
        }
    }

    /// For paths that no compiler has seen.
    pub(super) fn check(&self) -> Result<(), String> {
        let Self::Paths(paths) = self else { return Ok(()) };
        let inside = |part: Component<'_>| matches!(part, Component::Normal(_) | Component::CurDir);
        let plain = |path: &str| {
            !path.is_empty() && !path.contains('*') && Path::new(path).components().all(inside)
        };
        match paths.iter().find(|path| !plain(path)) {
            Some(path) => Err(format!(
                "`writes` takes plain paths inside the run's directory, and `{path}` is not one"
            )),
            None => Ok(()),
        }
    }

    /// What the model is told.
    pub(super) fn rule(&self, home: &Path) -> Option<String> {
        match self {
            Self::Anything => None,
            Self::Nothing => {
                Some("In this task you only read. Change no file, not even by a command.".into())
            }
            Self::Paths(_) => {
                let paths = self.paths(home);
                let paths: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
                Some(format!(
                    "In this task you may create and change files only at these paths, also when \
                     you use a command: {}",
                    paths.join(", ")
                ))
            }
        }
    }
}

/// The places in the list of two scopes that could change the same file, the earlier one first.
pub(super) fn clash(scopes: &[Scope], home: &Path) -> Option<(usize, usize)> {
    // Some file systems ignore case.
    let folded = |path: PathBuf| PathBuf::from(path.to_string_lossy().to_lowercase());
    let owned = scopes.iter().enumerate().flat_map(|(owner, scope)| {
        scope.paths(home).into_iter().map(move |path| (folded(path), owner))
    });
    let mut owned: Vec<_> = owned.collect();
    owned.sort();
    // Sorted, whatever lies inside a folder comes straight after it.
    let mut outer = owned.first()?;
    for next in &owned {
        if !next.0.starts_with(&outer.0) {
            outer = next;
        } else if next.1 != outer.1 {
            return Some((outer.1.min(next.1), outer.1.max(next.1)));
        }
    }
    None
}
