use std::path::PathBuf;

use typed_workflow::{
    agent::{Agent, AgentError, Conversation, Session, Turn},
    prelude::*,
};

use crate::run;

#[typed_workflow::data]
#[derive(Clone, Debug)]
struct Owner {
    name: String,
}

workflow! {
    Holes {
        input: { path: PathBuf, owner: Option<Owner>, pair: (u8, Option<String>), list: Vec<String> },
        compute first { output: String, run: || "{input} $1".into() }
        start -> first -> fail "
            {input.path}|{input.owner?.name}|{input.pair.0}|{input.pair.1}|{input.list}
              {{{previous}}} {first?}";
    }
}

#[tokio::test]
async fn a_hole_shows_strings_bare_null_as_nothing_and_the_rest_as_json() {
    let text = async |owner, second| {
        let input =
            HolesInput { path: "a/b".into(), owner, pair: (1, second), list: vec!["x".into()] };
        run::<Holes>(input).await.error.clone().unwrap()
    };
    let second_line = "\n  {{input} $1} {input} $1";
    assert_eq!(text(None, None).await, format!("a/b||1||[\"x\"]{second_line}"));
    let owner = Owner { name: "\"q\"".into() };
    assert_eq!(
        text(Some(owner), Some("s".into())).await,
        format!("a/b|\"q\"|1|s|[\"x\"]{second_line}")
    );
}

workflow! {
    Shown {
        input: bool,
        title: async |input| {
            tokio::task::yield_now().await;
            format!("works: {input}")
        },
        present: "{status}|{output}|{output.n}|{work?.n}",
        compute work { output: { n: u8 }, run: |input| if *input { Output { n: 1 } } else { return Err("no".into()) } }
        start -> work -> end;
    }
}

workflow! {
    ShownByClosure {
        present: |status, output, work: Vec<_>| format!("{status} {output:?} {work:?}"),
        compute work { output: u8, run: || 1 }
        start -> work -> end;
    }
}

/// Says back what it is told.
struct Parrot;

impl Agent for Parrot {
    type Conversation = Self;

    async fn open(&self, _: &Session) -> Result<Self, AgentError> {
        Ok(Self)
    }
}

impl Conversation for Parrot {
    async fn turn(&mut self, turn: &Turn<'_>) -> Result<String, AgentError> {
        Ok(turn.text().to_owned())
    }
}

#[tokio::test]
async fn present_reads_how_the_run_ended() {
    let engine = Engine::in_memory().agent(Parrot);
    let completed = engine.run::<Shown>(true).await.unwrap();
    assert_eq!(completed.title.as_deref(), Some("works: true"));

    for (presentation, expected) in [
        (completed.presentation, r#"completed|{"n":1}|1|1"#),
        (engine.run::<Shown>(false).await.unwrap().presentation, "failed|||"),
        (engine.run::<ShownByClosure>(()).await.unwrap().presentation, "completed Some(1) [1]"),
    ] {
        let text = presentation.unwrap().text;
        assert!(text.contains(expected), "{text}");
    }
}
