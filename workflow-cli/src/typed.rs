//! All that is compiled for a user's workflow type. The rest of the crate sees only these handles.

use std::{marker::PhantomData, pin::Pin};

use serde_json::Value;
use typed_workflow_core::{
    Answer, Control, Engine, Error, Json, Needs, Presentation, Result, Script, ScriptError,
    Workflow,
    journal::{Graph, Summary},
    machine::Definition,
};

type Pending<'a, T> = Pin<Box<dyn Future<Output = T> + 'a>>;

/// Builds the deps and hands them to an engine.
type Bind<'a> = Box<dyn FnOnce(Engine) -> Pending<'a, Result<Box<dyn Runner>>> + 'a>;

/// A workflow whose deps are not built yet.
pub struct Program<'a> {
    pub definition: &'static Definition,
    pub graph: fn() -> Graph,
    pub script: fn(Engine, Value) -> Result<Engine, ScriptError>,
    pub bind: Bind<'a>,
}

impl<'a> Program<'a> {
    pub fn new<W: Workflow + Needs<D>, D: Send + Sync + 'static>(
        deps: impl Future<Output = Result<D>> + 'a,
    ) -> Self {
        Self {
            definition: W::definition(),
            graph: Graph::of::<W>,
            script: |engine, script| Ok(engine.script(Script::<W>::from_json(script)?)),
            bind: Box::new(|engine| {
                Box::pin(async move {
                    Ok(Box::new(Typed::<W, D>(engine.deps(deps.await?), PhantomData)) as _)
                })
            }),
        }
    }
}

/// An engine that is ready for runs of one workflow.
pub trait Runner {
    fn launch(&self, order: Order) -> Pending<'_, Result<Launched, Error>>;
    fn cancel<'a>(&'a self, run_id: &'a str) -> Pending<'a, Result<Summary, Error>>;
}

pub enum Order {
    Start(Json),
    Resume(String),
    Retry(String),
    Answer(String, Answer),
}

pub struct Launched {
    pub control: Control,
    pub stopped: Pending<'static, Result<Stopped, Error>>,
}

pub struct Stopped {
    pub summary: Summary,
    pub presentation: Option<Presentation>,
}

struct Typed<W, D>(Engine<D>, PhantomData<W>);

impl<W: Workflow + Needs<D>, D: Send + Sync + 'static> Runner for Typed<W, D> {
    fn launch(&self, order: Order) -> Pending<'_, Result<Launched, Error>> {
        Box::pin(async move {
            let run = match order {
                Order::Start(input) => {
                    self.0.start::<W>(input.decode().map_err(Error::UnsavableInput)?).await
                }
                Order::Resume(run_id) => self.0.resume::<W>(&run_id).await,
                Order::Retry(run_id) => self.0.retry::<W>(&run_id).await,
                Order::Answer(run_id, answer) => self.0.answer::<W>(&run_id, answer).await,
            }?;
            let control = run.control();
            let stopped = Box::pin(async {
                let report = run.await?;
                Ok(Stopped { summary: report.summary, presentation: report.presentation })
            });
            Ok(Launched { control, stopped })
        })
    }

    fn cancel<'a>(&'a self, run_id: &'a str) -> Pending<'a, Result<Summary, Error>> {
        Box::pin(self.0.cancel::<W>(run_id))
    }
}
