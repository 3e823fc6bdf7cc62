//! The actions as MCP tools. The async runtime stays in this file, on a thread of its own.

use std::os::unix::net::UnixListener;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};

use super::queue::{ActionOutcome, ActionQueue};
use super::tools;
use crate::base::error::Result;
use crate::base::limits::LINE_BYTES;
use crate::base::long_integer;
use crate::base::sync::locked;
use crate::ledger::action::Request;
use crate::process::clock::TICK;

const RELAY_BYTES: usize = 64 * 1024;
const PROGRESS: Duration = Duration::from_secs(1);
/// Some clients time out without a word. None does so sooner than this.
const SURELY_HEARD: Duration = Duration::from_secs(20);
const STATUS: &str =
    "Read the rules, the hypothesis, the claims and what is under way. Call it first. It costs no action.";

/// The queue that a server leads to. A campaign that goes on after an approval has a new runner, and so a new queue.
#[derive(Clone)]
pub struct SharedQueueLink(Arc<Mutex<QueueLink>>);

struct QueueLink {
    queue: Arc<ActionQueue>,
    /// While the campaign waits for the operator: when it was last known to have no answer.
    unanswered_at: Option<Instant>,
}

impl SharedQueueLink {
    pub fn new(queue: Arc<ActionQueue>) -> Self {
        Self(Arc::new(Mutex::new(QueueLink { queue, unanswered_at: None })))
    }

    fn connection(&self) -> MutexGuard<'_, QueueLink> {
        locked(&self.0)
    }

    pub fn connect(&self, queue: Arc<ActionQueue>) {
        *self.connection() = QueueLink { queue, unanswered_at: None };
    }

    pub fn queue(&self) -> Arc<ActionQueue> {
        Arc::clone(&self.connection().queue)
    }

    pub fn note_unanswered(&self, at: Option<Instant>) {
        self.connection().unanswered_at = at;
    }

    /// The queue for a call that comes now. One that follows the operator's answer waits for the new runner.
    async fn current_queue(&self) -> Arc<ActionQueue> {
        let start = Instant::now();
        while self.connection().unanswered_at.is_some_and(|at| at < start) {
            tokio::time::sleep(TICK / 5).await;
        }
        self.queue()
    }
}

#[derive(Clone)]
struct McpServer {
    queue_link: SharedQueueLink,
    tools: Arc<Vec<Tool>>,
}

impl McpServer {
    fn new(queue_link: SharedQueueLink) -> Result<Self> {
        let status = crate::provider::Tool {
            name: "status".to_owned(),
            description: STATUS.to_owned(),
            parameters: json!({"type": "object", "properties": {}}),
        };
        let tool = |tool: crate::provider::Tool| {
            let note = match tool.name.as_str() {
                "commit" | "submit" => {
                    " If the call times out, the trials go on: repeat it unchanged to wait for them."
                }
                "wait" => " If the call times out, repeat it.",
                _ => "",
            };
            let hints = ToolAnnotations::new()
                .read_only(["status", "read", "list", "skill"].contains(&tool.name.as_str()))
                .open_world(false);
            Tool::new(
                tool.name,
                tool.description + note,
                tool.parameters.as_object().cloned().unwrap_or_default(),
            )
            .with_annotations(hints)
        };
        let campaign_kind = queue_link.connection().queue.campaign_kind;
        Ok(Self {
            queue_link,
            tools: Arc::new([status].into_iter().chain(tools::tools(campaign_kind)?).map(tool).collect()),
        })
    }

    async fn act(&self, request: Request, context: &RequestContext<RoleServer>) -> ActionOutcome {
        let queue = self.queue_link.current_queue().await;
        let queued = queue.submit(request);
        let start = Instant::now();
        let mut reported = start;
        while !context.ct.is_cancelled() {
            if let Some(outcome) = queued.outcome.get() {
                if start.elapsed() < SURELY_HEARD {
                    queue.heard(&queued);
                }
                return outcome.clone();
            }
            if let Some(token) = context.meta.get_progress_token().filter(|_| reported.elapsed() >= PROGRESS)
            {
                reported = Instant::now();
                let progress = ProgressNotificationParam::new(token, start.elapsed().as_secs_f64())
                    .with_message(queue.activity());
                let _ = context.peer.notify_progress(progress).await;
            }
            tokio::time::sleep((start.elapsed() / 4).min(TICK)).await;
        }
        ActionOutcome::new(false, "the call was cancelled, and the action goes on")
    }

