//! The agent traits as objects, so that the engine is compiled once for all agents.

use futures_util::future::BoxFuture;

use super::{Agent, AgentError, Conversation, Demands, Role, Session, Turn};

type Reply<'a, T> = BoxFuture<'a, Result<T, AgentError>>;

pub(crate) trait AnyAgent: Send + Sync {
    fn check(&self, demands: &Demands) -> Result<(), AgentError>;
    fn check_role(&self, role: &Role) -> Result<(), AgentError>;
    fn open<'a>(&'a self, session: &'a Session) -> Reply<'a, Box<dyn AnyConversation>>;
}

pub(crate) trait AnyConversation: Send {
    fn turn<'a>(&'a mut self, turn: &'a Turn<'a>) -> Reply<'a, String>;
    fn stop<'a>(&'a mut self, turn: &'a Turn<'a>) -> Reply<'a, ()>;
    fn close(&mut self) -> BoxFuture<'_, ()>;
    fn tool_name(&self) -> &str;
    fn key(&self) -> Option<String>;
    fn reopened(&self) -> bool;
}

impl<A: Agent> AnyAgent for A {
    fn check(&self, demands: &Demands) -> Result<(), AgentError> {
        Agent::check(self, demands)
    }

    fn check_role(&self, role: &Role) -> Result<(), AgentError> {
        Agent::check_role(self, role)
    }

    fn open<'a>(&'a self, session: &'a Session) -> Reply<'a, Box<dyn AnyConversation>> {
        Box::pin(async { Ok(Box::new(Agent::open(self, session).await?) as _) })
    }
}

impl<C: Conversation> AnyConversation for C {
    fn turn<'a>(&'a mut self, turn: &'a Turn<'a>) -> Reply<'a, String> {
        Box::pin(async { Conversation::turn(self, turn).await })
    }

    fn stop<'a>(&'a mut self, turn: &'a Turn<'a>) -> Reply<'a, ()> {
        Box::pin(async { Conversation::stop(self, turn).await })
    }

    fn close(&mut self) -> BoxFuture<'_, ()> {
        Box::pin(async { Conversation::close(self).await })
    }

    fn tool_name(&self) -> &str {
        Conversation::tool_name(self)
    }

    fn key(&self) -> Option<String> {
        Conversation::key(self)
    }

    fn reopened(&self) -> bool {
        Conversation::reopened(self)
    }
}
