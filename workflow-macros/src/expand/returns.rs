//! Lets a closure that gives a plain value use both `?` and `return value`.
//!
//! For the sake of `?` it is compiled to return a `Result`, so each `return value` of its own
//! becomes a `break` out of its body. `return Err(..)` and `return Ok(..)` stay as they are.

use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::quote;

use super::code::block;
use crate::tokens::{closure_bars, is_braced, is_word, starts_with, trees};

/// The body as a block whose value is the closure's.
pub fn as_value(body: &TokenStream, span: Span) -> TokenStream {
    match rewrite(body.clone()) {
        Some(body) => {
            let body = block(&body, span);
            quote!('__value: #body)
        }
        None => block(body, span),
    }
}

/// `None` if there is nothing to change.
fn rewrite(body: TokenStream) -> Option<TokenStream> {
    let tokens = trees(body);
    let (mut rewritten, mut has_changed, mut at) = (Vec::new(), false, 0);
    while let Some(token) = tokens.get(at) {
        if let Some(end) = end_of_nested_function(&tokens, at) {
            rewritten.extend_from_slice(&tokens[at..end]);
            at = end;
            continue;
        }
        at += 1;
        let gives_result = || tokens.get(at).is_some_and(|next| is_word(next, &["Ok", "Err"]));
        match token {
            TokenTree::Ident(word) if word == "return" && !gives_result() => {
                rewritten.extend(quote!(break '__value));
                has_changed = true;
            }
            TokenTree::Group(group) if let Some(inner) = rewrite(group.stream()) => {
                let mut changed = Group::new(group.delimiter(), inner);
                changed.set_span(group.span());
                rewritten.push(changed.into());
                has_changed = true;
            }
            _ => rewritten.push(token.clone()),
        }
    }
    has_changed.then(|| rewritten.into_iter().collect())
}

/// If a closure, a `fn` or an async block begins at `at`, the index just past it.
fn end_of_nested_function(tokens: &[TokenTree], at: usize) -> Option<usize> {
    let find = |from: usize, wanted: &dyn Fn(&[TokenTree]) -> bool| {
        (from..tokens.len()).find(|&index| wanted(&tokens[index..]))
    };
    let past_braces = |from| find(from, &|rest| is_braced(&rest[0])).map(|braces| braces + 1);
    if let Some(bar) = closure_bars(tokens, at) {
        if starts_with(&tokens[bar + 1..], "->") {
            return past_braces(bar);
        }
        let end = find(bar, &|rest| starts_with(rest, ",") || starts_with(rest, ";"));
        return Some(end.unwrap_or(tokens.len()));
    }
    match &tokens[at..] {
        [word, TokenTree::Ident(_), ..] if is_word(word, &["fn"]) => past_braces(at),
        [word, rest @ ..] if is_word(word, &["async"]) => {
            let next = rest.iter().find(|next| !is_word(next, &["move"]))?;
            is_braced(next).then(|| past_braces(at))?
        }
        _ => None,
    }
}
