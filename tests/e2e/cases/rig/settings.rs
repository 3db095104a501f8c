//! The settings that point each agent at the scripted model, and at nothing else.

use serde_json::json;

use super::Rig;

/// Enough tokens for the longest prompt.
const WINDOW: u64 = 10_000_000;

pub fn pi(rig: &Rig) {
    let cost = json!({ "input": 2, "output": 8, "cacheRead": 0, "cacheWrite": 0 });
    let model = |id| json!({ "id": id, "reasoning": true, "contextWindow": WINDOW, "cost": cost });
    let provider = json!({
        "api": "openai-completions",
        "baseUrl": rig.model.url(),
        "apiKey": "dummy",
        "models": [model("puppet"), model("marionette"), json!({ "id": "unpriced" })],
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

pub fn opencode(rig: &Rig) {
    let model = json!({
        "tool_call": true,
        "reasoning": true,
        "cost": { "input": 2, "output": 8 },
        "limit": { "context": WINDOW, "output": 4096 },
    });
    let provider = json!({
        "npm": "@ai-sdk/openai-compatible",
        "options": { "baseURL": rig.model.url(), "apiKey": "dummy" },
        "models": { "puppet": model, "marionette": model, "unpriced": { "tool_call": true } },
    });
    let config = json!({
        "model": "scripted/puppet",
        "provider": { "scripted": provider },
        "enabled_providers": ["scripted"],
        "agent": { "title": { "disable": true } },
        "share": "disabled",
    });
    rig.write("home/.config/opencode/opencode.json", config);
}

pub fn codex(rig: &Rig) {
    let url = rig.model.url();
    let config = format!(
        "model = 'puppet'
        model_provider = 'scripted'
        web_search = 'disabled'
        check_for_update_on_startup = false
        analytics.enabled = false
        features = {{ apps = false, plugins = false }}

        [model_providers.scripted]
        name = 'scripted'
        base_url = '{url}'
        wire_api = 'responses'
        env_key = 'SCRIPTED_KEY'
        request_max_retries = 0
        stream_max_retries = 1
        "
    );
    rig.write("home/.codex/config.toml", config);
}

pub fn gemini(rig: &Rig) {
    let settings = json!({
        "security": { "auth": { "selectedType": "gemini-api-key" } },
        "model": { "name": "gemini-3-flash-preview" },
        "general": { "enableAutoUpdate": false, "maxAttempts": 1 },
        "privacy": { "usageStatisticsEnabled": false },
    });
    rig.write("home/.gemini/settings.json", settings);
}

pub fn qwen(rig: &Rig) {
    let model = |id| {
        let limits = json!({ "contextWindowSize": WINDOW, "maxRetries": 0 });
        json!({ "id": id, "baseUrl": rig.model.url(), "envKey": "SCRIPTED_KEY", "generationConfig": limits })
    };
    let settings = json!({
        "security": { "auth": { "selectedType": "openai" } },
        "model": { "name": "puppet" },
        "modelProviders": { "openai": [model("puppet"), model("marionette")] },
        "general": { "enableAutoUpdate": false },
        "memory": { "enableManagedAutoMemory": false, "enableManagedAutoDream": false },
        "privacy": { "usageStatisticsEnabled": false },
    });
    rig.write("home/.qwen/settings.json", settings);
}
