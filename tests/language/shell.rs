use typed_workflow::prelude::*;

workflow! {
    Commands {
        input: { text: String, dir: String },
        shell echo {
            command: ["sh", "-c", "printf '%s|%s|%s|' \"$1\" \"$NOTE\" \"${{PWD##*/}}\"; cat; exit 3", "sh", "{input.text}"],
            env: { NOTE: "<{input.text}>" },
            cwd: "{input.dir}",
            stdin: "a\n  b",
            allow_failure: true,
            idempotent: true,
        }
        shell count {
            command: |echo| vec!["seq".into(), echo.exit_code.unwrap().to_string()],
            output: (String, usize),
            parse: |result, echo| Ok((echo.stdout.clone(), result.stdout.lines().count())),
        }
        start -> echo -> count -> end;
    }
}

#[tokio::test]
async fn each_text_reaches_the_command_unchanged() {
    let root = tempfile::tempdir().unwrap();
    std::fs::create_dir(root.path().join("inner")).unwrap();
    let input = CommandsInput { text: "$(id) 'x'".into(), dir: "inner".into() };
    let report = Engine::in_memory().cwd(root.path()).run::<Commands>(input).await.unwrap();
    assert_eq!(report.output(), Some(("$(id) 'x'|<$(id) 'x'>|inner|a\n  b".into(), 3)));
}

workflow! {
    Capped {
        shell many { command: ["seq", "10000"], max_output: 4 * 5 }
        start -> many -> end;
    }
}

#[tokio::test]
async fn max_output_caps_a_stream() {
    let result: ShellResult = crate::output::<Capped>(()).await;
    assert!(result.stdout.starts_with("1\n2\n") && result.stdout.len() < 100, "{}", result.stdout);
}
