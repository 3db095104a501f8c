use super::errors;

/// `words` are the command, with `H` for a hole and `_` for a space within a word.
fn is_refused(words: &str, stdin: bool) -> bool {
    let words: Vec<_> =
        words.split(' ').map(|word| word.replace('H', "{input}").replace('_', " ")).collect();
    let stdin = if stdin { "stdin: \"say {input}\"" } else { "" };
    let found = errors(&format!("shell s {{ command: {words:?}, {stdin} }} start -> s -> end;"));
    assert!(found.iter().all(|message| message.contains("as code")), "{found:?}");
    !found.is_empty()
}

#[test]
fn a_hole_in_a_script_is_refused() {
    for command in [
        "sh -c H",
        "/bin/bash -lc echo_H",
        "zsh -ec echo_H",
        "dash -c -e -- echo_H",
        "bash -euo pipefail -c echo_H",
        "bash --norc +o history -c echo_H",
        "fish -c echo_H",
        "fish --command=echo_H",
        "env A=1 sh -c H",
        "sudo -u node timeout 5 /usr/bin/env bash -c H",
        "docker exec box sh -c H",
        "H/bin/sh -c H",
        "python3.12 -W ignore -Ic print(H)",
        "python -cprint(H)",
        "node -e H",
        "node -pe H",
        "node -r dotenv --eval H",
        "perl -Mfeature -ne print_H",
        "perl -pi.before -e one -e H",
        "ruby -rset -e H",
    ] {
        assert!(is_refused(command, false), "{command}");
    }
    for command in ["sh", "bash -e", "sh -s one", "sudo bash", "python3 -", "node", "sh /dev/stdin"]
    {
        assert!(is_refused(command, true), "{command} with stdin");
    }
}

#[test]
fn a_hole_that_stays_data_is_allowed() {
    for command in [
        "sh -c echo_$1 sh H",
        "sh -c exec_$@ sh sh -c H",
        "bash build.sh -c H",
        "python -c print(1) H",
        "python -m pytest -c H",
        "python -mpytest -c H",
        "node tool.js -e H",
        "perl -e print H",
        "git -c H log",
        "grep python -c H",
        "env A=H sh -c true",
    ] {
        assert!(!is_refused(command, false), "{command}");
    }
    for command in ["cat", "sh -c cat", "bash build.sh", "python -m json.tool", "perl -ne print"] {
        assert!(!is_refused(command, true), "{command} with stdin");
    }
}
