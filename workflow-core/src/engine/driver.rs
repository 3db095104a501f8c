//! The one loop: ask the cursor for its move, perform it, record the result.

use std::{convert::Infallible, io, time::Duration};

use tokio::time::{sleep, timeout};
use tracing::{Instrument, info_span};

use super::{
    Change, Ledger, Options, Step,
    run::{Stopped, Task},
    work::{self, Progress},
};
use crate::{
    Json, Outcome, Presentation, Status,
    caught::caught_async,
    contract::{self, Line},
    cursor::{Begin, Move, Place},
    journal::{
        AnsweredBy, Attempt, Event, Question, RunSuspended, Sleep, StepFinished, StepStarted,
        Summary, Timestamp,
    },
    machine::{Definition, Text},
};

/// How often a run looks for another process's request during a step.
const REQUEST_POLL: Duration = Duration::from_millis(200);

/// How long `title` and `present` may take to give their text.
const TEXT_PATIENCE: Duration = Duration::from_secs(30);

/// The monotonic clock stops while a laptop sleeps, so a `wait` checks the wall clock this often.
const CLOCK_CHECK: Duration = Duration::from_secs(10);

struct Driver<'a> {
    ledger: &'a Ledger,
    line: Line,
    skip_waits: bool,
    /// For the question at which the run was taken up.
    answer: Option<Json>,
    output: Option<Json>,
}

/// The event that ends this process's part in the run, if a move has led to one.
type Last = Option<Event>;

pub(super) fn spawn(
    ledger: Ledger,
    line: Line,
    options: &Options,
    definition: &Definition,
    answer: Option<Json>,
) -> Task {
    let (run_id, runs, control) =
        (ledger.host.run_id.clone(), ledger.runs.clone(), ledger.control.clone());
    let skip_waits = options.skip_waits;
    let span = info_span!("run", id = &*run_id, workflow = definition.name);
    let run = async move {
        Driver { ledger: &ledger, line, skip_waits, answer, output: None }.run().await
    };
    Task { run_id, runs, control, handle: tokio::spawn(run.instrument(span)) }
}