    async fn converse(
        self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) {
        let (marked, relay) = tokio::io::duplex(RELAY_BYTES);
        let marking = tokio::spawn(mark_long_integers(input, relay));
        let transport = AsyncRwTransport::new_server(marked, output).with_max_line_length(LINE_BYTES);
        if let Ok(service) = self.serve(transport).await {
            let _ = service.waiting().await;
        }
        marking.abort();
    }
}

/// Passes the client's lines on. The transport reads their JSON itself, and would round such a number.
async fn mark_long_integers(
    input: impl AsyncRead + Unpin,
    mut relay: impl AsyncWrite + Unpin,
) -> std::io::Result<()> {
    let mut input = BufReader::new(input);
    loop {
        let mut line = Vec::new();
        // A longer line goes on in pieces, and the transport refuses it.
        if (&mut input).take(LINE_BYTES as u64 + 1).read_until(b'\n', &mut line).await? == 0 {
            return Ok(());
        }
        relay.write_all(&long_integer::mark(&line)).await?;
    }
}

impl ServerHandler for McpServer {
    fn get_info(&self) -> ServerConfig {
        let hint = "You drive a research campaign with these tools. Call `status` first: it gives the rules and the hypothesis.";
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("inquest", env!("CARGO_PKG_VERSION")))
            .with_instructions(hint)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.to_vec()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let queue = self.queue_link.current_queue().await;
        let ActionOutcome { ok, text, picture, .. } = match &*call.name {
            "status" => ActionOutcome::new(true, format!("{}\n\n{}", queue.instructions, queue.status())),
            name => {
                self.act(Request::new(name.to_owned(), call.arguments.unwrap_or_default().into()), &context)
                    .await
            }
        };
        let mut content = vec![ContentBlock::text(text)];
        content.extend(picture.map(|picture| ContentBlock::image(picture.data, picture.media_type)));
        Ok(if ok { CallToolResult::success(content) } else { CallToolResult::error(content) }.into())
    }
}

fn spawn(work: impl Future<Output = ()> + Send + 'static) -> Result<JoinHandle<()>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    Ok(std::thread::Builder::new().spawn(move || {
        runtime.block_on(work);
        runtime.shutdown_background();
    })?)
}

/// Serves one client on stdin and stdout, and calls `gone` when it has left.
pub fn serve_stdio(
    queue_link: SharedQueueLink,
    gone: impl FnOnce() + Send + 'static,
) -> Result<JoinHandle<()>> {
    let server = McpServer::new(queue_link)?;
    spawn(async move {
        server.converse(tokio::io::stdin(), tokio::io::stdout()).await;
        gone();
    })
}

/// Serves whoever connects, for as long as `wanted` has an owner.
pub fn listen(queue: Arc<ActionQueue>, listener: UnixListener, wanted: std::sync::Weak<()>) -> Result<()> {
    let server = McpServer::new(SharedQueueLink::new(queue))?;
    listener.set_nonblocking(true)?;
    let accept = async move {
        let Ok(listener) = tokio::net::UnixListener::from_std(listener) else { return };
        while wanted.strong_count() > 0 {
            match tokio::time::timeout(PROGRESS, listener.accept()).await {
                Ok(Ok((stream, _))) => {
                    let (input, output) = stream.into_split();
                    tokio::spawn(server.clone().converse(input, output));
                }
                Ok(Err(_)) => tokio::time::sleep(PROGRESS).await,
                Err(_) => {}
            }
        }
    };
    spawn(accept).map(drop)
}
