//! An [`Agent`] with no model. Its edits are canned, but it reports what its test really does.

use std::{fs, io, path::PathBuf, process::Output};

use tokio::process::Command;
use typed_workflow::{
    agent::{Activity, Agent, AgentError, Conversation, Session, Turn},
    serde_json::{Value, json},
};

const FILE: &str = "leap.rs";
const FIRST_TRY: &str = "year % 4 == 0";
const CORRECTED: &str = "year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)";
const TEST: &str = r#"
#[test]
fn leap_years() {
    assert!(is_leap_year(2024), "2024 is a leap year");
    assert!(is_leap_year(2000), "2000 is a leap year");
    assert!(!is_leap_year(1900), "1900 is not a leap year");
}
"#;

#[derive(Clone)]
pub struct StandIn;

pub struct Rehearsal {
    dir: PathBuf,
    /// What the test said when it last ran, if it failed.
    failure: Option<String>,
    fixes: usize,
}

impl Agent for StandIn {
    type Conversation = Rehearsal;

    async fn open(&self, session: &Session) -> Result<Rehearsal, AgentError> {
        Ok(Rehearsal { dir: session.cwd().into(), failure: None, fixes: 0 })
    }
}

impl Conversation for Rehearsal {
    async fn turn(&mut self, turn: &Turn<'_>) -> Result<String, AgentError> {
        let (Some(step), Some(attempt)) = (turn.step(), turn.attempt()) else {
            return Ok(self.presentation());
        };
        let output = self.work(step, turn).await.map_err(failed)?;
        turn.submit(&json!({ "step": step, "attempt": attempt, "output": output }))
            .map_err(failed)?;
        Ok(String::new())
    }
}

impl Rehearsal {
    async fn work(&mut self, step: &str, turn: &Turn<'_>) -> io::Result<Value> {
        Ok(match step {
            "implement" => {
                self.write(FIRST_TRY, turn)?;
                json!({ "summary": "Added is_leap_year and its test.", "files": [FILE] })
            }
            "verify" => {
                self.failure = self.test(turn).await?;
                let details = self.failure.as_deref().unwrap_or("the test passes");
                turn.report_activity(Activity::Notice(details.into()));
                json!({ "passed": self.failure.is_none(), "details": details })
            }
            "review" => match &self.failure {
                Some(failure) => json!({ "route": "issues_found", "reason": failure }),
                None => json!({ "route": "clean" }),
            },
            "fix" => {
                self.write(CORRECTED, turn)?;
                self.fixes += 1;
                json!({ "fixed": "Only every fourth century year is a leap year." })
            }
            _ => return Err(io::Error::other(format!("the stand-in has no part for `{step}`"))),
        })
    }

    fn write(&self, rule: &str, turn: &Turn<'_>) -> io::Result<()> {
        turn.report_activity(Activity::Tool { name: "write".into(), detail: FILE.into() });
        let function = format!("fn is_leap_year(year: u32) -> bool {{\n    {rule}\n}}\n");
        fs::write(self.dir.join(FILE), function + TEST)
    }

    /// Builds and runs the test, and gives its complaint if it fails.
    async fn test(&self, turn: &Turn<'_>) -> io::Result<Option<String>> {
        let built = self.run(Command::new("rustc").args(["--test", FILE]), turn).await?;
        if !built.status.success() {
            return Err(io::Error::other(String::from_utf8_lossy(&built.stderr)));
        }
        let ran = self.run(Command::new(self.dir.join("leap")).arg("--no-capture"), turn).await?;
        let stderr = String::from_utf8_lossy(&ran.stderr);
        let complaint = stderr.lines().skip_while(|line| !line.contains("panicked")).nth(1);
        Ok((!ran.status.success())
            .then(|| format!("test failed: {}", complaint.unwrap_or(&stderr))))
    }

    async fn run(&self, command: &mut Command, turn: &Turn<'_>) -> io::Result<Output> {
        let program = command.as_std().get_program().display().to_string();
        turn.report_activity(Activity::Tool { name: "run".into(), detail: program.clone() });
        let output = command.current_dir(&self.dir).kill_on_drop(true).output().await;
        output.map_err(|error| io::Error::other(format!("cannot run {program}: {error}")))
    }

    fn presentation(&self) -> String {
        match (&self.failure, self.fixes) {
            (None, 1) => "I am a stand-in, not a model. I wrote is_leap_year, its test caught a \
                          bug, and after one fix the test passes."
                .into(),
            _ => "I am a stand-in, not a model, and the rehearsal did not get to its end.".into(),
        }
    }
}

fn failed(error: impl ToString) -> AgentError {
    AgentError::Failed(error.to_string())
}
