//! Puts an agent's requests for permission to the person at the terminal.

use tokio::sync::{mpsc, oneshot};
use typed_workflow_core::{Engine, PermissionRequest, agent::Permission};

use crate::{ask::Person, escape, progress::Progress};

pub struct Requests(mpsc::UnboundedReceiver<Request>);

pub struct Request {
    asked: PermissionRequest,
    granted: oneshot::Sender<bool>,
}

/// The terminal's input has ended, so there is nobody to ask.
pub struct NobodyThere;

impl Requests {
    /// Without a person the engine is left as it is, and a request pauses the run.
    pub fn of(engine: Engine, person: Option<&Person>) -> (Engine, Self) {
        let (sender, receiver) = mpsc::unbounded_channel();
        let engine = match person {
            None => engine,
            Some(_) => engine.permissions(move |asked| {
                let (granted, answer) = oneshot::channel();
                let _ = sender.send(Request { asked, granted });
                async {
                    match answer.await {
                        Ok(granted) => granted,
                        // The run is being stopped. A refusal would let the step go on.
                        Err(_) => std::future::pending().await,
                    }
                }
            }),
        };
        (engine, Self(receiver))
    }

    /// Asks about each request as it comes.
    pub async fn serve(&mut self, person: Option<&mut Person>, progress: &Progress) -> NobodyThere {
        if let Some(person) = person {
            while let Some(request) = self.0.recv().await {
                if let Err(nobody) = request.put(person, progress).await {
                    return nobody;
                }
            }
        }
        std::future::pending().await
    }
}

impl Request {
    async fn put(mut self, person: &mut Person, progress: &Progress) -> Result<(), NobodyThere> {
        let Permission { needs, tool, detail } = &self.asked.permission;
        let _still = progress.hold_still();
        progress.say(format!(
            "{}: the agent asks to use `{}`, which `--allow {needs}` would grant\n{}",
            escape::line(&self.asked.node_id),
            escape::clipped(tool, 80),
            escape::indented(detail, "  | "),
        ));
        loop {
            // Only a line that is typed once the request is on the screen answers it.
            progress.written().await;
            person.forget_typing();
            progress.say("Allow it? [y/n] ".into());
            let line = tokio::select! {
                line = person.line() => line.ok_or(NobodyThere)?,
                () = self.granted.closed() => break,
            };
            let granted = match line.trim().to_lowercase().as_str() {
                "y" | "yes" => true,
                "n" | "no" => false,
                _ => continue,
            };
            let _ = self.granted.send(granted);
            return Ok(());
        }
        progress.say("\n".into());
        Ok(())
    }
}
