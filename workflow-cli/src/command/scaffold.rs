//! `init` and `new`. Neither ever changes a file that exists.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use heck::{ToKebabCase, ToUpperCamelCase};

use super::{Error, Origin, Scope, catalog};
use crate::escape;

const TEMPLATE: &str = include_str!("hello.rs.txt");

/// Cargo has folders of the first four names, and the rest are commands, runs and Rust's words.
const RESERVED: &[&str] = &[
    "build",
    "deps",
    "examples",
    "incremental",
    "answer",
    "cancel",
    "list",
    "pause",
    "resume",
    "last",
    "self",
    "string",
];

pub fn init(scope: Scope, origin: Option<Origin>) -> Result<String, Error> {
    let dir = scope.home()?;
    let (manifest, place) = (dir.join("Cargo.toml"), escape::line(&dir.to_string_lossy()));
    match (manifest.exists(), origin) {
        (true, Some(_)) => Err(Error::PackageExists(manifest)),
        (true, None) => Ok(format!("{place} is there already\n")),
        (false, origin) => {
            let origin = origin.map_or_else(Origin::ours, Ok)?;
            create(&dir.join(".gitignore"), "/target/\n")?;
            create(&dir.join("src/lib.rs"), "//! Code that the workflows in bin/ share.\n")?;
            package(&dir, "workflows", &origin, "")?;
            Ok(format!("made {place}\nAdd a workflow with: workflow new NAME{}\n", flag(scope)))
        }
    }
}

pub fn add(scope: Scope, name: &str) -> Result<String, Error> {
    let refuse = |why| Err(Error::BadName { name: name.into(), why });
    let word = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    if !name.starts_with(|c: char| c.is_ascii_alphabetic()) || !name.chars().all(word) {
        return refuse("start with a letter, and use only letters, digits, `-` and `_`");
    }
    if RESERVED.contains(&&*name.to_kebab_case()) {
        return refuse("that word is taken");
    }
    let bin = scope.package().ok_or(Error::NoPackage(flag(scope)))?.join("src/bin");
    let (file, folder) = (bin.join(format!("{name}.rs")), bin.join(name).join("main.rs"));
    if folder.exists() {
        return Err(Error::WorkflowExists(folder));
    }
    if !create(&file, &TEMPLATE.replace("NAME", &name.to_upper_camel_case()))? {
        return Err(Error::WorkflowExists(file));
    }
    let path = escape::line(&file.to_string_lossy());
    Ok(match catalog::find(name.as_ref()) {
        Ok(found) if found != file => {
            format!("made {path}\nHere, `workflow run {name}` runs the project's own `{name}`\n")
        }
        _ => format!("made {path}\nRun it with: workflow run {name}\n"),
    })
}

/// Makes `dir` a package, with `more` at the end of its manifest.
pub fn package(dir: &Path, name: &str, origin: &Origin, more: &str) -> Result<(), Error> {
    if let Some(lock_file) = origin.lock_file() {
        create(&dir.join("Cargo.lock"), &lock_file)?;
    }
    let manifest = format!(
        r#"[package]
name = "{name}"
edition = "2024"
publish = false

[dependencies]
typed-workflow = {}

# This keeps the package out of any workspace around it.
[workspace]

[profile.dev]
debug = "line-tables-only"

[profile.dev.package."*"]
debug = false
{more}"#,
        origin.dependency()
    );
    create(&dir.join("Cargo.toml"), &manifest).map(drop)
}

/// Gives `false` if there is such a file already.
fn create(path: &Path, content: &str) -> Result<bool, Error> {
    let dir = path.parent().unwrap_or(path);
    fs::create_dir_all(dir).map_err(Error::file("make", dir))?;
    let written = File::create_new(path).and_then(|mut file| {
        file.write_all(content.as_bytes()).inspect_err(|_| drop(fs::remove_file(path)))
    });
    match written {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        written => written.map(|()| true).map_err(Error::file("write", path)),
    }
}

fn flag(scope: Scope) -> &'static str {
    if matches!(scope, Scope::Global) { " --global" } else { "" }
}
