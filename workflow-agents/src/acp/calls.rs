//! A turn's tool calls: what each is, what it needs and how it ended.

use std::collections::HashMap;

use agent_client_protocol::v1::schema::{ToolCallId, ToolCallStatus, ToolCallUpdate, ToolKind};
use serde_json::json;
use typed_workflow_core::agent::{Activity, Allow, Permission};

use super::profile::Profile;

/// Calls that have not ended. Agents describe one a piece at a time.
pub(super) struct Calls {
    profile: &'static Profile,
    open: HashMap<ToolCallId, Call>,
}

#[derive(Default)]
struct Call {
    /// From [`Profile::tool_of`].
    tool: Option<String>,
    kind: ToolKind,
    title: String,
    paths: String,
    command: String,
    announced: bool,
    asked: bool,
    /// Its output, which may come before its end, has words of [`Profile::blocked`].
    seems_blocked: bool,
}

/// What an update says, beyond that a call goes on.
#[derive(Default)]
pub(super) struct News {
    pub began: Option<Activity>,
    /// A call that the agent stopped without asking.
    pub blocked: Option<Permission>,
    /// A call that changes things or uses the network, and that the agent made without asking.
    pub unasked: Option<Permission>,
}

impl Calls {
    pub fn new(profile: &'static Profile) -> Self {
        Self { profile, open: HashMap::new() }
    }

    /// What a request for permission is about. `None` for the workflow tool.
    pub fn request(&mut self, update: &ToolCallUpdate) -> (Option<Activity>, Option<Permission>) {
        let call = self.open.entry(update.tool_call_id.clone()).or_default();
        call.merge(update, self.profile);
        call.asked = true;
        (call.announce(self.profile), call.permission(self.profile))
    }

    pub fn update(&mut self, update: &ToolCallUpdate) -> News {
        let (profile, status) = (self.profile, update.fields.status);
        let call = self.open.entry(update.tool_call_id.clone()).or_default();
        call.merge(update, profile);
        let report =
            json!([&update.meta, &update.fields.raw_output, &update.fields.content]).to_string();
        call.seems_blocked |= profile.blocked.iter().any(|words| report.contains(words));
        let ended = matches!(status, Some(ToolCallStatus::Completed | ToolCallStatus::Failed));
        let has_input = update.fields.raw_input.as_ref().is_some_and(|input| *input != json!({}));
        let is_known = ended
            || status == Some(ToolCallStatus::InProgress)
            || (has_input && status != Some(ToolCallStatus::Pending));
        let mut news =
            News { began: is_known.then(|| call.announce(profile)).flatten(), ..News::default() };
        if ended
            && let Some(call) = self.open.remove(&update.tool_call_id).filter(|call| !call.asked)
        {
            if status == Some(ToolCallStatus::Failed) {
                news.blocked = call.permission(profile).filter(|_| call.seems_blocked);
            } else if call.has_effects(profile) {
                news.unasked = call.permission(profile);
            }
        }
        news
    }

    /// Whether a call other than the workflow tool's may yet ask for permission.
    pub fn may_ask(&self) -> bool {
        self.open
            .values()
            .any(|call| !call.asked && call.kind != ToolKind::Other && !call.is_ours(self.profile))
    }

    pub fn runs_a_command(&self) -> bool {
        self.open.values().any(|call| call.kind == ToolKind::Execute && !call.is_ours(self.profile))
    }
}

impl Call {
    fn merge(&mut self, update: &ToolCallUpdate, profile: &Profile) {
        let fields = &update.fields;
        // A request about a call of known kind may be of kind `other`, with the model's words as its title.
        if self.kind == ToolKind::Other || fields.kind != Some(ToolKind::Other) {
            self.tool = (profile.tool_of)(update).or(self.tool.take());
            self.kind = fields.kind.unwrap_or(self.kind);
        }
        if let Some(title) = &fields.title {
            self.title.clone_from(title);
        }
        if let Some(places) = fields.locations.as_ref().filter(|places| !places.is_empty()) {
            let paths: Vec<_> = places.iter().map(|place| place.path.to_string_lossy()).collect();
            self.paths = paths.join(", ");
        }
        // A title may be the model's own account of a command.
        if let Some(command) = fields.raw_input.as_ref().and_then(|input| input["command"].as_str())
        {
            self.command = command.into();
        }
    }

    fn is_ours(&self, profile: &Profile) -> bool {
        self.command.is_empty() && self.tool.as_ref().is_some_and(|tool| profile.is_ours(tool))
    }

    /// Its kind is then only what its server claims.
    fn is_mcp(&self) -> bool {
        self.tool.as_ref().is_some_and(|tool| tool.starts_with("mcp_"))
    }

    fn has_effects(&self, profile: &Profile) -> bool {
        match self.kind {
            _ if self.is_mcp() => true,
            ToolKind::Execute => !profile.sandboxed,
            kind => {
                matches!(kind, ToolKind::Edit | ToolKind::Delete | ToolKind::Move | ToolKind::Fetch)
            }
        }
    }

    fn permission(&self, profile: &Profile) -> Option<Permission> {
        let needs = match self.kind {
            _ if self.is_ours(profile) => return None,
            _ if self.is_mcp() => Allow::All,
            ToolKind::Read | ToolKind::Search => Allow::Read,
            ToolKind::Edit | ToolKind::Delete | ToolKind::Move => Allow::Edit,
            _ if self.command.is_empty()
                && self.tool.as_ref().is_some_and(|tool| profile.harmless.contains(&&**tool)) =>
            {
                Allow::Read
            }
            _ => Allow::All,
        };
        Some(Permission { needs, tool: self.name(), detail: self.detail() })
    }

    fn announce(&mut self, profile: &Profile) -> Option<Activity> {
        let detail = if self.is_ours(profile) { String::new() } else { self.detail() };
        (!std::mem::replace(&mut self.announced, true))
            .then(|| Activity::Tool { name: self.name(), detail })
    }

    fn name(&self) -> String {
        let kind = || json!(self.kind).as_str().unwrap_or_default().to_owned();
        self.tool.clone().unwrap_or_else(kind)
    }

    fn detail(&self) -> String {
        let best = match self.kind {
            ToolKind::Execute => &self.command,
            ToolKind::Read | ToolKind::Edit | ToolKind::Delete | ToolKind::Move => &self.paths,
            _ => &self.title,
        };
        if best.is_empty() { &self.title } else { best }.clone()
    }
}
