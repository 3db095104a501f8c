//! Where an agent's program is, and what it is started with.

use std::{collections::BTreeMap, env, ffi::OsString, path::PathBuf};

use tokio::process::Command;
use typed_workflow_core::agent::AgentError;

/// An agent's program, not yet looked for.
#[derive(Clone)]
pub(crate) struct Program {
    /// A name to look up on `PATH`, or a path.
    pub name: PathBuf,
    pub args: Vec<OsString>,
    pub env: BTreeMap<OsString, OsString>,
    pub inherit_env: bool,
    /// The command that installs it.
    install: &'static str,
}

impl Program {
    pub fn new(name: &str, install: &'static str) -> Self {
        let (args, env) = Default::default();
        Self { name: name.into(), args, env, inherit_env: true, install }
    }

    /// The command that starts it. The path is absolute, so the agent's directory cannot change
    /// which program is meant.
    pub fn command(&self) -> Result<Command, AgentError> {
        let mut command = Command::new(self.locate()?);
        if !self.inherit_env {
            command.env_clear();
        }
        command.args(&self.args).envs(&self.env);
        Ok(command)
    }

    pub fn locate(&self) -> Result<PathBuf, AgentError> {
        let search = self.env.get(&OsString::from("PATH")).cloned().or_else(|| env::var_os("PATH"));
        let found = which::which_in(&self.name, search, env::current_dir().unwrap_or_default());
        found.ok().and_then(|path| std::path::absolute(path).ok()).ok_or_else(|| {
            let is_bare_name = self.name.components().count() == 1;
            let problem = if is_bare_name { "is not on PATH" } else { "is not an executable file" };
            let (name, install) = (self.name.display(), self.install);
            AgentError::Lost(format!("`{name}` {problem}; install it with `{install}`"))
        })
    }
}
