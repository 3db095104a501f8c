//! An agent that submits what it was given, for tests and rehearsals.

use std::{collections::HashMap, marker::PhantomData, sync::Arc};

use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    AgentNode, CallNode, Json, Workflow,
    agent::{Agent, AgentError, Conversation, Demands, Session, Turn},
    machine::{Definition, Kind},
};

/// The submissions for each agent node of `W`, in order. Give it to [`Engine::script`].
///
/// They pass through the real validation. A rejected one is followed by the next, and a step that
/// runs out fails. A resumed run carries on where it left off.
///
/// [`Engine::script`]: crate::Engine::script
#[must_use]
pub struct Script<W> {
    submissions: Submissions,
    workflow: PhantomData<fn() -> W>,
}

/// A typed value that JSON cannot hold is kept as its error, and fails its step.
type Submissions = HashMap<String, Vec<Result<Value, String>>>;

impl<W: Workflow> Script<W> {
    /// A script with no submissions.
    pub fn new() -> Self {
        Self { submissions: HashMap::new(), workflow: PhantomData }
    }

    /// Adds the next submission for a node, as in `.submit(Review::verify, output)`.
    #[allow(clippy::needless_pass_by_value, reason = "callers write both in place")]
    pub fn submit<T: Serialize>(mut self, node: AgentNode<W, T>, output: T) -> Self {
        let value = Json::encode(&output).and_then(|json| json.decode());
        let list = self.submissions.entry(node.name.into()).or_default();
        list.push(value.map_err(|error| error.to_string()));
        self
    }

    /// Adds the submissions for the workflow that a `call` node runs.
    #[allow(clippy::needless_pass_by_value, reason = "callers write the node in place")]
    pub fn call<C>(mut self, node: CallNode<W, C>, child: Script<C>) -> Self {
        for (step, list) in child.submissions {
            self.submissions.entry(format!("{}/{step}", node.name)).or_default().extend(list);
        }
        self
    }

    /// Reads `{"review": [first submission, second, ..], "call/node": [..]}`.
    ///
    /// # Errors
    /// If it has another shape, or names a step at which no agent works.
    pub fn from_json(script: Value) -> Result<Self, ScriptError> {
        let Value::Object(script) = script else { return Err(ScriptError::NotAnObject) };
        let mut submissions = HashMap::new();
        for (step, list) in script {
            check_step(W::definition(), &step)?;
            let Value::Array(list) = list else { return Err(ScriptError::NotAList { step }) };
            submissions.insert(step, list.into_iter().map(Ok).collect());
        }
        Ok(Self { submissions, workflow: PhantomData })
    }

    pub(crate) fn into_agent(self) -> Scripted {
        Scripted(Arc::new(self.submissions))
    }
}

impl<W: Workflow> Default for Script<W> {
    fn default() -> Self {
        Self::new()
    }
}

impl<W> Clone for Script<W> {
    fn clone(&self) -> Self {
        Self { submissions: self.submissions.clone(), workflow: PhantomData }
    }
}

fn check_step(mut definition: &'static Definition, step: &str) -> Result<(), ScriptError> {
    let mut names = step.split('/').peekable();
    while let Some(name) = names.next() {
        let kind = definition.nodes.iter().find(|node| node.name == name).map(|node| node.kind);
        match (kind, names.peek()) {
            (Some(kind), None) if kind.is_agent() => return Ok(()),
            (Some(Kind::Call(child)), Some(_)) => definition = child(),
            _ => break,
        }
    }
    let known = definition.nodes.iter().filter_map(|node| match node.kind {
        Kind::Call(_) => Some(format!("{}/..", node.name)),
        kind => kind.is_agent().then(|| node.name.to_owned()),
    });
    Err(ScriptError::UnknownStep {
        step: step.into(),
        workflow: definition.name,
        known: known.collect(),
    })
}

/// Why a script was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message describes its variant and fields")]
pub enum ScriptError {
    #[error(r#"a script is an object of lists, such as {{"review": [first submission, second]}}"#)]
    NotAnObject,

    #[error("`{step}` must be a list of submissions; put [ ] around its value")]
    NotAList { step: String },

    #[error("`{step}` is not an agent step; those of `{workflow}` are [{}]", .known.join(", "))]
    UnknownStep { step: String, workflow: &'static str, known: Vec<String> },
}

/// It keeps no position of its own: the journal says how many submissions each step has had.
#[derive(Clone)]
pub(crate) struct Scripted(Arc<Submissions>);

impl Agent for Scripted {
    type Conversation = Self;

    /// It uses no tool and no model, and spends nothing.
    fn check(&self, _: &Demands) -> Result<(), AgentError> {
        Ok(())
    }

    async fn open(&self, _: &Session) -> Result<Self, AgentError> {
        Ok(self.clone())
    }
}

impl Conversation for Scripted {
    async fn turn(&mut self, turn: &Turn<'_>) -> Result<String, AgentError> {
        let mut last_rejection = String::new();
        while let Some((step, attempt)) = turn.desk.pending() {
            let used = turn.desk.submissions();
            let Some(output) = self.0.get(step).and_then(|list| list.get(used)) else {
                let why = format!("the script ran out of submissions for `{step}` after {used}");
                return Err(AgentError::Failed(why + &last_rejection));
            };
            let unsavable =
                |why| AgentError::Failed(format!("the script's output is not JSON: {why}"));
            let output = output.as_ref().map_err(unsavable)?;
            let mut arguments = json!({ "step": step, "attempt": attempt });
            arguments["output"] = output.clone();
            if let Err(rejection) = turn.submit(&arguments) {
                last_rejection = format!("; the last one was rejected: {rejection}");
            }
        }
        Ok(String::new())
    }

    fn reopened(&self) -> bool {
        true
    }
}
