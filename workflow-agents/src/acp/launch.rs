//! An agent's command line, environment and session options, as they are put together.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

use serde::Deserialize;
use serde_json::{Map, Value};
use typed_workflow_core::agent::{AgentError, Allow, Session};

use super::Acp;
use crate::{child::AgentChild, program::Program};

pub(super) struct Launch<'a> {
    pub program: Program,
    /// The `_meta` of the request that opens the session.
    pub meta: Option<Map<String, Value>>,
    /// The level, unless that is `all` or none.
    pub held_to: Option<Allow>,
    /// A budget depends on its reports of tokens.
    pub counts_tokens: bool,
    /// The MCP servers of the user's settings, where the profile lists them.
    pub servers: Vec<String>,
    pub cwd: &'a Path,
    /// Private to the conversation.
    dir: &'a Path,
}

impl<'a> Launch<'a> {
    pub async fn prepare(
        acp: &Acp,
        program: Program,
        session: &'a Session,
        dir: &'a Path,
    ) -> Result<Self, AgentError> {
        #[derive(Deserialize)]
        struct Server {
            name: String,
        }
        let held_to = session.demands().allow.filter(|level| *level < Allow::All);
        let restricted = session.role().filter(|role| role.tools.is_restricted());
        let mut servers = Vec::new();
        if let Some(args) =
            acp.profile.lists_servers.filter(|_| held_to.is_some() || restricted.is_some())
        {
            let listing = inquire(acp, &program, args, session).await?;
            let listed: Vec<Server> = serde_json::from_str(&listing).map_err(|error| {
                AgentError::Unfit(format!("cannot list {}'s MCP servers: {error}", acp.name()))
            })?;
            servers.extend(listed.into_iter().map(|server| server.name));
        }
        let counts_tokens = session.demands().tokens;
        let mut launch =
            Self { program, meta: None, held_to, counts_tokens, servers, cwd: session.cwd(), dir };
        (acp.profile.settings)(&mut launch)?;
        if let Some((holding, role)) = acp.profile.holding.as_ref().zip(restricted) {
            (holding.withhold)(&mut launch, role)?;
        }
        if let Some((instruct, role)) = acp.profile.instruct.zip(session.role()) {
            instruct(&mut launch, &role.prompt)?;
        }
        Ok(launch)
    }

    pub fn extend_meta(&mut self, more: Value) {
        let mut meta = Value::from(self.meta.take());
        merge(&mut meta, more);
        self.meta = meta.as_object().cloned();
    }

    pub fn set_variable(&mut self, name: &str, value: impl Into<OsString>) {
        self.program.env.insert(name.into(), value.into());
    }

    /// Adds to the JSON that an environment variable holds.
    pub fn extend_variable(&mut self, name: &str, more: Value) -> Result<(), AgentError> {
        let own = self.program.variable(name).unwrap_or_default();
        let merged = extended(&own.to_string_lossy(), more, name)?;
        self.set_variable(name, merged.to_string());
        Ok(())
    }

    pub fn write(&self, name: &str, content: &str) -> Result<PathBuf, AgentError> {
        let path = self.dir.join(name);
        match fs::write(&path, content) {
            Ok(()) => Ok(path),
            Err(error) => {
                Err(AgentError::Lost(format!("cannot write {}: {error}", path.display())))
            }
        }
    }
}

/// The user's `own` JSON, which is from `source` and may be empty, with `more` added.
pub(super) fn extended(own: &str, more: Value, source: &str) -> Result<Value, AgentError> {
    let mut merged = match own.trim_start_matches('\u{FEFF}').trim() {
        "" => Value::Null,
        own => serde_json::from_str(own).map_err(|error| {
            AgentError::Unfit(format!("{source} must be plain JSON, to be added to: {error}"))
        })?,
    };
    merge(&mut merged, more);
    Ok(merged)
}

fn merge(into: &mut Value, more: Value) {
    match (into, more) {
        (Value::Object(into), Value::Object(more)) => {
            for (key, value) in more {
                merge(into.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(into), Value::Array(more)) => into.extend(more),
        (into, more) => *into = more,
    }
}

/// What the agent's program prints when it is run with `args` alone.
pub(super) async fn inquire(
    acp: &Acp,
    program: &Program,
    args: &[&str],
    session: &Session,
) -> Result<String, AgentError> {
    let mut program = program.clone();
    program.args = args.iter().map(Into::into).collect();
    let name = format!("`{} {}`", acp.program.name.display(), args.join(" "));
    AgentChild::spawn(&name, program.command()?, session)?.output(program.startup_timeout).await
}
