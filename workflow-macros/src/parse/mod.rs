//! Tokens to [`Workflow`]. After a mistake, reading goes on at the next key, node or edge.

mod closure;
mod cursor;
mod edge;
mod entry;
mod node;
mod text;
mod types;
mod writes;

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use syn::Visibility;

use self::{
    cursor::{Cursor, Syntax},
    entry::Entry,
};
use crate::{
    errors::Errors,
    model::{DataType, Settings, Workflow},
    names::Name,
    tokens::{is_word, starts_with_key, stream, trees, walk},
};

/// How deeply brackets may nest. It bounds every recursion in the macro.
const MAX_DEPTH: usize = 64;

const SETTINGS: &[&str] = &["input", "output", "deps", "title", "present", "max_steps"];

/// `None` if there is not even a name to expand.
pub fn workflow(input: TokenStream, errors: &mut Errors) -> Option<Workflow> {
    if let Some((_, token)) = walk(input.clone()).find(|(depth, _)| *depth > MAX_DEPTH) {
        errors.at(
            token.span(),
            format!(
                "brackets nest more than {MAX_DEPTH} deep here; move this code into a function"
            ),
        );
        return None;
    }
    let tokens = trees(input);
    let mut cursor = Cursor::new(&tokens, Span::call_site());
    let attributes = entry::item_attributes(&mut cursor, errors);
    let visibility = visibility(&mut cursor);
    let name = cursor.name().filter(|name| !name.is_keyword());
    let (Some(name), Some(body)) = (name, cursor.group(Delimiter::Brace)) else {
        errors.at(cursor.last, "a workflow is written `Name { settings, nodes and edges }`");
        return None;
    };
    if !cursor.eat(";") {
        cursor.eat(",");
    }
    if !cursor.is_empty() {
        errors.at(cursor.span(), "`workflow!` holds one workflow; move this out of its braces");
    }
    let mut workflow = Workflow {
        attributes,
        visibility,
        name,
        settings: Settings::default(),
        nodes: Vec::new(),
        edges: Vec::new(),
        routes: Vec::new(),
        has_lost_edges: false,
    };
    items(Cursor::new(&trees(body.stream()), body.span()), &mut workflow, errors);
    Some(workflow)
}

fn visibility(cursor: &mut Cursor) -> Visibility {
    let length = match cursor.rest {
        [word, TokenTree::Group(_), ..] if is_word(word, &["pub"]) => 2,
        [word, ..] if is_word(word, &["pub"]) => 1,
        [TokenTree::Group(fragment), ..] if fragment.delimiter() == Delimiter::None => 1,
        _ => 0,
    };
    let Ok(visibility) = syn::parse2(stream(&cursor.rest[..length])) else {
        return Visibility::Inherited;
    };
    cursor.take(length);
    visibility
}

fn items(mut cursor: Cursor, workflow: &mut Workflow, errors: &mut Errors) {
    let mut given = Vec::new();
    while !cursor.is_empty() {
        let attributes = entry::item_attributes(&mut cursor, errors);
        match cursor.rest {
            [] => errors.at(cursor.last, "nothing follows this comment; write it with `//`"),
            tokens if starts_with_key(tokens) => {
                let entry = Entry::parse(&mut cursor, attributes, setting_syntax, errors);
                if let Some(entry) = entry {
                    setting(entry, &mut given, &mut workflow.settings, errors);
                }
            }
            tokens if node::starts(tokens) => {
                workflow.nodes.extend(node::parse(&mut cursor, attributes, errors))
            }
            _ => edge::parse(&mut cursor, workflow, errors),
        }
    }
}

fn setting_syntax(key: &str) -> Syntax {
    match key {
        "title" | "present" | "max_steps" => Syntax::Expression,
        _ => Syntax::Type,
    }
}

fn setting(entry: Entry, given: &mut Vec<Name>, settings: &mut Settings, errors: &mut Errors) {
    match entry.known_key(SETTINGS, "a workflow", given, errors) {
        Some("input") => settings.input = Some(types::data_type(&entry, errors)),
        Some("output") => settings.output = Some(types::data_type(&entry, errors)),
        Some("deps") => {
            let named = entry.value().and_then(|tokens| types::named(tokens, errors));
            settings.deps = Some(named.map_or(DataType::Broken, DataType::Named));
        }
        Some("title") => settings.title = entry.value().and_then(|text| text::parse(text, errors)),
        Some("present") => {
            settings.present = entry.value().and_then(|text| text::parse(text, errors));
        }
        Some(_) => settings.max_steps = entry.constant(errors),
        None => {}
    }
}