impl Driver<'_> {
    async fn run(mut self) -> Stopped {
        let ledger = self.ledger;
        let saved = tokio::select! {
            biased;
            saved = self.advance() => saved,
            never = poll_requests(ledger) => match never {},
        };
        let mut summary = ledger.summary();
        let mut presentation = None;
        match saved {
            Ok(()) => {
                ledger.close();
                presentation = Box::pin(self.present(&summary)).await;
            }
            Err(cause) => {
                (summary.status, summary.finished) = (Status::Interrupted, false);
                (summary.final_output, summary.waiting_on, self.output) = (None, None, None);
                summary.error =
                    Some(format!("cannot write the journal: {cause}. Mend that, then resume"));
            }
        }
        self.line.close().await;
        tracing::info!(status = %summary.status, "run stopped");
        Stopped { summary, output: self.output, presentation }
    }

    async fn advance(&mut self) -> io::Result<()> {
        let mut looked = None;
        loop {
            let now = Timestamp::now();
            // Between instant steps, once a millisecond is as good as every time.
            if looked.replace(now) != Some(now) {
                self.ledger.take_requests();
            }
            let last = match self.ledger.next(now) {
                Move::Begin(begin, delay) => {
                    if !delay.is_zero() {
                        self.rest(delay).await?;
                    }
                    self.begin(begin).await?
                }
                Move::CutOff(attempt, _) | Move::Ask(attempt, _) | Move::Sleep(attempt, _)
                    if self.ledger.control.requests().cancel =>
                {
                    self.finish(&attempt, cancelled())
                }
                Move::CutOff(_, Some(begin)) => self.begin(begin).await?,
                Move::CutOff(attempt, None) => {
                    suspend(Status::Interrupted, Some(unsafe_to_repeat(&attempt)))
                }
                Move::Settle(attempt, finished) => self.finish(&attempt, *finished),
                Move::Ask(attempt, question) => self.ask(&attempt, *question, now),
                Move::Sleep(attempt, sleep) => self.sleep(&attempt, sleep).await?,
                Move::End(ending) => {
                    self.output = ending.output;
                    Some(Event::RunFinished(ending.record))
                }
            };
            if let Some(event) = last {
                self.ledger.record(None, event);
                return self.ledger.commit().await;
            }
        }
    }

    async fn begin(&mut self, Begin { node_id, kind, again }: Begin) -> io::Result<Last> {
        if let Some(last) = self.asked_to_stop() {
            return Ok(Some(last));
        }
        let cancel = self.ledger.control.requests().cancel;
        if kind.is_agent()
            && !cancel
            && let Some(spent) = self.ledger.spent_budget()
        {
            return Ok(suspend(Status::Paused, Some(spent)));
        }
        let attempt = Attempt { node_id, attempt_id: format!("{:016x}", fastrand::u64(..)).into() };
        self.ledger.record(Some(&attempt), Event::StepStarted(StepStarted { again }));
        // A cancel between two steps falls on the second, so that its `on cancelled` edge is taken.
        if cancel {
            return Ok(self.finish(&attempt, cancelled()));
        }
        // The one sync of a step: it covers the last step's result and this one's start.
        self.ledger.commit().await?;
        let span = info_span!("step", node = &*attempt.node_id, attempt = &*attempt.attempt_id);
        let step = Step::new(self.ledger, &attempt);
        Ok(match work::perform(step, &mut self.line).instrument(span).await {
            Progress::Finished(finished) => self.finish(&attempt, *finished),
            Progress::Moved(event) => match self.ledger.try_record(Some(&attempt), *event) {
                Ok(()) => None,
                Err(misfit) => {
                    self.finish(&attempt, StepFinished::unsuccessful(Outcome::Failed, misfit))
                }
            },
            Progress::Suspended(status, error) => suspend(status, error),
        })
    }

    /// An output that could not be read back on a resume fails its step now.
    fn finish(&self, attempt: &Attempt, finished: StepFinished) -> Last {
        if finished.outcome == Outcome::Cancelled {
            self.ledger.control.cancel_served();
        }
        let receipt = finished.receipt.clone();
        if let Err(misfit) = self.ledger.try_record(Some(attempt), Event::StepFinished(finished)) {
            let failed =
                StepFinished { receipt, ..StepFinished::unsuccessful(Outcome::Failed, misfit) };
            self.ledger.record(Some(attempt), Event::StepFinished(failed));
        }
        None
    }

    fn ask(&mut self, attempt: &Attempt, question: Question, now: Timestamp) -> Last {
        let answered =
            |by, output| StepFinished { answered_by: Some(by), ..StepFinished::ok(output) };
        let finished =
            match (question.deadline.filter(|deadline| *deadline <= now), self.answer.take()) {
                (None, None) => return suspend(Status::Waiting, None),
                (None, Some(answer)) => answered(AnsweredBy::Person, answer),
                (Some(deadline), answer) => {
                    if answer.is_some() {
                        self.ledger.warn(format!(
                            "the answer does not count: the question lapsed at {deadline}"
                        ));
                    }
                    let lapsed = || {
                        StepFinished::unsuccessful(
                            Outcome::TimedOut,
                            format!("no answer came by {deadline}"),
                        )
                    };
                    question
                        .default
                        .map_or_else(lapsed, |default| answered(AnsweredBy::Default, default))
                }
            };
        self.finish(attempt, finished)
    }

    async fn sleep(
        &mut self,
        attempt: &Attempt,
        Sleep { until, deadline }: Sleep,
    ) -> io::Result<Last> {
        let deadline = deadline.filter(|deadline| *deadline < until && !self.skip_waits);
        let end = deadline.unwrap_or(until);
        let mut left = if self.skip_waits { Duration::ZERO } else { end.since(Timestamp::now()) };
        while !left.is_zero() {
            let nap = left.min(CLOCK_CHECK);
            if !self.rest(nap).await? {
                // The end is saved, so a pause need not wait for it. A cancel is the next move's.
                return Ok(self.asked_to_stop());
            }
            left = (left - nap).min(end.since(Timestamp::now()));
        }
        Ok(self.finish(
            attempt,
            match deadline {
                Some(_) => StepFinished::unsuccessful(
                    Outcome::TimedOut,
                    "timed out before the wait was over",
                ),
                None => StepFinished::ok(Json::default()),
            },
        ))
    }

    /// Saves the run and idles. Gives `false` if a request cuts that short.
    async fn rest(&mut self, duration: Duration) -> io::Result<bool> {
        self.ledger.commit().await?;
        let request =
            self.ledger.control.until(|asked| asked.pause || asked.cancel || asked.interrupt);
        Ok(timeout(duration, request).await.is_err())
    }

    fn asked_to_stop(&self) -> Last {
        match self.ledger.control.requests() {
            asked if asked.cancel => None,
            asked if asked.interrupt => suspend(Status::Interrupted, None),
            asked if asked.pause => suspend(Status::Paused, None),
            _ => None,
        }
    }

    async fn present(&mut self, summary: &Summary) -> Option<Presentation> {
        if !summary.finished || summary.status == Status::Cancelled || !self.line.has_agent() {
            return None;
        }
        let (ledger, mut place) = (self.ledger, self.ledger.outermost());
        place.cx.ending = Some((summary.status, summary.final_output.clone()));
        let presented = async {
            let Some(instructions) = evaluate(place, Text::Present).await? else { return Ok(None) };
            if ledger.spent_budget().is_some() {
                return Err("the budget is spent".into());
            }
            ledger.tell(|| Change::Presenting);
            contract::present(&mut self.line, ledger, &instructions, summary).await
        };
        let presented = tokio::select! {
            biased;
            _ = ledger.control.until(|asked| asked.cancel || asked.interrupt) => Ok(None),
            presented = presented => presented,
        };
        presented
            .inspect_err(|why| ledger.warn(format!("the result was not presented: {why}")))
            .ok()?
    }
}

/// Evaluates `title` or `present`. Empty text counts as none.
pub(super) async fn evaluate(place: Place, text: Text<usize>) -> Result<Option<String>, String> {
    let _stop_helpers = place.cx.cancellation.drop_guard_ref();
    let Some(pending) = place.machine.text(text, &place.cx) else { return Ok(None) };
    let late =
        |_| format!("its text was not ready after {}", humantime::format_duration(TEXT_PATIENCE));
    let text = timeout(TEXT_PATIENCE, caught_async(pending)).await.map_err(late)??;
    Ok(Some(text).filter(|text| !text.trim().is_empty()))
}

async fn poll_requests(ledger: &Ledger) -> Infallible {
    loop {
        sleep(REQUEST_POLL).await;
        ledger.take_requests();
    }
}

fn suspend(status: Status, error: Option<String>) -> Last {
    Some(Event::RunSuspended(RunSuspended { status, error }))
}

fn cancelled() -> StepFinished {
    StepFinished::unsuccessful(Outcome::Cancelled, "cancelled")
}

fn unsafe_to_repeat(attempt: &Attempt) -> String {
    format!(
        "step `{}` was cut off and may already have had its effect; check that, then run it again \
         with `resume --retry`",
        attempt.node_id
    )
}
