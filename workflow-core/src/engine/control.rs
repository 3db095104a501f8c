use tokio::sync::watch;

/// Pauses, cancels or interrupts a run of this process, from any task or thread.
#[derive(Clone, Default)]
pub struct Control(watch::Sender<Requests>);

#[derive(Clone, Copy, Default)]
pub(super) struct Requests {
    pub pause: bool,
    pub cancel: bool,
    pub interrupt: bool,
}

impl Control {
    /// Lets the current step finish, then stops the run as `paused`.
    pub fn pause(&self) {
        self.0.send_modify(|requests| requests.pause = true);
    }

    /// Stops the current step and ends the run as `cancelled`, after any `on cancelled` clean-up.
    pub fn cancel(&self) {
        self.0.send_modify(|requests| requests.cancel = true);
    }

    /// Stops the current step and leaves the run `interrupted`, to be resumed.
    pub fn interrupt(&self) {
        self.0.send_modify(|requests| requests.interrupt = true);
    }

    pub(super) fn requests(&self) -> Requests {
        *self.0.borrow()
    }

    /// A step has been cancelled. The clean-up after it runs unless it is asked not to.
    pub(super) fn cancel_served(&self) {
        self.0.send_modify(|requests| (requests.cancel, requests.pause) = (false, false));
    }

    pub(super) async fn until(&self, wanted: impl FnMut(&Requests) -> bool) -> Requests {
        // The sender is `self`, so the channel cannot close.
        self.0.subscribe().wait_for(wanted).await.map(|requests| *requests).unwrap_or_default()
    }
}
