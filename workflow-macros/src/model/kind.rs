//! The kinds of node, and the keys that each takes.

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Agent,
    Decision,
    Compute,
    Action,
    Shell,
    Checkpoint,
    Ask,
    Wait,
    Subagent,
    Parallel,
    Call,
    /// The node is undeclared or its kind is no kind. No rule applies to it.
    Broken,
}

impl Kind {
    /// Each kind with its name and its own keys.
    pub const ALL: [(Self, &str, &[&str]); 11] = [
        (Self::Agent, "agent", &["prompt", "output", "validate", "model", "thinking"]),
        (Self::Decision, "decision", &["prompt", "choices", "field", "model", "thinking"]),
        (Self::Compute, "compute", &["run", "output"]),
        (Self::Action, "action", &["run", "output", "idempotent"]),
        (
            Self::Shell,
            "shell",
            &[
                "command",
                "cwd",
                "env",
                "stdin",
                "allow_failure",
                "max_output",
                "parse",
                "output",
                "idempotent",
            ],
        ),
        (Self::Checkpoint, "checkpoint", &["summary", "run", "output"]),
        (Self::Ask, "ask", &["prompt", "choices", "output", "default"]),
        (Self::Wait, "wait", &["duration"]),
        (
            Self::Subagent,
            "subagent",
            &[
                "role", "prompt", "output", "choices", "field", "validate", "writes", "cwd",
                "model", "thinking",
            ],
        ),
        (Self::Parallel, "parallel", &["limit", "keep_going"]),
        (Self::Call, "call", &["workflow", "input"]),
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().find(|entry| entry.1 == name).map(|entry| entry.0)
    }

    pub fn name(self) -> &'static str {
        Self::ALL.iter().find(|entry| entry.0 == self).map_or("node", |entry| entry.1)
    }

    pub fn keys(self) -> Vec<&'static str> {
        let own = Self::ALL.iter().filter(|entry| entry.0 == self).flat_map(|entry| entry.2);
        let repeats = matches!(self, Self::Subagent | Self::Shell | Self::Action | Self::Call);
        let each = ["each", "limit", "keep_going"].into_iter().filter(|_| repeats);
        own.copied().chain(each).chain(["timeout", "status", "retry"]).collect()
    }
}
