//! The end of an agent's standard error, which usually says why it died.

use std::time::Duration;

use tokio::{io::AsyncReadExt, process::ChildStderr, sync::watch, time::timeout};

const KEPT_BYTES: usize = 2000;

/// How long a dead agent's leftovers may hold the pipe open.
const DRAIN_PATIENCE: Duration = Duration::from_millis(250);

/// Reads a pipe in the background, so that it never fills, and keeps the end.
pub(crate) struct StderrTail(watch::Receiver<Tail>);

#[derive(Default)]
struct Tail {
    bytes: Vec<u8>,
    /// How many came before them.
    dropped: usize,
}

impl StderrTail {
    pub fn follow(mut stderr: ChildStderr) -> Self {
        let (sender, receiver) = watch::channel(Tail::default());
        tokio::spawn(async move {
            let mut chunk = vec![0; 8 << 10];
            loop {
                let read = tokio::select! {
                    read = stderr.read(&mut chunk) => read,
                    () = sender.closed() => return,
                };
                let Ok(length @ 1..) = read else { return };
                sender.send_modify(|tail| {
                    tail.bytes.extend(&chunk[..length]);
                    let excess = tail.bytes.len().saturating_sub(KEPT_BYTES);
                    tail.dropped += tail.bytes.drain(..excess).len();
                });
            }
        });
        Self(receiver)
    }

    /// Waits, briefly, until every process that held the pipe has ended.
    pub async fn drain(&mut self) {
        let _ = timeout(DRAIN_PATIENCE, self.0.wait_for(|_| false)).await;
    }

    /// How many bytes have come so far.
    pub fn position(&self) -> usize {
        let tail = self.0.borrow();
        tail.dropped + tail.bytes.len()
    }

    /// What is kept of the text after a [`position`](Self::position).
    pub fn since(&self, position: usize) -> String {
        let tail = self.0.borrow();
        let bytes = &tail.bytes[position.saturating_sub(tail.dropped)..];
        String::from_utf8_lossy(bytes).trim().to_owned()
    }
}
