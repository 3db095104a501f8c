//! Whatever is half typed, the macro does not panic, and leaves nothing unknown without saying why.

use fastrand::Rng;
use proc_macro2::{Group, Literal, TokenStream, TokenTree};

use super::{errors_in, expand};
use crate::tokens::{idents, trees, walk};

const SOUND: &str = r#"
    /// About.
    pub(crate) W {
        input: #[derive(PartialEq)] { /** Doc. */ task: String = "x", r#type: Map<u8, u8> },
        deps: Pool, max_steps: 2 * N, title: "{input.task} {{}}",
        present: async |status, output, fix: Vec<_>| format!("{status}"),
        agent plan { prompt: "{input.type?.0}", output: Plan, validate: |mut o, cx| Ok(o), retry: 2 }
        decision review { prompt: "{plan} {fix?.a}", choices: [clean, self, r#in], field: kind }
        compute fix { output: { a: u8 }, run: |review, _plan| -> u8 { return || return 1; }, status: "{previous}" }
        action push { run: async move |deps| Ok(()), timeout: |cx| None, idempotent: true }
        shell test { command: ["sh", "-c", "true", "{plan}"], env: { A: "b" }, stdin: "", timeout: 1h30m,
            output: u8, parse: |result: ShellResult| Ok(1), max_output: 9, allow_failure: true, cwd: "." }
        ask gate { prompt: "{failure?.message}", choices: [go, stop], timeout: 1.5s, default: go }
        wait nap { duration: 5s }
        call child { workflow: a::Child, input: |nap| Input { n: 1 } }
        checkpoint hold { summary: "{failure}" }
        start -> plan -> review;
        review.self | review.in -> fix -> review;
        review.clean -> push -> test -> match test { 0 => gate, n if cx.visits() < 3 => nap -> child -> end, n => fail "{n}" };
        gate.go -> end; gate.stop -> fail |gate| gate.reason.clone();
        push on failed | timed_out -> gate; test | child on cancelled -> hold;
    }"#;

#[test]
fn a_mutated_workflow_expands_without_a_panic() {
    let sound: TokenStream = SOUND.parse().unwrap();
    assert_eq!(errors_in(expand(sound.clone())), [""; 0]);
    let odd = r#"_ __ self Self crate r#match é _1 'a "" b"x" "{" 0 1e9999s 99999999999999999999h () {} [] $"#;
    let pool: Vec<_> =
        walk(sound.clone()).chain(walk(odd.parse().unwrap())).map(|(_, token)| token).collect();
    for seed in 0..500 {
        let mut rng = Rng::with_seed(seed);
        let mut workflow = sound.clone();
        for _ in 0..rng.u32(1..12) {
            let mut target = rng.usize(..walk(workflow.clone()).count().max(1)).cast_signed();
            workflow = mutated(workflow, &mut target, &pool, &mut rng);
        }
        let expansion =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| expand(workflow.clone())));
        let expansion = expansion.unwrap_or_else(|_| panic!("seed {seed}: {workflow}"));
        let has =
            |suffix: &str| idents(expansion.clone()).any(|name| name.to_string().ends_with(suffix));
        assert!(has("compile_error") || !has("_Unknown"), "seed {seed}: {workflow}");
    }
}

/// Changes the token that has `target` tokens before it.
fn mutated(
    stream: TokenStream,
    target: &mut isize,
    pool: &[TokenTree],
    rng: &mut Rng,
) -> TokenStream {
    let mut tokens = Vec::new();
    for token in trees(stream) {
        *target -= 1;
        let other = pool[rng.usize(..pool.len())].clone();
        match (token, (*target == -1).then(|| rng.u8(..6))) {
            (TokenTree::Group(group), None) => {
                tokens.push(
                    Group::new(group.delimiter(), mutated(group.stream(), target, pool, rng))
                        .into(),
                );
            }
            (token, None) => tokens.push(token),
            (TokenTree::Literal(text), Some(0..3)) => {
                let mut text: Vec<_> = text.to_string().replace('"', "").chars().collect();
                text.insert(
                    rng.usize(..=text.len()),
                    rng.choice("{}.?# 0_é\n".chars().collect::<Vec<_>>()).unwrap(),
                );
                tokens.push(Literal::string(&String::from_iter(text)).into());
            }
            (_, Some(0)) => break,
            (_, Some(1 | 2)) => {}
            (_, Some(3)) => tokens.push(other),
            (token, Some(4)) => tokens.extend([other, token]),
            (token, Some(_)) => tokens.extend([token.clone(), token]),
        }
    }
    tokens.into_iter().collect()
}
