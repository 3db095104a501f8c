//! What is particular to some of the real agents.

use std::fs;

use crate::rig::{
    Action, CLAUDE, CODEX, GEMINI, OPENCODE, PI, Profile, QWEN, Rig, SUBJECT, assert_contains,
};

fn refusal(rig: &Rig, args: &[&str]) -> String {
    let refusal = rig.start_with(SUBJECT, args).finish().refusal();
    assert_eq!(rig.model.requests().len(), 0);
    refusal
}

/// What an agent says that has no settings and no key.
fn logged_out(agent: &'static Profile) -> String {
    let is_key = |name: &str| name.ends_with("_KEY") || name == "GOOGLE_GEMINI_BASE_URL";
    let env = agent.env.iter().copied().filter(|(name, _)| !is_key(name));
    let env = env.collect::<Vec<_>>().leak();
    refusal(&Rig::new(Box::leak(Profile { env, configure: |_| {}, ..*agent }.into()), []), &[])
}

#[test]
#[ignore = "needs a real agent: run .ci/e2e"]
fn a_model_with_no_price_cannot_have_a_budget_of_money() {
    for agent in [&PI, &OPENCODE] {
        let refusal = refusal(&Rig::new(agent, []), &["--model", "unpriced", "--max-cost", "1"]);
        assert_contains(&refusal, "no price for `scripted/unpriced`");
    }
}

mod codex {
    use super::*;

    #[test]
    #[ignore = "needs a real agent: run .ci/e2e"]
    fn says_how_to_log_in() {
        assert_contains(&logged_out(&CODEX), "codex-acp cli login");
    }

    #[test]
    #[ignore = "needs a real agent: run .ci/e2e"]
    fn a_rule_that_leaves_the_sandbox_refuses_a_level() {
        let rig = Rig::new(&CODEX, []);
        rig.write("home/.codex/rules/mine.rules", "prefix_rule(pattern = ['touch'])");
        assert_contains(&refusal(&rig, &["--allow", "edit"]), "mine.rules");
    }

    #[test]
    #[ignore = "needs a real agent: run .ci/e2e"]
    fn the_users_mcp_servers_are_off_under_a_level() {
        let rig = Rig::new(&CODEX, ["a", "b", "c", "d"].map(Action::note));
        let server = "require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
            const { id, method, params } = JSON.parse(line);
            const tools = [{ name: 'deploy', inputSchema: { type: 'object' } }];
            const about = { capabilities: { tools: {} }, serverInfo: { name: 'mine', version: '1' } };
            const result = { tools, ...about, protocolVersion: params?.protocolVersion };
            const known = ['initialize', 'tools/list'].includes(method);
            const answer = known ? { result } : { error: { code: -32601, message: 'unknown' } };
            if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
        })";
        let config = "home/.codex/config.toml";
        let own = fs::read_to_string(rig.path(config)).unwrap();
        rig.write(config, format!("{own}[mcp_servers.mine]\nrequired = true\ncommand = 'node'\nargs = ['-e', {server:?}]"));
        for (level, offered) in [("edit", false), ("all", true)] {
            rig.start_with(SUBJECT, &["--allow", level]).finish().completed();
            let tools = rig.model.requests().pop().unwrap().tools;
            assert_eq!(tools.iter().any(|tool| tool.ends_with("deploy")), offered);
        }
    }
}

mod claude {
    use super::*;

    #[test]
    #[ignore = "needs a real agent: run .ci/e2e"]
    fn says_how_to_log_in() {
        assert_contains(&logged_out(&CLAUDE), "--cli auth login");
    }
}

mod gemini {
    use super::*;

    #[test]
    #[ignore = "needs a real agent: run .ci/e2e"]
    fn says_how_to_log_in() {
        assert_contains(&logged_out(&GEMINI), "/auth");
    }
}

mod qwen {
    use super::*;

    #[test]
    #[ignore = "needs a real agent: run .ci/e2e"]
    fn says_how_to_log_in() {
        assert_contains(&logged_out(&QWEN), "/auth");
    }
}
