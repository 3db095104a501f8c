//! The members of a `parallel` and the items of an `each`.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use typed_workflow::{Answer, prelude::*};

use crate::support::{World, assert_has, error, on_disk, path, trace, until};

workflow! { Five {
    deps: World,
    max_steps: 2,
    parallel all {
        limit: 5,
        action a { output: u8, run: async |deps| deps.touch("a").await.map(|()| 1) }
        action b { output: u8, run: async |deps| deps.touch("b").await.map(|()| 2) }
        action c { output: u8, run: async |deps| deps.touch("c").await.map(|()| 3) }
        action d { output: u8, idempotent: true, run: async |deps| deps.touch("d").await.map(|()| 4) }
        shell e { command: ["echo", "5"], output: u8, parse: |result| Ok(result.stdout.trim().parse()?) }
    }
    compute sum { output: u8, run: |a, b, c, d, e| a + b + c + d + e }
    action sweep { run: async |deps| deps.touch("sweep").await }
    start -> all -> sum -> end;
    all on cancelled -> sweep -> fail "swept";
} }

fn sorted(effects: &str) -> String {
    let mut effects: Vec<_> = effects.split(' ').collect();
    effects.sort_unstable();
    effects.join(" ")
}

async fn finished<D: Send + Sync + 'static>(engine: &Engine<D>, run_id: &str, count: usize) {
    let ended = || {
        engine.runs().steps(run_id).unwrap().iter().filter(|step| step.outcome.is_some()).count()
    };
    until(|| ended() == count).await;
}

#[tokio::test]
async fn when_one_of_five_members_fails_the_others_finish_and_a_retry_runs_only_that_one() {
    let world = World::default().breaking("c");
    let engine = Engine::in_memory().deps(world.clone());
    let report = engine.run::<Five>(()).await.unwrap();
    assert_eq!(path(&report), "all:failed a b c:failed d e");
    assert_eq!(error(&report), "step `all`: 1 of 5 did not succeed: step `c`: c is broken");
    world.mend();
    let report = engine.retry::<Five>(&report.run_id).await.unwrap().await.unwrap();
    assert_eq!((report.output(), &*sorted(&world.effects())), (Some(15), "a b c c d"));
}

#[tokio::test]
async fn members_overlap_and_each_result_is_saved_while_a_sibling_is_still_at_work() {
    let (_dir, engine) = on_disk();
    let world = World::default().holding("a").holding("b").holding("d");
    let engine = engine.deps(world.clone());
    let run = engine.start::<Five>(()).await.unwrap();
    finished(&engine, run.id(), 2).await;
    run.interrupt();
    let run_id = run.await.unwrap().summary.run_id;
    world.mend();

    let report = engine.resume::<Five>(&run_id).await.unwrap().await.unwrap();
    assert_has(error(&report), "`a` and `b` were cut off");
    assert_eq!(sorted(&world.effects()), "a b c d");
    let report = engine.retry::<Five>(&run_id).await.unwrap().await.unwrap();
    assert_eq!((report.output(), &*sorted(&world.effects())), (Some(15), "a a b b c d d"));
}

#[tokio::test]
async fn a_cancel_stops_every_member_and_then_takes_the_groups_edge() {
    let engine = Engine::in_memory().deps(World::default().holding("a").holding("b").holding("d"));
    let run = engine.start::<Five>(()).await.unwrap();
    finished(&engine, run.id(), 2).await;
    run.cancel();
    let report = run.await.unwrap();
    assert_eq!(path(&report), "all:cancelled a:cancelled b:cancelled c d:cancelled e sweep");
    assert_eq!(report.status, Status::Cancelled);
}

#[tokio::test]
async fn with_keep_going_members_are_optional_and_a_groups_timeout_still_ends_it() {
    workflow! { Tolerant {
        deps: World,
        parallel both {
            keep_going: true,
            limit: 1,
            timeout: 400ms,
            action left { output: u8, run: async |deps| deps.touch("left").await.map(|()| 1) }
            action right { output: u8, run: async |deps| deps.touch("right").await.map(|()| 2) }
        }
        compute seen { output: String, run: |left: Option<_>, right: Option<_>| format!("{left:?} {right:?}") }
        start -> both -> seen -> end;
    } }
    let report = Engine::in_memory()
        .deps(World::default().breaking("left"))
        .run::<Tolerant>(())
        .await
        .unwrap();
    assert_eq!(report.output().unwrap(), "None Some(2)");
    let report = Engine::in_memory()
        .deps(World::default().holding("left"))
        .run::<Tolerant>(())
        .await
        .unwrap();
    assert_eq!(
        (report.status, &*path(&report)),
        (Status::TimedOut, "both:timed_out left:timed_out")
    );
}

workflow! { Squares {
    input: usize,
    deps: World,
    max_steps: 1,
    action square {
        each: |input| (0..*input).collect(),
        limit: 3,
        output: usize,
        run: async |item, deps| deps.touch(&item.to_string()).await.map(|()| item * item),
    }
    start -> square -> end;
} }

#[tokio::test]
async fn items_give_a_list_in_their_own_order_whichever_finishes_first() {
    let world = World::default().holding("0");
    let engine = Engine::in_memory().deps(world.clone());
    let run = engine.start::<Squares>(6).await.unwrap();
    finished(&engine, run.id(), 5).await;
    world.mend();
    let report = run.await.unwrap();
    assert_eq!(report.output().unwrap(), [0, 1, 4, 9, 16, 25]);
    assert!(path(&report).starts_with("square square[0] square[1] square[2] "));
    assert_eq!(engine.run::<Squares>(0).await.unwrap().output().unwrap(), [0_usize; 0]);
    assert_has(error(&engine.run::<Squares>(100_001).await.unwrap()), "the limit is 100000");
}

