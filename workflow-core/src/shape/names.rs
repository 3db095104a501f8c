//! Which choice or field a loosely written name means.

use serde_json::Value;

use super::types::Field;

/// Longer text is no spelling of a name, and is not compared.
const LONGEST: usize = 256;

/// The one choice that `value` is, or spells with another case, spacing or quoting.
pub(super) fn choice<'c>(value: &Value, choices: &[&'c Value]) -> Option<&'c Value> {
    choices.iter().copied().find(|choice| *choice == value).or_else(|| {
        let spellings = choices.iter().filter_map(|&choice| Some((spelling(choice)?, choice)));
        only_match(&spelling(value)?, spellings)
    })
}

/// The option whose name is `given`, or else the only one that is spelled like it.
pub(super) fn only_match<T>(
    given: &str,
    options: impl Iterator<Item = (impl AsRef<str>, T)>,
) -> Option<T> {
    let folded = fold(given)?;
    let mut alike = Vec::new();
    for (name, option) in options {
        if name.as_ref() == given {
            return Some(option);
        }
        if fold(name.as_ref()).is_some_and(|name| name == folded) {
            alike.push(option);
        }
    }
    alike.pop().filter(|_| alike.is_empty())
}

/// The field that `key` is most likely a slip for, if it is close to any.
pub(super) fn nearest<'f>(key: &str, fields: impl Iterator<Item = &'f Field>) -> Option<&'f Field> {
    let key = fold(key)?;
    let distance = |field: &'f Field| {
        let name = fold(&field.name)?;
        let (distance, shorter) = (strsim::osa_distance(&key, &name), key.len().min(name.len()));
        let same_stem = shorter >= 4 && (key.starts_with(&name) || name.starts_with(&key));
        (same_stem || distance <= name.len() / 3).then_some((distance, field))
    };
    fields.filter_map(distance).min_by_key(|(distance, _)| *distance).map(|(_, field)| field)
}

fn spelling(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        _ => None,
    }
}

/// A name without its case, word breaks, quotes and full stop. A leading `-` may be a sign.
fn fold(name: &str) -> Option<String> {
    let wrapping = |c: char| c.is_whitespace() || "\"'`*".contains(c);
    let name = name.trim_start_matches(wrapping).trim_end_matches(|c| wrapping(c) || c == '.');
    let letters = name.char_indices().filter(|&(at, c)| at == 0 || !" -_".contains(c));
    (1..=LONGEST)
        .contains(&name.len())
        .then(|| letters.flat_map(|(_, c)| c.to_lowercase()).collect())
}
