//! Generated code must compile here with no warning, and with nothing imported for it.
//!
//! ```
//! flow::workflow! {
//!     InDoctest {
//!         input: { n: u8 = 1 },
//!         start -> end;
//!     }
//! }
//! assert_eq!(InDoctestInput::default().n, 1);
//! ```
#![deny(missing_docs, unused, clippy::all, clippy::pedantic)]

/// Used by several nodes.
#[flow::data(crate = flow)]
#[derive(Clone, Debug)]
pub struct Finding {
    /// Where it is.
    pub file: std::path::PathBuf,
}

#[flow::data(crate = "flow")]
struct Private(usize);

/// Generated code means other things by these names.
#[allow(dead_code)]
mod shadows {
    pub struct Result;
    pub struct Box;
    pub struct Default;
    pub struct Option;
    pub struct Output;

    flow::workflow! {
        Shadowed {
            input: { n: u8 = 1 },
            decision pick { prompt: "{input.n}", choices: [a, b] }
            start -> pick -> end;
        }
    }
}

flow::workflow! {
    /// Has one node of each kind.
    pub Everything {
        input: { task: String = "tidy", seed: Option<Finding> },
        deps: std::sync::Mutex<u8>,
        title: "{input.task}",
        present: |status, output| format!("{status} {output:?}"),
        max_steps: 2 * 10,

        /// Lists what is wrong.
        agent find {
            prompt: "Look at {input.seed?.file}.",
            output: { findings: Vec<Finding>, more: Option<Box<EverythingFind>> },
            validate: |output, _input| Ok(output),
            timeout: |cx| { std::time::Duration::from_secs(cx.visits() as u64) },
        }
        agent hidden { prompt: "Count.", output: Private, status: "after {previous}" }
        decision review { prompt: async |find| format!("{find:?}"), choices: [clean, loop] }
        compute count {
            output: usize,
            run: |hidden, find: Vec<_>| {
                if find.is_empty() {
                    return 0;
                }
                hidden.0
            },
        }
        compute later { output: u8, run: || unimplemented!() }
        action save { run: async |deps| { *deps.lock().unwrap() += 1; Ok(()) }, retry: 1 }
        action never { run: async || unimplemented!() }
        shell list { command: ["ls"], output: bool, parse: |result| Ok(result.stdout.is_empty()) }
        ask gate { prompt: "Go?", output: String, timeout: 1h, default: "yes" }
        wait nap { duration: 1s }
        call child { workflow: Child, input: |count| Input { n: *count } }
        checkpoint hold { summary: "{failure.message}" }

        start -> find -> hidden -> review;
        review.loop -> find;
        review.clean -> count -> save -> list -> match list {
            true => gate -> nap -> child -> end,
            false if *count > 1 => later -> never -> end,
            false => fail "only {count}",
        };
        save on failed -> hold;
        list on timed_out -> match cx.visits() { 1 => end, 2 => end, _ => find };
    }
}

flow::workflow! {
    pub Child {
        input: { n: usize },
        compute found { output: Finding, run: |input| Finding { file: input.n.to_string().into() } }
        start -> found -> end;
    }
}
