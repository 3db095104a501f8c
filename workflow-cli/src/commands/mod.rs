//! The commands. Each gives the process's exit code.

mod drive;
pub mod inspect;
pub mod provenance;
mod roles;
mod setup;
pub mod stop;

use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use tokio::runtime::{Builder, Handle};
use typed_workflow_core::{Answer, Json, Runs, journal::Summary, machine::Definition};

use self::setup::Setup;
use crate::{
    agents::Agents,
    args::{Args, Command, Flags},
    error::Error,
    json_file,
    report::Advisor,
    typed::{Order, Program},
};

/// What every command works with. None of it needs a workflow's type.
pub struct Context {
    pub runs: Runs,
    /// Made absolute, so that it holds wherever the process moves.
    pub runs_dir: PathBuf,
    /// The workflow of this binary, to which `last` refers.
    workflow: Option<&'static Definition>,
    invoked_as: String,
    flags: Flags,
}

pub fn execute(args: Args, program: Program<'_>, agents: &Agents) -> Result<u8, Error> {
    let Args { invoked_as, command, flags } = args;
    let context = &Context::new(Some(program.definition), invoked_as, flags)?;
    let setup = Setup { context, program, agents };
    match command {
        Command::Run { text, input } => {
            let input = read_input(setup.program.definition, text.as_deref(), input.as_deref())?;
            block_on(drive::drive(setup, None, Order::Start(input)))
        }
        Command::Resume { run, retry } => {
            let run = context.summary(&run)?;
            let order = if retry { Order::Retry } else { Order::Resume };
            block_on(drive::drive(setup, Some(&run), order(run.run_id.clone())))
        }
        Command::Answer { run, answer, reason } => {
            let run = context.summary(&run)?;
            let answer = match reason {
                Some(reason) => Answer::choice(answer, reason),
                None => Answer::text(answer),
            };
            block_on(drive::drive(setup, Some(&run), answering(&run, answer)))
        }
        Command::Pause { run } => stop::pause(context, &run),
        Command::Cancel { run, skip_clean_up } => {
            block_on(stop::cancel(context, &run, skip_clean_up, Some(setup)))
        }
        Command::Runs => inspect::runs(context),
        Command::Show { run } => inspect::show(context, &run),
        Command::Graph { run: Some(run), format } => inspect::graph(context, &run, format),
        Command::Graph { run: None, format } => inspect::draw(&(setup.program.graph)(), format),
    }
}

impl Context {
    pub fn new(
        workflow: Option<&'static Definition>,
        invoked_as: String,
        flags: Flags,
    ) -> Result<Self, Error> {
        let runs_dir = flags.runs_dir.clone().or_else(default_runs_dir).ok_or(Error::NoHome)?;
        let runs_dir = std::path::absolute(runs_dir).map_err(Error::Start)?;
        Ok(Self { runs: Runs::on_disk(&runs_dir), runs_dir, workflow, invoked_as, flags })
    }

    pub fn find(&self, pattern: &str) -> Result<String, Error> {
        Ok(self.runs.find(pattern, self.workflow.map(|workflow| workflow.name))?)
    }

    pub fn summary(&self, pattern: &str) -> Result<Summary, Error> {
        Ok(self.runs.summary(&self.find(pattern)?)?)
    }

    /// How to go on with a run. It is empty for a run of another workflow than this binary's.
    fn advice(&self, run: &Summary) -> String {
        let (workflow, runs) = (self.workflow, &self.runs);
        if workflow.is_some_and(|workflow| workflow.name != run.workflow_name) {
            return String::new();
        }
        let runs_dir = self.flags.runs_dir.is_some().then_some(self.runs_dir.as_path());
        Advisor { workflow, runs, program: &self.invoked_as, runs_dir }.advise(run)
    }
}

fn default_runs_dir() -> Option<PathBuf> {
    Some(etcetera::choose_base_strategy().ok()?.state_dir()?.join("typed-workflow/runs"))
}

fn read_input(
    workflow: &Definition,
    text: Option<&str>,
    json: Option<&str>,
) -> Result<Json, Error> {
    let json = json.map(|json| match json.strip_prefix('@').map(Path::new) {
        Some(path) => {
            json_file::read(path).map_err(|cause| Error::InputFile { path: path.into(), cause })
        }
        // `--input "$(cat FILE)"` brings the file's byte order mark along.
        None => {
            serde_json::from_str(json.trim_start_matches('\u{FEFF}')).map_err(Error::InputSyntax)
        }
    });
    Ok(workflow.input.read_input(text, json.transpose()?)?)
}

/// The answer is for the question that `run` shows, even if another process moves on to a new one.
fn answering(run: &Summary, answer: Answer) -> Order {
    let attempt_id = run.last_attempt.as_ref().map_or("", |attempt| &attempt.attempt_id);
    Order::Answer(run.run_id.clone(), answer.to(attempt_id))
}

pub fn block_on(command: impl Future<Output = Result<u8, Error>>) -> Result<u8, Error> {
    if Handle::try_current().is_ok() {
        return Err(Error::NestedRuntime);
    }
    // A run mostly waits, and a thread for each core would only slow the start.
    let runtime = Builder::new_multi_thread().worker_threads(2).enable_all().build();
    let runtime = runtime.map_err(Error::Start)?;
    let code = runtime.block_on(command);
    // A `compute` that was given up on, or a read of the terminal, may never return.
    runtime.shutdown_background();
    code
}
