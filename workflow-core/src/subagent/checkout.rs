//! Which files of a git checkout change. It writes nothing there, and takes none of git's locks.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsStr,
    fs::{self, File},
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, Read},
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
    process::Stdio,
};

use tokio::process::Command;

use crate::{blocking::unblock, text::excerpt};

pub(super) struct Snapshot {
    pub root: PathBuf,
    with_untracked: bool,
    status: Status,
    /// Of the files in `status`.
    fingerprints: Vec<Option<u64>>,
}

struct Status {
    /// `None` before the first commit.
    head: Option<String>,
    /// The files that differ from it, relative to the root, and whether each is tracked.
    dirty: BTreeMap<PathBuf, bool>,
}

impl Snapshot {
    /// `None` outside a checkout.
    pub async fn take(dir: &Path, with_untracked: bool) -> Result<Option<Self>, String> {
        let Some(root) = dir.ancestors().find(|dir| dir.join(".git").exists()) else {
            return Ok(None);
        };
        let status = status(root, with_untracked).await?;
        let fingerprints = fingerprints(root, &status).await;
        Ok(Some(Self { root: root.into(), with_untracked, status, fingerprints }))
    }

    /// The files that are not as they were, whether or not the change was committed.
    pub async fn changed(&self) -> Result<BTreeSet<PathBuf>, String> {
        let now = status(&self.root, self.with_untracked).await?;
        let committed = match (&self.status.head, &now.head) {
            (Some(old), Some(new)) if old != new => {
                git(&self.root, &["diff-tree", "-r", "-z", "--name-only", old, new]).await?
            }
            (Some(only), None) | (None, Some(only)) => {
                git(&self.root, &["ls-tree", "-r", "-z", "--name-only", only]).await?
            }
            _ => Vec::new(),
        };
        let mut changed: BTreeSet<_> =
            now.dirty.into_keys().chain(entries(&committed).map(path)).collect();
        // Git calls a file that was already dirty the same, whatever has happened to it since.
        let prints = fingerprints(&self.root, &self.status).await;
        for ((file, old), new) in self.status.dirty.keys().zip(&self.fingerprints).zip(prints) {
            match *old == new {
                true => changed.remove(file),
                false => changed.insert(file.clone()),
            };
        }
        Ok(changed)
    }
}

async fn status(root: &Path, with_untracked: bool) -> Result<Status, String> {
    let untracked = if with_untracked { "-uall" } else { "-uno" };
    let format = ["--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"];
    let listing = git(root, &[&["status", untracked], &format[..]].concat()).await?;
    let mut status = Status { head: None, dirty: BTreeMap::new() };
    for entry in entries(&listing) {
        if let Some(head) = entry.strip_prefix(b"# branch.oid ") {
            status.head = (head != b"(initial)").then(|| String::from_utf8_lossy(head).into());
        }
        let fields = match entry[0] {
            b'1' => 9,
            b'u' => 11,
            b'?' => 2,
            _ => continue,
        };
        let file = entry.splitn(fields, |&byte| byte == b' ').last();
        status.dirty.extend(file.map(|file| (path(file), entry[0] != b'?')));
    }
    Ok(status)
}

async fn git(root: &Path, args: &[&str]) -> Result<Vec<u8>, String> {
    let output = Command::new("git")
        .args(["--no-optional-locks", "-c", "core.fsmonitor=false"])
        .args(args)
        .current_dir(root)
        // A git hook that starts a run sets these for its own checkout.
        .env_remove("GIT_DIR")
        .env_remove("GIT_WORK_TREE")
        .env_remove("GIT_INDEX_FILE")
        .stdin(Stdio::null())
        // Ctrl-C is the run's to handle.
        .process_group(0)
        .kill_on_drop(true)
        .output()
        .await
        .map_err(|error| format!("cannot run git: {error}"))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(format!("`git {}` failed: {}", args[0], excerpt(said.trim(), 1_000)));
    }
    Ok(output.stdout)
}

fn entries(listing: &[u8]) -> impl Iterator<Item = &[u8]> {
    listing.split(|&byte| byte == 0).filter(|entry| !entry.is_empty())
}

fn path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// `None` for a file that is missing or cannot be read.
async fn fingerprints(root: &Path, status: &Status) -> Vec<Option<u64>> {
    let files: Vec<_> =
        status.dirty.iter().map(|(file, &tracked)| (root.join(file), tracked)).collect();
    unblock(move || files.iter().map(|(file, tracked)| fingerprint(file, *tracked).ok()).collect())
        .await
}

fn fingerprint(file: &Path, tracked: bool) -> io::Result<u64> {
    let (metadata, mut hasher) = (fs::symlink_metadata(file)?, DefaultHasher::new());
    metadata.mode().hash(&mut hasher);
    if metadata.is_symlink() {
        fs::read_link(file)?.hash(&mut hasher);
    } else if metadata.is_file() && tracked {
        let (mut file, mut block) = (File::open(file)?, Vec::new());
        while file.by_ref().take(1 << 16).read_to_end(&mut block)? > 0 {
            hasher.write(&block);
            block.clear();
        }
    } else if metadata.is_file() {
        // Untracked files can be data sets, which are too large to read twice a step.
        (metadata.len(), metadata.modified()?).hash(&mut hasher);
    }
    Ok(hasher.finish())
}
