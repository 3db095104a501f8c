use serde_json::Value;

use crate::subject::{BINARY, RUN, Subject, result, steps};

/// A limit on file size fails a write part of the way through, as a full disk does, and needs no root.
#[test]
fn a_run_whose_journal_cannot_grow_stops_before_its_next_step_and_can_be_resumed() {
    let undisturbed = result(&Subject::new().finish());
    let mut stops = 0;
    for blocks in 0..24 {
        let subject = Subject::new();
        let limited = format!(r#"trap '' XFSZ; ulimit -f {blocks}; exec "$@""#);
        let ended = subject
            .program("sh")
            .args(["-c", &limited, "sh", BINARY, "--json"])
            .args(RUN)
            .output()
            .unwrap();
        let said = String::from_utf8_lossy(&ended.stderr);
        match (ended.status.code(), subject.show()) {
            (Some(2), None) => {
                assert!(said.contains("File too large") && subject.effects().is_empty(), "{said}")
            }
            (Some(3), Some(saved)) if saved["status"] == "waiting" => {}
            (Some(3), Some(saved)) => {
                let reported: Value = serde_json::from_slice(&ended.stdout).unwrap();
                assert_eq!(
                    (&reported["status"], &saved["status"]),
                    (&"interrupted".into(), &"interrupted".into())
                );
                assert!(
                    reported["error"].as_str().unwrap().contains("File too large"),
                    "{reported}"
                );
                let begun = steps(&saved);
                assert!(
                    subject
                        .effects()
                        .keys()
                        .all(|effect| begun.iter().any(|(name, _)| name == effect))
                );
                stops += 1;
            }
            other => panic!("{blocks} blocks: {other:?} {said}"),
        }
        assert_eq!(result(&subject.finish()), undisturbed, "{blocks} blocks");
    }
    assert!(stops >= 8, "only {stops} runs met the limit");
}
