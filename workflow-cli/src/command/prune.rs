//! `prune`, which removes the runs that ended long ago.

use std::time::Duration;

use typed_workflow_core::{
    self as core,
    journal::{Summary, Timestamp},
};

use crate::{commands::Context, error::Error, escape, exit, report};

pub fn prune(context: &Context, age: Duration, dry_run: bool) -> Result<u8, Error> {
    let (runs, now) = (&context.runs, Timestamp::now());
    let is_old = |run: &Summary| now.since(run.updated_at) >= age;
    let (ids, mut removed, mut code) = (runs.ids()?, 0, exit::DONE);
    for run_id in &ids {
        let due = runs.summary(run_id).map(|run| run.finished && is_old(&run));
        let readable = due.is_ok();
        let goes = match due {
            Ok(true) if !dry_run => runs.prune(run_id, is_old),
            due => due,
        };
        match goes {
            Ok(true) => {
                report::to_stdout(&(escape::line(run_id) + "\n"))?;
                removed += 1;
            }
            Ok(false) | Err(core::Error::NotFound { .. }) => {}
            // A bundle that cannot be read is meant to stay. One that cannot be removed is not.
            Err(error) if readable && !matches!(error, core::Error::Damaged { .. }) => {
                report::to_stderr(&report::labelled("error", &error.to_string()));
                code = exit::FAILED;
            }
            Err(error) => report::to_stderr(&report::labelled("kept", &error.to_string())),
        }
    }
    let verb = if dry_run { "would remove" } else { "removed" };
    report::to_stderr(&format!("{verb} {removed} of {} runs\n", ids.len()));
    Ok(code)
}
