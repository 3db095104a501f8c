use serde_json::json;
use typed_workflow::agents::Handoff;

fn handoff(reply: &str) -> Handoff {
    Handoff::new("scout", "Map the parser", reply)
}

fn files(reply: &str) -> Vec<String> {
    handoff(reply).files.into_iter().map(|file| file.path).collect()
}

const REPORT: &str = "\
## Goal
Parse dates.

## Plan
1. Add `pub fn parse`.
### Later
Call `Date::today()`.

## Decisions
- Use UTC
  - also in tests
- No locale

## Constraints or Unknowns
Keep the API.

## **Risks:**
* Leap years

## Files to Modify
- `src/a.rs:10-20` - the parser
- `src/api`: its callers

## New Files
None.

## Open Questions
1. Which calendar?
";

#[test]
fn a_report_fills_the_envelope() {
    let expected = json!({
        "version": "subagent-handoff/v1",
        "sourceAgent": "scout",
        "task": "Map the parser",
        "summary": "Plan:\n1. Add `pub fn parse`.\n### Later\nCall `Date::today()`.",
        "goal": "Parse dates.",
        "decisions": ["Use UTC\n  - also in tests", "No locale"],
        "constraints": ["Keep the API.", "Leap years"],
        "files": [{ "path": "src/a.rs", "notes": "the parser" }, { "path": "src/api", "notes": "its callers" }],
        "symbols": ["parse", "today"],
        "openQuestions": ["Which calendar?"],
        "rawOutput": REPORT,
    });
    assert_eq!(json!(handoff(REPORT)), expected);
    assert_eq!(serde_json::from_value::<Handoff>(expected).unwrap(), handoff(REPORT));

    let mut windows = handoff(&format!("\u{feff}{}", REPORT.replace('\n', "\r\n")));
    windows.raw_output = REPORT.into();
    assert_eq!(windows, handoff(REPORT));
}

#[test]
fn a_heading_in_a_fence_or_a_quote_is_no_section() {
    let read = handoff("```\n## Goal\nNot this.\n```\n> ## Decisions\n> - Nor this.");
    assert_eq!((read.goal, read.decisions), (None, vec![]));
}

#[test]
fn only_files_are_files() {
    let found = files(
        "See `Cargo.toml`, `src/a.rs:10-20` and src/my_b.rs#L4 (or ./Makefile, `.env`, `src/a.rs`).",
    );
    assert_eq!(found, ["Cargo.toml", "src/a.rs", "src/my_b.rs", "Makefile", ".env"]);
    let none = "- and/or `and/or` https://example.com/a.rs `http://localhost/a.js` example.com/a.html\n\
                - e.g. `self.name`, v1.2.3, Node.js, 1/2.5, me@example.com";
    assert_eq!(files(none), [""; 0]);
}

#[test]
fn only_declarations_are_symbols() {
    let reply = "The type of pub fn parse.\n```rust\n// the struct below\npub(crate) struct Date;\nlet x = 1;\n```\n`word`";
    assert_eq!(handoff(reply).symbols, ["parse", "Date"]);
}

#[test]
fn an_empty_reply_says_so() {
    let read = handoff(" \n");
    assert_eq!(read.summary, "(no output)");
    assert_eq!(
        read.to_string(),
        "Handoff from scout (subagent-handoff/v1)\nTask: Map the parser\n```markdown\n(no output)\n```"
    );
}

#[test]
fn raw_text_is_given_up_before_any_field() {
    let text = handoff(&format!("{}\n\n{REPORT}", "chatter ".repeat(5_000))).to_string();
    for field in
        ["Parse dates.", "Date::today", "No locale", "Leap years", "Which calendar?", "`src/api`"]
    {
        assert!(text.contains(field), "{field} is not in {text}");
    }
    assert!(text.contains("chatter") && text.ends_with("`rawOutput`]"), "{text}");
    assert_eq!(text.chars().count(), Handoff::MAX_CHARS);
}

#[test]
fn one_huge_field_does_not_crowd_out_the_others() {
    let text = handoff(&format!("## Decisions\n{}\n{REPORT}", "- yes\n".repeat(9_000))).to_string();
    assert!(text.contains("Which calendar?") && text.contains("[...]"), "{text}");
    assert!(!text.contains("Start of the reply"), "{text}");
}

#[test]
fn any_reply_renders_within_any_limit_and_inside_its_fence() {
    let pieces = [
        "## Goal\n",
        "## Decisions\n",
        "## Files\n",
        "- ",
        "`",
        "```\n",
        "é🦀",
        "a.rs ",
        "\n\n",
        "fn x ",
        "> ",
        "---\n",
    ];
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..500 {
        let reply: String = (0..random.usize(..40))
            .map(|_| {
                let times = if random.u8(..8) == 0 { random.usize(..300) } else { 1 };
                random.choice(pieces).unwrap().repeat(times)
            })
            .collect();
        let max = random.usize(..2_000);
        let text = handoff(&reply).render(max);
        assert!(text.chars().count() <= max, "{max}: {reply:?}");
        if max > 200 {
            let fence = text.lines().nth(2).unwrap().strip_suffix("markdown").unwrap();
            assert_eq!(text.matches(fence).count(), 2, "{text}");
            assert!(text.contains(reply.trim_end()) || text.ends_with("`rawOutput`]"), "{text}");
        }
    }
}
