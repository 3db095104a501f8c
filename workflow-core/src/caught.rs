//! Turns the errors and panics of users' code into messages.

use std::{
    any::Any,
    panic::{AssertUnwindSafe, catch_unwind},
};

use futures_util::FutureExt;

use crate::{BoxError, Result};

pub(crate) fn caught<T>(code: impl FnOnce() -> Result<T>) -> Result<T, String> {
    flatten(catch_unwind(AssertUnwindSafe(code)))
}

pub(crate) async fn caught_async<T>(code: impl Future<Output = Result<T>>) -> Result<T, String> {
    flatten(AssertUnwindSafe(code).catch_unwind().await)
}

fn flatten<T>(result: Result<Result<T>, Box<dyn Any + Send>>) -> Result<T, String> {
    match result {
        Ok(result) => result.map_err(|error| with_causes(&error)),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or_else(|| panic.downcast_ref::<&str>().copied());
            Err(format!("panicked: {}", text.unwrap_or("no message")))
        }
    }
}

pub(crate) fn with_causes(error: &BoxError) -> String {
    let mut message = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()) {
        let cause = cause.to_string();
        if !message.contains(&cause) {
            message = format!("{message}: {cause}");
        }
    }
    message
}
