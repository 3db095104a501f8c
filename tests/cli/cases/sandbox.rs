//! A scratch directory and an empty environment for one workflow binary.

use std::{
    fs,
    io::Read,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

pub const SUBJECT: &str = env!("CARGO_BIN_EXE_cli-subject");

/// Holds the only programs that a subject can find, so no test can start a real agent.
const TOOLS: [&str; 4] = ["grep", "sh", "sleep", "sort"];

pub struct Sandbox {
    _dir: TempDir,
    root: PathBuf,
    workflow: &'static str,
}

impl Sandbox {
    pub fn new(workflow: &'static str) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        fs::create_dir(root.join("bin")).unwrap();
        for tool in TOOLS {
            std::os::unix::fs::symlink(locate(tool), root.join("bin").join(tool)).unwrap();
        }
        Self { _dir: dir, root, workflow }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub fn runs_dir(&self) -> PathBuf {
        self.path(".local/state/typed-workflow/runs")
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn script(&self, script: &Value) {
        self.write("script.json", script.to_string());
    }

    /// The file's text, or nothing if there is no such file.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.root).env_clear();
        command.env("HOME", &self.root).env("PATH", self.path("bin")).env("SUBJECT", self.workflow);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(SUBJECT);
        command.args(args);
        command
    }

    pub fn start(&self, args: &[&str]) -> Process {
        Process::start(&mut self.command(args))
    }

    pub fn run(&self, args: &[&str]) -> Ended {
        self.start(args).wait()
    }

    pub fn shell(&self, line: &str) -> Ended {
        run(self.program("/bin/sh").args(["-c", line]))
    }

    /// Starts a run of the gate workflow, and waits until it holds.
    pub fn start_held(&self, command: &mut Command) -> Process {
        let process = Process::start(command);
        eventually("the gate is reached", || self.read("held").ends_with('\n'));
        process
    }

    pub fn last(&self) -> Value {
        self.run(&["show", "last", "--json"]).exits(0).json()
    }

    /// The journal of the newest run, which is empty if there is none.
    pub fn journal(&self) -> String {
        let bundles = fs::read_dir(self.runs_dir()).into_iter().flatten();
        let newest = bundles.map(|bundle| bundle.unwrap().path()).max().unwrap_or_default();
        fs::read_to_string(newest.join("trace.ndjson")).unwrap_or_default()
    }
}

pub fn locate(tool: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap();
    let found = std::env::split_paths(&path).map(|dir| dir.join(tool)).find(|file| file.is_file());
    found.unwrap_or_else(|| panic!("`{tool}` is not on PATH"))
}

pub fn run(command: &mut Command) -> Ended {
    Process::start(command).wait()
}

/// The limit only turns a hang into a failure.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

/// The values of `key` in an array of objects.
pub fn column(objects: &Value, key: &str) -> Value {
    objects.as_array().unwrap().iter().map(|object| object[key].clone()).collect()
}

/// It is killed if its test fails first.
pub struct Process {
    child: Child,
    output: [Option<JoinHandle<String>>; 2],
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        fn collect(mut pipe: impl Read + Send + 'static) -> JoinHandle<String> {
            thread::spawn(move || std::io::read_to_string(&mut pipe).unwrap())
        }
        let mut child = command.spawn().unwrap();
        let output = [child.stdout.take().map(collect), child.stderr.take().map(collect)];
        Self { child, output }
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn wait(mut self) -> Ended {
        eventually("the process ends", || self.has_ended());
        let text = |pipe: &mut Option<JoinHandle<String>>| pipe.take().map(|p| p.join().unwrap());
        let [stdout, stderr] = self.output.each_mut().map(|pipe| text(pipe).unwrap_or_default());
        Ended { status: self.child.wait().unwrap(), stdout, stderr }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[derive(Debug)]
pub struct Ended {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Ended {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.status.code(), Some(code), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no `{text}` on stderr: {self:#?}");
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no `{text}` on stdout: {self:#?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    /// The first command that stderr suggests.
    #[track_caller]
    pub fn advice(&self) -> &str {
        let line = self.stderr.lines().find(|line| line.contains("cli-subject"));
        line.unwrap_or_else(|| panic!("no command is suggested: {self:#?}"))
    }
}
