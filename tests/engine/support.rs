use std::{
    collections::VecDeque,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::Duration,
};

use serde_json::{Value, json};
use tempfile::TempDir;
use typed_workflow::{
    Change, Engine, Report, Updates, Usage, Workflow,
    agent::{Agent, AgentError, Conversation, Session, Turn},
    journal::{Event, Record},
};

/// Each step as `node` if it succeeded, and else as `node:outcome`.
pub fn path<W: Workflow>(report: &Report<W>) -> String {
    let steps = report.steps().unwrap().into_iter().map(|step| match step.outcome {
        Some(typed_workflow::Outcome::Ok) => step.node_id,
        Some(outcome) => format!("{}:{outcome}", step.node_id),
        None => format!("{}:open", step.node_id),
    });
    steps.collect::<Vec<_>>().join(" ")
}

#[track_caller]
pub fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

pub fn error<W>(report: &Report<W>) -> &str {
    report.error.as_deref().unwrap_or("(no error)")
}

/// A scratch directory, with an engine that works in it and keeps its runs under it.
pub fn on_disk() -> (TempDir, Engine) {
    let dir = tempfile::tempdir().unwrap();
    let engine = Engine::on_disk(dir.path().join("runs")).cwd(dir.path());
    (dir, engine)
}

pub fn trace<D: Send + Sync + 'static>(engine: &Engine<D>, run_id: &str) -> PathBuf {
    engine.runs().bundle(run_id).unwrap().join("trace.ndjson")
}

pub async fn recorded(updates: &mut Updates, wanted: impl Fn(&Record) -> bool) {
    loop {
        if matches!(&updates.next().await.unwrap().change, Change::Recorded(record) if wanted(record))
        {
            return;
        }
    }
}

pub async fn started(updates: &mut Updates, node: &str) {
    recorded(updates, |record| {
        matches!(record.event, Event::StepStarted(_))
            && &*record.attempt.as_ref().unwrap().node_id == node
    })
    .await;
}

