//! Agents that speak the Agent Client Protocol, and get the workflow tool through MCP.

mod calls;
mod channel;
mod conversation;
mod dials;
mod launch;
mod meter;
mod open;
mod profile;
mod reply;
mod role;
mod settings;
mod sweeper;
mod wire;

use std::{ffi::OsString, path::PathBuf, time::Duration};

pub use conversation::AcpConversation;
use typed_workflow_core::agent::{Agent, AgentError, Allow, Demands, Role, Session};

use self::profile::{CLAUDE, CODEX, Cost, GEMINI, OPENCODE, OTHER, PROFILES, Profile, QWEN};
use crate::program::{Program, program_options};

/// The known agents load hundreds of megabytes, and several may start at once.
const SLOW_START: Duration = Duration::from_secs(90);

/// A coding agent that speaks the Agent Client Protocol, with the user's own settings and login.
///
/// ```
/// # use typed_workflow_agents::Acp;
/// let codex = Acp::codex();
/// let another = Acp::command("my-agent", ["--acp"]);
/// ```
#[derive(Clone)]
#[must_use]
pub struct Acp {
    program: Program,
    profile: &'static Profile,
}

impl Acp {
    /// Claude Code, through the `claude-agent-acp` on `PATH`.
    pub fn claude() -> Self {
        Self::of(&CLAUDE)
    }

    /// Codex, through the `codex-acp` on `PATH`.
    pub fn codex() -> Self {
        Self::of(&CODEX)
    }

    /// The `opencode` on `PATH`.
    pub fn opencode() -> Self {
        Self::of(&OPENCODE)
    }

    /// Gemini CLI, the `gemini` on `PATH`.
    pub fn gemini() -> Self {
        Self::of(&GEMINI)
    }

    /// Qwen Code, the `qwen` on `PATH`.
    pub fn qwen() -> Self {
        Self::of(&QWEN)
    }

    /// Each of the agents above, with the name that `--agent` takes.
    pub fn known() -> impl Iterator<Item = (&'static str, Self)> {
        PROFILES.into_iter().map(|profile| (profile.name, Self::of(profile)))
    }

    /// Any command that speaks ACP on its standard streams.
    ///
    /// Unless `program` is that of a known agent, nothing shows what it does without asking or
    /// what it reports, so it refuses budgets and every level but [`Allow::All`].
    pub fn command(
        program: impl Into<PathBuf>,
        args: impl IntoIterator<Item: Into<OsString>>,
    ) -> Self {
        let program = program.into();
        let known = PROFILES.into_iter().find(|profile| program.ends_with(profile.program));
        let profile = known.unwrap_or(&OTHER);
        let agent = Self { program: Program::new(program, profile.install), profile }.args(args);
        if known.is_some() { agent.startup_timeout(SLOW_START) } else { agent }
    }

    fn of(profile: &'static Profile) -> Self {
        Self::command(profile.program, profile.args)
    }

    program_options!();

    /// What messages call it.
    fn name(&self) -> String {
        match self.profile.name {
            "" => format!("`{}`", self.program.name.display()),
            name => name.into(),
        }
    }
}

impl Agent for Acp {
    type Conversation = AcpConversation;

    fn check(&self, demands: &Demands) -> Result<(), AgentError> {
        self.program.locate()?;
        let Profile { modes, tokens, cost, .. } = self.profile;
        let lack = match demands.allow {
            Some(level @ (Allow::Read | Allow::Edit)) if modes.below_all.is_none() => format!(
                "cannot be held to `--allow {level}`, since nothing is known of what it does \
                 without asking; give `--allow all`, or no level to answer its requests yourself"
            ),
            _ if demands.tokens && !tokens.are_complete() => {
                "is not known to report all its tokens, so it cannot keep to `--max-tokens`".into()
            }
            _ if demands.cost && *cost == Cost::Unknown => {
                "is not known to report its cost, so it cannot keep to `--max-cost`".into()
            }
            _ => return Ok(()),
        };
        Err(AgentError::Unfit(format!("{} {lack}", self.name())))
    }

    fn check_role(&self, role: &Role) -> Result<(), AgentError> {
        role::obstacle(self.profile, role).map_or(Ok(()), |why| {
            let (agent, role) = (self.name(), &role.name);
            Err(AgentError::Unfit(format!("{agent} cannot be held to the role `{role}`: {why}")))
        })
    }

    async fn open(&self, session: &Session) -> Result<AcpConversation, AgentError> {
        let collided = |why: &str| self.profile.collides.is_some_and(|sign| why.contains(sign));
        match open::open(self, session).await {
            Err(AgentError::Lost(why)) if collided(&why) => {
                Box::pin(open::open(self, session)).await
            }
            opened => opened,
        }
    }
}
