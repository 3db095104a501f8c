//! Values that come as text: in a model's prose, or typed by a person.

use serde_json::{Value, json};

use super::{
    Shape,
    fault::excerpt,
    scan::{self, Place, Span},
};
use crate::Json;

/// A value in prose that fits the type.
struct Fit<'a> {
    span: Span<'a>,
    value: Value,
    json: Json,
}

impl Shape {
    /// Reads what a person typed: JSON that fits, a choice, or the text of a string or of the
    /// first field of a struct that needs no other. The error tells them what to change.
    pub fn read_text(&self, text: &str) -> Result<Json, String> {
        let types = self.types();
        let typed = Value::from(text);
        let parsed = serde_json::from_str::<Value>(text);
        if types.takes_text(types.root()) {
            let json = parsed.ok().and_then(|json| self.read_value(&json).ok());
            return json.map_or_else(|| self.read_value(&typed), Ok);
        }
        let first = types.root_fields().and_then(<[_]>::split_first);
        let first = first.filter(|(_, others)| others.iter().all(|field| !field.required));
        match (parsed, first) {
            (Ok(json @ Value::Object(_)), _) | (Ok(json), None) => self.read_value(&json),
            (Err(error), _)
                if text.trim_start().starts_with('{') && scan::opens_data(text.trim_start()) =>
            {
                Err(malformed(text, &error))
            }
            (Err(_), None) => self.read_value(&typed),
            (Ok(Value::String(quoted)), Some((first, _))) => {
                self.read_value(&json!({ &first.name: quoted }))
            }
            (_, Some((first, _))) => self.read_value(&json!({ &first.name: typed })),
        }
    }

    /// Reads the one top-level value in `text` that fits. `None` if nothing there is meant as JSON.
    pub(super) fn read_prose(&self, text: &str) -> Option<Result<Json, String>> {
        if let Ok(value) = scan::whole(text) {
            return Some(self.read_value(&value));
        }
        let mut fit: Option<Fit<'_>> = None;
        // The longest span that does not fit is most likely the one that was meant.
        let mut miss: Option<(usize, String)> = None;
        let mut after_damage = false;
        for span in scan::spans(text) {
            let (length, place) = (span.text.len(), span.place);
            let error = match serde_json::from_str::<Value>(span.text) {
                Ok(_) if place == Place::Member || after_damage && span.keyed => {
                    let shown = excerpt(span.text, 60);
                    return Some(Err(format!(
                        "`{shown}` is part of an object that is not valid JSON"
                    )));
                }
                Ok(value) if place == Place::Inline && is_punctuation(&value) => {
                    // "It was [3, 4] and is now []": a list in the same prose may be the answer.
                    let rival = fit.as_ref().filter(|fit| fit.span.place != Place::Apart);
                    match rival.filter(|fit| fit.value.is_array() && fit.value != value) {
                        Some(fit) if self.read_value(&value).is_ok() => {
                            return Some(Err(ambiguous(&fit.span, &span)));
                        }
                        _ => continue,
                    }
                }
                Ok(value) => match (self.read_value(&value), &fit) {
                    (Err(error), _) => error,
                    (Ok(json), None) => {
                        fit = Some(Fit { span, value, json });
                        continue;
                    }
                    (Ok(json), Some(fit)) if fit.value == value || fit.json == json => continue,
                    (Ok(_), Some(fit)) => return Some(Err(ambiguous(&fit.span, &span))),
                },
                Err(_) if place != Place::CutOff && !span.text.contains(['"', '\'', ':']) => {
                    continue;
                }
                Err(error) => {
                    let error = malformed(span.text, &error);
                    // What fitted before a broken answer was an example or a draft.
                    if fit.is_some()
                        && (span.text.contains('"') || place == Place::CutOff && length > 2)
                    {
                        return Some(Err(error));
                    }
                    after_damage = true;
                    error
                }
            };
            if miss.as_ref().is_none_or(|(longest, _)| length > *longest) {
                miss = Some((length, error));
            }
        }
        fit.map(|fit| Ok(fit.json)).or(miss.map(|(_, error)| Err(error)))
    }
}

/// Whether a sentence may hold this without meaning JSON: `{}`, `[ ]`, or a citation like `[1]`.
fn is_punctuation(value: &Value) -> bool {
    match value {
        Value::Object(map) => map.is_empty(),
        Value::Array(items) => matches!(items[..], [] | [Value::Number(_)]),
        _ => false,
    }
}

fn ambiguous(first: &Span<'_>, second: &Span<'_>) -> String {
    let (first, second) = (excerpt(first.text, 60), excerpt(second.text, 60));
    format!("the text holds two different values that fit, `{first}` and `{second}`; give only one")
}

fn malformed(text: &str, error: &serde_json::Error) -> String {
    let fault = if error.is_eof() { "is cut off" } else { "is not valid JSON" };
    format!("`{}` {fault} ({error}); give the whole value as JSON", excerpt(text, 60))
}