pub async fn until(mut holds: impl FnMut() -> bool) {
    for _ in 0..6000 {
        if holds() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("it never happened");
}

/// The process id that a command wrote to `file`, once it has.
pub async fn pid_in(file: &Path) -> String {
    let read = || std::fs::read_to_string(file).ok().filter(|text| text.ends_with('\n'));
    until(|| read().is_some()).await;
    read().unwrap().trim().into()
}

pub fn is_alive(pid: &str) -> bool {
    let ps = std::process::Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap();
    ps.stdout.trim_ascii().first().is_some_and(|state| *state != b'Z')
}

/// Notes what actions did, and lets a test hold one up or make it fail. Use it as `deps`.
#[derive(Clone, Default)]
pub struct World {
    effects: Arc<Mutex<Vec<String>>>,
    held: Arc<Mutex<Vec<String>>>,
    broken: Arc<Mutex<Vec<String>>>,
}

impl World {
    pub async fn touch(&self, effect: &str) -> typed_workflow::Result<()> {
        self.effects.lock().unwrap().push(effect.into());
        until(|| !self.held.lock().unwrap().iter().any(|held| held == effect)).await;
        match self.broken.lock().unwrap().iter().any(|broken| broken == effect) {
            true => Err(format!("{effect} is broken").into()),
            false => Ok(()),
        }
    }

    pub fn holding(self, effect: &str) -> Self {
        self.held.lock().unwrap().push(effect.into());
        self
    }

    pub fn breaking(self, effect: &str) -> Self {
        self.broken.lock().unwrap().push(effect.into());
        self
    }

    pub fn mend(&self) {
        self.held.lock().unwrap().clear();
        self.broken.lock().unwrap().clear();
    }

    pub async fn reached(&self, effect: &str) {
        until(|| self.effects.lock().unwrap().iter().any(|seen| seen == effect)).await;
    }

    pub fn effects(&self) -> String {
        self.effects.lock().unwrap().join(" ")
    }
}

/// One thing that a [`Puppet`] does in a turn.
#[derive(Clone)]
pub enum Act {
    Submit(Value),
    /// Submits with these arguments in place of the right ones.
    Misaddress(Value),
    /// Submits under the id of the first attempt that it ever saw.
    Stale(Value),
    Say(&'static str),
    Spend(u64),
    Fail(AgentError),
    Block(Duration),
    Hang,
    Panic,
}

/// An agent written against the public traits, which plays a list of acts for each turn.
#[derive(Clone, Default)]
pub struct Puppet {
    turns: Arc<Mutex<VecDeque<Vec<Act>>>>,
    log: Arc<Mutex<Vec<String>>>,
    first_attempt: Arc<Mutex<Option<String>>>,
    remembers: bool,
    reopened: bool,
}

impl Puppet {
    pub fn new(turns: impl IntoIterator<Item = Vec<Act>>) -> Self {
        Self { turns: Arc::new(Mutex::new(turns.into_iter().collect())), ..Self::default() }
    }

    pub fn remembering(self) -> Self {
        Self { remembers: true, ..self }
    }

    /// The entries of one kind: `open`, `prompt`, `accepted`, `rejected`, `stop` or `close`.
    pub fn saw(&self, kind: &str) -> Vec<String> {
        let log = self.log.lock().unwrap();
        log.iter().filter_map(|entry| Some(entry.strip_prefix(kind)?.trim().into())).collect()
    }

    pub fn order(&self) -> String {
        let log = self.log.lock().unwrap();
        log.iter().map(|entry| entry.split(' ').next().unwrap()).collect::<Vec<_>>().join(" ")
    }

    fn note(&self, entry: String) {
        self.log.lock().unwrap().push(entry);
    }

    fn submit(&self, turn: &Turn<'_>, overrides: Value) {
        let mut arguments = json!({ "step": turn.step(), "attempt": turn.attempt() });
        arguments.as_object_mut().unwrap().extend(overrides.as_object().unwrap().clone());
        self.note(
            turn.submit(&arguments)
                .map_or_else(|why| format!("rejected {why}"), |()| "accepted".into()),
        );
    }
}

impl Agent for Puppet {
    type Conversation = Self;

    async fn open(&self, session: &Session) -> Result<Self, AgentError> {
        self.note("open".into());
        Ok(Self {
            reopened: self.remembers && session.earlier() == Some("thread-1"),
            ..self.clone()
        })
    }
}

impl Conversation for Puppet {
    async fn turn(&mut self, turn: &Turn<'_>) -> Result<String, AgentError> {
        self.note(format!("prompt {}", turn.text()));
        let attempt = turn.attempt().unwrap_or_default().to_owned();
        let first = self.first_attempt.lock().unwrap().get_or_insert(attempt).clone();
        let acts = self.turns.lock().unwrap().pop_front().unwrap_or_default();
        for act in acts {
            match act {
                Act::Submit(output) => self.submit(turn, json!({ "output": output })),
                Act::Misaddress(arguments) => self.submit(turn, arguments),
                Act::Stale(output) => {
                    self.submit(turn, json!({ "attempt": first, "output": output }))
                }
                Act::Say(text) => return Ok(text.into()),
                Act::Spend(tokens) => turn.report_usage(Usage {
                    output_tokens: tokens,
                    total_tokens: tokens,
                    cost_usd: Some(0.25),
                    ..Usage::default()
                }),
                Act::Fail(error) => return Err(error),
                Act::Block(time) => std::thread::sleep(time),
                Act::Hang => std::future::pending().await,
                Act::Panic => panic!("strings cut"),
            }
        }
        Ok(String::new())
    }

    async fn stop(&mut self, turn: &Turn<'_>) -> Result<(), AgentError> {
        self.note("stop".into());
        let late = json!({ "step": "first", "attempt": "late", "output": { "n": 9 } });
        assert!(turn.submit(&late).is_err());
        Ok(())
    }

    async fn close(&mut self) {
        self.note("close".into());
    }

    fn key(&self) -> Option<String> {
        Some("thread-1".into())
    }

    fn reopened(&self) -> bool {
        self.reopened
    }
}
