//! The rule that whatever is read is there.

use std::collections::HashSet;

use super::is_reserved;
use crate::{
    errors::{Errors, nearest, suggest},
    flow::Flow,
    graph::{Graph, Link, Place, Source},
    model::{Form, Kind, Mode, Read},
};

pub fn reads_are_safe(graph: &Graph, errors: &mut Errors) {
    let checker =
        Checker { graph, flow: Flow::new(graph), is_whole: super::paths::is_whole(graph) };
    let mut reported = HashSet::new();
    for (place, read) in graph.reads() {
        if errors.is_full() {
            break;
        }
        if let Err(message) = checker.check(place, read)
            && reported.insert((format!("{:?}", read.name.span()), message.clone()))
        {
            errors.at(read.name.span(), message);
        }
    }
}

pub fn holes_name_fields(graph: &Graph, errors: &mut Errors) {
    for (place, read) in graph.reads() {
        let unknown =
            graph.source(read, place).and_then(|source| graph.unknown_field(read, source));
        if let Some((field, known)) = unknown {
            let known: Vec<_> = known.iter().map(String::as_str).collect();
            let fix = if known.is_empty() {
                "it has none".to_owned()
            } else {
                suggest(field, &known, "it has")
            };
            errors.at(read.name.span(), format!("`{}` has no field `{field}`; {fix}", read.name));
        }
    }
}

struct Checker<'a> {
    graph: &'a Graph,
    flow: Flow<'a>,
    /// No edge is missing, so what no path gives is really never there.
    is_whole: bool,
}

type Verdict = Result<(), String>;

