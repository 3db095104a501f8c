//! Shortening of text that is quoted in a record or a prompt.

use std::borrow::Cow;

/// Keeps the first and last of `max` characters, and says how much stood between them.
pub(crate) fn excerpt(text: &str, max: usize) -> Cow<'_, str> {
    let (head, tail) = (head(text, max.div_ceil(2)), tail(text, max / 2));
    match text.len().saturating_sub(head.len() + tail.len()) {
        0 => text.into(),
        cut => joined(head, cut as u64, tail).into(),
    }
}

pub(crate) fn joined(head: &str, cut_bytes: u64, tail: &str) -> String {
    format!("{head}\n[... {cut_bytes} bytes truncated ...]\n{tail}")
}

pub(crate) fn head(text: &str, chars: usize) -> &str {
    &text[..text.char_indices().nth(chars).map_or(text.len(), |(at, _)| at)]
}

pub(crate) fn tail(text: &str, chars: usize) -> &str {
    &text[text.char_indices().rev().take(chars).last().map_or(text.len(), |(at, _)| at)..]
}
