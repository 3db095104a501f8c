//! How long a reply takes to become a rendered handoff, and how that grows with its size.
//!
//! `cargo bench --bench handoff`

use std::{
    hint::black_box,
    time::{Duration, Instant},
};

use typed_workflow::agents::Handoff;

const MEGABYTE: usize = 1_000_000;

/// Gives the numbered piece of a reply.
type Piece = fn(usize) -> String;

const REPLIES: [(&str, Piece); 5] = [
    ("a report", |n| {
        format!(
            "## Findings\nThe parser reads each line once and keeps no state between them, so a\n\
             record that spans two lines is cut. See `src/part{n}.rs:10-20`.\n\n\
             ```rust\npub fn parse{n}(line: &str) -> Option<Record> {{\n    line.parse().ok()\n}}\n```\n\n\
             ## Decisions\n- Join the lines first, because callers rely on whole records.\n\n"
        )
    }),
    ("a pasted log", |n| format!("test case_{n} finished in 0.01s with no output\n")),
    ("a list of files", |n| format!("## Files\n- `src/part{n}.rs` - one more\n")),
    ("one line", |_| "word ".into()),
    ("unclosed markup", |_| "*a [b `` ".into()),
];

fn main() {
    println!("{:16} {:>8} {:>8} {:>7}", "reply", "1 MB", "10 MB", "growth");
    for (name, piece) in REPLIES {
        let [small, large] = [1, 10].map(|size| fastest(&reply(piece, size * MEGABYTE)));
        println!("{name:16} {small:>8.0?} {large:>8.0?} {:>6.1}x", large.div_duration_f64(small));
    }
}

fn reply(piece: Piece, bytes: usize) -> String {
    let (mut reply, mut pieces) = (String::new(), (0..).map(piece));
    while reply.len() < bytes {
        reply.extend(pieces.next());
    }
    reply
}

fn fastest(reply: &str) -> Duration {
    let times = (0..7).map(|_| {
        let began = Instant::now();
        black_box(Handoff::new("scout", "Look around.", reply).to_string());
        began.elapsed()
    });
    times.min().unwrap_or_default()
}
