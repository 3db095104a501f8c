//! Ctrl-C, SIGTERM and a closed terminal, which all leave a run resumable.

use std::{
    fs,
    future::poll_fn,
    io::{self, IsTerminal},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::Poll,
};

use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGTERM},
    flag,
};
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::exit;

/// Requests to stop. Once this is dropped, the signals end the process as they usually do.
pub struct Signals {
    streams: Vec<Signal>,
    dropped: Arc<AtomicBool>,
}

impl Signals {
    /// `signalled` is set by the handler itself, so it is never behind a command's exit.
    pub fn listen(signalled: &Arc<AtomicBool>) -> io::Result<Self> {
        // The second Ctrl-C acts inside the handler, so it works while a step blocks the runtime.
        let pressed = Arc::new(AtomicBool::new(false));
        flag::register_conditional_shutdown(SIGINT, exit::UNFINISHED.into(), pressed.clone())?;
        flag::register(SIGINT, pressed)?;

        let mut signals = Self { streams: Vec::new(), dropped: Arc::default() };
        for number in [SIGINT, SIGTERM].into_iter().chain(minds_hangup().then_some(SIGHUP)) {
            flag::register_conditional_default(number, signals.dropped.clone())?;
            flag::register(number, signalled.clone())?;
            signals.streams.push(signal(SignalKind::from_raw(number))?);
        }
        Ok(signals)
    }

    pub async fn next(&mut self) {
        poll_fn(|cx| {
            let arrived = self.streams.iter_mut().any(|stream| stream.poll_recv(cx).is_ready());
            if arrived { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        self.dropped.store(true, Ordering::SeqCst);
    }
}

/// `nohup` starts us with SIGHUP ignored, which a handler would undo. Only Linux tells safe code
/// what is ignored. Elsewhere a terminal on stderr shows that there is no `nohup`.
fn minds_hangup() -> bool {
    let ignored = fs::read_to_string("/proc/self/status").ok().and_then(|status| {
        let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
        u128::from_str_radix(mask.trim(), 16).ok()
    });
    ignored.map_or_else(|| io::stderr().is_terminal(), |mask| mask & (1 << (SIGHUP - 1)) == 0)
}
