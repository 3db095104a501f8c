//! The check on what a subagent changed, in a real git checkout.

use std::{fs, process::Command};

use tempfile::TempDir;
use typed_workflow::{
    Engine,
    agents::{Task, TaskResult, parallel},
};

use crate::stand_in::StandIn;

const COMMIT: &str =
    "git -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -qam change";

/// A checkout with `a.txt`, `src/b.txt` and `docs/c d.txt`, after `then` has run in it.
pub fn checkout(then: &str) -> (Engine, TempDir) {
    let dir = tempfile::tempdir().unwrap();
    let script = format!(
        "git init -q && mkdir src docs && echo 1 | tee a.txt src/b.txt 'docs/c d.txt' >/dev/null \
         && echo target > .gitignore && git add . && {COMMIT} && {then}"
    );
    assert!(Command::new("sh").args(["-c", &script]).current_dir(&dir).status().unwrap().success());
    (
        Engine::on_disk(dir.path().join("runs"))
            .sync(false)
            .agent(StandIn::default())
            .cwd(dir.path()),
        dir,
    )
}

/// The files that each task's failure names, which are none if it succeeded.
async fn blamed<const N: usize>(before: &str, tasks: [Task; N]) -> Vec<String> {
    let (engine, _dir) = checkout(before);
    let results = parallel(&engine, tasks).await.unwrap().results;
    let files = results.into_iter().map(|result| match result {
        TaskResult::Done(_) => String::new(),
        TaskResult::Failed(why) => {
            why.split_once(": ").unwrap().1.split_once(". Undo").expect(&why).0.into()
        }
        TaskResult::Unfinished => unreachable!(),
    });
    files.collect()
}

fn reader(script: &str) -> Task {
    Task::new("scout", format!("sh {script}"))
}

fn writer(path: &str, script: &str) -> Task {
    Task::new("worker", format!("sh {script}")).writes_to([path])
}

#[tokio::test]
async fn a_reader_fails_for_the_tracked_files_that_it_changed() {
    for (before, script, files) in [
        ("true", "echo 2 > a.txt; rm 'docs/c d.txt'", "a.txt, docs/c d.txt"),
        ("true", "git mv a.txt z.txt", "a.txt, z.txt"),
        ("true", &*format!("echo 2 > a.txt; {COMMIT}"), "a.txt"),
        ("echo 2 > a.txt", "echo 3 > a.txt", "a.txt"),
        ("echo 2 > a.txt", "git checkout -q a.txt", "a.txt"),
        ("echo 2 > a.txt", "echo 2 > a.txt; touch src/b.txt; git add a.txt", ""),
        ("true", "echo 2 > scratch.log", ""),
        ("rm -rf .git", "echo 2 > a.txt", ""),
    ] {
        assert_eq!(blamed(before, [reader(script)]).await, [files], "{script}");
    }
}

#[tokio::test]
async fn a_reader_in_a_folder_answers_for_the_whole_checkout() {
    assert_eq!(blamed("true", [reader("echo 2 > ../a.txt").cwd("src")]).await, ["a.txt"]);
}

#[tokio::test]
async fn a_reader_that_used_no_shell_is_not_blamed_for_a_persons_edit() {
    assert_eq!(blamed("true", [Task::new("scout", "unseen echo 2 > a.txt")]).await, [""]);
}

#[tokio::test]
async fn a_writer_fails_for_what_it_changed_or_made_outside_its_paths() {
    let within = "echo 2 | tee src/b.txt src/new.txt target >/dev/null";
    assert_eq!(blamed("touch old.txt", [writer("./src/", within)]).await, [""]);
    let outside = "echo 2 | tee src/b.txt a.txt src2.txt >/dev/null";
    assert_eq!(blamed("true", [writer("src", outside)]).await, ["a.txt, src2.txt"]);
}

#[tokio::test]
async fn what_a_writer_beside_it_owns_is_not_held_against_a_subagent() {
    let until = |mark| format!("until [ -e .git/{mark} ]; do sleep 0.01; done");
    let waits = format!("touch .git/began; {}", until("done"));
    let writes = writer("src", &format!("{}; echo 2 > src/b.txt; touch .git/done", until("began")));
    assert_eq!(blamed("true", [reader(&waits), writes.clone()]).await, ["", ""]);
    assert_eq!(blamed("true", [writes, writer("docs", &waits)]).await, ["", ""]);
}

#[tokio::test]
async fn a_checkout_that_is_also_the_runs_folder_is_checked() {
    let dir = checkout("true").1;
    let engine = Engine::on_disk(dir.path()).agent(StandIn::default()).cwd(dir.path());
    let report = parallel(&engine, [writer("src", "echo 2 > a.txt")]).await.unwrap();
    assert!(report.results[0].to_string().contains(": a.txt. Undo"), "{report:?}");
}

#[tokio::test]
async fn the_check_leaves_the_index_alone() {
    // A stale timestamp is what makes a plain `git status` rewrite it.
    let (engine, dir) = checkout("touch -t 200101010000 a.txt");
    let index = || fs::read(dir.path().join(".git/index")).unwrap();
    let before = index();
    assert!(parallel(&engine, [reader("true")]).await.unwrap().results[0].handoff().is_some());
    assert_eq!(index(), before);
}

#[tokio::test]
async fn stray_edits_are_named_however_the_step_stops() {
    use typed_workflow::prelude::*;

    workflow! { Look {
        input: String,
        subagent look { role: "scout", prompt: "{input}" }
        start -> look -> end;
    } }
    let (engine, _dir) = checkout("true");
    let failed = engine.run::<Look>("sh echo 2 > a.txt\nfail".into()).await.unwrap().summary;
    assert!(failed.error.unwrap().contains("the model gave up. Also, the subagent may only read"));

    let (engine, dir) = checkout("true");
    let run =
        engine.start::<Look>("sh echo 2 > a.txt; touch edited; sleep 3".into()).await.unwrap();
    while !dir.path().join("edited").exists() {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    run.interrupt();
    let interrupted = run.await.unwrap().summary;
    assert!(interrupted.status == Status::Failed && interrupted.error.unwrap().contains("a.txt"));
}

#[tokio::test]
async fn members_whose_paths_a_link_joins_are_refused_before_they_start() {
    typed_workflow::workflow! { Both {
        parallel both {
            subagent one { role: "worker", prompt: "Work.", writes: ["src"] }
            subagent two { role: "worker", prompt: "Work.", writes: ["link"] }
        }
        start -> both -> end;
    } }
    let (engine, _dir) = checkout("ln -s src link");
    assert!(
        engine.run::<Both>(()).await.unwrap_err().to_string().contains("overlap those of `one`")
    );
}
