//! Puts an agent on the model and the thinking level of a turn, and back on its own afterwards.

use std::{
    collections::{BTreeMap, HashSet},
    fmt,
};

use serde::{Deserialize, Serialize};
use typed_workflow_core::agent::{AgentError, Model, Session};

use crate::kept::Kept;

/// How many of an agent's values an error lists.
const LISTED: usize = 40;

/// An agent's two settings.
pub(crate) trait Dials: Send {
    fn name(&self) -> &str;
    fn read(&mut self, dial: Dial) -> impl Future<Output = Result<Reading, AgentError>> + Send;
    fn set(&mut self, dial: Dial, id: &str) -> impl Future<Output = Result<(), AgentError>> + Send;
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dial {
    Model,
    Thinking,
}

/// Empty for a setting that the agent lacks.
#[derive(Clone, Default)]
pub(crate) struct Reading {
    pub current: String,
    /// Each value's id, and a shorter name that also stands for it unless another shares it.
    pub offered: Vec<(String, String)>,
}

pub(crate) struct Tuner {
    own: Kept<Own>,
    prices: Prices,
}

/// The models that can spend a budget of money. By default, all.
#[derive(Default)]
pub(crate) struct Prices(Option<HashSet<String>>);

/// What the agent chose by itself. A reopened session has forgotten that.
#[derive(Default, Serialize, Deserialize)]
struct Own {
    model: Option<String>,
    /// For each model.
    thinking: BTreeMap<String, String>,
}

impl Tuner {
    /// Tries every choice that the run is known to make.
    pub async fn open(
        session: &Session,
        reopened: bool,
        agent: &mut impl Dials,
        prices: Prices,
    ) -> Result<Self, AgentError> {
        let mut tuner = Self { own: Kept::open(session, "models.json", reopened), prices };
        for model in &session.demands().models {
            tuner.tune(agent, model).await?;
        }
        if session.demands().own_model {
            tuner.tune(agent, &Model::default()).await?;
        }
        Ok(tuner)
    }

    pub async fn tune(&mut self, agent: &mut impl Dials, wanted: &Model) -> Result<(), AgentError> {
        // Until something is chosen the agent is left alone, and may switch as it likes.
        let left_alone = self.own.value.model.is_none() && *wanted == Model::default();
        if left_alone && self.prices.0.is_none() {
            return Ok(());
        }
        let models = agent.read(Dial::Model).await?;
        if left_alone {
            return self.prices.check(agent.name(), &models.current);
        }
        let own = self.own.value.model.get_or_insert_with(|| models.current.clone());
        let model = match &wanted.name {
            Some(name) if name != own => models.find(name, Dial::Model, agent.name())?,
            _ => own.clone(),
        };
        self.prices.check(agent.name(), &model)?;
        if model != models.current {
            // Agents carry a level over to the next model, where it would pass for their own.
            self.think(agent, &models.current, None).await?;
            turn(agent, Dial::Model, &model).await?;
        }
        self.think(agent, &model, wanted.thinking.as_deref()).await
    }

    async fn think(
        &mut self,
        agent: &mut impl Dials,
        model: &str,
        wanted: Option<&str>,
    ) -> Result<(), AgentError> {
        let levels = agent.read(Dial::Thinking).await?;
        if !self.own.value.thinking.contains_key(model) {
            self.own.value.thinking.insert(model.into(), levels.current.clone());
            self.own.save();
        }
        let level = match wanted {
            Some(level) if model.is_empty() => levels.find(level, Dial::Thinking, agent.name())?,
            Some(level) => {
                levels.find(level, Dial::Thinking, &format!("{} on `{model}`", agent.name()))?
            }
            None => self.own.value.thinking[model].clone(),
        };
        if level == levels.current || level.is_empty() {
            return Ok(());
        }
        turn(agent, Dial::Thinking, &level).await
    }
}

/// Agents round a value that they cannot use to one that they can, so it is read back.
async fn turn(agent: &mut impl Dials, dial: Dial, id: &str) -> Result<(), AgentError> {
    let why = match agent.set(dial, id).await {
        Ok(()) => match agent.read(dial).await?.current {
            current if current == id => return Ok(()),
            current => format!("it is on `{current}`"),
        },
        Err(AgentError::Failed(why)) => why,
        Err(other) => return Err(other),
    };
    Err(AgentError::Unfit(format!("{} did not take the {dial} `{id}`: {why}", agent.name())))
}

impl Reading {
    fn find(&self, wanted: &str, dial: Dial, owner: &str) -> Result<String, AgentError> {
        let ids = || self.offered.iter().map(|(id, _)| id.as_str());
        let named = self.offered.iter().filter(|(_, name)| name == wanted);
        let named: Vec<_> = named.map(|(id, _)| id.as_str()).collect();
        Err(AgentError::Unfit(match named[..] {
            _ if ids().any(|id| id == wanted) => return Ok(wanted.into()),
            [id] => return Ok(id.into()),
            [] if self.offered.is_empty() => {
                format!("{owner} has no choice of {dial}, so it cannot honour `{wanted}`")
            }
            [] => format!("{owner} has no {dial} `{wanted}`; it has {}", list(ids().collect())),
            _ => format!("{owner} has several of the {dial} `{wanted}`: {}", list(named)),
        }))
    }
}

fn list(ids: Vec<&str>) -> String {
    match ids.split_at_checked(LISTED) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => ids.join(", "),
    }
}

impl fmt::Display for Dial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Model => "model",
            Self::Thinking => "thinking level",
        })
    }
}

impl Prices {
    pub fn only(priced: HashSet<String>) -> Self {
        Self(Some(priced))
    }

    fn check(&self, agent: &str, model: &str) -> Result<(), AgentError> {
        match &self.0 {
            Some(priced) if !priced.contains(model) => Err(AgentError::Unfit(format!(
                "{agent} knows no price for `{model}`, so it cannot keep to `--max-cost`; give \
                 the model a cost in {agent}'s settings"
            ))),
            _ => Ok(()),
        }
    }
}
