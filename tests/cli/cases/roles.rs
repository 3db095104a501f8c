//! Where a run's roles come from. A role that cannot be used shows which file was chosen.

use serde_json::json;

use crate::sandbox::Sandbox;

const REFUSED: &str = "---\ndisable: true\n---\n";

fn run<'a>(more: &[&'a str]) -> Vec<&'a str> {
    let input = r#"[{"role": "scout", "prompt": "Look."}]"#;
    [&["run", "--input", input, "--script", "script.json"], more].concat()
}

#[test]
fn each_place_beats_the_ones_before_it() {
    let sandbox = Sandbox::new("chain");
    sandbox.script(&json!({ "task": ["seen"] }));
    sandbox.run(&run(&[])).exits(0).prints("seen");
    for (folder, flags) in [
        (".pi/agent/agents", &[][..]),
        (".config/typed-workflow/roles", &[]),
        (".pi/agents", &["--trust-project"]),
        (".workflows/roles", &["--trust-project"]),
        ("one", &["--trust-project", "--roles", "one"]),
        ("two", &["--roles", "one", "--roles", "two"]),
    ] {
        sandbox.write(&format!("{folder}/scout.md"), REFUSED);
        sandbox.run(&run(flags)).exits(2).says(&format!("{folder}/scout.md is refused"));
    }
    sandbox.run(&run(&["--roles", "typo"])).exits(2).says("typo");
}

#[test]
fn a_project_role_that_is_not_trusted_is_passed_over_aloud() {
    let sandbox = Sandbox::new("chain");
    sandbox.script(&json!({ "task": ["seen"] }));
    sandbox.write(".workflows/roles/scout.md", REFUSED);
    sandbox.run(&run(&[])).exits(0).says("scout.md was passed over; `--trust-project`");
}

#[test]
fn a_resumed_run_keeps_its_folders_and_trusts_only_the_same_project() {
    let sandbox = Sandbox::new("chain");
    sandbox.script(&json!({ "task": [] }));
    sandbox.write("team/other.md", "");
    sandbox.run(&run(&["--roles", "team", "--trust-project"])).exits(1);
    for folder in ["elsewhere/.pi/agents", ".pi/agents", "team"] {
        sandbox.write(&format!("{folder}/scout.md"), REFUSED);
    }
    let retry = ["resume", "last", "--retry"];
    sandbox.run(&retry).exits(2).says("team/scout.md is refused");
    std::fs::remove_file(sandbox.path("team/scout.md")).unwrap();
    sandbox.run(&retry).exits(2).says(".pi/agents/scout.md is refused");

    sandbox.script(&json!({ "task": ["seen"] }));
    sandbox.run(&[&retry[..], &["--cwd", "elsewhere"]].concat()).exits(0).says("passed over");
}
