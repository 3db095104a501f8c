//! The MCP server that offers the workflow tool.
//!
//! It runs in this process, and is reached through FIFOs in an owner-only folder. So there is no
//! port for another user to connect to. A pass in the relay's environment keeps other runs out.

use std::{
    fs::{self, File},
    hash::{BuildHasher, RandomState},
    io,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use agent_client_protocol::v1::schema::{EnvVariable, McpServer, McpServerStdio};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
        ListToolsResult, MetaObject, PaginatedRequestParams, ServerCapabilities, ServerConfig,
        Tool, ToolAnnotations, object,
    },
    service::RequestContext,
};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::unix::pipe,
    process::Command,
    sync::{mpsc, oneshot},
    task::JoinSet,
};
use typed_workflow_core::agent::{Rejection, tool};

/// Agents put this before the tool's name. It is unlike a name that a user would give a server.
pub(super) const SERVER: &str = "wfstep";

/// Dropping it ends the server.
pub(super) struct Channel {
    relay: PathBuf,
    pass: String,
    submissions: mpsc::UnboundedReceiver<Submission>,
    server: Server,
    _accepting: JoinSet<()>,
}

/// A call of the tool that awaits its verdict.
pub(super) struct Submission {
    pub arguments: Value,
    pub verdict: oneshot::Sender<Result<(), Rejection>>,
}

#[derive(Clone)]
struct Server {
    submissions: mpsc::UnboundedSender<Submission>,
    reached: Arc<AtomicBool>,
}

impl Channel {
    pub async fn open(dir: &Path) -> io::Result<Self> {
        let (relay, door) = (dir.join("relay.sh"), dir.join("door"));
        fs::write(&relay, include_str!("relay.sh"))?;
        let made =
            Command::new("/bin/sh").args(["-c", r#"command -p mkfifo "$0""#]).arg(&door).output();
        let made = made.await?;
        if !made.status.success() {
            return Err(io::Error::other(String::from_utf8_lossy(&made.stderr).trim().to_owned()));
        }
        let door = pipe::Receiver::from_file(both_ways(&door)?)?;
        let (sender, submissions) = mpsc::unbounded_channel();
        let server = Server { submissions: sender, reached: Arc::default() };
        let mut accepting = JoinSet::new();
        let pass = format!("{:016x}", RandomState::new().hash_one(dir));
        accepting.spawn(accept(door, dir.to_owned(), pass.clone(), server.clone()));
        Ok(Self { relay, pass, submissions, server, _accepting: accepting })
    }

    /// How an agent starts the relay. Some give it no environment but this, so it carries `mark`.
    pub fn address(&self, mark: &str) -> McpServer {
        let relay = McpServerStdio::new(SERVER, "/bin/sh");
        let relay = relay.args(vec![self.relay.display().to_string()]);
        McpServer::Stdio(
            relay.env(vec![
                EnvVariable::new(mark, "1"),
                EnvVariable::new("WFSTEP_LINE", &self.pass),
            ]),
        )
    }

    /// Whether the agent has ever connected.
    pub fn is_reached(&self) -> bool {
        self.server.reached.load(Ordering::Relaxed)
    }

    pub async fn next(&mut self) -> Submission {
        self.submissions.recv().await.expect("the channel holds a sender")
    }
}

/// An agent may start the relay many times: to probe it, after a restart, or for a subagent.
async fn accept(door: pipe::Receiver, dir: PathBuf, pass: String, server: Server) {
    let (mut callers, mut connections) = (BufReader::new(door).lines(), JoinSet::new());
    while let Ok(Some(caller)) = callers.next_line().await {
        while connections.try_join_next().is_some() {}
        let Some(line) = caller.strip_prefix(&pass).map(|name| dir.join(name)) else { continue };
        let up = pipe::OpenOptions::new().open_receiver(line.join("up"));
        let down = both_ways(&line.join("down")).and_then(pipe::Sender::from_file);
        let (Ok(up), Ok(down), server) = (up, down, server.clone()) else { continue };
        server.reached.store(true, Ordering::Relaxed);
        connections.spawn(async move {
            if let Ok(serving) = server.serve((up, down)).await {
                let _ = serving.waiting().await;
            }
        });
    }
}

/// Opened so, a FIFO neither waits for its other end nor ends when that closes.
fn both_ways(fifo: &Path) -> io::Result<File> {
    File::options().read(true).write(true).open(fifo)
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("typed-workflow", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tool = Tool::new(tool::NAME, tool::DESCRIPTION, object(tool::schema()))
            // Codex has every other tool approved first, and Claude Code hides it behind a search.
            .with_annotations(ToolAnnotations::new().destructive(false).open_world(false))
            .with_meta(MetaObject(object(json!({ "anthropic/alwaysLoad": true }))));
        Ok(ListToolsResult::with_all_items(vec![tool]))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if call.name != tool::NAME {
            return Err(ErrorData::invalid_params(format!("no tool is named {}", call.name), None));
        }
        let (verdict, judged) = oneshot::channel();
        let arguments = call.arguments.unwrap_or_default().into();
        // If the conversation is over, `judged` says so.
        let _ = self.submissions.send(Submission { arguments, verdict });
        let text = |text: &str| vec![ContentBlock::text(text)];
        Ok(CallToolResponse::Complete(match judged.await {
            Ok(Ok(())) => CallToolResult::success(text(tool::ACCEPTED)),
            Ok(Err(rejection)) => CallToolResult::error(text(&rejection.to_string())),
            Err(_) => CallToolResult::error(text("The step was stopped.")),
        }))
    }
}
