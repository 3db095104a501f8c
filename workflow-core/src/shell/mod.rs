//! Shell steps.

mod result;

pub use result::ShellResult;
