//! A position in a list of tokens. Unlike syn's parser, it can be left anywhere after a mistake.

use proc_macro2::{Delimiter, Group, Span, TokenTree};

use crate::{
    model::Kind,
    names::Name,
    tokens::{as_group, closure_bars, ends_with, is_braced, starts_with, starts_with_key},
};

pub struct Cursor<'a> {
    pub rest: &'a [TokenTree],
    /// The last token taken, which is blamed for anything missing after it.
    pub last: Span,
}

/// Decides whether a `<` opens a list that may hold commas.
#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Type,
    Expression,
}

impl<'a> Cursor<'a> {
    pub fn new(tokens: &'a [TokenTree], before: Span) -> Self {
        Self { rest: tokens, last: before }
    }

    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    /// The next token's span, or else the last one's.
    pub fn span(&self) -> Span {
        self.rest.first().map_or(self.last, TokenTree::span)
    }

    pub fn take(&mut self, count: usize) -> &'a [TokenTree] {
        let (taken, rest) = self.rest.split_at(count.min(self.rest.len()));
        self.rest = rest;
        self.last = taken.last().map_or(self.last, TokenTree::span);
        taken
    }

    /// Takes tokens until `stop` holds for those that are left.
    pub fn take_until(&mut self, stop: impl Fn(&[TokenTree]) -> bool) -> &'a [TokenTree] {
        let count = (0..self.rest.len()).find(|&at| stop(&self.rest[at..]));
        self.take(count.unwrap_or(self.rest.len()))
    }

    pub fn eat(&mut self, operator: &str) -> bool {
        let found = starts_with(self.rest, operator);
        if found {
            self.take(operator.len());
        }
        found
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = matches!(self.rest, [TokenTree::Ident(next), ..] if next == word);
        self.take(usize::from(found));
        found
    }

    pub fn name(&mut self) -> Option<Name> {
        let [TokenTree::Ident(ident), ..] = self.rest else { return None };
        self.take(1);
        Some(Name::new(ident))
    }

    pub fn group(&mut self, delimiter: Delimiter) -> Option<&'a Group> {
        let group = as_group(self.rest.first()?, delimiter)?;
        self.take(1);
        Some(group)
    }

    /// Takes a type, an expression or a closure: up to its comma, or to where that is missing.
    pub fn value(&mut self, syntax: Syntax) -> &'a [TokenTree] {
        let tokens = self.rest;
        let (mut at, mut angles, mut in_return_type) = (0, 0_usize, false);
        while at < tokens.len() {
            let (before, rest) = tokens.split_at(at);
            let in_type = syntax == Syntax::Type || in_return_type || angles > 0;
            let ends = starts_with(rest, ";")
                || angles == 0 && starts_with(rest, ",")
                || angles == 0 && syntax == Syntax::Type && starts_with(rest, "=")
                || at > 0 && !ends_with(before, "'") && starts_item(rest);
            if ends {
                break;
            } else if let Some(bar) = closure_bars(tokens, at) {
                at = bar;
                in_return_type = starts_with(&tokens[bar + 1..], "->");
            } else if starts_with(rest, "->") {
                at += 1;
            } else if starts_with(rest, "<") && (in_type || at == 0 || ends_with(before, "::")) {
                angles += 1;
            } else if starts_with(rest, ">") {
                angles = angles.saturating_sub(1);
            } else if is_braced(&rest[0]) {
                in_return_type = false;
            }
            at += 1;
        }
        self.take(at)
    }
}

/// Whether a key, a node or an edge plainly begins here.
pub fn starts_item(tokens: &[TokenTree]) -> bool {
    match tokens {
        [TokenTree::Ident(kind), TokenTree::Ident(_), body, ..] if is_braced(body) => {
            Kind::named(&kind.to_string()).is_some()
        }
        [TokenTree::Ident(_), rest @ ..] => starts_with_key(tokens) || starts_with(rest, "->"),
        [_, TokenTree::Group(attribute), ..] if starts_with(tokens, "#") => {
            attribute.stream().into_iter().next().is_some_and(|name| name.to_string() == "doc")
        }
        _ => false,
    }
}
