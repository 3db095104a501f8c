//! `pause` and `cancel`, which stop any workflow's run, whichever process holds it.

use typed_workflow_core::{self as core, Status, journal::Summary};

use super::{Context, Setup};
use crate::{error::Error, escape, exit, report};

pub fn pause(context: &Context, pattern: &str) -> Result<u8, Error> {
    let run_id = context.find(pattern)?;
    let news = match context.runs.pause(&run_id)? {
        Status::Running => "will pause once its current step has finished".into(),
        status => format!("is already {status}"),
    };
    tell(context, &context.runs.summary(&run_id)?, &news)?;
    Ok(exit::DONE)
}

/// `own` is what it takes to run the `on cancelled` steps of a run that no process holds.
pub async fn cancel(
    context: &Context,
    pattern: &str,
    own: Option<Setup<'_, '_>>,
) -> Result<u8, Error> {
    let run_id = context.find(pattern)?;
    let run = match (context.runs.cancel(&run_id).await, own) {
        (Err(refusal @ core::Error::NeedsCleanUp { .. }), Some(setup)) => {
            let run = context.runs.summary(&run_id)?;
            if run.workflow_name != setup.program.definition.name {
                return Err(refusal.into());
            }
            clean_up(setup, &run).await?
        }
        (cancelled, _) => cancelled?,
    };
    let (news, code) = match run.status {
        Status::Cancelled => ("is cancelled".into(), exit::DONE),
        Status::Running => ("is being cancelled, and has not stopped yet".into(), exit::DONE),
        status => (format!("is {status}, with its clean-up unfinished"), exit::of(status)),
    };
    tell(context, &run, &news)?;
    if code != exit::DONE {
        report::to_stderr(&(report::ending(&run) + &context.advice(&run)));
    }
    Ok(code)
}

async fn clean_up(setup: Setup<'_, '_>, run: &Summary) -> Result<Summary, Error> {
    let mut engine = setup.engine(Some(&run.settings))?;
    // The engine can cancel a run whose directory is gone, so that must not stop us here.
    let homeless = setup.context.flags.cwd.is_none() && !run.settings.cwd.is_dir();
    if !homeless {
        engine = setup.enter(engine, Some(&run.settings))?;
    }
    let (runner, progress) = setup.bind(engine).await?;
    if homeless {
        progress.say("warning: the run's directory is gone, so its clean-up is skipped\n".into());
    }
    Ok(runner.cancel(&run.run_id).await?)
}

fn tell(context: &Context, run: &Summary, news: &str) -> Result<(), Error> {
    report::to_stdout(&match (context.flags.json, context.flags.quiet) {
        (true, _) => report::json::run(run, &context.runs.steps(&run.run_id)?, None),
        (false, true) => String::new(),
        (false, false) => format!("run {} {news}\n", escape::line(&run.run_id)),
    })
}
