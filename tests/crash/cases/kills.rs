use std::{
    collections::BTreeMap,
    fs,
    os::unix::process::ExitStatusExt,
    process::Command,
    sync::atomic::{AtomicUsize, Ordering},
    thread::{scope, sleep},
    time::{Duration, Instant},
};

use serde_json::Value;

use crate::subject::{RUN, Subject, result, steps};

/// Set `KILLS` for a longer test.
#[test]
fn a_run_killed_at_random_moments_ends_as_an_undisturbed_one() {
    let wanted: usize = std::env::var("KILLS").map_or(200, |kills| kills.parse().unwrap());
    let (calm, began) = (Subject::new(), Instant::now());
    calm.command(RUN).output().unwrap();
    let (span, undisturbed) = (began.elapsed(), calm.finish());
    assert_eq!(undisturbed["finalOutput"], r#"[1, 2, 3, 4] [2, 6] ["1", "2", "3", "4"] None"#);

    let (kills, seeds) = (AtomicUsize::new(0), AtomicUsize::new(0));
    // Most of the time goes to waiting for killed commands, so there are more threads than cores.
    scope(|threads| {
        for _ in 0..6 {
            threads.spawn(|| {
                while kills.load(Ordering::Relaxed) < wanted {
                    let (subject, seed) = (Subject::new(), seeds.fetch_add(1, Ordering::Relaxed));
                    let (run, killed) = harass(&subject, seed, span);
                    assert_eq!(result(&run), result(&undisturbed), "seed {seed}");
                    assert!(subject.effects().keys().eq(calm.effects().keys()), "seed {seed}");
                    kills.fetch_add(killed, Ordering::Relaxed);
                }
            });
        }
    });
    println!("{kills:?} kills in {seeds:?} runs");
}

/// Kills each command at a random moment until the run completes. Gives it and the number of kills.
fn harass(subject: &Subject, seed: usize, span: Duration) -> (Value, usize) {
    let mut rng = fastrand::Rng::with_seed(seed as u64);
    // Each finished step's record, and how often its effect had happened by then.
    let mut finished: BTreeMap<String, (Value, Option<usize>)> = BTreeMap::new();
    let mut retries: BTreeMap<String, usize> = BTreeMap::new();
    let (mut args, mut kills, mut stalls) = (RUN, 0, 0);
    loop {
        let mut child = subject.command(args).spawn().unwrap();
        // A resume may have to wait for leftovers, so the window widens until the run gets further.
        let deadline = Instant::now() + span.mul_f64(rng.f64() * 1.5_f64.powi(stalls));
        while Instant::now() < deadline && child.try_wait().unwrap().is_none() {
            sleep(Duration::from_micros(200));
        }
        child.kill().unwrap();
        let ended = child.wait_with_output().unwrap();
        let was_killed = ended.status.signal().is_some();
        kills += usize::from(was_killed);
        assert!(was_killed || matches!(ended.status.code(), Some(0 | 3)), "seed {seed}: {ended:?}");
        stalls += 1;
        let Some(run) = subject.show() else { continue };
        assert_ne!(run["status"], "running", "seed {seed}");

        let (steps, effects) = (steps(&run), subject.effects());
        for (name, (record, count)) in &finished {
            assert!(steps.contains(&(name.clone(), record)), "seed {seed}: {name} was lost");
            assert_eq!(effects.get(name), count.as_ref(), "seed {seed}: {name} was repeated");
        }
        for (name, count) in effects.iter().filter(|(name, _)| !name.starts_with("build")) {
            assert!(
                *count <= 1 + retries.get(name).unwrap_or(&0),
                "seed {seed}: {name} ran unasked"
            );
        }
        for (name, step) in steps.iter().filter(|(_, step)| !step["outcome"].is_null()) {
            if finished
                .insert(name.clone(), ((*step).clone(), effects.get(name).copied()))
                .is_none()
            {
                stalls = 0;
            }
        }

        let asks_for_retry =
            !was_killed && run["error"].as_str().is_some_and(|why| why.contains("--retry"));
        args = match run["status"].as_str().unwrap() {
            "completed" => return (run, kills),
            "waiting" => &["answer", "last", "yes"],
            _ if asks_for_retry => {
                *retries.entry(steps.last().unwrap().0.clone()).or_default() += 1;
                &["resume", "last", "--retry"]
            }
            _ => &["resume", "last"],
        };
    }
}

#[test]
fn a_command_left_by_a_killed_process_is_gone_before_the_run_goes_on() {
    let subject = Subject::new();
    // The first time it ignores TERM and stays. The next time it notes whether the first is alive.
    let linger = r#"if [ -e pid ]; then ps -o stat= -p "$(cat pid)" | grep -v Z >> overlap; :
        else trap '' TERM; echo $$ > pid.new; mv pid.new pid; while :; do sleep 0.05; done; fi"#;
    let mut child = subject.command(&[RUN, &[linger]].concat()).spawn().unwrap();
    while !subject.0.path().join("pid").exists() {
        assert!(child.try_wait().unwrap().is_none());
        sleep(Duration::from_millis(5));
    }
    assert_eq!(subject.show().unwrap()["status"], "running");
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(subject.show().unwrap()["status"], "interrupted");

    subject.finish();
    assert_eq!(fs::read_to_string(subject.0.path().join("overlap")).unwrap(), "");
    assert!(Command::new("ps").output().unwrap().status.success(), "the check needs `ps`");
}

#[test]
fn a_run_killed_in_the_middle_of_an_each_goes_on_with_only_the_unfinished_items() {
    let subject = Subject::new();
    let command = |args: &[&str]| {
        let mut command = subject.command(args);
        command.env("HUNDRED", "1");
        command
    };
    let finished_items = || {
        let shown = command(&["show", "last"]).output().unwrap().stdout;
        let run: Value = serde_json::from_slice(&shown).unwrap_or_default();
        run["steps"].as_array().into_iter().flatten().filter(|step| step["outcome"] == "ok").count()
    };
    let mut child = command(&["run"]).spawn().unwrap();
    while finished_items() < 60 {
        assert!(child.try_wait().unwrap().is_none());
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(subject.effects().len(), 60);

    fs::write(subject.0.path().join("go"), "").unwrap();
    let run: Value =
        serde_json::from_slice(&command(&["resume", "last"]).output().unwrap().stdout).unwrap();
    assert_eq!(run["finalOutput"], Value::from_iter(0..100));
    assert_eq!(Vec::from_iter(subject.effects().into_values()), [1; 100]);
}
