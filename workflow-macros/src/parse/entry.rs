//! `key: value` pairs and the attributes before them.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::ToTokens;
use syn::LitStr;

use super::{
    closure,
    cursor::{Cursor, Syntax},
};
use crate::{
    errors::{Errors, nearest, suggest},
    model::Attributes,
    names::Name,
    tokens::{as_group, is_braced, is_word, starts_with, starts_with_key, stream, trees, visible},
};

pub struct Entry {
    pub attributes: Attributes,
    pub key: Name,
    tokens: Vec<TokenTree>,
}

impl Entry {
    /// Takes one entry and its comma. The cursor must be at a key.
    pub fn parse(
        cursor: &mut Cursor,
        attributes: Attributes,
        syntax: impl Fn(&str) -> Syntax,
        errors: &mut Errors,
    ) -> Option<Self> {
        let key = cursor.name()?;
        cursor.eat(":");
        let tokens = visible(cursor.value(syntax(&key.text)));
        if tokens.is_empty() {
            errors.at(key.span(), format!("`{key}` needs a value after its `:`"));
        }
        separator(cursor, &tokens, errors);
        Some(Self { attributes, key, tokens })
    }

    /// The entries between braces, and whether anything else stood there.
    pub fn parse_all(
        braces: &Group,
        syntax: impl Fn(&str) -> Syntax,
        errors: &mut Errors,
    ) -> (Vec<Self>, bool) {
        Self::parse_among(braces, syntax, |_, _, _| false, errors)
    }

    /// As [`parse_all`](Self::parse_all), but `other` may take what is no entry, and says if it did.
    pub fn parse_among(
        braces: &Group,
        syntax: impl Fn(&str) -> Syntax,
        mut other: impl FnMut(&mut Cursor, Attributes, &mut Errors) -> bool,
        errors: &mut Errors,
    ) -> (Vec<Self>, bool) {
        let tokens = trees(braces.stream());
        let mut cursor = Cursor::new(&tokens, braces.span());
        let (mut entries, mut has_strays) = (Vec::new(), false);
        while !cursor.is_empty() {
            let attributes = item_attributes(&mut cursor, errors);
            if starts_with_key(cursor.rest) {
                entries.extend(Self::parse(&mut cursor, attributes, &syntax, errors));
            } else if !other(&mut cursor, attributes, errors) {
                errors.at(cursor.span(), "expected `key: value` here");
                has_strays = true;
                cursor.take(1);
                cursor.value(Syntax::Expression);
                cursor.eat(",");
            }
        }
        (entries, has_strays)
    }

    /// `None` if it was left out, which has been reported.
    pub fn value(&self) -> Option<&[TokenTree]> {
        (!self.tokens.is_empty()).then_some(&self.tokens)
    }

    pub fn constant(&self, errors: &mut Errors) -> Option<TokenStream> {
        let tokens = self.value()?;
        if closure::starts(tokens) {
            errors.over(tokens, format!("`{}` takes a constant, not a closure", self.key));
            return None;
        }
        Some(stream(tokens))
    }

    /// Which of `keys` this is, or was meant to be. `None` for an unknown or repeated key.
    pub fn known_key(
        &self,
        keys: &[&'static str],
        owner: &str,
        given: &mut Vec<Name>,
        errors: &mut Errors,
    ) -> Option<&'static str> {
        let written = &self.key;
        let exact = keys.iter().copied().find(|key| *key == written.text);
        if exact.is_none() {
            let fix = suggest(&written.text, keys, "it takes");
            errors.at(written.span(), format!("{owner} has no key `{written}`; {fix}"));
        }
        let key = exact.or_else(|| nearest(&written.text, keys.iter().copied()))?;
        if let Some(earlier) = given.iter().find(|earlier| earlier.text == key) {
            if exact.is_some() && earlier.ident == written.ident {
                errors.at(written.span(), format!("`{key}` is given twice; remove one"));
            }
            return None;
        }
        given.push(Name { ident: written.ident.clone(), text: key.to_owned() });
        Some(key)
    }
}

/// Takes the comma after `value`, which may be left out at the end and after braces.
pub fn separator(cursor: &mut Cursor, value: &[TokenTree], errors: &mut Errors) {
    let is_closed = cursor.is_empty() || value.last().is_none_or(is_braced);
    if !(cursor.eat(",") || cursor.eat(";") || is_closed) {
        errors.at(cursor.last, "a `,` is missing after this");
    }
}

/// Any attributes, for a generated type or field.
pub fn attributes(cursor: &mut Cursor) -> Attributes {
    parse_attributes(cursor, |_| true)
}

/// Doc comments and `#[allow]`, for a workflow, a node or a key.
pub fn item_attributes(cursor: &mut Cursor, errors: &mut Errors) -> Attributes {
    parse_attributes(cursor, |attribute| {
        let is_allowed =
            attribute.stream().into_iter().next().is_some_and(|name| is_word(&name, &["allow"]));
        if !is_allowed {
            errors.at(
                attribute.span(),
                "only doc comments and `#[allow]` go here; put `#[cfg]` before `workflow!`, and \
                 `#[derive]` or `#[serde]` before the braces of inline fields",
            );
        }
        is_allowed
    })
}

fn parse_attributes(cursor: &mut Cursor, mut keep: impl FnMut(&Group) -> bool) -> Attributes {
    let mut attributes = Attributes::default();
    while starts_with(cursor.rest, "#")
        && let Some(group) = cursor.rest.get(1).and_then(|next| as_group(next, Delimiter::Bracket))
    {
        let whole = stream(cursor.take(2));
        match &visible(&trees(group.stream()))[..] {
            [name, rest @ ..] if is_word(name, &["doc"]) => {
                attributes.docs.extend(whole);
                if let [_, text] = rest
                    && let Ok(text) = syn::parse2::<LitStr>(text.to_token_stream())
                {
                    attributes.about.push_str(text.value().trim());
                    attributes.about.push('\n');
                }
            }
            _ if keep(group) => attributes.others.extend(whole),
            _ => {}
        }
    }
    attributes
}
