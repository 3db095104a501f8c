//! Closures: the parameters are reads, and the body passes through untouched.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::{
    cursor::{Cursor, Syntax},
    types,
};
use crate::{
    errors::Errors,
    model::{Closure, Form, Mode, Parameter, Read},
    tokens::{as_group, ends_with, is_braced, is_word, starts_with, stream, type_name},
};

pub fn starts(tokens: &[TokenTree]) -> bool {
    let modifiers = tokens.iter().take_while(|token| is_word(token, &["async", "move"])).count();
    starts_with(&tokens[modifiers..], "|")
}

/// A closure whose parameters are all reads. `usage` is the error for anything else.
pub fn parse(tokens: &[TokenTree], usage: &str, errors: &mut Errors) -> Option<Closure> {
    closure(tokens, false, usage, errors)
}

/// A closure that is handed a value before its reads.
pub fn with_value(tokens: &[TokenTree], usage: &str, errors: &mut Errors) -> Option<Closure> {
    closure(tokens, true, usage, errors)
}

/// A closure, or an expression as one that reads nothing.
pub fn or_expression(tokens: &[TokenTree], errors: &mut Errors) -> Option<Closure> {
    if starts(tokens) {
        return parse(tokens, "a closure is written `|reads| value`", errors);
    }
    Some(of_body(tokens))
}

fn of_body(body: &[TokenTree]) -> Closure {
    let last = &body[body.len() - 1];
    let braces = as_group(last, Delimiter::Brace).filter(|_| body.len() == 1);
    Closure {
        span: body[0].span(),
        is_async: false,
        value: None,
        parameters: Vec::new(),
        returns: None,
        body: Some(braces.map_or_else(|| stream(body), |braces| braces.stream())),
        body_span: last.span(),
    }
}

fn closure(
    tokens: &[TokenTree],
    takes_value: bool,
    usage: &str,
    errors: &mut Errors,
) -> Option<Closure> {
    let span = tokens[0].span();
    let mut cursor = Cursor::new(tokens, span);
    let mut is_async = cursor.eat_word("async");
    cursor.eat_word("move");
    let opens = cursor.eat("|");
    let parameters = cursor.take_until(|rest| starts_with(rest, "|"));
    let closes = cursor.eat("|");
    let returns = cursor.eat("->").then(|| cursor.take_until(|rest| is_braced(&rest[0])));
    let is_complete = !cursor.is_empty() && returns.is_none_or(|ty| !ty.is_empty());
    if !(opens && closes && is_complete) || takes_value && parameters.is_empty() {
        errors.over(tokens, usage);
        return None;
    }
    // `|..| async { .. }` is the older spelling of `async |..| { .. }`.
    if let [modifiers @ .., block] = cursor.rest
        && modifiers.first().is_some_and(|first| is_word(first, &["async"]))
        && modifiers[1..].iter().all(|other| is_word(other, &["move"]))
        && is_braced(block)
    {
        is_async = true;
        cursor.take(modifiers.len());
    }
    let returns = returns.and_then(|ty| types::named(ty, errors));
    let mut closure = Closure { span, is_async, returns, ..of_body(cursor.rest) };

    let mut cursor = Cursor::new(parameters, span);
    while !cursor.is_empty() {
        let pattern = pattern(&mut cursor);
        let ty = cursor.eat(":").then(|| cursor.value(Syntax::Type));
        if pattern.is_empty()
            || ty.is_some_and(<[_]>::is_empty)
            || !(cursor.eat(",") || cursor.is_empty())
        {
            errors.over(parameters, "parameters are written `|verify, fix: Option<_>|`");
            return None;
        }
        let mode = ty.map_or(Mode::Required, mode);
        let ty = ty.and_then(|ty| types::named(ty, errors));
        if takes_value && closure.value.is_none() {
            let (pattern, ty) = (stream(pattern), ty.into_iter());
            closure.value = Some(quote::quote!(#pattern #(: #ty)*));
        } else if !is_word(&pattern[0], &["_"]) {
            match parameter(pattern, ty, mode, errors) {
                Some(parameter) => closure.parameters.push(parameter),
                None => closure.body = None,
            }
        }
    }
    Some(closure)
}

/// Takes tokens up to a comma, or to a `:` that is neither half of a `::`.
fn pattern<'a>(cursor: &mut Cursor<'a>) -> &'a [TokenTree] {
    let tokens = cursor.rest;
    let ends = |&at: &usize| {
        let in_path = starts_with(&tokens[at..], "::") || ends_with(&tokens[..=at], "::");
        starts_with(&tokens[at..], ",") || starts_with(&tokens[at..], ":") && !in_path
    };
    cursor.take((0..tokens.len()).find(ends).unwrap_or(tokens.len()))
}

fn parameter(
    pattern: &[TokenTree],
    ty: Option<TokenStream>,
    mode: Mode,
    errors: &mut Errors,
) -> Option<Parameter> {
    let mut cursor = Cursor::new(pattern, pattern[0].span());
    cursor.eat_word("mut");
    let Some(name) = cursor.name().filter(|_| cursor.is_empty()) else {
        errors.over(pattern, "a parameter is the name of what it reads; take it apart in the body");
        return None;
    };
    if name.is_keyword() {
        errors
            .at(name.span(), format!("`{name}` is a keyword, so no node can be read by that name"));
        return None;
    }
    let read = Read { name, mode, form: Form::Parameter, fields: String::new() };
    Some(Parameter { pattern: stream(pattern), ty, read })
}

fn mode(ty: &[TokenTree]) -> Mode {
    match type_name(ty).as_deref() {
        Some("Option") => Mode::Optional,
        Some("Vec") => Mode::History,
        _ => Mode::Required,
    }
}
