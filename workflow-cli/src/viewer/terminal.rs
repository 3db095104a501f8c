//! Takes over the terminal, feeds the viewer, and gives the terminal back however that ends.

use std::{
    io, panic,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use ratatui::{
    DefaultTerminal,
    crossterm::{
        cursor::Show,
        event::{self, DisableBracketedPaste, EnableBracketedPaste, Event},
        execute,
    },
    style::Color,
};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::App;

/// How often the viewer looks for news.
const POLL: Duration = Duration::from_millis(250);

pub fn run(app: App<'_>) -> io::Result<()> {
    let signalled = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, signalled.clone())?;
    }
    // ratatui adds a hook around this one, which leaves raw mode and the alternate screen.
    let usual_hook = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        let _ = execute!(io::stdout(), DisableBracketedPaste, Show);
        usual_hook(panic);
    }));
    let ended = ratatui::try_init().and_then(|terminal| serve(terminal, app, &signalled));
    ended.and(execute!(io::stdout(), DisableBracketedPaste)).and(ratatui::try_restore())
}

fn serve(
    mut terminal: DefaultTerminal,
    mut app: App<'_>,
    signalled: &AtomicBool,
) -> io::Result<()> {
    // Pasted text must not pass for keys.
    execute!(io::stdout(), EnableBracketedPaste)?;

    let (mut stale, mut polled) = (true, Instant::now());
    while !app.is_done && !signalled.load(Ordering::Relaxed) {
        if stale && !event::poll(Duration::ZERO)? {
            terminal.draw(|frame| {
                app.draw(frame);
                if !console::colors_enabled() {
                    frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
                }
            })?;
            stale = false;
        }
        if event::poll(POLL.saturating_sub(polled.elapsed()))? {
            match event::read()? {
                Event::Key(key) if !key.is_release() => app.press(key),
                Event::Paste(text) => app.paste(&text),
                _ => {}
            }
            stale = true;
        } else {
            stale |= app.refresh();
            polled = Instant::now();
        }
    }
    Ok(())
}
