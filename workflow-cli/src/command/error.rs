use std::{
    io,
    path::{Path, PathBuf},
};

use typed_workflow_core as core;

use crate::exit;

/// Why `workflow` did not do its job.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Shared(#[from] crate::error::Error),

    #[error("cannot {verb} {}: {cause}", .path.display())]
    File { verb: &'static str, path: PathBuf, cause: io::Error },

    #[error("there is no home directory for user-wide workflows and their builds; set HOME")]
    NoHome,

    #[error("there is no package for workflows yet; make one with `workflow init{0}`")]
    NoPackage(&'static str),

    #[error("{} exists already; to take typed-workflow from elsewhere, edit it", .0.display())]
    PackageExists(PathBuf),

    #[error("{} exists already", .0.display())]
    WorkflowExists(PathBuf),

    #[error("a workflow cannot be named `{name}`: {why}")]
    BadName { name: String, why: &'static str },

    #[error("there is no workflow `{name}`; {known}")]
    UnknownWorkflow { name: String, known: String },

    #[error("{missing}, and no workflow has that name; {known}")]
    NothingToDraw { missing: core::Error, known: String },

    #[error("{} is not a checkout of typed-workflow", .0.display())]
    NotACheckout(PathBuf),

    #[error(
        "the source that this command was built from is gone; \
         name one with `workflow init --git URL` or `--path DIR`"
    )]
    NoOrigin,

    #[error("cannot run cargo, which builds workflows: {0}; https://rustup.rs installs it")]
    Cargo(io::Error),

    #[error("`{0}` does not build")]
    Build(String),

    #[error(
        "run {0} was started by a program that uses the library, and only that can go on with it"
    )]
    NoProgram(String),

    #[error("{} started run {run_id} and is gone; put it back, or use the workflow's own binary", .path.display())]
    ProgramGone { run_id: String, path: PathBuf },
}

impl Error {
    pub fn file(verb: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File { verb, path: path.into(), cause }
    }

    pub fn exit_code(&self) -> u8 {
        match self {
            Self::Shared(error) => error.exit_code(),
            _ => exit::REFUSED,
        }
    }
}
