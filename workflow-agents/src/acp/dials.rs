//! A session's model and thinking level.

use agent_client_protocol::v1::schema::{
    SessionConfigId, SessionConfigKind, SessionConfigOption, SessionConfigOptionCategory,
    SessionConfigSelectOptions, SessionConfigValueId, SessionId, SetSessionConfigOptionRequest,
};
use serde::Deserialize;
use serde_json::{Value, json};
use typed_workflow_core::agent::AgentError;

use super::wire::{Wire, describe};
use crate::tuner::{Dial, Dials, Reading};

/// An open session, and what it last said about its settings.
pub(super) struct Remote {
    pub wire: Wire,
    pub id: SessionId,
    pub options: Vec<SessionConfigOption>,
    name: String,
    /// For an agent that lists its models outside its options, as Gemini CLI does.
    models: Reading,
}

impl Remote {
    /// `opened` is the answer to the request that opened the session.
    pub fn new(wire: Wire, id: SessionId, name: String, opened: &Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let listed = opened["models"]["availableModels"].as_array().into_iter().flatten();
        let models = Reading {
            current: text(&opened["models"]["currentModelId"]),
            offered: listed.map(|model| (text(&model["modelId"]), text(&model["name"]))).collect(),
        };
        Self { wire, id, options: options(opened), name, models }
    }

    fn option(&self, dial: Dial) -> Option<(SessionConfigId, Reading)> {
        let category = Some(match dial {
            Dial::Model => SessionConfigOptionCategory::Model,
            Dial::Thinking => SessionConfigOptionCategory::ThoughtLevel,
        });
        let option = self.options.iter().find(|option| option.category == category)?;
        let SessionConfigKind::Select(select) = &option.kind else { return None };
        let values: Vec<_> = match &select.options {
            SessionConfigSelectOptions::Ungrouped(values) => values.iter().collect(),
            SessionConfigSelectOptions::Grouped(groups) => {
                groups.iter().flat_map(|group| &group.options).collect()
            }
            _ => return None,
        };
        let offered = values.into_iter().map(|value| {
            let without_provider = value.value.0.split_once('/').map(|(_, model)| model);
            (value.value.to_string(), without_provider.unwrap_or(&value.name).to_owned())
        });
        let current = select.current_value.to_string();
        Some((option.id.clone(), Reading { current, offered: offered.collect() }))
    }
}

impl Dials for Remote {
    fn name(&self) -> &str {
        &self.name
    }

    async fn read(&mut self, dial: Dial) -> Result<Reading, AgentError> {
        Ok(match (self.option(dial), dial) {
            (Some((_, reading)), _) => reading,
            (None, Dial::Model) => self.models.clone(),
            (None, Dial::Thinking) => Reading::default(),
        })
    }

    async fn set(&mut self, dial: Dial, id: &str) -> Result<(), AgentError> {
        let refused = |error| AgentError::Failed(describe(&error));
        if let Some((option, _)) = self.option(dial) {
            let value = SessionConfigValueId::new(id);
            let request = SetSessionConfigOptionRequest::new(self.id.clone(), option, value);
            self.options = options(&self.wire.ask(&request).await?.map_err(refused)?);
        } else if dial == Dial::Model {
            let params = json!({ "sessionId": self.id, "modelId": id });
            self.wire.ask_by_name("session/set_model", params).await?.map_err(refused)?;
            self.models.current = id.into();
        }
        Ok(())
    }
}

/// An option of a kind that is not known here does not hide the others.
fn options(answer: &Value) -> Vec<SessionConfigOption> {
    let listed = answer["configOptions"].as_array().into_iter().flatten();
    listed.filter_map(|option| SessionConfigOption::deserialize(option).ok()).collect()
}
