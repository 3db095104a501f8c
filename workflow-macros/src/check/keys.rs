//! Rules for the keys of one node, taken together.

use crate::{
    errors::{Errors, suggest},
    graph::Graph,
    model::{Answer, Closure, Kind, Node, Target, Text, Time},
    tokens::span_of,
};

pub fn required_keys_are_given(graph: &Graph, errors: &mut Errors) {
    const PROMPT: (&str, &str) = ("prompt", "\"..\"");
    const OUTPUT: (&str, &str) = ("output", "{ field: Type }");
    const RUN: (&str, &str) = ("run", "|reads| value");
    for Node { kind, name, keys, .. } in graph.nodes().iter().filter(|node| !node.keys.has_strays) {
        let has_output = keys.given("output").is_some();
        let required: &[_] = match kind {
            Kind::Agent => &[PROMPT, OUTPUT],
            Kind::Decision => &[PROMPT, ("choices", "[yes, no]")],
            Kind::Compute => &[RUN, OUTPUT],
            Kind::Action => &[("run", "async |reads| Ok(value)")],
            Kind::Shell if has_output => {
                &[("command", "[\"program\"]"), ("parse", "|result| Ok(output)")]
            }
            Kind::Shell => &[("command", "[\"program\"]")],
            Kind::Checkpoint if has_output => &[RUN],
            Kind::Ask => &[PROMPT],
            Kind::Subagent => &[("role", "\"scout\""), PROMPT],
            Kind::Wait => &[("duration", "30s")],
            Kind::Call => &[("workflow", "Child")],
            Kind::Checkpoint | Kind::Parallel | Kind::Broken => &[],
        };
        for (key, example) in required.iter().filter(|(key, _)| keys.given(key).is_none()) {
            let kind = kind.name();
            errors.at(
                name.span(),
                format!("the {kind} `{name}` has no `{key}`; add `{key}: {example}`"),
            );
        }
    }
}

pub fn asks_have_one_form_of_answer(graph: &Graph, errors: &mut Errors) {
    for Node { kind, name, keys, .. } in graph.nodes() {
        match (keys.given("choices"), keys.given("output")) {
            (Some(_), Some(output)) => errors.at(
                output.span(),
                format!("the {} `{name}` takes `choices` or an `output`, not both; remove one", kind.name()),
            ),
            (None, None) if *kind == Kind::Ask && !keys.has_strays => errors.at(
                name.span(),
                format!("the ask `{name}` does not say what an answer is; add `choices: [yes, no]` or `output: String`"),
            ),
            _ => {}
        }
    }
}

pub fn defaults_can_be_used(graph: &Graph, errors: &mut Errors) {
    for Node { name, keys, .. } in graph.nodes() {
        let has_no_deadline = matches!(keys.timeout, Some(Time::None))
            || keys.given("timeout").is_none() && !keys.has_strays;
        if let Some(key) = keys.given("default").filter(|_| has_no_deadline) {
            let message = format!(
                "`default` is the answer when time runs out, but `{name}` waits for ever; add \
                 `timeout: 24h` or remove `default`"
            );
            errors.at(key.span(), message);
        }
        if let (Some(Answer::Choice(default)), Some(choices)) = (&keys.default, &keys.choices) {
            let choices: Vec<_> = choices.iter().map(|choice| choice.name.text.as_str()).collect();
            if !choices.contains(&default.text.as_str()) {
                let fix = suggest(&default.text, &choices, "its choices are");
                errors.at(default.span(), format!("`{name}` has no choice `{default}`; {fix}"));
            }
        }
    }
}

pub fn limits_let_a_run_proceed(graph: &Graph, errors: &mut Errors) {
    if let Some(steps) = &graph.workflow.settings.max_steps
        && steps.to_string() == "0"
    {
        let message = "with `max_steps: 0` no step could run; raise it, or leave it out for 100";
        errors.at(span_of(steps), message);
    }
    for keys in graph.nodes().iter().map(|node| &node.keys) {
        if let (Some(Time::None), Some(key)) = (&keys.duration, keys.given("duration")) {
            errors.at(
                key.span(),
                "a `wait` needs a duration such as `30s`; to wait for a person, use `ask`",
            );
        }
    }
}

pub fn only_what_may_wait_is_async(graph: &Graph, errors: &mut Errors) {
    let mut refuse_async = |closure: Option<&Closure>, what: &str| {
        if let Some(closure) = closure.filter(|closure| closure.is_async) {
            errors.at(
                closure.span,
                format!("{what} cannot be `async`; do the waiting in an `action`"),
            );
        }
    };
    for Node { kind, keys, .. } in graph.nodes() {
        refuse_async(keys.validate.as_ref(), "`validate`");
        refuse_async(keys.parse.as_ref(), "`parse`");
        refuse_async(keys.each.as_ref(), "`each`");
        refuse_async(
            keys.run.as_ref().filter(|_| *kind == Kind::Compute),
            "a `compute` is pure and",
        );
        if let Some(Time::Computed(closure)) = &keys.timeout {
            refuse_async(Some(closure), "`timeout`");
        }
    }
    for arm in graph.workflow.routes.iter().flat_map(|route| &route.arms) {
        if let Target::Fail(Some(Text::Computed(closure))) = &arm.target {
            refuse_async(Some(closure), "the text of `fail`");
        }
    }
    for node in graph.nodes().iter().filter(|node| node.kind == Kind::Action) {
        if let Some(run) = node.keys.run.as_ref().filter(|run| !run.is_async) {
            errors.at(run.span, "an action's `run` is async; write `async |..| Ok(value)`, or use `compute` for a pure function");
        }
    }
}