impl Checker<'_> {
    fn check(&self, place: Place, read: &Read) -> Verdict {
        let name = &read.name;
        let source = self.graph.source(read, place).ok_or_else(|| self.unknown(place, read))?;
        match (source, place) {
            (Source::Node(_) | Source::Failure | Source::Previous, Place::Title) => Err(format!(
                "`title` is made before any step runs, so it cannot read `{name}`; it can read `input`, `deps` and `cx`"
            )),
            (Source::Item, Place::Route(_)) => Err("an edge is taken once for all the items, so it has no `item`; read the node's list".to_owned()),
            (Source::Item, _) if !self.has_items(place) => {
                Err("only a node with `each` has an `item`; add `each: |..| items` to the node, or remove the read".to_owned())
            }
            (Source::Node(node), _) => self.node(node, place, read),
            (Source::Failure | Source::Previous, Place::Present) => Err(format!(
                "`present` cannot read `{name}`; it can read `status`, `output`, `input`, `deps`, `cx` and nodes"
            )),
            (Source::Failure, _) => self.failure(place, read),
            (Source::Previous, _) => self.previous(place, read),
            (Source::Deps, _) if self.graph.workflow.settings.deps.is_none() => {
                Err("this workflow has no `deps`; add the setting `deps: YourType,`".to_owned())
            }
            (Source::Deps, Place::Route(_)) => Err(
                "an edge cannot read `deps`, because a resumed run must take the same path; read them in a node and match on its output".to_owned(),
            ),
            (Source::Cx, _) if read.form == Form::Hole => {
                Err("`cx` cannot fill a hole; use a closure, as in `|cx| format!(\"{}\", cx.visits())`".to_owned())
            }
            (Source::Output, _) if read.mode == Mode::Optional => Ok(()),
            _ if read.mode == Mode::Required => Ok(()),
            _ => Err(format!("there is always exactly one `{name}`; read it as {}", spelling(read, Mode::Required))),
        }
    }

    fn has_items(&self, place: Place) -> bool {
        let Place::Node(node) = place else { return false };
        let keys = &self.graph.nodes()[node].keys;
        keys.given("each").is_some() || keys.has_strays
    }

    fn unknown(&self, place: Place, read: &Read) -> String {
        let name = &read.name;
        let nodes = self.graph.nodes().iter().map(|node| node.name.text.as_str());
        let others: &[_] = match place {
            Place::Present => &["input", "deps", "cx", "status", "output"],
            _ => &["input", "deps", "cx", "failure", "previous"],
        };
        let fix = match nearest(&name.text, nodes.chain(others.iter().copied())) {
            _ if ["status", "output"].contains(&name.text.as_str()) && place != Place::Present => {
                format!("only `present` reads the run's `{name}`")
            }
            Some(near) if near != name.text => format!("did you mean `{near}`?"),
            _ if read.form == Form::Hole => "for plain braces, write `{{` and `}}`".to_owned(),
            _ => "a parameter names what it reads: a node, `input`, `deps`, `failure` or `cx`"
                .to_owned(),
        };
        format!("there is no node called `{name}` to read; {fix}")
    }

    fn node(&self, node: usize, place: Place, read: &Read) -> Verdict {
        let declared = &self.graph.nodes()[node];
        let name = &declared.name;
        if declared.kind == Kind::Broken || is_reserved(name) {
            return Ok(());
        }
        let optional = spelling(read, Mode::Optional);
        if place == Place::Present && read.mode == Mode::Required {
            return Err(format!(
                "`present` also runs when the run has failed, so `{name}` may have no output; read it as {optional}"
            ));
        }
        if let (Place::Node(reader), Some(parent)) = (place, self.graph.parent(node))
            && reader != node
            && self.graph.parent(reader) == Some(parent)
        {
            let (reader, parent) =
                (&self.graph.nodes()[reader].name, &self.graph.nodes()[parent].name);
            return Err(format!(
                "`{reader}` runs at the same time as `{name}`, so it cannot read it; move `{name}` before `{parent}`, or `{reader}` after it"
            ));
        }
        // That either node is unreachable is a mistake of its own.
        let Some(facts) = self.flow.at(place).filter(|_| self.flow.reaches(node)) else {
            return Ok(());
        };
        let is_possible =
            if read.mode == Mode::History { &facts.ran } else { &facts.sometimes }.contains(node);
        if facts.always.contains(node)
            || read.mode != Mode::Required && (is_possible || !self.is_whole)
        {
            return Ok(());
        }
        let here = self.describe(place);
        let fix = if is_possible || !self.is_whole {
            match read.form {
                Form::Mention => {
                    format!("read it as `{name}: Option<_>` in a `compute`, and match on that node")
                }
                _ => format!("read it as {optional}"),
            }
        } else if facts.ran.contains(node) {
            format!("that is so on every path to {here}, so read `failure` instead")
        } else {
            format!("it never runs before {here}, so remove the read or change the edges")
        };
        let path = self.flow.path_without(node, place);
        let step = self.graph.step_of(node);
        let what = match path.iter().any(|link| link.from == Some(step)) {
            true if step == node => "has no output after",
            true => "may have failed on",
            false => "has not run on",
        };
        Err(format!("`{name}` {what} {}; {fix}", self.show(&path, place)))
    }

    fn failure(&self, place: Place, read: &Read) -> Verdict {
        let (arrivals, here) = (self.flow.arrivals(place), self.describe(place));
        let Some(success) = arrivals.iter().find(|link| link.is_success()) else {
            return once_only(read);
        };
        if self.is_whole && arrivals.iter().all(|link| link.is_success()) {
            return Err(format!(
                "no `on` edge leads to {here}, so it never has a `failure`; add one, as in `node on failed -> ..`, or remove the read"
            ));
        }
        if read.mode != Mode::Required {
            return once_only(read);
        }
        let fix = match read.form {
            Form::Mention => "give the `on` edge a `match` of its own".to_owned(),
            _ => format!("read it as {}", spelling(read, Mode::Optional)),
        };
        Err(format!("there is no `failure` when `{}` leads to {here}; {fix}", success.label()))
    }

    fn previous(&self, place: Place, read: &Read) -> Verdict {
        let arrivals = self.flow.arrivals(place);
        if read.form != Form::Hole {
            Err("`previous` has no one type, so it can only fill a hole: `{previous}`; read the node by its name".to_owned())
        } else if !read.fields.is_empty() {
            Err("`previous` has no one type, so it has no fields; write `{previous}`, or read the node by its name".to_owned())
        } else if self.is_whole
            && !arrivals.is_empty()
            && arrivals.iter().all(|link| link.from.is_none())
        {
            Err(format!(
                "no step runs before {}, so `{{previous}}` is always empty; remove it",
                self.describe(place)
            ))
        } else {
            Ok(())
        }
    }

    fn describe(&self, place: Place) -> String {
        match place {
            Place::Node(node) => format!("`{}`", self.graph.nodes()[node].name),
            _ => "this edge".to_owned(),
        }
    }

    /// `start -> a on failed -> b`, with the middle of a long path left out.
    fn show(&self, path: &[&Link], place: Place) -> String {
        const SHOWN_AT_EACH_END: usize = 12;
        let name = |node: usize| self.graph.nodes()[node].name.to_string();
        let step = |link: &&Link| match link.from {
            Some(node) if link.is_success() => name(node),
            _ => link.label(),
        };
        let mut steps: Vec<_> = path.iter().map(step).collect();
        steps.push(match place {
            Place::Node(node) => name(self.graph.step_of(node)),
            Place::Route(route) => self.graph.workflow.routes[route].keyword.to_string(),
            Place::Title | Place::Present => String::new(),
        });
        if steps.len() > 2 * SHOWN_AT_EACH_END + 1 {
            steps.splice(SHOWN_AT_EACH_END..steps.len() - SHOWN_AT_EACH_END, ["..".to_owned()]);
        }
        steps.join(" -> ")
    }
}

fn once_only(read: &Read) -> Verdict {
    match read.mode {
        Mode::History => {
            Err("only the latest `failure` is kept; read it as `failure: Option<_>`".to_owned())
        }
        Mode::Required | Mode::Optional => Ok(()),
    }
}

/// How the user would write `read` in another mode.
fn spelling(read: &Read, mode: Mode) -> String {
    let (name, fields) = (&read.name, &read.fields);
    match (read.form, mode) {
        (Form::Hole, Mode::Required) => format!("`{{{name}{fields}}}`"),
        (Form::Hole, _) => format!("`{{{name}?{fields}}}`"),
        (_, Mode::Required) => format!("`{name}`"),
        _ => format!("`{name}: Option<_>`"),
    }
}
