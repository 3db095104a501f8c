//! Questions about raw tokens.
//!
//! The Rust inside a workflow is never parsed: an editor sends it half-typed, and rustc has the
//! better messages. These functions find only where it ends and which names it mentions.

use proc_macro2::{Delimiter, Group, Ident, Spacing, Span, TokenStream, TokenTree};

pub fn trees(stream: TokenStream) -> Vec<TokenTree> {
    stream.into_iter().collect()
}

pub fn stream(tokens: &[TokenTree]) -> TokenStream {
    tokens.iter().cloned().collect()
}

/// The span of the first token.
pub fn span_of(tokens: &TokenStream) -> Span {
    tokens.clone().into_iter().next().map_or_else(Span::call_site, |token| token.span())
}

/// A span that errors point at `place` with, but that lints and suggestions know to be generated.
pub fn generated_at(place: Span) -> Span {
    Span::call_site().located_at(place)
}

/// Whether `tokens` begin with this operator.
pub fn starts_with(tokens: &[TokenTree], operator: &str) -> bool {
    operator.char_indices().all(|(at, wanted)| match tokens.get(at) {
        Some(TokenTree::Punct(punct)) => {
            punct.as_char() == wanted
                && (at + 1 == operator.len() || punct.spacing() == Spacing::Joint)
        }
        _ => false,
    })
}

pub fn ends_with(tokens: &[TokenTree], operator: &str) -> bool {
    let start = tokens.len().checked_sub(operator.len());
    start.is_some_and(|start| starts_with(&tokens[start..], operator))
}

pub fn is_word(token: &TokenTree, words: &[&str]) -> bool {
    matches!(token, TokenTree::Ident(ident) if words.contains(&ident.to_string().as_str()))
}

pub fn as_group(token: &TokenTree, delimiter: Delimiter) -> Option<&Group> {
    match token {
        TokenTree::Group(group) if group.delimiter() == delimiter => Some(group),
        _ => None,
    }
}

pub fn is_braced(token: &TokenTree) -> bool {
    as_group(token, Delimiter::Brace).is_some()
}

/// Whether `tokens` begin with `name:`.
pub fn starts_with_key(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [TokenTree::Ident(_), rest @ ..] if starts_with(rest, ":") && !starts_with(rest, "::"))
}

/// Looks inside the invisible group that another macro puts round a `$fragment`.
pub fn visible(tokens: &[TokenTree]) -> Vec<TokenTree> {
    match tokens {
        [TokenTree::Group(group)] if group.delimiter() == Delimiter::None => {
            visible(&trees(group.stream()))
        }
        _ => tokens.to_vec(),
    }
}

/// The last segment of a type that is a path: `Option` for `std::option::Option<_>`.
pub fn type_name(ty: &[TokenTree]) -> Option<String> {
    let in_path = |token: &TokenTree| match token {
        TokenTree::Punct(punct) => punct.as_char() == ':',
        other => matches!(other, TokenTree::Ident(_)),
    };
    visible(ty).into_iter().take_while(in_path).last().map(|segment| segment.to_string())
}

/// Visits every token with the number of groups round it, without recursion.
pub fn walk(stream: TokenStream) -> impl Iterator<Item = (usize, TokenTree)> {
    let mut open = vec![stream.into_iter()];
    std::iter::from_fn(move || {
        loop {
            let Some(token) = open.last_mut()?.next() else {
                open.pop();
                continue;
            };
            let depth = open.len() - 1;
            if let TokenTree::Group(group) = &token {
                open.push(group.stream().into_iter());
            }
            return Some((depth, token));
        }
    })
}

pub fn idents(stream: TokenStream) -> impl Iterator<Item = Ident> {
    walk(stream).filter_map(|(_, token)| match token {
        TokenTree::Ident(ident) => Some(ident),
        _ => None,
    })
}

/// If a closure's `|parameters|` open at `tokens[at]`, the index of their closing bar.
pub fn closure_bars(tokens: &[TokenTree], at: usize) -> Option<usize> {
    let (before, rest) = tokens.split_at(at);
    let opens = starts_with(rest, "|")
        && match before.last() {
            None => true,
            Some(TokenTree::Punct(punct)) => {
                !"?|>".contains(punct.as_char()) || ends_with(before, "=>")
            }
            Some(token) => is_word(token, &["async", "move", "return", "break"]),
        };
    opens.then(|| (at + 1..tokens.len()).find(|&end| starts_with(&tokens[end..], "|")))?
}

/// The names that an expression uses as variables and does not bind in a closure of its own.
pub fn free_variables(tokens: &[TokenTree]) -> Vec<Ident> {
    let (mut found, mut bound) = (Vec::new(), Vec::new());
    for (at, token) in tokens.iter().enumerate() {
        let (before, after) = (&tokens[..at], &tokens[at + 1..]);
        let used = match token {
            TokenTree::Group(group) => free_variables(&trees(group.stream())),
            TokenTree::Ident(ident) if is_variable(before, after) => vec![ident.clone()],
            _ => Vec::new(),
        };
        found.extend(used.into_iter().filter(|name| !bound.contains(name)));
        if let Some(end) = closure_bars(tokens, at) {
            bound.extend(idents(stream(&tokens[at..end])));
        }
    }
    found
}

/// Whether an identifier between these tokens is no field, method, path, macro or type.
fn is_variable(before: &[TokenTree], after: &[TokenTree]) -> bool {
    let is_member = ends_with(before, "::") || ends_with(before, ".") && !ends_with(before, "..");
    let is_called =
        after.first().is_some_and(|next| as_group(next, Delimiter::Parenthesis).is_some());
    let is_macro = starts_with(after, "!") && !starts_with(after, "!=");
    !(is_member || is_called || is_macro || starts_with(after, ":"))
}