#[tokio::test]
async fn a_pause_lets_the_items_under_way_finish_and_begins_no_other() {
    let (_dir, engine) = on_disk();
    let world = World::default().holding("0").holding("1").holding("2");
    let engine = engine.deps(world.clone());
    let run = engine.start::<Squares>(5).await.unwrap();
    until(|| sorted(&world.effects()) == "0 1 2").await;
    run.pause();
    world.mend();
    let report = run.await.unwrap();
    assert_eq!(
        (report.status, &*path(&report)),
        (Status::Paused, "square:open square[0] square[1] square[2]")
    );
    let report = engine.resume::<Squares>(&report.run_id).await.unwrap().await.unwrap();
    assert_eq!((report.status, &*sorted(&world.effects())), (Status::Completed, "0 1 2 3 4"));
}

#[tokio::test(start_paused = true)]
async fn at_most_four_items_run_at_once_and_each_has_its_own_timeout_and_retries() {
    #[derive(Default)]
    struct Gauge {
        now: AtomicUsize,
        most: AtomicUsize,
    }
    workflow! { Mixed {
        deps: std::sync::Arc<Gauge>,
        action work {
            each: || (0..12_u64).collect(),
            keep_going: true,
            timeout: 10s,
            retry: 1,
            output: f64,
            run: async |item, deps| {
                deps.most.fetch_max(deps.now.fetch_add(1, SeqCst) + 1, SeqCst);
                tokio::time::sleep(Duration::from_secs(6)).await;
                deps.now.fetch_sub(1, SeqCst);
                tokio::time::sleep(Duration::from_secs(if *item == 3 { 60 } else { 0 })).await;
                Ok(if *item == 7 { f64::NAN } else { 1.0 })
            },
        }
        start -> work -> end;
    } }
    let gauge = std::sync::Arc::new(Gauge::default());
    let report = Engine::in_memory().deps(gauge.clone()).run::<Mixed>(()).await.unwrap();
    let failures = report.output().unwrap().into_iter().filter_map(Result::err);
    let failures: Vec<_> = failures.map(|failure| (failure.node, failure.outcome)).collect();
    assert_eq!(
        failures,
        [("work[3]".into(), Outcome::TimedOut), ("work[7]".into(), Outcome::Failed)]
    );
    assert_eq!((gauge.most.load(SeqCst), report.steps().unwrap().len()), (4, 1 + 12 + 2));
}

workflow! { Vet {
    input: String,
    deps: World,
    action look { run: async |input, deps| deps.touch(input).await }
    ask rate { prompt: "Rate {input}.", output: u8 }
    start -> look -> rate -> end;
} }

workflow! { VetAll {
    deps: World,
    call vet { workflow: Vet, each: || vec!["x".to_owned(), "y".to_owned()], input: |item| item.clone() }
    start -> vet -> end;
} }

#[tokio::test]
async fn a_call_takes_its_items_in_turn_and_each_can_park_the_run() {
    let world = World::default().breaking("y");
    let engine = Engine::in_memory().deps(world.clone());
    let report = engine.run::<VetAll>(()).await.unwrap();
    assert_eq!((report.waiting_on.as_deref(), &*world.effects()), (Some("vet[0]/rate"), "x"));
    let run_id = &report.run_id;
    let report = engine.answer::<VetAll>(run_id, Answer::text("7")).await.unwrap().await.unwrap();
    assert_has(error(&report), "step `vet[1]`: step `look`: y is broken");
    world.mend();
    let report = engine.retry::<VetAll>(run_id).await.unwrap().await.unwrap();
    assert_eq!(report.waiting_on.as_deref(), Some("vet[1]/rate"));
    let report = engine.answer::<VetAll>(run_id, Answer::text("9")).await.unwrap().await.unwrap();
    assert_eq!((report.output().unwrap(), &*world.effects()), (vec![7, 9], "x y y"));
}

#[tokio::test]
async fn a_journal_cut_after_any_line_of_an_each_goes_on_with_only_the_unfinished_items() {
    let (_dir, engine) = on_disk();
    let run_id =
        engine.clone().deps(World::default()).run::<Squares>(8).await.unwrap().summary.run_id;
    let whole = std::fs::read_to_string(trace(&engine, &run_id)).unwrap();
    let lines: Vec<_> = whole.split_inclusive('\n').collect();
    for kept in 1..lines.len() {
        std::fs::write(trace(&engine, &run_id), lines[..kept].concat()).unwrap();
        let is_done = |item: &usize| {
            let name = format!("\"square[{item}]\"");
            lines[..kept].iter().any(|line| line.contains(&name) && line.contains("step_finished"))
        };
        let left: Vec<_> =
            (0..8).filter(|item| !is_done(item)).map(|item| item.to_string()).collect();
        let world = World::default();
        let report = engine
            .clone()
            .deps(world.clone())
            .retry::<Squares>(&run_id)
            .await
            .unwrap()
            .await
            .unwrap();
        assert_eq!((report.output().unwrap().len(), sorted(&world.effects())), (8, left.join(" ")));
    }
}
