//! The agents that `--agent` can name.

use std::{
    path::{self, Path},
    rc::Rc,
};

use typed_workflow_agents::{Acp, Pi};
use typed_workflow_core::{
    Engine,
    agent::{Agent, Demands},
};

use crate::error::Error;

pub struct Agents(Vec<(&'static str, Rc<dyn Choice>)>);

pub trait Choice {
    /// Looks for the agent without starting it.
    fn is_installed(&self) -> bool;
    fn attach(&self, engine: Engine) -> Engine;
}

impl<A: Agent + Clone> Choice for A {
    fn is_installed(&self) -> bool {
        self.check(&Demands::default()).is_ok()
    }

    fn attach(&self, engine: Engine) -> Engine {
        engine.agent(self.clone())
    }
}

impl Agents {
    pub fn built_in() -> Self {
        let mut agents = Self(Vec::new());
        agents.add("pi", Pi::new());
        Acp::known().for_each(|(name, agent)| agents.add(name, agent));
        agents
    }

    pub fn add(&mut self, name: &'static str, agent: impl Agent + Clone) {
        self.0.retain(|(other, _)| *other != name);
        self.0.push((name, Rc::new(agent)));
    }

    /// The agent that a name or an ACP command line stands for, and what to save with a run so
    /// that it is found again from any directory.
    pub fn find(
        &self,
        name: &str,
        named_by: &'static str,
    ) -> Result<(Rc<dyn Choice>, String), Error> {
        if let Some((_, agent)) = self.0.iter().find(|(known, _)| *known == name) {
            return Ok((agent.clone(), name.into()));
        }
        let unknown =
            || Error::UnknownAgent { named_by, name: name.into(), known: self.names(|_| true) };
        let mut words = shlex::split(name).filter(|words| !words.is_empty()).ok_or_else(unknown)?;
        let is_path = words[0].contains('/');
        if is_path {
            words[0] = path::absolute(&words[0]).map_err(Error::Start)?.display().to_string();
        }
        let agent: Rc<dyn Choice> = match Path::new(&words[0]).ends_with("pi") {
            true => Rc::new(Pi::new().program(&words[0]).args(&words[1..])),
            false => Rc::new(Acp::command(&words[0], &words[1..])),
        };
        if words.len() == 1 && !is_path && !agent.is_installed() {
            return Err(unknown());
        }
        let line = shlex::try_join(words.iter().map(String::as_str)).map_err(|_| unknown())?;
        Ok((agent, line))
    }

    /// The error for a workflow that needs an agent when none is named.
    pub fn none_named(&self, workflow: &'static str) -> Error {
        let mut found = self.names(|agent| agent.is_installed());
        if found.is_empty() {
            found = format!("none (looked for {})", self.names(|_| true));
        }
        Error::NoAgent { workflow, found }
    }

    fn names(&self, wanted: impl Fn(&dyn Choice) -> bool) -> String {
        let agents = self.0.iter().filter(|(_, agent)| wanted(&**agent));
        agents.map(|(name, _)| *name).collect::<Vec<_>>().join(", ")
    }
}
