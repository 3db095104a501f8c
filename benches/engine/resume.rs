//! The time to take up a long run, beside the time to read its journal as untyped JSON.

use std::time::Instant;

use typed_workflow::prelude::*;

use crate::workload::{Parking, Size, median, scratch};

pub async fn measure() {
    println!("| steps | journal, MB | parse as JSON, ms | resume, ms |\n|--:|--:|--:|--:|");
    for steps in [1_000, 10_000, 100_000] {
        let dir = scratch();
        let engine = Engine::on_disk(dir.path()).sync(false);
        let run_id =
            engine.run::<Parking>(Size { steps, bytes: 1024 }).await.unwrap().summary.run_id;
        let engine = engine.sync(true);
        let trace = dir.path().join(&run_id).join("trace.ndjson");
        let (mut parses, mut resumes) = (Vec::new(), Vec::new());
        for _ in 0..5 {
            let began = Instant::now();
            for line in std::fs::read_to_string(&trace).unwrap().lines() {
                std::hint::black_box(serde_json::from_str::<serde_json::Value>(line).unwrap());
            }
            parses.push(began.elapsed().as_secs_f64() * 1e3);

            let began = Instant::now();
            let report = engine.resume::<Parking>(&run_id).await.unwrap().await.unwrap();
            resumes.push(began.elapsed().as_secs_f64() * 1e3);
            assert_eq!(report.status, Status::Waiting);
        }
        let megabytes = trace.metadata().unwrap().len() as f64 / 1e6;
        println!("| {steps} | {megabytes:.1} | {:.1} | {:.1} |", median(parses), median(resumes));
    }
}
