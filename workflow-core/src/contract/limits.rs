//! Holds an agent to a run's permissions and budgets.

use super::QUOTED;
use crate::{
    agent::{Permission, Role},
    caught::caught_async,
    engine::{PermissionRequest, Step},
    journal::{DecidedBy, Event, PermissionDecided, Settings, Summary},
    text::excerpt,
};

/// Whether the agent may go ahead. The error, which pauses the run, is that nobody can say.
pub(super) async fn decide(
    step: &Step<'_>,
    role: Option<&Role>,
    mut permission: Permission,
) -> Result<bool, String> {
    let ledger = step.ledger;
    let (granted, by) = match (ledger.settings.allow, &ledger.person) {
        _ if role.is_some_and(|role| role.forbids(&permission)) => (false, DecidedBy::Role),
        (Some(allow), _) if permission.needs <= allow => return Ok(true),
        (Some(_), _) => (false, DecidedBy::Allow),
        (None, Some(person)) => {
            let (run_id, node_id) = (ledger.host.run_id.clone(), step.attempt.node_id.clone());
            let request = PermissionRequest { run_id, node_id, permission: permission.clone() };
            let granted = caught_async(async { Ok(person(request).await) }).await;
            (granted.map_err(|why| format!("the handler of permissions {why}"))?, DecidedBy::Person)
        }
        (None, None) => {
            let Permission { needs, tool, detail } = permission;
            return Err(format!(
                "the agent asked to use `{tool}` ({}), and nobody is there to answer; \
                 resume with `--allow {needs}`, or on a terminal",
                excerpt(&detail, 200)
            ));
        }
    };
    permission.detail = excerpt(&permission.detail, QUOTED).into();
    step.note(Event::PermissionDecided(PermissionDecided { permission, granted, by }));
    Ok(granted)
}

/// Why a run may pay for no more, if a budget is spent.
pub(crate) fn spent_budget(run: &Summary) -> Option<String> {
    let Settings { max_cost_usd, max_tokens, .. } = run.settings;
    let (cost, tokens) = (run.usage.cost_usd.unwrap_or(0.0), run.usage.total_tokens);
    match (max_cost_usd, max_tokens) {
        (Some(max), _) if cost >= max => Some(format!(
            "the budget of ${max} is spent (${cost:.4} so far); resume with a higher `--max-cost`"
        )),
        (_, Some(max)) if tokens >= max => Some(format!(
            "the budget of {max} tokens is spent ({tokens} so far); resume with a higher `--max-tokens`"
        )),
        _ => None,
    }
}
