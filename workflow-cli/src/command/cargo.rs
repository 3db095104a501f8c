//! Has Cargo build a workflow.

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    iter,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::SystemTime,
};

use etcetera::BaseStrategy;
use serde::Deserialize;

use super::{
    Error, Origin, Scope,
    catalog::{self, PROJECT_DIR},
    origin::quoted,
    scaffold, stamp,
};
use crate::commands::provenance::sources_of;

/// The extension of the note, beside a binary, of which files it was built from.
const FILES_RECORD: &str = "files";

/// One binary of one package.
pub struct Build {
    /// What the user calls it.
    title: String,
    package: PathBuf,
    /// `--bin` or `--example`.
    kind: &'static str,
    name: String,
    profile: String,
    /// `None` leaves the choice to Cargo.
    target_dir: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Artifact {
    package_id: String,
    executable: PathBuf,
    fresh: bool,
    /// Only Cargo knows what the build script of a package on this machine depends on.
    #[serde(skip)]
    has_local_script: bool,
}

#[derive(Deserialize)]
struct Message {
    reason: String,
    package_id: String,
}

impl Build {
    /// A file that is no package's binary gets a package of its own, in the user's cache.
    pub fn of_source(source: &Path) -> Result<Self, Error> {
        let (package, name, target_dir) = match catalog::binary_of(source) {
            // Cargo would take two projects' packages for one if they shared a target directory.
            Some((package, name)) if package.ends_with(PROJECT_DIR) => {
                (package.into(), name.into(), Some(package.join("target")))
            }
            Some((package, name)) if Scope::Global.home().is_ok_and(|home| home == package) => {
                (package.into(), name.into(), Some(cache()?.join("target")))
            }
            Some((package, name)) => (package.into(), name.into(), None),
            None => {
                let (origin, mut hasher) = (Origin::ours()?, DefaultHasher::new());
                (source, origin.dependency()).hash(&mut hasher);
                let name = format!("file-{:016x}", hasher.finish());
                let (package, path) = (cache()?.join(&name), quoted(&source.to_string_lossy()));
                let binary = format!("\n[[bin]]\nname = \"{name}\"\npath = {path}\n");
                scaffold::package(&package, &name, &origin, &binary)?;
                (package, name, Some(cache()?.join("target")))
            }
        };
        let title = source.display().to_string();
        Ok(Self { title, package, kind: "--bin", name, profile: "dev".into(), target_dir })
    }

    /// For a binary that `cargo run` started, whose path tells how it was built.
    pub fn of_binary(binary: &Path, package: &Path) -> Option<Self> {
        let (name, dir) = (binary.file_name()?.to_str()?.to_owned(), binary.parent()?);
        let (kind, dir) =
            if dir.ends_with("examples") { ("--example", dir.parent()?) } else { ("--bin", dir) };
        let profile = dir.file_name()?.to_str()?;
        let profile = if profile == "debug" { "dev" } else { profile }.into();
        Some(Self {
            title: name.clone(),
            package: package.into(),
            kind,
            name,
            profile,
            target_dir: None,
        })
    }

    /// Gives the binary, up to date. Cargo's progress is shown only when there is work to expect.
    pub fn run(&self, quiet: bool) -> Result<PathBuf, Error> {
        let expected = self.target_dir.as_ref().map(|dir| dir.join("debug").join(&self.name));
        if let Some(binary) = expected.as_ref().filter(|it| stamp::is_valid(it, &self.package)) {
            return Ok(binary.clone());
        }
        let began = SystemTime::now();
        let mut built =
            self.build(quiet || expected.as_ref().is_some_and(|it| !is_outdated(it)))?;
        // Cargo goes by modification times, and so misses an older file that was moved into place.
        if built.fresh && is_outdated(&built.executable) {
            self.output(self.cargo("clean", true).args(["--package", &built.package_id]))?;
            built = self.build(quiet)?;
        }
        let record = built.executable.with_extension(FILES_RECORD);
        let files = files_of(&built.executable).join(" ");
        fs::write(&record, files).map_err(Error::file("write", &record))?;
        if expected.as_ref() == Some(&built.executable) && !built.has_local_script {
            stamp::save(&built.executable, &self.package, began);
        }
        Ok(built.executable)
    }

    fn build(&self, quiet: bool) -> Result<Artifact, Error> {
        let target = [self.kind, &self.name, "--message-format=json-render-diagnostics"];
        let messages = self.output(self.cargo("build", quiet).args(target))?;
        let lines = || messages.rsplit(|&byte| byte == b'\n');
        let artifact = lines().find_map(|line| serde_json::from_slice(line).ok());
        let artifact: Artifact = artifact.ok_or_else(|| Error::Build(self.title.clone()))?;
        let mut all = lines().filter_map(|line| serde_json::from_slice::<Message>(line).ok());
        let has_local_script = all
            .any(|it| it.reason == "build-script-executed" && it.package_id.starts_with("path+"));
        Ok(Artifact { has_local_script, ..artifact })
    }

    fn cargo(&self, command: &str, quiet: bool) -> Command {
        let mut cargo = Command::new("cargo");
        cargo.args([command, "--profile", &self.profile]).args(quiet.then_some("--quiet"));
        if let Some(dir) = &self.target_dir {
            cargo.arg("--target-dir").arg(dir);
        }
        cargo.current_dir(&self.package).stdin(Stdio::null()).stderr(Stdio::inherit());
        cargo
    }

    fn output(&self, cargo: &mut Command) -> Result<Vec<u8>, Error> {
        let output = cargo.output().map_err(Error::Cargo)?;
        output
            .status
            .success()
            .then_some(output.stdout)
            .ok_or_else(|| Error::Build(self.title.clone()))
    }
}

/// Whether `binary` is missing, or older than a change to one of its source files.
pub fn is_outdated(binary: &Path) -> bool {
    let Ok(built) = fs::metadata(binary).map(|it| (it.mtime(), it.mtime_nsec())) else {
        return true;
    };
    let mut sources = sources_of(binary).into_iter().map(fs::metadata);
    sources.any(|source| source.is_ok_and(|it| (it.ctime(), it.ctime_nsec()) > built))
        || has_other_sources(binary)
}

/// Swapping a folder or a link changes no file's times.
fn has_other_sources(binary: &Path) -> bool {
    let record = fs::read_to_string(binary.with_extension(FILES_RECORD)).unwrap_or_default();
    let (then, now) = (record.split(' ').collect::<Vec<_>>(), files_of(binary));
    // A record of an earlier binary says nothing about this one.
    then.first().copied() == now.first().map(String::as_str) && then != now
}

/// What tells `binary`, and then each of its sources, from another file at the same path.
fn files_of(binary: &Path) -> Vec<String> {
    let files = iter::once(binary.into()).chain(sources_of(binary)).map(fs::metadata);
    files.flatten().map(|it| format!("{}@{}.{}", it.ino(), it.mtime(), it.mtime_nsec())).collect()
}

fn cache() -> Result<PathBuf, Error> {
    let base = etcetera::choose_base_strategy().map_err(|_| Error::NoHome)?;
    Ok(base.cache_dir().join("typed-workflow/builds"))
}
