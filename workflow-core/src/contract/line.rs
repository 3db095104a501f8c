//! A run's one conversation: opened when first needed, and again after the agent is lost.

use std::{os::unix::fs::DirBuilderExt, sync::Arc, time::Duration};

use tokio::time::timeout;

use super::wording;
use crate::{
    agent::{
        AgentError, Session, Turn,
        erased::{AnyAgent, AnyConversation},
    },
    blocking::unblock,
    caught::caught_async,
    engine::Ledger,
    journal::{ConversationOpened, Event, History},
};

/// How long an adapter may take to stop a turn, and to close.
const STOP_PATIENCE: Duration = Duration::from_secs(5);
const CLOSE_PATIENCE: Duration = Duration::from_secs(10);

pub(crate) struct Line {
    agent: Option<Arc<dyn AnyAgent>>,
    conversation: Option<Box<dyn AnyConversation>>,
    recap: Option<String>,
    /// The agent failed to start or went away, and has not been back since.
    lost: bool,
}

pub(super) struct Opening {
    pub tool_name: String,
    /// To put before the next prompt.
    pub recap: Option<String>,
}

impl Line {
    pub fn new(agent: Option<Arc<dyn AnyAgent>>) -> Self {
        Self { agent, conversation: None, recap: None, lost: false }
    }

    pub fn has_agent(&self) -> bool {
        self.agent.is_some() && !self.lost
    }

    pub(super) async fn open(&mut self, ledger: &Ledger) -> Result<Opening, AgentError> {
        if self.conversation.is_none() {
            self.lost = true;
            self.conversation = Some(Box::pin(self.connect(ledger)).await?);
            self.lost = false;
        }
        let tool_name = self.conversation()?.tool_name().into();
        Ok(Opening { tool_name, recap: self.recap.take() })
    }

    async fn connect(&mut self, ledger: &Ledger) -> Result<Box<dyn AnyConversation>, AgentError> {
        let agent =
            self.agent.clone().ok_or_else(|| AgentError::Lost("there is no agent".into()))?;
        let (run_id, earlier) = (ledger.host.run_id.clone(), ledger.conversation());
        let dir = ledger.runs.bundle(&run_id).map(|bundle| bundle.join("agent"));
        if let Some(dir) = &dir {
            let made = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(dir);
            made.map_err(|error| {
                AgentError::Lost(format!("cannot make {}: {error}", dir.display()))
            })?;
        }
        let session = Session {
            run_id: run_id.clone(),
            cwd: ledger.host.cwd.to_path_buf(),
            dir,
            earlier: earlier.clone().flatten(),
            launcher: ledger.launcher.clone(),
        };
        let conversation = guarded(agent.open(&session)).await?;
        let history = match earlier {
            None => History::New,
            Some(_) if conversation.reopened() => History::Reopened,
            Some(_) => History::Recap,
        };
        if history == History::Recap {
            let runs = ledger.runs.clone();
            let recap = unblock(move || wording::recap(&runs, &run_id)).await;
            self.recap = Some(recap.map_err(|error| AgentError::Lost(error.to_string()))?);
        }
        let opened = ConversationOpened { key: conversation.key(), history };
        ledger.note(None, Event::ConversationOpened(opened));
        Ok(conversation)
    }

    pub(super) async fn turn(&mut self, turn: &Turn<'_>) -> Result<String, AgentError> {
        let reply = guarded(self.conversation()?.turn(turn)).await;
        if let Err(AgentError::Lost(_)) = reply {
            self.hang_up().await;
        }
        reply
    }

    pub(super) async fn stop(&mut self, turn: &Turn<'_>) {
        let Some(conversation) = &mut self.conversation else { return };
        if !matches!(timeout(STOP_PATIENCE, guarded(conversation.stop(turn))).await, Ok(Ok(()))) {
            self.hang_up().await;
        }
    }

    async fn hang_up(&mut self) {
        self.lost = true;
        self.close().await;
    }

    pub async fn close(&mut self) {
        if let Some(mut conversation) = self.conversation.take() {
            let closing = async {
                conversation.close().await;
                Ok(())
            };
            // Dropping the conversation ends its processes in any case.
            let _ = timeout(CLOSE_PATIENCE, guarded(closing)).await;
        }
    }

    fn conversation(&mut self) -> Result<&mut Box<dyn AnyConversation>, AgentError> {
        self.conversation.as_mut().ok_or_else(|| AgentError::Lost("the agent is gone".into()))
    }
}

/// An adapter may be the user's own code, and its panic must not take the run down.
async fn guarded<T>(call: impl Future<Output = Result<T, AgentError>>) -> Result<T, AgentError> {
    let result = caught_async(async { Ok(call.await) }).await;
    result.unwrap_or_else(|why| Err(AgentError::Lost(format!("the agent's adapter {why}"))))
}
