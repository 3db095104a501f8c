//! The rule that text from a model or a user never becomes code.

use crate::{
    errors::Errors,
    graph::Graph,
    model::{Command, Piece, Text},
};

pub fn holes_stay_out_of_scripts(graph: &Graph, errors: &mut Errors) {
    for keys in graph.nodes().iter().map(|node| &node.keys) {
        let Some(Command::List(command)) = &keys.command else { continue };
        let Some((interpreter, program, scripts)) = find_scripts(command, keys.stdin.as_ref())
        else {
            continue;
        };
        for read in scripts.iter().filter_map(|script| script.holes().next()).map(|hole| &hole.read)
        {
            let hole = format!("{{{}{}}}", read.name, read.fields);
            let (flag, arguments) = (&interpreter.script_flags[..1], interpreter.example);
            let message = format!(
                "`{program}` would run the text of `{hole}` as code; pass it as an argument, \
                 `[\"{program}\", \"-{flag}\", {arguments}\"{hole}\"]`, or in `env: {{ NAME: \"{hole}\" }}`"
            );
            errors.at(read.name.span(), message);
        }
    }
}

/// A program that can be given its code on the command line.
struct Interpreter {
    /// Without a version, so `python` covers `python3.12`.
    names: &'static [&'static str],
    script_flags: &'static str,
    long_script_flags: &'static [&'static str],
    /// The flag only says that the first operand is the script, as in a POSIX shell.
    script_is_operand: bool,
    /// Other flags that take the rest of their word, or else the next one.
    value_flags: &'static str,
    long_value_flags: &'static [&'static str],
    /// The arguments between the flag and a safely passed value.
    example: &'static str,
}

const INTERPRETERS: &[Interpreter] = &[
    Interpreter {
        names: &["sh", "bash", "zsh", "dash", "ash", "ksh", "mksh", "csh", "tcsh"],
        script_flags: "c",
        long_script_flags: &[],
        script_is_operand: true,
        value_flags: "oO",
        long_value_flags: &["rcfile", "init-file"],
        example: r#""echo \"$1\"", "sh", "#,
    },
    Interpreter {
        names: &["fish"],
        script_flags: "cC",
        long_script_flags: &["command", "init-command"],
        script_is_operand: false,
        value_flags: "dfop",
        long_value_flags: &["debug", "features", "profile"],
        example: r#""echo $argv[1]", "--", "#,
    },
    Interpreter {
        names: &["python", "pypy"],
        script_flags: "c",
        long_script_flags: &[],
        script_is_operand: false,
        value_flags: "WXm",
        long_value_flags: &[],
        example: r#""import sys; print(sys.argv[1])", "#,
    },
    Interpreter {
        names: &["node", "nodejs", "bun"],
        script_flags: "ep",
        long_script_flags: &["eval", "print"],
        script_is_operand: false,
        value_flags: "rC",
        long_value_flags: &["require", "import", "input-type", "conditions", "env-file"],
        example: r#""console.log(process.argv[1])", "--", "#,
    },
    Interpreter {
        names: &["perl"],
        script_flags: "eE",
        long_script_flags: &[],
        script_is_operand: false,
        value_flags: "IMm",
        long_value_flags: &[],
        example: r#""print $ARGV[0]", "--", "#,
    },
    Interpreter {
        names: &["ruby"],
        script_flags: "e",
        long_script_flags: &[],
        script_is_operand: false,
        value_flags: "CEIr",
        long_value_flags: &[],
        example: r#""puts ARGV[0]", "--", "#,
    },
];

/// Programs whose arguments may spell a command that they do not run.
const NOT_WRAPPERS: &[&str] = &["echo", "printf", "grep", "rg", "which", "pgrep"];

/// Looks at every word, because any program may be a wrapper such as `env`, `sudo` or `docker`.
fn find_scripts<'a>(
    command: &'a [Text],
    stdin: Option<&'a Text>,
) -> Option<(&'static Interpreter, &'a str, Vec<&'a Text>)> {
    for (at, word) in command.iter().enumerate() {
        let Some(Piece::Literal(path)) = word.pieces().last() else { continue };
        let program = path.rsplit('/').next().unwrap_or(path);
        let name = program.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.');
        if at == 0 && NOT_WRAPPERS.contains(&name) {
            return None;
        }
        if let Some(interpreter) = INTERPRETERS.iter().find(|known| known.names.contains(&name)) {
            match interpreter.scripts(&command[at + 1..], stdin) {
                Some(scripts) => return Some((interpreter, program, scripts)),
                None if at == 0 => return None,
                None => {}
            }
        }
    }
    None
}

impl Interpreter {
    /// The texts that it would run as code, or `None` if it would run a file.
    fn scripts<'a>(&self, arguments: &'a [Text], stdin: Option<&'a Text>) -> Option<Vec<&'a Text>> {
        let mut arguments = arguments.iter();
        let mut scripts = Vec::new();
        let (mut operand_is_script, mut reads_stdin) = (false, false);
        let operand = loop {
            let Some(argument) = arguments.next() else { break None };
            let word = fixed_start(argument);
            let has_hole = argument.holes().next().is_some();
            if word == "--" && !has_hole {
                break arguments.next();
            } else if let Some(long) = word.strip_prefix("--") {
                let (flag, is_joined) =
                    long.split_once('=').map_or((long, false), |(flag, _)| (flag, true));
                if self.long_script_flags.contains(&flag) {
                    scripts.extend(if is_joined { Some(argument) } else { arguments.next() });
                } else if self.long_value_flags.contains(&flag) && !is_joined {
                    arguments.next();
                }
            } else if let Some(flags) = word.strip_prefix(['-', '+']) {
                reads_stdin |= flags.is_empty() && !has_hole;
                if self.script_is_operand {
                    operand_is_script |= flags.contains('c');
                    reads_stdin |= flags.contains('s');
                    for _ in flags.matches(|flag| self.value_flags.contains(flag)) {
                        arguments.next();
                    }
                    continue;
                }
                let is_script_flag = |flag| self.script_flags.contains(flag);
                let Some(at) =
                    flags.find(|flag| is_script_flag(flag) || self.value_flags.contains(flag))
                else {
                    continue;
                };
                let is_joined = has_hole || !flags[at + 1..].chars().all(is_script_flag);
                let value = if is_joined { Some(argument) } else { arguments.next() };
                if flags[at..].starts_with(is_script_flag) {
                    scripts.extend(value);
                } else if self.names.contains(&"python") && flags[at..].starts_with('m') {
                    // The rest are the module's arguments.
                    return None;
                }
            } else {
                break Some(argument);
            }
        };
        if operand_is_script {
            scripts.extend(operand);
        } else if scripts.is_empty() {
            let runs_file = operand.is_some_and(|file| fixed_start(file) != "/dev/stdin");
            if runs_file && !reads_stdin {
                return None;
            }
            scripts.extend(stdin);
        }
        Some(scripts)
    }
}

/// The text up to its first hole.
fn fixed_start(text: &Text) -> &str {
    match text.pieces().first() {
        Some(Piece::Literal(start)) => start,
        _ => "",
    }
}
