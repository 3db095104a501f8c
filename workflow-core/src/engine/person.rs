use std::sync::Arc;

use futures_util::future::BoxFuture;

use crate::agent::Permission;

/// An agent's request for leave, as [`Engine::permissions`](crate::Engine::permissions) gets it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PermissionRequest {
    /// The run.
    pub run_id: Arc<str>,
    /// The step.
    pub node_id: Arc<str>,
    /// What the agent wants to do.
    pub permission: Permission,
}

pub(crate) type Person = Arc<dyn Fn(PermissionRequest) -> BoxFuture<'static, bool> + Send + Sync>;
