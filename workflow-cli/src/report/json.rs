//! What `--json` prints. Other programs rely on these keys.

use serde::Serialize;
use typed_workflow_core::{
    Json, Presentation, Usage,
    journal::{Question, Step, Summary, Timestamp},
};

use super::Listed;
use crate::escape;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Run<'a> {
    run_id: &'a str,
    workflow_name: Option<&'a str>,
    title: Option<&'a str>,
    status: String,
    final_output: Option<&'a Json>,
    error: Option<&'a str>,
    waiting_on: Option<&'a str>,
    question: Option<&'a Question>,
    usage: Usage,
    started_at: Option<Timestamp>,
    updated_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    presentation: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    presentation_usage: Option<Usage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    steps: Option<&'a [Step]>,
}

pub fn run(run: &Summary, steps: &[Step], presentation: Option<&Presentation>) -> String {
    let presentation_usage = presentation.map(|said| said.usage);
    let presentation = presentation.map(|said| said.text.as_str());
    Run { steps: Some(steps), presentation, presentation_usage, ..Run::of(run) }.encode() + "\n"
}

pub fn list(runs: impl Iterator<Item = Listed>) -> String {
    let objects = runs.map(|listed| match &listed {
        Listed::Run(run) => Run::of(run).encode(),
        Listed::Damaged { run_id, error } => {
            Run { run_id, status: "damaged".into(), error: Some(error), ..Run::default() }.encode()
        }
    });
    format!("[{}]\n", objects.collect::<Vec<_>>().join(","))
}

impl<'a> Run<'a> {
    fn of(run: &'a Summary) -> Self {
        Self {
            run_id: &run.run_id,
            workflow_name: Some(&run.workflow_name),
            title: run.title.as_deref(),
            status: run.status.to_string(),
            final_output: run.final_output.as_ref(),
            error: run.error.as_deref(),
            waiting_on: run.waiting_on.as_deref(),
            question: run.question.as_ref(),
            usage: run.usage,
            started_at: Some(run.started_at),
            updated_at: Some(run.updated_at),
            presentation: None,
            presentation_usage: None,
            steps: None,
        }
    }

    fn encode(&self) -> String {
        escape::json(&serde_json::to_string(self).expect("every field was read from JSON"))
    }
}
