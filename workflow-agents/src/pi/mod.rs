//! The pi coding agent, driven through its RPC mode.

mod conversation;
mod extensions;
mod record;
mod reply;
mod role;
mod rpc;

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    time::Duration,
};

pub use conversation::PiConversation;
use typed_workflow_core::agent::{Agent, AgentError, Demands, Role, Session};

use self::{extensions::Extensions, record::State, rpc::Rpc};
use crate::{child::AgentChild, program::Program};

const INSTALL: &str = "npm install -g --ignore-scripts @earendil-works/pi-coding-agent";

/// The pi coding agent, with the user's own settings, login and extensions.
///
/// ```
/// # use typed_workflow_agents::Pi;
/// let pi = Pi::new().args(["--thinking", "high"]);
/// ```
#[derive(Clone)]
#[must_use]
pub struct Pi {
    program: Program,
    startup_timeout: Duration,
}

impl Pi {
    /// The `pi` on `PATH`.
    pub fn new() -> Self {
        Self { program: Program::new("pi", INSTALL), startup_timeout: Duration::from_secs(30) }
    }

    /// Runs this program instead: a path, or a name on `PATH`.
    pub fn program(mut self, program: impl Into<PathBuf>) -> Self {
        self.program.name = program.into();
        self
    }

    /// Adds options to pi's command line. The mode and the session are not yours to set.
    pub fn args(mut self, args: impl IntoIterator<Item: Into<OsString>>) -> Self {
        self.program.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Sets environment variables for pi and the commands that it runs.
    pub fn envs(
        mut self,
        variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        self.program.env.extend(variables);
        self
    }

    /// Gives pi no environment but what [`envs`](Self::envs) sets.
    pub fn env_clear(mut self) -> Self {
        self.program.inherit_env = false;
        self
    }

    /// How long pi may take to start. The default is 30 seconds.
    pub fn startup_timeout(mut self, limit: Duration) -> Self {
        self.startup_timeout = limit;
        self
    }
}

impl Default for Pi {
    fn default() -> Self {
        Self::new()
    }
}

impl Agent for Pi {
    type Conversation = PiConversation;

    fn check(&self, _demands: &Demands) -> Result<(), AgentError> {
        self.program.locate().map(drop)
    }

    fn check_role(&self, role: &Role) -> Result<(), AgentError> {
        role::check(&self.program.args, role)
    }

    async fn open(&self, session: &Session) -> Result<PiConversation, AgentError> {
        let unwritable = |error| AgentError::Lost(format!("could not write pi's files: {error}"));
        let dir = session.dir().map(std::path::absolute).transpose().map_err(unwritable)?;
        let extensions = Extensions::write(dir.as_deref()).map_err(unwritable)?;

        let mut command = self.program.command()?;
        command.args(["--mode", "rpc"]).args(extensions.args());
        command.args(role::args(session, &extensions.dir).map_err(unwritable)?);
        if let Some(dir) = &dir {
            command.arg("--session-dir").arg(dir);
            if let Some(id) = session.earlier().and_then(|key| saved_session_id(key, dir)) {
                command.args(["--session-id", id]);
            }
        } else {
            command.arg("--no-session");
        }

        let mut rpc = Rpc::new(AgentChild::spawn("pi", command, session)?, extensions);
        let state = rpc.start(self.startup_timeout).await?;
        let key = session_key(&state);
        let reopened =
            key.is_some() && key.as_deref() == session.earlier() && state.message_count > 0;
        Ok(PiConversation::new(rpc, key, reopened))
    }
}

/// `<id>/<file name>`. The id alone is not enough: where pi cannot use the file, as after a change
/// of working directory, it starts an empty session under the same id.
fn session_key(state: &State) -> Option<String> {
    let file = state.session_file.as_deref()?.file_name()?.to_str()?;
    Some(format!("{}/{file}", state.session_id))
}

fn saved_session_id<'a>(key: &'a str, dir: &Path) -> Option<&'a str> {
    let (id, file) = key.split_once('/')?;
    dir.join(file).is_file().then_some(id)
}
