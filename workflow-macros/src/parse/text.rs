//! Text: a string literal with holes, or a closure.

use proc_macro2::{Span, TokenTree};
use syn::{Index, LitStr, Member};

use super::closure;
use crate::{
    errors::Errors,
    model::{Form, Hole, Mode, Piece, Read, Text},
    names::Name,
    tokens::{generated_at, stream, visible},
};

const USAGE: &str = "expected text: a string literal with `{holes}`, or a closure that gives a \
                     `String`, such as `|input| format!(..)`";

/// `tokens` must not be empty.
pub fn parse(tokens: &[TokenTree], errors: &mut Errors) -> Option<Text> {
    let seen = visible(tokens);
    let tokens = if seen.is_empty() { tokens } else { &seen };
    match literal(tokens) {
        Some(literal) => {
            Some(Text::Template(pieces(&unindented(&literal), literal.span(), errors)))
        }
        None => closure::parse(tokens, USAGE, errors).map(Text::Computed),
    }
}

/// Text, or one bare word such as `high`.
pub fn or_word(tokens: &[TokenTree], errors: &mut Errors) -> Option<Text> {
    match tokens {
        [TokenTree::Ident(word)] => {
            Some(Text::Template(vec![Piece::Literal(Name::new(word).text)]))
        }
        _ => parse(tokens, errors),
    }
}

pub fn literal(tokens: &[TokenTree]) -> Option<LitStr> {
    let [TokenTree::Literal(_)] = tokens else { return None };
    syn::parse2(stream(tokens)).ok().filter(|literal: &LitStr| literal.suffix().is_empty())
}

/// Works on the source of the literal, so that spaces after an escaped `\n` stay.
fn unindented(literal: &LitStr) -> String {
    let source = literal.token().to_string();
    let stripped = || {
        let (open, rest) = source.split_once('"').filter(|_| source.contains('\n'))?;
        let (inner, close) = rest.rsplit_once('"')?;
        syn::parse_str::<LitStr>(&format!("{open}\"{}\"{close}", unindent::unindent(inner))).ok()
    };
    stripped().as_ref().unwrap_or(literal).value()
}

fn pieces(mut rest: &str, span: Span, errors: &mut Errors) -> Vec<Piece> {
    const BRACES: &str = "for a plain brace, write `{{` or `}}`";
    let (mut pieces, mut plain) = (Vec::new(), String::new());
    while let Some(at) = rest.find(['{', '}']) {
        plain.push_str(&rest[..at]);
        let brace = &rest[at..=at];
        rest = &rest[at + 1..];
        if let Some(after) = rest.strip_prefix(brace) {
            plain.push_str(brace);
            rest = after;
            continue;
        }
        let Some((written, after)) = rest.split_once('}').filter(|_| brace == "{") else {
            errors.at(span, format!("this text has a `{brace}` with no partner; {BRACES}"));
            return pieces;
        };
        let Some(hole) = hole(written, span) else {
            let shown: String = written.chars().take(40).collect();
            errors.at(
                span,
                format!(
                    "`{{{shown}}}` is not a hole, which holds only a name and fields, as in \
                     `{{verify.details}}`; to compute text use a closure, and {BRACES}"
                ),
            );
            return pieces;
        };
        pieces.extend([Piece::Literal(std::mem::take(&mut plain)), Piece::Hole(hole)]);
        rest = after;
    }
    pieces.push(Piece::Literal(plain + rest));
    pieces
}

fn hole(written: &str, span: Span) -> Option<Hole> {
    let mut segments = written
        .split('.')
        .map(|segment| segment.strip_suffix('?').map_or((segment, false), |bare| (bare, true)));
    let (root, is_optional) = segments.next()?;
    let mode = if is_optional { Mode::Optional } else { Mode::Required };
    let fields = written.find('.').map_or("", |dot| &written[dot..]).to_owned();
    let read = Read { name: Name::parse(root, span)?, mode, form: Form::Hole, fields };
    // With the literal's own span, rustc would offer to replace all of it with a similar field.
    let span = generated_at(span);
    let fields = segments.map(|(field, is_optional)| {
        let member = match field.parse() {
            Ok(index) => Member::Unnamed(Index { index, span }),
            Err(_) => Member::Named(Name::parse(field, span)?.as_field()?),
        };
        Some((member, is_optional))
    });
    let fields = fields.collect::<Option<Vec<_>>>().filter(|all| all.len() <= super::MAX_DEPTH)?;
    Some(Hole { read, fields, local: None })
}
