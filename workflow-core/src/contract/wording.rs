//! Every message that the engine itself writes to a model.

use std::collections::VecDeque;

use crate::{
    Error, Runs,
    cursor::Again,
    engine::Step,
    journal::{Event, StepFinished, Summary},
    machine::Shape,
    text::excerpt,
};

/// How many steps a recap holds, and how many characters of each.
const RECAP_STEPS: usize = 50;
const RECAP_OUTPUT: usize = 2_000;

/// Characters of the final output in a presentation prompt.
const PRESENTED_OUTPUT: usize = 20_000;

/// Characters of a quoted error or reply.
const QUOTED: usize = 1_000;

pub(super) fn contract(step: &Step<'_>, tool: &str, shape: &Shape) -> String {
    let (node, attempt) = (&step.attempt.node_id, &step.attempt.attempt_id);
    let (workflow, expected) = (step.workflow_name(), shape.expected());
    format!(
        "Workflow step contract (workflow: {workflow}, step: {node}, attempt: {attempt})\n\
         \n\
         When the work above is done, call the `{tool}` tool with these arguments:\n\
         {{\"step\": \"{node}\", \"attempt\": \"{attempt}\", \"output\": <your result as JSON>}}\n\
         Expected output:\n{expected}\n\
         Only an accepted call finishes this step; a reply in text does not. \
         If the call is rejected, mend what it names and call again."
    )
}

pub(super) fn prompt(
    recap: Option<&str>,
    again: Option<&Again>,
    prompt: &str,
    contract: Option<&str>,
) -> String {
    let again = again.map(|again| match again {
        Again::CutOff => {
            "This step was cut off before it finished, and is starting again. Some of \
            its work may already be done: check before you repeat any of it."
                .into()
        }
        Again::Failed(failure) => {
            format!("The last try at this step failed: {}", excerpt(&failure.message, QUOTED))
        }
    });
    let contract = contract.map(|contract| format!("---\n{contract}"));
    paragraphs([recap, again.as_deref(), Some(prompt), contract.as_deref()])
}

pub(super) fn reply_again(rejection: &str) -> String {
    format!("Your report was rejected: {rejection}\n\nMend that, and give the whole report again.")
}

pub(super) fn nudge(contract: &str) -> String {
    format!(
        "Your turn ended, but this step has no accepted output. Finish it and submit.\n\n---\n{contract}"
    )
}

/// The prompt is repeated whole, because the request that failed may have been its first.
pub(super) fn after_delay(prompt: &str) -> String {
    format!(
        "The model's provider was unavailable. Go on with this step from where you were.\n\n{prompt}"
    )
}

pub(super) fn no_submission(nudges: usize, last_rejection: Option<String>, reply: &str) -> String {
    let why = format!("the agent submitted no accepted output, even after {nudges} nudges");
    match (last_rejection, reply.trim()) {
        (Some(rejection), _) => format!("{why}; its last was rejected: {rejection}"),
        (None, "") => why,
        (None, reply) => format!("{why}; it last said: {}", excerpt(reply, QUOTED)),
    }
}

pub(super) fn recap(runs: &Runs, run_id: &str) -> Result<String, Error> {
    let (mut input, mut latest, mut omitted) = (String::new(), VecDeque::new(), 0_usize);
    runs.read(run_id, |record| match (record.attempt, record.event) {
        (_, Event::RunStarted(started)) => {
            input = excerpt(started.input.as_str(), RECAP_OUTPUT).into()
        }
        (Some(attempt), Event::StepFinished(StepFinished { output: Some(output), .. })) => {
            latest.push_back(format!(
                "- {}: {}",
                attempt.node_id,
                excerpt(output.as_str(), RECAP_OUTPUT)
            ));
            if latest.len() > RECAP_STEPS {
                latest.pop_front();
                omitted += 1;
            }
        }
        _ => {}
    })?;
    if omitted > 0 {
        latest.push_front(format!("- ({omitted} earlier steps are left out)"));
    }
    let steps = if latest.is_empty() { "(none)".into() } else { Vec::from(latest).join("\n") };
    Ok(format!(
        "You are taking over a workflow run whose conversation could not be reopened. Here is a recap.\n\
         The run's input: {input}\n\
         Its accepted steps, oldest first, which you must not repeat:\n{steps}"
    ))
}

pub(super) fn presentation(recap: Option<&str>, instructions: &str, run: &Summary) -> String {
    let ended = format!(
        "The workflow `{}` is over, with the status `{}`. Reply to the user in plain prose, \
         without changing anything and without the workflow tool.",
        run.workflow_name, run.status
    );
    let output = run.final_output.as_ref();
    let output = output
        .map(|json| format!("Its final output: {}", excerpt(json.as_str(), PRESENTED_OUTPUT)));
    let error =
        run.error.as_ref().map(|error| format!("Its error: {}", excerpt(error, PRESENTED_OUTPUT)));
    paragraphs([recap, Some(&ended), Some(instructions), output.as_deref(), error.as_deref()])
}

fn paragraphs<const N: usize>(parts: [Option<&str>; N]) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}
