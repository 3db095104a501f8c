//! Failures, timeouts, retries and the step limit.

use std::collections::HashMap;

use typed_workflow::prelude::*;

use crate::support::{World, assert_has, error, path};

#[tokio::test]
async fn exactly_max_steps_may_run_and_running_out_cannot_be_routed() {
    workflow! { One { max_steps: 1, compute only { output: u8, run: || 7 } start -> only -> end; } }
    let report = Engine::in_memory().run::<One>(()).await.unwrap();
    assert_eq!((report.status, report.output()), (Status::Completed, Some(7)));

    workflow! { Endless {
        max_steps: 3,
        action spin { run: async || Ok(()) }
        action rescue { run: async || Ok(()) }
        start -> spin -> match cx.visits() { 100 => end, _ => spin };
        spin on failed -> rescue -> end;
    } }
    let report = Engine::in_memory().run::<Endless>(()).await.unwrap();
    assert_eq!((report.status, &*path(&report)), (Status::Failed, "spin spin spin"));
    assert_has(error(&report), "max_steps of 3");
}

#[tokio::test]
async fn an_unrouted_failure_ends_the_run_with_the_real_error_and_a_receipt() {
    workflow! { Deploy {
        action deploy { run: async || Err("no route to host".into()) }
        start -> deploy -> end;
    } }
    let report = Engine::in_memory().run::<Deploy>(()).await.unwrap();
    assert_eq!(
        (report.status, error(&report)),
        (Status::Failed, "step `deploy`: no route to host")
    );
    assert!(report.final_output.is_none());
    let receipt = report.steps().unwrap().remove(0).receipt.unwrap();
    assert_eq!(receipt.error.as_deref(), Some("no route to host"));
}

#[tokio::test]
async fn a_panic_in_any_closure_fails_only_its_node() {
    fn boom<T>(what: &str) -> T {
        panic!("{what} went off")
    }
    workflow! { Mines {
        compute a { output: u8, run: || boom("compute") }
        action b { run: async || boom("action") }
        shell c { command: || boom("command") }
        shell d { command: ["true"], output: u8, parse: |_result| boom("parse") }
        action e { run: async || Ok(()), timeout: || boom::<Duration>("timeout") }
        action f { run: async || Ok(()), status: || boom("status") }
        action g { run: async || Ok(()) }
        start -> a -> fail "no";  b -> fail "no";  c -> fail "no";  d -> fail "no";  e -> fail "no";  f -> fail "no";
        a on failed -> b;  b on failed -> c;  c on failed -> d;  d on failed -> e;  e on failed -> f;  f on failed -> g;
        g -> match boom::<bool>("guard") { true => end, false => end };
    } }
    let report = Engine::in_memory().run::<Mines>(()).await.unwrap();
    let errors: Vec<_> =
        report.steps().unwrap().into_iter().filter_map(|step| step.error).collect();
    let expected = ["compute", "action", "command", "parse", "timeout", "status"];
    assert_eq!(errors, expected.map(|what| format!("panicked: {what} went off")));
    assert_eq!(error(&report), "the edge from `g` panicked: guard went off");
}

#[tokio::test]
async fn an_output_that_cannot_survive_json_fails_now() {
    #[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
    struct Key {
        x: u8,
    }
    #[derive(serde::Serialize, serde::Deserialize)]
    struct OneWay {
        #[serde(rename(serialize = "written"))]
        read: u8,
    }
    workflow! { Unsavable {
        compute nan { output: f64, run: || f64::NAN }
        compute hidden { output: { scores: Vec<Option<f32>> }, run: || Output { scores: vec![None, Some(f32::INFINITY)] } }
        compute keys { output: HashMap<Key, u8>, run: || HashMap::from([(Key { x: 1 }, 1)]) }
        action lopsided { output: OneWay, run: async || Ok(OneWay { read: 1 }) }
        start -> nan -> end;  hidden -> fail "no";  keys -> fail "no";  lopsided -> fail "no";
        nan on failed -> hidden;  hidden on failed -> keys;  keys on failed -> lopsided;
    } }
    let report = Engine::in_memory().run::<Unsavable>(()).await.unwrap();
    assert_eq!(path(&report), "nan:failed hidden:failed keys:failed lopsided:failed");
    let causes = ["NaN", "inf", "key must be a string", "missing field `read`"];
    for (step, cause) in report.steps().unwrap().into_iter().zip(causes) {
        assert_has(step.error.unwrap(), cause);
    }
}

#[tokio::test(start_paused = true)]
async fn the_default_timeout_is_fifteen_minutes_and_can_be_routed() {
    workflow! { Slow {
        action patient {
            timeout: none,
            run: async || { tokio::time::sleep(Duration::from_secs(9000)).await; Ok(()) },
        }
        action stuck { run: async || std::future::pending().await }
        action also_stuck { timeout: 2h, run: async || std::future::pending().await }
        start -> patient -> stuck -> end;
        stuck on timed_out -> also_stuck -> fail "no";
        also_stuck on failed -> fail "a timeout is not a failure";
    } }
    let report = Engine::in_memory().run::<Slow>(()).await.unwrap();
    assert_eq!(
        (report.status, &*path(&report)),
        (Status::TimedOut, "patient stuck:timed_out also_stuck:timed_out")
    );
    assert_eq!(report.steps().unwrap()[1].error.as_deref(), Some("timed out after 15m"));
}

#[tokio::test]
async fn a_compute_that_never_yields_times_out_and_keeps_its_view_of_the_state() {
    workflow! { Busy {
        deps: std::sync::Barrier,
        compute seed { output: u8, run: || 1 }
        compute spin { timeout: 30ms, output: u8, run: |seed, deps| { deps.wait(); *seed } }
        compute after { output: String, run: |failure, deps| { deps.wait(); failure.outcome.to_string() } }
        start -> seed -> spin -> fail "no";
        spin on timed_out -> after -> end;
    } }
    let engine = Engine::in_memory().deps(std::sync::Barrier::new(2));
    assert_eq!(engine.run::<Busy>(()).await.unwrap().output().unwrap(), "timed_out");
}

#[tokio::test(start_paused = true)]
async fn an_action_sees_its_cancellation_but_cannot_turn_it_into_success() {
    workflow! { Watchful {
        deps: World,
        action work { timeout: 1s, run: async |cx, deps| { cx.cancelled().await; deps.touch("noticed").await } }
        start -> work -> end;
    } }
    let world = World::default();
    let report = Engine::in_memory().deps(world.clone()).run::<Watchful>(()).await.unwrap();
    assert_eq!((report.status, &*world.effects()), (Status::TimedOut, "noticed"));
}

#[tokio::test(start_paused = true)]
async fn retries_back_off_within_one_visit_and_see_the_state_it_began_with() {
    workflow! { Flaky {
        deps: World,
        max_steps: 2,
        action fetch {
            retry: 2,
            output: usize,
            run: async |fetch: Option<_>, cx, deps| {
                deps.touch(&format!("{}:{fetch:?}", cx.visits())).await?;
                Ok(cx.visits())
            },
        }
        start -> fetch -> match cx.visits() { 1 => fetch, _ => end };
    } }
    let (world, began) = (World::default().breaking("2:Some(1)"), tokio::time::Instant::now());
    let report = Engine::in_memory().deps(world.clone()).run::<Flaky>(()).await.unwrap();
    assert_eq!(world.effects(), "1:None 2:Some(1) 2:Some(1) 2:Some(1)");
    assert_eq!(path(&report), "fetch fetch:failed fetch:failed fetch:failed");
    assert_eq!(began.elapsed(), Duration::from_millis(250 + 500));
}
