//! Spares `run` the 160 ms that Cargo takes to find that it has nothing to do.
//!
//! A stamp beside the binary sums up all that Cargo looked at when it last vouched for it. Any
//! difference at all sends the question back to Cargo.

use std::{
    collections::{BTreeMap, BTreeSet},
    env, fs,
    hash::{DefaultHasher, Hash, Hasher},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use crate::commands::provenance::sources_of;

/// What steers a build from any folder above a source file.
const SETTINGS: [&str; 7] = [
    "Cargo.toml",
    "Cargo.lock",
    "build.rs",
    ".cargo/config",
    ".cargo/config.toml",
    "rust-toolchain",
    "rust-toolchain.toml",
];

/// A shell changes these as it goes.
const RESTLESS: [&str; 4] = ["_", "OLDPWD", "PWD", "SHLVL"];

/// A file system's clock may be this coarse, so a file that is younger could change unseen.
const SETTLING: Duration = Duration::from_secs(2);

pub fn is_valid(binary: &Path, package: &Path) -> bool {
    let saved = fs::read_to_string(binary.with_extension("stamp"));
    saved.is_ok_and(|saved| Some(saved) == stamp(binary, package, SystemTime::now()))
}

/// For a binary that a build which `began` then has made or approved.
pub fn save(binary: &Path, package: &Path, began: SystemTime) {
    if let Some(stamp) = stamp(binary, package, began) {
        // Without it, Cargo is asked again.
        let _ = fs::write(binary.with_extension("stamp"), stamp);
    }
}

/// `None` unless every input had settled by the time `at`.
fn stamp(binary: &Path, package: &Path, at: SystemTime) -> Option<String> {
    let settled = at.duration_since(UNIX_EPOCH + SETTLING).ok()?.as_secs().cast_signed();
    let (built, mut hasher) = (fs::metadata(binary).ok()?, DefaultHasher::new());
    (built.ino(), built.modified().ok()?, package).hash(&mut hasher);
    for input in inputs(binary, package)? {
        let file = fs::metadata(&input).ok();
        // Cargo watches all that is in a folder, and its own time says nothing of that.
        if file.as_ref().is_some_and(|file| file.ctime() >= settled || file.is_dir()) {
            return None;
        }
        (input, file.map(|file| (file.ino(), file.ctime(), file.ctime_nsec()))).hash(&mut hasher);
    }
    // Any variable may reach the code, through `env!`.
    let variables = env::vars_os().filter(|(name, _)| !RESTLESS.iter().any(|it| name == it));
    variables.collect::<BTreeMap<_, _>>().hash(&mut hasher);
    Some(hasher.finish().to_string())
}

fn inputs(binary: &Path, package: &Path) -> Option<Vec<PathBuf>> {
    let sources = Some(sources_of(binary)).filter(|sources| !sources.is_empty())?;
    let above = sources.iter().flat_map(|source| source.ancestors().skip(1));
    let folders: BTreeSet<_> = above.chain(package.ancestors()).collect();
    let settings = folders.iter().flat_map(|folder| SETTINGS.map(|name| folder.join(name)));
    let home = env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cargo")))?;
    let others = [home.join("config"), home.join("config.toml"), package.join("src/lib.rs")];
    Some(settings.chain(others).chain(sources.iter().cloned()).collect())
}
