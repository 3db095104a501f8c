//! The cost of a step, beside a loop that only serialises, writes and syncs the same output.

use std::{fs::File, io::Write, time::Instant};

use typed_workflow::prelude::*;

use crate::workload::{ActionLoop, AgentLoop, Size, median, scratch};

const ROUNDS: usize = 5;

/// The storage, the bytes in each output, and the steps.
type Case = (&'static str, usize, usize);

pub const DURABLE: &[Case] =
    &[("synced", 1024, 1_000), ("synced", 1024, 10_000), ("synced", 100 * 1024, 1_000)];
pub const FAST: &[Case] =
    &[("no sync", 1024, 1_000), ("no sync", 1024, 50_000), ("memory", 1024, 10_000)];

pub async fn measure(cases: &[Case]) {
    println!(
        "| storage | output | steps | floor, µs | action, µs | ratio | scripted agent, µs | ratio |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|");
    for &(storage, bytes, steps) in cases {
        let (size, sync) = (Size { steps, bytes }, storage == "synced");
        let script = size.script();
        // Each round takes all three in turn, so that they meet the same disk.
        let mut rounds = Vec::new();
        for _ in 0..ROUNDS {
            let dir = scratch();
            let engine = match storage {
                "memory" => Engine::in_memory(),
                _ => Engine::on_disk(dir.path()).sync(sync),
            };
            let floor = floor(&mut File::create(dir.path().join("floor")).unwrap(), size, sync);
            let action = per_step::<ActionLoop>(&engine, size).await;
            let agent = per_step::<AgentLoop>(&engine.script(script.clone()), ()).await;
            rounds.push([floor, action, action / floor, agent, agent / floor]);
        }
        let [floor, action, action_ratio, agent, agent_ratio] = [0, 1, 2, 3, 4]
            .map(|column| median(rounds.iter().map(|round| round[column]).collect()));
        println!(
            "| {storage} | {} KB | {steps} | {floor:.1} | {action:.1} | {action_ratio:.2} | {agent:.1} | {agent_ratio:.2} |",
            bytes / 1024
        );
    }
}

pub fn floor(file: &mut File, size: Size, sync: bool) -> f64 {
    let (began, mut line) = (Instant::now(), Vec::new());
    for step in 0..size.steps {
        line.clear();
        serde_json::to_writer(&mut line, &size.work(step)).unwrap();
        line.push(b'\n');
        file.write_all(&line).unwrap();
        if sync {
            file.sync_data().unwrap();
        }
    }
    began.elapsed().as_secs_f64() * 1e6 / size.steps as f64
}

async fn per_step<W: Workflow<Deps = ()>>(engine: &Engine, input: W::Input) -> f64 {
    let began = Instant::now();
    let report = engine.run::<W>(input).await.unwrap();
    let elapsed = began.elapsed();
    assert_eq!(report.status, Status::Completed, "{report:?}");
    elapsed.as_secs_f64() * 1e6 / report.visits as f64
}
