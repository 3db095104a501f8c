//! What live and parked runs hold: memory, threads and files. It reads Linux's `/proc`.

use std::{sync::Arc, time::Duration};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::sync::Barrier;
use typed_workflow::prelude::*;

use crate::workload::{ActionLoop, Parking, Size, scratch};

const RUNS: usize = 1_000;
const SIZE: Size = Size { steps: 20, bytes: 1024 };

/// How long tokio keeps an idle thread of its blocking pool.
const THREAD_LINGER: Duration = Duration::from_secs(11);

workflow! {
    Gathering {
        deps: Arc<Barrier>,
        call work { workflow: ActionLoop, input: || SIZE }
        action gather {
            run: async |deps| {
                deps.wait().await;
                deps.wait().await;
                Ok(())
            },
        }
        start -> work -> gather -> end;
    }
}

pub async fn measure() {
    if !cfg!(target_os = "linux") {
        return println!("This part needs Linux.");
    }
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).unwrap();
    let (dir, barrier) = (scratch(), Arc::new(Barrier::new(RUNS + 1)));
    let engine = Engine::on_disk(dir.path()).deps(barrier.clone());
    println!("| moment | resident, MB | peak, MB | threads | open files |\n|---|--:|--:|--:|--:|");
    row("before any run");

    let mut runs = Vec::new();
    for _ in 0..RUNS {
        runs.push(engine.start::<Gathering>(()).await.unwrap());
    }
    barrier.wait().await;
    row(&format!("{RUNS} runs in the middle of a step"));
    barrier.wait().await;
    for run in runs {
        assert_eq!(run.await.unwrap().status, Status::Completed);
    }

    for parked in [RUNS, 2 * RUNS] {
        for _ in 0..RUNS {
            assert_eq!(engine.run::<Parking>(SIZE).await.unwrap().status, Status::Waiting);
        }
        tokio::time::sleep(THREAD_LINGER).await;
        row(&format!("those ended, and {parked} parked"));
    }
}

fn row(moment: &str) {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let figure = |key| -> f64 {
        let line = status.lines().find_map(|line| line.strip_prefix(key)).unwrap();
        line.split_whitespace().next().unwrap().parse().unwrap()
    };
    let (resident, peak) = (figure("VmRSS:") / 1024.0, figure("VmHWM:") / 1024.0);
    let files = std::fs::read_dir("/proc/self/fd").unwrap().count();
    println!("| {moment} | {resident:.1} | {peak:.1} | {} | {files} |", figure("Threads:"));
}
