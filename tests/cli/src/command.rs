//! The `workflow` command, which panics once the file that `PANIC_AT` names exists.

use std::{env, path::Path, process, thread, time::Duration};

fn main() -> process::ExitCode {
    if let Some(file) = env::var_os("PANIC_AT") {
        thread::spawn(move || {
            while !Path::new(&file).exists() {
                thread::sleep(Duration::from_millis(5));
            }
            let _ = std::panic::catch_unwind(|| panic!("on purpose"));
            process::exit(101);
        });
    }
    typed_workflow_cli::command::main()
}
