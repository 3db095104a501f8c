//! Workflows to look at: with many nodes, progress, a child and groups.

use std::{path::Path, thread};

use typed_workflow::prelude::*;

macro_rules! large {
    ($($node:ident)*; $($edges:tt)*) => {
        workflow! {
            /// Forty nodes, with loops, branches and failure edges.
            pub Large {
                $(action $node { run: async || Ok(()) })*
                compute lint { output: usize, run: |cx| cx.visits() }
                compute unit { output: usize, run: |cx| cx.visits() }
                compute poll { output: usize, run: |cx| cx.visits() }
                action canary { run: async || Err("the canary died".into()) }
                checkpoint escalate { summary: "a person must look" }
                $($edges)*
            }
        }
    };
}

large! {
    fetch verify unpack configure generate format tidy compile link repair integrate fuzz bench
    compare profile document spell bundle sign scan upload stage migrate smoke promote announce
    tag archive drain restore notify report sweep mirror audit;

    start -> fetch -> verify -> unpack -> configure -> generate -> format -> lint;
    fetch on failed | timed_out -> mirror;
    mirror -> verify;
    lint -> match *lint { 1 => tidy, _ => compile };
    tidy -> format;
    compile -> link -> unit;
    unit -> match *unit { 1 | 2 => repair, 3 => integrate, _ => fail "still red" };
    repair -> compile;
    integrate -> fuzz -> bench -> compare;
    compare -> match cx.visits() { 1 => document, _ => profile };
    profile -> bench;
    document -> spell -> bundle -> sign -> scan -> audit -> upload -> stage -> migrate -> poll;
    scan | audit on failed -> escalate;
    poll -> match *poll { ..3 => poll, _ => smoke };
    smoke -> canary -> promote -> announce -> tag -> archive -> sweep -> end;
    migrate | smoke | canary on failed -> drain;
    drain -> restore -> notify -> report -> fail "rolled back";
}

workflow! {
    /// Reports progress without rest, and without yielding, until a file called `open` exists.
    pub Copying {
        action copy {
            run: async |cx| {
                while !Path::new("open").exists() {
                    (0..1000).for_each(|_| cx.progress(3, 4));
                    thread::sleep(Duration::from_millis(1));
                }
                Ok(())
            },
        }

        start -> copy -> end;
    }
}

workflow! {
    /// Has a child, and an arm that is full of Mermaid's syntax.
    pub Nest {
        call count { workflow: crate::workflows::Count, input: || crate::workflows::CountInput { to: 2 } }
        compute word { output: String, run: || String::new() }

        start -> count -> word;
        word -> match word.as_str() { "\"]; click x `<b>` direction TB %%{" => count, _ => end };
    }
}

workflow! {
    /// Holds in a group until `open` exists, and then in twelve items until `wider` does.
    pub Checks {
        parallel checks {
            shell lint { command: ["sh", "-c", "until [ -e open ]; do sleep 0.02; done"], status: "linting" }
            shell test { command: ["sh", "-c", "until [ -e open ]; do sleep 0.02; done"], status: "testing" }
        }
        action ship {
            each: || Vec::from_iter(0..12),
            limit: 12,
            run: async || {
                while !Path::new("wider").exists() {
                    tokio::time::sleep(Duration::from_millis(20)).await;
                }
                Ok(())
            },
        }

        start -> checks -> ship -> end;
        checks on failed -> fail "the checks are red";
    }
}
