//! Following a run from outside, and the progress that its steps report.

use std::{fs, io::Write, sync::Arc};

use tokio::sync::Notify;
use typed_workflow::{Change, Runs, prelude::*};

const REPORTS: usize = 100_000;

workflow! {
    Busy {
        deps: Arc<Notify>,
        compute before { output: String, run: || "é".into() }
        action work {
            run: async |cx, deps| {
                (1..=REPORTS).for_each(|done| cx.progress(done, REPORTS));
                deps.notified().await;
                Ok(())
            },
        }
        start -> before -> work -> end;
    }
}

#[tokio::test]
async fn reports_are_thinned_out_and_the_last_one_arrives() {
    let go_on = Arc::new(Notify::new());
    let engine = Engine::in_memory().deps(go_on.clone());
    let mut updates = engine.watch();
    let run = engine.start::<Busy>(()).await.unwrap();
    let mut heard = Vec::new();
    while heard.last() != Some(&REPORTS) {
        let update = updates.next().await.unwrap();
        if let Change::Progress(progress) = update.change {
            assert_eq!(&*update.attempt.as_ref().unwrap().node_id, "work");
            heard.push(progress.done);
        }
    }
    assert!(heard.is_sorted() && heard.len() < REPORTS / 100 && updates.missed() == 0);

    let mut follower = engine.runs().follow(run.id()).unwrap();
    assert_eq!(follower.progress(&follower.steps()[1]).unwrap().fraction(), Some(1.0));
    assert!(!follower.refresh().unwrap());
    go_on.notify_one();
    assert_eq!(run.await.unwrap().status, Status::Completed);
    assert!(follower.refresh().unwrap());
    assert_eq!(follower.progress(&follower.steps()[1]), None);
    assert_eq!(follower.summary().status, Status::Completed);
}

#[tokio::test]
async fn a_journal_that_arrives_byte_by_byte_is_read_once() {
    let (dir, go_on) = (tempfile::tempdir().unwrap(), Arc::new(Notify::new()));
    go_on.notify_one();
    let run_id =
        Engine::on_disk(dir.path()).deps(go_on).run::<Busy>(()).await.unwrap().run_id.clone();
    let runs = Runs::on_disk(dir.path());
    let (steps, path) =
        (runs.steps(&run_id).unwrap(), dir.path().join(&run_id).join("trace.ndjson"));
    let journal = fs::read_to_string(&path).unwrap();
    let (first, rest) = journal.split_at(journal.find('\n').unwrap());

    fs::write(&path, first).unwrap();
    let mut follower = runs.follow(&run_id).unwrap();
    assert_eq!(follower.summary().status, Status::Interrupted);
    // What has been read is not looked at again.
    let mut file = fs::File::create(&path).unwrap();
    file.write_all(&vec![0; first.len()]).unwrap();
    let changes = rest.bytes().filter(|&byte| {
        file.write_all(&[byte]).unwrap();
        follower.refresh().unwrap()
    });
    assert_eq!(changes.count(), journal.lines().count() - 1);
    assert_eq!(serde_json::json!(follower.steps()), serde_json::json!(steps));
    assert_eq!(follower.summary().status, Status::Completed);
}
