//! A subagent's `writes`. Its paths are literals, so that two writers can be compared now.

use proc_macro2::{Delimiter, TokenTree};

use super::text;
use crate::{
    errors::Errors,
    model::Writes,
    tokens::{as_group, is_word, starts_with, trees},
};

const USAGE: &str = "`writes` is `true`, or a list of literal paths such as `[\"src/api\"]`";

/// `None` for a subagent that only reads.
pub fn parse(tokens: &[TokenTree], errors: &mut Errors) -> Option<Writes> {
    let list = match tokens {
        [word] if is_word(word, &["true"]) => return Some(Writes::Anything),
        [word] if is_word(word, &["false"]) => return None,
        [list] => as_group(list, Delimiter::Bracket).map(|list| trees(list.stream())),
        _ => None,
    };
    let Some(list) = list else {
        errors.over(tokens, USAGE);
        return None;
    };
    let mut paths = Vec::new();
    for item in list
        .split(|token| starts_with(std::slice::from_ref(token), ","))
        .filter(|item| !item.is_empty())
    {
        match text::literal(item).ok_or(USAGE).and_then(|literal| plain(&literal.value())) {
            Ok(path) if path.is_empty() => return Some(Writes::Anything),
            Ok(path) => paths.push(path),
            Err(message) => errors.over(item, message),
        }
    }
    (!paths.is_empty()).then_some(Writes::Paths(paths))
}

/// Without `.` and spare slashes. Empty for the run's directory itself.
fn plain(path: &str) -> Result<String, &'static str> {
    let parts: Vec<_> = path.split('/').filter(|part| !["", "."].contains(part)).collect();
    if path.contains(['*', '?', '{', '}']) {
        Err(
            "a path in `writes` has no patterns or holes; name a file, or a folder for all that is in it",
        )
    } else if path.is_empty() || path.starts_with(['/', '~']) || parts.contains(&"..") {
        Err(
            "a path in `writes` is relative to the run's directory and stays inside it, as `src/api` does",
        )
    } else {
        Ok(parts.join("/"))
    }
}
