//! The agents that `--agent` can name.

use typed_workflow_agents::Pi;
use typed_workflow_core::{
    Engine,
    agent::{Agent, Demands},
};

use crate::error::Error;

pub struct Agents(Vec<(&'static str, Box<dyn Choice>)>);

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
        Self(vec![("pi", Box::new(Pi::new()))])
    }

    pub fn add(&mut self, name: &'static str, agent: impl Agent + Clone) {
        self.0.retain(|(other, _)| *other != name);
        self.0.push((name, Box::new(agent)));
    }

    pub fn find(&self, name: &str, named_by: &'static str) -> Result<&dyn Choice, Error> {
        let found = self.0.iter().find(|(known, _)| *known == name).map(|(_, agent)| &**agent);
        found.ok_or_else(|| {
            let known = self.names(|_| true);
            Error::UnknownAgent { named_by, name: name.into(), known }
        })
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
