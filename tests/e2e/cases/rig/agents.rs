//! What differs between the agents under test.

use serde_json::json;

use super::{Action, Rig};

pub struct Profile {
    /// The value of `--agent`.
    pub name: &'static str,
    pub program: &'static str,
    /// Keeps it off the network.
    pub env: &'static [(&'static str, &'static str)],
    /// Writes the settings that point it at the scripted model.
    pub configure: fn(&Rig),
    pub shell: fn(command: &str) -> Action,
    pub write_file: fn(path: &str, content: &str) -> Action,
    /// What one scripted request costs, if the agent reports costs.
    pub request_cost: Option<f64>,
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
    configure: configure_pi,
    shell: |command| Action::Call("bash", json!({ "command": command })),
    write_file: |path, content| Action::Call("write", json!({ "path": path, "content": content })),
    request_cost: Some(0.0024),
};

fn configure_pi(rig: &Rig) {
    let provider = json!({
        "api": "openai-completions",
        "baseUrl": rig.model.url(),
        "apiKey": "dummy",
        "models": [{
            "id": "puppet",
            "contextWindow": 10_000_000,
            "cost": { "input": 2, "output": 8, "cacheRead": 0, "cacheWrite": 0 },
        }],
    });
    rig.write("home/.pi/agent/models.json", json!({ "providers": { "scripted": provider } }));
    let settings = json!({
        "defaultProvider": "scripted",
        "defaultModel": "puppet",
        "retry": { "maxRetries": 1, "baseDelayMs": 1 },
        "compaction": { "keepRecentTokens": 1 },
    });
    rig.write("home/.pi/agent/settings.json", settings);
}
