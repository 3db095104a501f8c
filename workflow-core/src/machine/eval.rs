//! Evaluation of a node's closures and texts.

use std::pin::Pin;

use serde::{Deserialize, Deserializer, Serialize};

use super::{Next, Parse, Parts, Validate, read};
use crate::{Cx, Data, Failure, Json, Result, ShellResult};

/// Gives a closure's `?` and `return` a function of their own.
pub fn call<T>(body: impl FnOnce() -> T) -> T {
    body()
}

/// Boxed, so that a future that is not `Send` is blamed here and not again by each one round it.
pub fn sendable<'a, T>(
    body: impl Future<Output = T> + Send + 'a,
) -> Pin<Box<dyn Future<Output = T> + Send + 'a>> {
    Box::pin(body)
}

/// Has a type and is never run.
pub fn unknown<T>() -> T {
    unreachable!("`workflow!` calls this only in code that cannot run")
}

pub fn required_failure(cx: &Cx) -> &Failure {
    read::failure(cx).expect("`workflow!` proved that only `on` edges lead here")
}

pub fn encode_output<T: Data>(output: T) -> Result<Json> {
    Ok(Json::encode(&output).map_err(|error| format!("the output cannot be saved: {error}"))?)
}

pub fn encode_input<T: Data>(input: T) -> Result<Json> {
    Ok(Json::encode(&input)
        .map_err(|error| format!("the call's input cannot be saved: {error}"))?)
}

pub fn validate<'a, T: Data>(check: impl Fn(T) -> Result<T> + Send + Sync + 'a) -> Validate<'a> {
    Box::new(move |submitted| encode_output(check(submitted.decode()?)?))
}

pub fn parse<'a, T: Data>(parse: impl FnOnce(ShellResult) -> Result<T> + Send + 'a) -> Parse<'a> {
    Box::new(move |result| encode_output(parse(result)?))
}

/// The run fails either way, so a message that cannot be made is replaced by the reason.
pub fn fail(message: impl FnOnce() -> Result<String>) -> Next {
    Next::Fail(message().unwrap_or_else(|error| error.to_string()))
}

/// Reads a member's output under `keep_going`, where a `null` that is there is an output too.
pub fn member<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// Reads the `reason` beside a choice, for which models often send null.
pub fn reason<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// Gives the text of a value that has a form of its own in a hole. Core knows of none.
pub type Compact = fn(&Json) -> Option<String>;

/// A text with holes, part way through being filled.
pub struct Template {
    text: Result<String>,
    compact: Compact,
}

impl Template {
    pub fn new(compact: Compact) -> Self {
        Self { text: Ok(String::new()), compact }
    }

    pub fn plain(&mut self, piece: &str) {
        if let Ok(text) = &mut self.text {
            text.push_str(piece);
        }
    }

    /// `value` gives `None` where a `?` in the hole met nothing.
    pub fn hole(&mut self, value: impl FnOnce() -> Option<Result<Json>>) {
        self.fill(value(), Self::show);
    }

    /// As [`hole`](Self::hole), for the output of a `parallel`.
    pub fn members(&mut self, value: impl FnOnce() -> Option<Result<Json>>) {
        self.fill(value(), Self::show_members);
    }

    pub fn previous(&mut self, cx: &Cx) {
        let Some((node, output)) = &cx.past.previous else { return };
        let nodes = cx.past.definition.nodes;
        let Some(Parts::Members(members)) = nodes[*node].group.map(|group| group.parts) else {
            return self.fill(Some(Ok(output.clone())), Self::show);
        };
        self.fill(Some(Ok(output.clone())), Self::show_members);
        for &member in members {
            if let Some(Err(failure)) = &cx.past.nodes[member].result {
                self.plain(&format!("\n\n(no output from {failure})"));
            }
        }
    }

    pub fn finish(self) -> Result<String> {
        self.text
    }

    fn fill(&mut self, value: Option<Result<Json>>, show: fn(&Self, &Json) -> Result<String>) {
        match value.map(|value| show(self, &value?)) {
            Some(Ok(piece)) => self.plain(&piece),
            Some(Err(error)) => self.text = Err(error),
            None => {}
        }
    }

    fn show(&self, value: &Json) -> Result<String> {
        Ok((self.compact)(value).unwrap_or_else(|| value.to_text()))
    }

    fn show_members(&self, value: &Json) -> Result<String> {
        let members = value.decode::<Option<serde_json::Map<_, _>>>()?.into_iter().flatten();
        let shown = members.map(|(name, output)| match self.show(&Json::encode(&output)?)? {
            text if text.is_empty() => Ok(format!("From `{name}`: (no output)")),
            text => Ok(format!("From `{name}`:\n{text}")),
        });
        Ok(shown.collect::<Result<Vec<_>>>()?.join("\n\n"))
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot fill a hole, because it is not `Serialize`",
    label = "in this text",
    note = "name one of its fields, or make the text with a closure"
)]
pub trait Hole {
    fn render(&self) -> Result<Json>;
}

#[diagnostic::do_not_recommend]
impl<T: Serialize + ?Sized> Hole for T {
    fn render(&self) -> Result<Json> {
        Ok(Json::encode(self).map_err(|error| format!("a hole cannot be filled: {error}"))?)
    }
}
