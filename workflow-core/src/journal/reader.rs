//! Reads a journal, and tells a torn tail from damage.

use std::{borrow::Cow, io::BufRead, sync::Arc};

use serde::Deserialize;

use super::{Attempt, Event, FORMAT, Record, Timestamp};
use crate::Error;

/// Gives a journal's records in order. The first is always `run_started`.
pub(crate) struct Reader {
    run_id: String,
    source: Box<dyn BufRead + Send>,
    zeroed_from: Option<u64>,
    line: Vec<u8>,
    tail: Tail,
}

/// Where the sound part of a journal ends.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tail {
    pub seq: u64,
    pub bytes: u64,
    /// The last record is whole but for its line break.
    pub unterminated: bool,
}

impl Tail {
    /// Where it will end once it has its line break, which any writer adds first.
    pub fn terminated(self) -> Self {
        Self { bytes: self.bytes + u64::from(self.unterminated), unterminated: false, ..self }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Header<'a> {
    seq: u64,
    at: Timestamp,
    #[serde(borrow)]
    r#type: Cow<'a, str>,
    node_id: Option<Arc<str>>,
    attempt_id: Option<Arc<str>>,
}

impl Reader {
    /// `source` gives the bytes that follow `tail`.
    pub fn after(tail: Tail, run_id: &str, source: Box<dyn BufRead + Send>) -> Self {
        Self { run_id: run_id.into(), source, zeroed_from: None, line: Vec::new(), tail }
    }

    pub fn tail(&self) -> Tail {
        self.tail
    }

    /// For a reader at its end. A power cut can leave zeros after the last sync, but not within the
    /// length at which a run was last saved.
    pub fn ensure_not_wiped(&self, saved_length: impl FnOnce() -> u64) -> Result<(), Error> {
        match self.zeroed_from {
            Some(at) if at < saved_length() => {
                Err(self.damaged("it is zeros from there to its end"))
            }
            _ => Ok(()),
        }
    }

    pub fn next(&mut self) -> Result<Option<Record>, Error> {
        while !self.tail.unterminated {
            self.line.clear();
            let read = self.source.read_until(b'\n', &mut self.line);
            let action = || format!("read the journal of {}", self.run_id);
            let length = read.map_err(|cause| Error::Io { action: action(), cause })?;
            let terminated = self.line.ends_with(b"\n");
            let (line, header) = match header(&self.line) {
                Ok(parsed) => parsed,
                Err(reason) if terminated => return Err(self.damaged(reason)),
                Err(_) if self.tail.seq == 0 => return Err(self.damaged("it holds no whole event")),
                // A write that was cut short, so nothing has acted on it.
                Err(_) => {
                    self.zeroed_from = self
                        .line
                        .iter()
                        .position(|byte| *byte == 0)
                        .map(|at| self.tail.bytes + at as u64);
                    break;
                }
            };
            let record = self.record(line, header)?;
            let Tail { seq, bytes, .. } = self.tail;
            self.tail =
                Tail { seq: seq + 1, bytes: bytes + length as u64, unterminated: !terminated };
            if record.is_some() {
                return Ok(record);
            }
        }
        Ok(None)
    }

    fn record(&self, line: &str, header: Header<'_>) -> Result<Option<Record>, Error> {
        let Header { seq, at, r#type, node_id, attempt_id } = header;
        if seq != self.tail.seq + 1 {
            return Err(
                self.damaged(format!("it holds event {seq}, so lines are missing or repeated"))
            );
        }
        if (seq == 1) != (r#type == "run_started") {
            return Err(self.damaged("`run_started` must be the first event, and only the first"));
        }
        if seq == 1 {
            self.check_format(line)?;
        }
        let attempt =
            node_id.zip(attempt_id).map(|(node_id, attempt_id)| Attempt { node_id, attempt_id });
        let event = Event::parse(&r#type, line).map_err(|error| self.damaged(error.to_string()))?;
        Ok(event.map(|event| Record { seq, at, attempt, event }))
    }

    fn check_format(&self, line: &str) -> Result<(), Error> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        match serde_json::from_str(line).map_err(|error| self.damaged(error.to_string()))? {
            Versioned { format: ..=FORMAT } => Ok(()),
            Versioned { format } => Err(Error::NewerFormat { run_id: self.run_id.clone(), format }),
        }
    }

    fn damaged(&self, reason: impl Into<String>) -> Error {
        Error::Damaged {
            run_id: self.run_id.clone(),
            line: self.tail.seq + 1,
            reason: reason.into(),
        }
    }
}

fn header(line: &[u8]) -> Result<(&str, Header<'_>), String> {
    let line = str::from_utf8(line).map_err(|_| "it is not UTF-8")?;
    match serde_json::from_str(line) {
        Ok(header) => Ok((line, header)),
        Err(error) if error.is_data() => Err(format!("it is not an event: {error}")),
        Err(error) => Err(format!("it is not JSON from column {} on", error.column())),
    }
}
