//! Where an agent's program is, and what it is started with.

use std::{collections::BTreeMap, env, ffi::OsString, path::PathBuf, time::Duration};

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
    pub startup_timeout: Duration,
    /// The command that installs it, or nothing.
    install: &'static str,
}

impl Program {
    pub fn new(name: impl Into<PathBuf>, install: &'static str) -> Self {
        let (args, env) = Default::default();
        let startup_timeout = Duration::from_secs(30);
        Self { name: name.into(), args, env, inherit_env: true, startup_timeout, install }
    }

    /// An environment variable as the program would see it.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        let inherited = || env::var_os(name).filter(|_| self.inherit_env);
        self.env.get(&OsString::from(name)).cloned().or_else(inherited)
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
        let search = self.variable("PATH").or_else(|| env::var_os("PATH"));
        let found = which::which_in(&self.name, search, env::current_dir().unwrap_or_default());
        found.ok().and_then(|path| std::path::absolute(path).ok()).ok_or_else(|| {
            let is_bare_name = self.name.components().count() == 1;
            let problem = if is_bare_name { "is not on PATH" } else { "is not an executable file" };
            let problem = format!("`{}` {problem}", self.name.display());
            AgentError::Unfit(match self.install {
                "" => problem,
                install => format!("{problem}; install it with `{install}`"),
            })
        })
    }
}

/// The builder methods of an adapter that has a `program` field.
macro_rules! program_options {
    () => {
        /// Runs this program instead: a path, or a name on `PATH`.
        pub fn program(mut self, program: impl Into<std::path::PathBuf>) -> Self {
            self.program.name = program.into();
            self
        }

        /// Adds options to the agent's command line.
        pub fn args(mut self, args: impl IntoIterator<Item: Into<std::ffi::OsString>>) -> Self {
            self.program.args.extend(args.into_iter().map(Into::into));
            self
        }

        /// Sets environment variables for the agent and the commands that it runs.
        pub fn envs<Name: Into<std::ffi::OsString>, Value: Into<std::ffi::OsString>>(
            mut self,
            variables: impl IntoIterator<Item = (Name, Value)>,
        ) -> Self {
            let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
            self.program.env.extend(variables);
            self
        }

        /// Gives the agent no environment but what [`envs`](Self::envs) sets.
        pub fn env_clear(mut self) -> Self {
            self.program.inherit_env = false;
            self
        }

        /// How long the agent may take to start. The default is 30 seconds, or 90 for a known ACP agent.
        pub fn startup_timeout(mut self, limit: std::time::Duration) -> Self {
            self.program.startup_timeout = limit;
            self
        }
    };
}

pub(crate) use program_options;
