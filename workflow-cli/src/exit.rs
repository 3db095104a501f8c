//! The process's exit codes.

use typed_workflow_core::Status;

pub const DONE: u8 = 0;
pub const FAILED: u8 = 1;
/// Bad usage or input. Nothing was changed.
pub const REFUSED: u8 = 2;
pub const UNFINISHED: u8 = 3;
pub const TIMED_OUT: u8 = 124;
pub const CANCELLED: u8 = 130;

pub fn of(status: Status) -> u8 {
    match status {
        Status::Completed => DONE,
        Status::Failed => FAILED,
        Status::Running | Status::Waiting | Status::Paused | Status::Interrupted => UNFINISHED,
        Status::TimedOut => TIMED_OUT,
        Status::Cancelled => CANCELLED,
    }
}
