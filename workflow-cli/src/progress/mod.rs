//! All that goes to stderr during a run. A thread of its own writes it, so that a reader who has
//! stopped reading holds up nothing else.

mod view;

use std::{
    backtrace::{Backtrace, BacktraceStatus},
    cell::Cell,
    io, mem, panic,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
        mpsc::{self as blocking, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use tokio::{
    runtime::Builder,
    sync::{mpsc, oneshot},
};
use typed_workflow_core::Updates;

use self::view::View;
use crate::{escape, report};

/// How long stderr may take nothing before what is left for it is given up.
const PATIENCE: Duration = Duration::from_secs(1);

const FRAME: Duration = Duration::from_millis(100);

/// How much may gather for one write while more updates are waiting.
const BATCH: usize = 4096;

/// Dropping it waits for what is still to be written.
pub struct Progress {
    messages: mpsc::UnboundedSender<Message>,
    quiet: bool,
    writes: Arc<AtomicU64>,
    /// The count of writes at which stderr was last found stalled.
    stalled_at: Cell<Option<u64>>,
    usual_hook: Option<PanicHook>,
}

type PanicHook = Box<dyn Fn(&panic::PanicHookInfo<'_>) + Send + Sync>;

enum Message {
    Text(String),
    /// Takes the live line down, and is done when the sender is dropped.
    Flush(blocking::Sender<()>),
    /// Whether the live line must stay down.
    Still(bool),
    /// Is done when the sender is dropped.
    Written(oneshot::Sender<()>),
}

/// Keeps the live line from overwriting a prompt, until it is dropped.
pub struct Still<'a>(&'a Progress);

impl Drop for Still<'_> {
    fn drop(&mut self) {
        let _ = self.0.messages.send(Message::Still(false));
    }
}

impl Progress {
    pub fn start(updates: Updates, quiet: bool) -> io::Result<Self> {
        let (messages, inbox) = mpsc::unbounded_channel();
        let writes = Arc::new(AtomicU64::new(0));
        // With a clock of its own, the live line moves even while a step blocks the run's threads.
        let (runtime, count) =
            (Builder::new_current_thread().enable_time().build()?, writes.clone());
        thread::Builder::new()
            .spawn(move || runtime.block_on(show(View::new(quiet), updates, inbox, &count)))?;
        // A panic that aborts must be written before the hook returns.
        let usual_hook = cfg!(panic = "unwind").then(|| relay_panics(messages.clone()));
        Ok(Self { messages, quiet, writes, stalled_at: Cell::new(None), usual_hook })
    }

    /// Writes text that is already escaped, after all that has happened so far.
    pub fn say(&self, text: String) {
        let _ = self.messages.send(Message::Text(text));
    }

    /// As [`say`](Self::say), unless progress is turned off.
    pub fn remark(&self, text: String) {
        if !self.quiet {
            self.say(text);
        }
    }

    pub fn hold_still(&self) -> Still<'_> {
        let _ = self.messages.send(Message::Still(true));
        Still(self)
    }

    /// Completes when all that was said is on the screen.
    pub async fn written(&self) {
        let (done, written) = oneshot::channel();
        let _ = self.messages.send(Message::Written(done));
        let _ = written.await;
    }

    /// Waits until all is written, for as long as stderr keeps taking it.
    pub fn flush(&self) {
        let (done, flushed) = blocking::channel();
        let _ = self.messages.send(Message::Flush(done));
        loop {
            let writes = Some(self.writes.load(Ordering::Relaxed));
            if self.stalled_at.get() == writes
                || flushed.recv_timeout(PATIENCE) != Err(RecvTimeoutError::Timeout)
            {
                return;
            }
            self.stalled_at.set(writes);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.flush();
        if let Some(hook) = self.usual_hook.take().filter(|_| !thread::panicking()) {
            panic::set_hook(hook);
        }
    }
}

/// A step's panic may quote a model, and the usual hook would write that straight to stderr.
fn relay_panics(messages: mpsc::UnboundedSender<Message>) -> PanicHook {
    let usual_hook = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        let mut text = panic.to_string();
        let backtrace = Backtrace::capture();
        if backtrace.status() == BacktraceStatus::Captured {
            text += &format!("\n{backtrace}");
        }
        let _ = messages.send(Message::Text(escape::indented(&text, "  | ")));
    }));
    usual_hook
}

async fn show(
    mut view: View,
    mut updates: Updates,
    mut inbox: mpsc::UnboundedReceiver<Message>,
    writes: &AtomicU64,
) {
    let mut missed = 0;
    loop {
        let (mut flushed, mut written) = (None, None);
        tokio::select! {
            biased;
            Some(update) = updates.next() => {
                view.skip(updates.missed() - mem::replace(&mut missed, updates.missed()));
                view.apply(&update);
            }
            message = inbox.recv() => match message {
                Some(Message::Text(text)) => view.print(&text),
                Some(Message::Flush(done)) => {
                    view.go_idle();
                    flushed = Some(done);
                }
                Some(Message::Still(still)) => view.still = still,
                Some(Message::Written(done)) => written = Some(done),
                None => return,
            },
            () = tokio::time::sleep(FRAME), if view.is_live() => {}
        }
        if flushed.is_some() || written.is_some() || updates.is_empty() || view.unwritten() >= BATCH
        {
            report::to_stderr(&view.frame());
            writes.fetch_add(1, Ordering::Relaxed);
        }
    }
}
