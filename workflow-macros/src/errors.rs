//! The one sink for mistakes, and the phrases that their messages share.

use std::fmt::Display;

use proc_macro2::{Span, TokenStream, TokenTree};

/// Finding the fix for a mistake takes a search, so their number is bounded.
const MAX_ERRORS: usize = 100;

#[derive(Default)]
pub struct Errors(Vec<syn::Error>);

impl Errors {
    pub fn at(&mut self, span: Span, message: impl Display) {
        self.push(syn::Error::new(span, message));
    }

    /// Underlines all of `tokens`, which must not be empty.
    pub fn over(&mut self, tokens: &[TokenTree], message: impl Display) {
        self.push(syn::Error::new_spanned(TokenStream::from_iter(tokens.to_vec()), message));
    }

    pub fn is_full(&self) -> bool {
        self.0.len() >= MAX_ERRORS
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// One `compile_error!` for each mistake.
    pub fn into_iter(self) -> impl Iterator<Item = TokenStream> {
        self.0.into_iter().map(syn::Error::into_compile_error)
    }

    fn push(&mut self, error: syn::Error) {
        if !self.is_full() {
            self.0.push(error);
        }
    }
}

/// The one candidate that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let mut near: Vec<_> = candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= 4 && candidate.len() <= 64)
        .map(|candidate| (strsim::osa_distance(&word, &candidate.to_lowercase()), candidate))
        .filter(|(distance, candidate)| distance * 3 <= word.len().max(candidate.len()))
        .collect();
    near.sort_unstable();
    near.dedup();
    match near[..] {
        [(best, _), (second, _), ..] if best == second => None,
        [(_, candidate), ..] => Some(candidate),
        [] => None,
    }
}

/// "did you mean `x`?", or else "<lead> `a`, `b` and `c`".
pub fn suggest(word: &str, candidates: &[&str], lead: &str) -> String {
    match nearest(word, candidates.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("{lead} {}", list(candidates)),
    }
}

/// "`a`, `b` and `c`", cut short if it is long.
pub fn list(words: &[impl Display]) -> String {
    const SHOWN: usize = 16;
    let mut parts: Vec<_> = words.iter().take(SHOWN).map(|word| format!("`{word}`")).collect();
    if words.len() > SHOWN {
        parts.push(format!("{} more", words.len() - SHOWN));
    }
    match parts.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => parts.concat(),
    }
}
