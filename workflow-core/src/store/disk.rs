//! Run bundles: one owner-only folder for each run.

use std::{
    fs::{self, DirBuilder, File, OpenOptions, TryLockError},
    io::{self, BufRead, BufReader, Seek, SeekFrom, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::{Backend, Hold, Part, Request, workflow_of};
use crate::journal::Summary;

const TRACE: &str = "trace.ndjson";
const ACTIVITY: &str = "activity.ndjson";
const PROGRESS: &str = "progress.json";
const SUMMARY: &str = "summary.json";

pub(super) struct Disk(pub PathBuf);

impl Disk {
    fn bundle(&self, run_id: &str) -> io::Result<PathBuf> {
        if Path::new(run_id).file_name() != Some(run_id.as_ref()) {
            return Err(io::ErrorKind::NotFound.into());
        }
        Ok(self.0.join(run_id))
    }

    fn unlisted(&self, run_id: &str) -> PathBuf {
        self.0.join(format!(".{run_id}"))
    }

    fn cache(&self, run_id: &str) -> Option<Cache<Summary>> {
        serde_json::from_slice(&fs::read(self.bundle(run_id).ok()?.join(SUMMARY)).ok()?).ok()
    }

    fn trace(&self, run_id: &str) -> io::Result<PathBuf> {
        Ok(self.bundle(run_id)?.join(TRACE))
    }
}

impl Backend for Disk {
    fn dir(&self) -> Option<PathBuf> {
        Some(self.0.clone())
    }

    fn ids(&self) -> io::Result<Vec<String>> {
        let entries = match fs::read_dir(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        let mut ids = Vec::new();
        for entry in entries {
            ids.extend(
                entry?.file_name().into_string().ok().filter(|id| workflow_of(id).is_some()),
            );
        }
        Ok(ids)
    }

    fn create(&self, run_id: &str, first_line: &[u8]) -> io::Result<Arc<dyn Hold>> {
        let (draft, dir) = (self.unlisted(run_id), self.bundle(run_id)?);
        DirBuilder::new().recursive(true).mode(0o700).create(&draft)?;
        let created = (|| {
            let mut trace = private().append(true).create_new(true).open(draft.join(TRACE))?;
            trace.lock()?;
            trace.write_all(first_line)?;
            fs::rename(&draft, &dir)?;
            Ok(Bundle::held(dir, trace))
        })();
        created.inspect_err(|_| drop(fs::remove_dir_all(&draft)))
    }

    fn hold(&self, run_id: &str) -> io::Result<Option<Arc<dyn Hold>>> {
        let trace = OpenOptions::new().append(true).open(self.trace(run_id)?)?;
        // Readers probe with a brief shared lock, which must not pass for a writer.
        for _ in 0..1000 {
            match trace.try_lock() {
                Ok(()) => return Ok(Some(Bundle::held(self.bundle(run_id)?, trace))),
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) if self.is_held(run_id) => break,
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
            }
        }
        Ok(None)
    }

    fn is_held(&self, run_id: &str) -> bool {
        self.trace(run_id).and_then(File::open).is_ok_and(|trace| {
            let held = matches!(trace.try_lock_shared(), Err(TryLockError::WouldBlock));
            let _ = trace.unlock();
            held
        })
    }

    fn read(&self, run_id: &str, part: Part, from: u64) -> io::Result<Box<dyn BufRead + Send>> {
        let name = match part {
            Part::Trace => TRACE,
            Part::Activity => ACTIVITY,
            Part::Progress => PROGRESS,
        };
        let mut file = match File::open(self.bundle(run_id)?.join(name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && part != Part::Trace => {
                return Ok(Box::new(io::empty()));
            }
            file => file?,
        };
        file.seek(SeekFrom::Start(from))?;
        Ok(Box::new(BufReader::with_capacity(1 << 16, file)))
    }

    /// The bundle leaves the listing at once, so that none is ever seen half removed.
    fn remove(&self, run_id: &str) -> io::Result<()> {
        let rest = self.unlisted(run_id);
        fs::rename(self.bundle(run_id)?, &rest)?;
        fs::remove_dir_all(&rest).map_err(|error| {
            io::Error::new(error.kind(), format!("{error}; the rest is in {}", rest.display()))
        })
    }

    fn request(&self, run_id: &str, request: Request) -> io::Result<()> {
        let path = request_file(&self.bundle(run_id)?, request);
        private().write(true).create(true).open(path).map(drop)
    }

    fn cached(&self, run_id: &str) -> Option<Summary> {
        let cache = self.cache(run_id)?;
        let fresh = cache.trace == fingerprint(&fs::metadata(self.trace(run_id).ok()?).ok()?);
        (fresh && cache.summary.run_id == run_id).then_some(cache.summary)
    }

    fn saved_length(&self, run_id: &str) -> u64 {
        self.cache(run_id).map_or(0, |cache| cache.trace[0].cast_unsigned())
    }
}

struct Bundle {
    dir: PathBuf,
    trace: File,
    /// Whether the directory entries that lead to the journal are known to be on stable storage.
    anchored: AtomicBool,
}

impl Bundle {
    fn held(dir: PathBuf, trace: File) -> Arc<dyn Hold> {
        Arc::new(Self { dir, trace, anchored: false.into() })
    }
}

impl Hold for Bundle {
    fn append(&self, bytes: &[u8]) -> io::Result<usize> {
        (&self.trace).write(bytes)
    }

    fn truncate(&self, length: u64) -> io::Result<()> {
        self.trace.set_len(length)
    }

    fn sync(&self) -> io::Result<()> {
        self.trace.sync_data()?;
        if !self.anchored.swap(true, Ordering::Relaxed) {
            self.dir.ancestors().take(2).try_for_each(|dir| File::open(dir)?.sync_all())?;
        }
        Ok(())
    }

    fn take(&self, request: Request) -> bool {
        fs::remove_file(request_file(&self.dir, request)).is_ok()
    }

    /// Opened for each line, so that a run holds only its journal open.
    fn log_activity(&self, line: &[u8]) -> io::Result<()> {
        private().append(true).create(true).open(self.dir.join(ACTIVITY))?.write_all(line)
    }

    fn post_progress(&self, json: Option<&[u8]>) {
        let path = self.dir.join(PROGRESS);
        let _ = json.map_or_else(|| fs::remove_file(&path), |json| overwrite(&path, json));
    }

    /// Readers fall back on the journal, so a cache that is missing or torn costs only time.
    fn cache(&self, summary: &Summary) {
        let write = || {
            let cache = Cache { trace: fingerprint(&self.trace.metadata()?), summary };
            overwrite(&self.dir.join(SUMMARY), &serde_json::to_vec(&cache)?)
        };
        let _: io::Result<()> = write();
    }
}

impl Drop for Bundle {
    /// Closing is not enough while a child that is being spawned has a copy of the descriptor.
    fn drop(&mut self) {
        let _ = self.trace.unlock();
    }
}

#[derive(Serialize, Deserialize)]
struct Cache<S> {
    trace: [i64; 3],
    summary: S,
}

fn fingerprint(trace: &fs::Metadata) -> [i64; 3] {
    [trace.size().cast_signed(), trace.ctime(), trace.ctime_nsec()]
}

fn request_file(bundle: &Path, request: Request) -> PathBuf {
    bundle.join(match request {
        Request::Pause => "pause.request",
        Request::Cancel => "cancel.request",
    })
}

fn overwrite(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // Truncating the old one would make ext4 flush the new.
    let _ = fs::remove_file(path);
    private().write(true).create_new(true).open(path)?.write_all(bytes)
}

fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600);
    options
}
