//! The engine inside someone else's tokio program.

use std::sync::{Arc, Mutex};

use tracing::span;
use typed_workflow::{Change, prelude::*};

use crate::support::{on_disk, path};

workflow! { Count {
    input: usize,
    max_steps: 100_000,
    action tick { output: usize, run: async |cx| Ok(cx.visits()) }
    start -> tick -> match tick >= input { true => end, false => tick };
} }

async fn many_runs_share_one_engine() {
    let (_dir, engine) = on_disk();
    let mut runs = Vec::new();
    for steps in 1..=40 {
        runs.push((steps, engine.start::<Count>(steps).await.unwrap()));
    }
    for (steps, run) in runs {
        let report = run.await.unwrap();
        assert_eq!((report.output(), report.steps().unwrap().len()), (Some(steps), steps));
    }
    assert_eq!(engine.runs().ids().unwrap().len(), 40);
}

#[tokio::test]
async fn many_runs_share_one_thread() {
    many_runs_share_one_engine().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn many_runs_share_one_worker() {
    many_runs_share_one_engine().await;
}

#[tokio::test]
async fn a_run_of_instant_steps_lets_other_tasks_run() {
    let (_dir, on_disk) = on_disk();
    for engine in [Engine::in_memory(), on_disk.clone().sync(false), on_disk] {
        let run = engine.start::<Count>(100_000).await.unwrap();
        tokio::task::yield_now().await;
        run.pause();
        assert_eq!(run.await.unwrap().status, Status::Paused);
    }
}

#[tokio::test]
async fn an_observer_that_stalls_or_panics_does_not_touch_the_run() {
    let engine = Engine::in_memory();
    let (mut stalled, mut fragile, mut steady) = (engine.watch(), engine.watch(), engine.watch());
    let fragile = tokio::spawn(async move { panic!("{:?}", fragile.next().await.is_some()) });
    let steady = tokio::spawn(async move {
        let mut seqs = Vec::new();
        while let Some(update) = steady.next().await {
            let Change::Recorded(record) = &update.change else { continue };
            seqs.push(record.seq);
        }
        seqs
    });
    assert_eq!(engine.run::<Count>(5000).await.unwrap().output(), Some(5000));
    drop(engine);
    assert!(fragile.await.is_err());
    assert_eq!(steady.await.unwrap(), Vec::from_iter(1..=10_002));
    assert!(stalled.next().await.is_some() && stalled.missed() > 0);
}

#[tokio::test]
async fn runs_and_steps_have_tracing_spans() {
    #[derive(Clone, Default)]
    struct Spans(Arc<Mutex<Vec<String>>>);
    impl tracing::Subscriber for Spans {
        fn enabled(&self, _: &tracing::Metadata<'_>) -> bool {
            true
        }
        fn new_span(&self, span: &span::Attributes<'_>) -> span::Id {
            self.0.lock().unwrap().push(format!("{} {}", span.metadata().name(), span.values()));
            span::Id::from_u64(1)
        }
        fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
        fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
        fn event(&self, _: &tracing::Event<'_>) {}
        fn enter(&self, _: &span::Id) {}
        fn exit(&self, _: &span::Id) {}
    }
    // A subscriber for one thread would race with other tests over tracing's cache of call sites.
    let spans = Spans::default();
    tracing::subscriber::set_global_default(spans.clone()).unwrap();
    let report = Engine::in_memory().run::<Count>(1).await.unwrap();
    assert_eq!(path(&report), "tick");
    let (spans, step) = (spans.0.lock().unwrap().clone(), report.steps().unwrap().remove(0));
    assert!(spans.iter().any(|span| span.starts_with("run ") && span.contains(&report.run_id)));
    assert!(spans.iter().any(|span| span.starts_with("step ") && span.contains(&step.attempt_id)));
}
