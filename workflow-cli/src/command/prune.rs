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
        let goes = match dry_run {
            true => runs.summary(run_id).map(|run| run.finished && is_old(&run)),
            false => runs.prune(run_id, is_old),
        };
        match goes {
            Ok(true) => {
                report::to_stdout(&(escape::line(run_id) + "\n"))?;
                removed += 1;
            }
            Ok(false) | Err(core::Error::NotFound { .. }) => {}
            Err(error) => {
                report::to_stderr(&report::labelled("kept", &error.to_string()));
                // A bundle that cannot be read is meant to stay. One that cannot be removed is not.
                if runs.summary(run_id).is_ok() {
                    code = exit::FAILED;
                }
            }
        }
    }
    let verb = if dry_run { "would remove" } else { "removed" };
    report::to_stderr(&format!("{verb} {removed} of {} runs\n", ids.len()));
    Ok(code)
}
