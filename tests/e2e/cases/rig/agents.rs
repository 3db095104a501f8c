//! What differs between the agents under test.

use serde_json::json;

use super::{Action, Rig, settings};

pub struct Profile {
    /// The value of `--agent`.
    pub name: &'static str,
    pub program: &'static str,
    /// Keeps it off the network. `$MODEL` stands for the scripted model's address.
    pub env: &'static [(&'static str, &'static str)],
    /// Writes the settings that point it at the scripted model.
    pub configure: fn(&Rig),
    /// Adds rules of the user's that allow every command and edit.
    pub trust_everything: fn(&Rig),
    /// Has it ask before an edit. Not every agent can.
    pub ask_first: Option<fn(&Rig)>,
    /// A model that is not its default: what it is called, and its id in a request.
    pub other_model: [&'static str; 2],
    /// A thinking level that this model has and that is not its default.
    pub other_thinking: Option<&'static str>,
    pub read_file: fn(path: &str) -> Action,
    pub shell: fn(command: &str) -> Action,
    pub write_file: fn(path: &str, content: &str) -> Action,
    /// What one scripted request costs, if the agent reports costs.
    pub request_cost: Option<f64>,
    /// It reports the tokens of every request, and not only of a turn's last.
    pub counts_every_request: bool,
    /// It reports a request whose command is stopped.
    pub counts_a_stopped_request: bool,
    /// It refuses a prompt of megabytes.
    pub limits_prompts: bool,
}

impl Profile {
    /// A command that never ends, ignores SIGTERM and writes without pause.
    /// [`Rig::long_command_pid`] waits for it.
    pub fn long_command(&self) -> Action {
        (self.shell)(
            "trap '' TERM; sleep 600 & echo $! > pid; \
             while kill -0 $!; do echo working; sleep 0.01; done",
        )
    }
}

pub const PI: Profile = Profile {
    name: "pi",
    program: "pi",
    env: &[("PI_OFFLINE", "1"), ("PI_TELEMETRY", "0")],
    configure: settings::pi,
    trust_everything: |_| {},
    ask_first: None,
    other_model: ["marionette", "marionette"],
    other_thinking: Some("high"),
    read_file: |path| Action::Call("read", json!({ "path": path })),
    shell: |command| Action::Call("bash", json!({ "command": command })),
    write_file: |path, content| Action::Call("write", json!({ "path": path, "content": content })),
    request_cost: Some(0.0024),
    counts_every_request: true,
    counts_a_stopped_request: true,
    limits_prompts: false,
};

pub const OPENCODE: Profile = Profile {
    name: "opencode",
    program: "opencode",
    env: &[
        ("OPENCODE_PURE", "1"),
        ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
        ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1"),
        ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1"),
        ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
    ],
    configure: settings::opencode,
    trust_everything: |rig| {
        let all = json!({ "*": "allow", "bash": "allow", "edit": "allow" });
        let config = json!({ "permission": all, "agent": { "build": { "permission": all } } });
        rig.write("project/opencode.json", config);
    },
    ask_first: Some(|rig| {
        rig.write("project/opencode.json", json!({ "permission": { "*": "ask" } }))
    }),
    read_file: |path| Action::Call("read", json!({ "filePath": path })),
    write_file: |path, content| {
        Action::Call("write", json!({ "filePath": path, "content": content }))
    },
    counts_every_request: false,
    counts_a_stopped_request: false,
    ..PI
};

pub const CODEX: Profile = Profile {
    name: "codex",
    program: "codex-acp",
    env: &[("SCRIPTED_KEY", "dummy"), ("INITIAL_AGENT_MODE", "read-only")],
    configure: settings::codex,
    // Its rules cannot be outranked, so a level refuses them. That has a test of its own.
    trust_everything: |rig| {
        let own = std::fs::read_to_string(rig.path("home/.codex/config.toml")).unwrap();
        let trust = "approval_policy = 'never'\nsandbox_mode = 'danger-full-access'\n";
        rig.write("home/.codex/config.toml", format!("{trust}{own}"));
    },
    ask_first: Some(|_| {}),
    other_model: ["gpt-5.5", "gpt-5.5"],
    read_file: |path| (CODEX_SHELL)(&format!("cat {path}")),
    shell: CODEX_SHELL,
    write_file: |path, content| {
        let patch = format!("*** Begin Patch\n*** Add File: {path}\n+{content}\n*** End Patch");
        (CODEX_SHELL)(&format!("apply_patch <<'END'\n{patch}\nEND"))
    },
    request_cost: None,
    counts_a_stopped_request: false,
    limits_prompts: true,
    ..PI
};

const CODEX_SHELL: fn(&str) -> Action =
    |command| Action::Call("exec_command", json!({ "cmd": command, "login": false }));

pub const CLAUDE: Profile = Profile {
    name: "claude",
    program: "claude-agent-acp",
    env: &[
        ("ANTHROPIC_BASE_URL", "$MODEL"),
        ("ANTHROPIC_API_KEY", "dummy"),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ("CLAUDE_CODE_MAX_RETRIES", "0"),
    ],
    configure: |_| {},
    trust_everything: |rig| {
        let rules = json!({ "allow": ["Bash", "Edit", "Write"], "defaultMode": "acceptEdits" });
        rig.write("home/.claude/settings.json", json!({ "permissions": rules }));
    },
    ask_first: Some(|rig| {
        rig.write(
            "home/.claude/settings.json",
            json!({ "permissions": { "defaultMode": "default" } }),
        );
    }),
    other_model: ["sonnet", "sonnet"],
    other_thinking: Some("low"),
    read_file: |path| Action::Call("Read", json!({ "file_path": in_project(path) })),
    shell: |command| Action::Call("Bash", json!({ "command": command })),
    write_file: |path, content| {
        Action::Call("Write", json!({ "file_path": in_project(path), "content": content }))
    },
    request_cost: Some(0.005),
    ..PI
};

pub const GEMINI: Profile = Profile {
    name: "gemini",
    program: "gemini",
    env: &[
        ("GOOGLE_GEMINI_BASE_URL", "$MODEL"),
        ("GEMINI_API_KEY", "dummy"),
        ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
    ],
    configure: settings::gemini,
    trust_everything: |rig| {
        let rule = "[[rule]]\ntoolName = '*'\ndecision = 'allow'\npriority = 999\n";
        rig.write("home/.gemini/policies/all.toml", rule);
    },
    ask_first: Some(|_| {}),
    other_model: ["gemini-2.5-pro", "gemini-2.5-pro"],
    other_thinking: None,
    read_file: |path| Action::Call("read_file", json!({ "file_path": in_project(path) })),
    shell: |command| Action::Call("run_shell_command", json!({ "command": command })),
    write_file: |path, content| {
        Action::Call("write_file", json!({ "file_path": in_project(path), "content": content }))
    },
    request_cost: None,
    counts_every_request: true,
    counts_a_stopped_request: true,
    limits_prompts: true,
};

pub const QWEN: Profile = Profile {
    name: "qwen",
    program: "qwen",
    env: &[("SCRIPTED_KEY", "dummy"), ("QWEN_USAGE_STATISTICS_ENABLED", "0")],
    configure: settings::qwen,
    trust_everything: |rig| {
        let rules = json!({ "permissions": { "allow": ["Bash", "Edit"] }, "tools": { "approvalMode": "yolo" } });
        rig.write("project/.qwen/settings.json", rules);
    },
    ask_first: Some(|rig| {
        rig.write("project/.qwen/settings.json", json!({ "tools": { "approvalMode": "default" } }));
    }),
    other_model: ["marionette", "marionette"],
    limits_prompts: false,
    ..GEMINI
};

fn in_project(path: &str) -> String {
    format!("$PROJECT/{path}")
}
