//! Keeps text from a run from driving the terminal or passing for our own lines.

use std::fmt::Write;

/// `text` on one line.
pub fn line(text: &str) -> String {
    escaped(text, is_unsafe)
}

/// The start of `text` on one line, at most `columns` wide.
pub fn clipped(text: &str, columns: usize) -> String {
    // The text may be megabytes. Several characters can share a column.
    let end = text.char_indices().nth(columns * 4).map_or(text.len(), |(at, _)| at);
    let head = line(&text[..end]) + if end < text.len() { "…" } else { "" };
    console::truncate_str(&head, columns, "…").into_owned()
}

/// `text` with its line breaks and tabs, and `margin` before each line. It ends with a line break.
pub fn indented(text: &str, margin: &str) -> String {
    let lines = text.lines().map(|line| escaped(line, |c| c != '\t' && is_unsafe(c)));
    lines.map(|line| format!("{margin}{line}\n")).collect()
}

/// The same JSON value, with the unsafe characters that JSON allows in a string spelt out.
pub fn json(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for c in json.chars() {
        match c {
            '\n' => safe.push(c),
            // Valid JSON has these only between tokens.
            '\t' | '\r' => safe.push(' '),
            c if is_unsafe(c) => drop(write!(safe, "\\u{:04x}", u32::from(c))),
            c => safe.push(c),
        }
    }
    safe
}

/// A command as it is typed into a shell.
pub fn command<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    line(&shlex::Quoter::new().allow_nul(true).join(words).unwrap_or_default())
}

fn escaped(text: &str, must_escape: impl Fn(char) -> bool) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if must_escape(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    safe
}

/// Control characters, line and paragraph separators, and whatever reorders bidirectional text.
fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61C}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}
