//! Runs that last only as long as the program. They have the same journal as those on disk.

use std::{
    collections::HashMap,
    io::{self, BufRead},
    path::PathBuf,
    sync::Arc,
};

use super::{Backend, Hold, Part, Request};
use crate::{blocking::Lock, journal::Summary};

#[derive(Default)]
pub(super) struct Memory(Lock<HashMap<String, Arc<Lock<Entry>>>>);

#[derive(Default)]
struct Entry {
    trace: Vec<u8>,
    activity: Vec<u8>,
    progress: Vec<u8>,
    held: bool,
    requests: Vec<Request>,
}

impl Memory {
    fn entry(&self, run_id: &str) -> io::Result<Arc<Lock<Entry>>> {
        self.0.lock().get(run_id).cloned().ok_or_else(|| io::ErrorKind::NotFound.into())
    }
}

impl Backend for Memory {
    fn dir(&self) -> Option<PathBuf> {
        None
    }

    fn ids(&self) -> io::Result<Vec<String>> {
        Ok(self.0.lock().keys().cloned().collect())
    }

    fn create(&self, run_id: &str, first_line: &[u8]) -> io::Result<Arc<dyn Hold>> {
        let entry = Entry { trace: first_line.into(), held: true, ..Entry::default() };
        let entry = Arc::new(Lock::new(entry));
        self.0.lock().insert(run_id.into(), entry.clone());
        Ok(Arc::new(Held(entry)))
    }

    fn hold(&self, run_id: &str) -> io::Result<Option<Arc<dyn Hold>>> {
        let entry = self.entry(run_id)?;
        let was_held = std::mem::replace(&mut entry.lock().held, true);
        Ok((!was_held).then(|| Arc::new(Held(entry)) as _))
    }

    fn is_held(&self, run_id: &str) -> bool {
        self.entry(run_id).is_ok_and(|entry| entry.lock().held)
    }

    fn read(&self, run_id: &str, part: Part, from: u64) -> io::Result<Box<dyn BufRead + Send>> {
        let entry = self.entry(run_id)?;
        let entry = entry.lock();
        let bytes = match part {
            Part::Trace => &entry.trace,
            Part::Activity => &entry.activity,
            Part::Progress => &entry.progress,
        };
        let rest = usize::try_from(from).ok().and_then(|from| bytes.get(from..));
        Ok(Box::new(io::Cursor::new(rest.unwrap_or_default().to_vec())))
    }

    fn remove(&self, run_id: &str) -> io::Result<()> {
        self.0.lock().remove(run_id);
        Ok(())
    }

    fn request(&self, run_id: &str, request: Request) -> io::Result<()> {
        self.entry(run_id)?.lock().requests.push(request);
        Ok(())
    }

    fn cached(&self, _: &str) -> Option<Summary> {
        None
    }
}

struct Held(Arc<Lock<Entry>>);

impl Hold for Held {
    fn append(&self, bytes: &[u8]) -> io::Result<usize> {
        io::Write::write(&mut self.0.lock().trace, bytes)
    }

    fn truncate(&self, length: u64) -> io::Result<()> {
        self.0.lock().trace.truncate(length.try_into().map_err(io::Error::other)?);
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        Ok(())
    }

    fn take(&self, request: Request) -> bool {
        self.0.lock().requests.extract_if(.., |other| *other == request).count() > 0
    }

    fn post_progress(&self, json: Option<&[u8]>) {
        self.0.lock().progress = json.unwrap_or_default().into();
    }

    fn cache(&self, _: &Summary) {}

    fn log_activity(&self, line: &[u8]) -> io::Result<()> {
        io::Write::write_all(&mut self.0.lock().activity, line)
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.0.lock().held = false;
    }
}
