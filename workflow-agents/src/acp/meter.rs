//! Turns an agent's reports of tokens and cost into what is new since the last.

use std::mem;

use agent_client_protocol::v1::schema::{SessionUpdate, UsageUpdate};
use serde_json::Value;
use typed_workflow_core::{Usage, agent::Session};

use super::profile::Tokens;
use crate::kept::Kept;

pub(super) struct Meter {
    tokens: Tokens,
    /// The session's cost so far. Agents go on counting when it is reopened.
    cost: Kept<f64>,
    /// This turn's tokens that were reported ahead of its end.
    advanced: u64,
    /// The last request's total. `None` where that was an earlier process's, and may be repeated.
    last_request: Option<u64>,
}

impl Meter {
    pub fn new(session: &Session, tokens: Tokens, reopened: bool) -> Self {
        let cost = Kept::open(session, "cost.json", reopened);
        Self { tokens, cost, advanced: 0, last_request: (!reopened).then_some(0) }
    }

    /// What an update adds.
    pub fn read(&mut self, update: &SessionUpdate) -> Option<Usage> {
        match update {
            SessionUpdate::UsageUpdate(update) => Some(Usage {
                total_tokens: self.request(update.used),
                cost_usd: self.cost(update),
                ..Usage::default()
            }),
            SessionUpdate::AgentMessageChunk(chunk) if self.tokens == Tokens::Chunks => {
                Some(counts(chunk.meta.as_ref()?.get("usage")?))
            }
            // Only a model request leads to a call, so the next total is a new one.
            SessionUpdate::ToolCall(_) => {
                self.last_request = Some(0);
                None
            }
            _ => None,
        }
    }

    /// What the answer to a prompt adds.
    pub fn settle(&mut self, answer: Option<&Value>) -> Option<Usage> {
        let advanced = mem::take(&mut self.advanced);
        let turn = counts(&answer.filter(|_| self.tokens != Tokens::Chunks)?["usage"]);
        Some(Usage { total_tokens: turn.total_tokens.saturating_sub(advanced), ..turn })
    }

    /// Lets a budget stop a long turn. What is in doubt is left for the turn's end.
    fn request(&mut self, total: u64) -> u64 {
        let is_new = self.last_request.replace(total).is_some_and(|last| last != total);
        let total = match self.tokens {
            Tokens::TurnAndRequests { repeated } if is_new || !repeated => total,
            _ => 0,
        };
        self.advanced = self.advanced.saturating_add(total);
        total
    }

    fn cost(&mut self, update: &UsageUpdate) -> Option<f64> {
        let cost = update.cost.as_ref().filter(|cost| cost.currency == "USD")?.amount;
        if cost <= 0.0 || cost == self.cost.value {
            return None;
        }
        let before = mem::replace(&mut self.cost.value, cost);
        self.cost.save();
        // A lower figure is of an agent that has begun to count again.
        Some(if cost > before { cost - before } else { cost })
    }
}

/// Agents differ in whether the input includes the cache, and the output the thinking.
fn counts(usage: &Value) -> Usage {
    let keys =
        ["inputTokens", "outputTokens", "cachedReadTokens", "cachedWriteTokens", "totalTokens"];
    let [input, output, read, written, total] = keys.map(|key| usage[key].as_u64().unwrap_or(0));
    let sum = |counts: &[u64]| counts.iter().copied().fold(0, u64::saturating_add);
    let overlaps = total > 0 && sum(&[input, output, read, written]) > total;
    let input = if overlaps { input.saturating_sub(read) } else { input };
    let prompt = sum(&[input, read, written]);
    let output = output.max(total.saturating_sub(prompt));
    Usage {
        input_tokens: input,
        output_tokens: output,
        cache_read_tokens: read,
        cache_write_tokens: written,
        total_tokens: sum(&[prompt, output]),
        cost_usd: None,
    }
}
