//! The Python process that is the cluster's client: starting it, asking it, and hearing from it.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{BufReader, Read, Seek, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::access::Access;
use super::frames;
use super::messages::{Notice, Request, Want};
use crate::base::digest::Digest;
use crate::base::error::{Context, Error, ErrorKind, Result, refuse};
use crate::base::limits::dask::{PATIENCE, SILENCE};
use crate::base::sync::locked;
use crate::base::text::{clip, lossy};
use crate::process::clock::{TICK, awake};

/// Runs the modules that the first line of stdin holds, and calls the last with the rest of that line.
const LOADER: &str = "import json, sys, types; s = json.loads(sys.stdin.buffer.readline()); \
    [exec(code, vars(sys.modules.setdefault(name, types.ModuleType(name)))) for name, code in s['modules']]; main(s)";
const MODULES: [(&str, &str); 2] = [
    ("inquest_hosts", include_str!("python/inquest_hosts.py")),
    ("__main__", include_str!("python/bridge.py")),
];
/// The bridge has this long to end its nodes and its hosts' workers.
const LAST_WAIT: Duration = Duration::from_secs(15);

#[derive(Serialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Order<'a> {
    /// The reply is a [`Description`].
    Describe {
        worker: &'a str,
    },
    /// Gets the program to a worker, and starts its node.
    Start {
        worker: &'a str,
        host: &'a str,
    },
    Call {
        worker: &'a str,
    },
    /// The same as a task, which Dask places on one of `workers`.
    Task {
        workers: &'a [String],
    },
    /// Keeps a worker from looking idle, until the order is cancelled.
    Occupy {
        worker: &'a str,
    },
    Cancel,
    /// Has the scheduler hold so many tasks that no worker can take, so that an adaptive cluster grows.
    Backlog {
        count: u64,
    },
}

#[derive(Clone, Deserialize)]
pub struct Description {
    pub host: String,
    pub platform: String,
    pub python: String,
}

#[derive(Deserialize)]
pub struct Workers {
    /// By each worker's address.
    pub threads: BTreeMap<String, u64>,
    /// The `hosts` that have no worker, and why, unless they are just starting.
    pub absent: BTreeMap<String, Option<String>>,
}

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum BridgeEvent {
    Connected {
        address: String,
        own: Description,
    },
    Workers(Workers),
    Notice {
        worker: String,
        #[serde(skip)]
        want: Option<Want>,
    },
    /// Nothing follows it.
    Failed {
        cause: String,
    },
}

#[derive(Deserialize)]
struct ReplyHead {
    worker: String,
    error: Option<String>,
}

pub struct Reply {
    pub worker: String,
    /// A task that holds files has an empty one.
    pub body: Vec<u8>,
}

impl Reply {
    /// What a node has answered, and the bytes that follow.
    pub fn read<T: DeserializeOwned>(self) -> Result<(T, Vec<u8>)> {
        let (answer, rest) = frames::unpack::<Result<T, String>>(self.body)?;
        Ok((answer.map_err(failure)?, rest))
    }
}

pub fn failure(cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::Io, cause)
}

struct Awaited {
    /// The worker that is asked, unless Dask chooses one.
    worker: Option<String>,
    reply: Sender<Result<Reply>>,
}

/// The orders that have no reply yet. There is no such list once the bridge has gone.
type Unanswered = Arc<Mutex<Option<HashMap<u64, Awaited>>>>;

pub struct Bridge {
    process: Mutex<Child>,
    stdin: Mutex<Option<ChildStdin>>,
    unanswered: Unanswered,
    last_id: AtomicU64,
}

/// A bridge that has reached its scheduler.
pub struct Connection {
    pub(super) bridge: Arc<Bridge>,
    pub(super) events: Receiver<BridgeEvent>,
    /// The bridge's own machine.
    pub(super) own: Description,
}

fn last_words(mut errors: File) -> String {
    let mut bytes = Vec::new();
    let _ = errors.rewind().and_then(|()| errors.read_to_end(&mut bytes));
    let said = lossy(&bytes);
    clip(said.trim().lines().last().unwrap_or("its client has ended"), 400).into_owned()
}

/// Returns why the bridge has ended, if it said so.
fn listen(stdout: ChildStdout, unanswered: &Unanswered, events: &Sender<BridgeEvent>) -> Result<String> {
    let mut stdout = BufReader::new(stdout);
    let answer = |id, reply| {
        if let Some(awaited) = locked(unanswered).as_mut().and_then(|all| all.remove(&id)) {
            let _ = awaited.reply.send(reply);
        }
    };
    loop {
        let (id, body) = frames::read(&mut stdout)?;
        if id != frames::UNASKED {
            let (ReplyHead { worker, error }, body) = frames::unpack(body)?;
            answer(id, error.map_or(Ok(Reply { worker, body }), |cause| Err(failure(cause))));
            continue;
        }
        let event = match frames::unpack(body)? {
            (BridgeEvent::Failed { cause }, _) => return Ok(cause),
            (BridgeEvent::Notice { worker, .. }, rest) => match frames::unpack(rest)?.0 {
                Notice::Want(want) => BridgeEvent::Notice { worker, want: Some(want) },
                Notice::HoldsFiles(ticket) => {
                    answer(ticket, Ok(Reply { worker, body: Vec::new() }));
                    continue;
                }
            },
            (event, _) => event,
        };
        let _ = events.send(event);
    }
}

fn settings(access: &Access) -> Result<serde_json::Value> {
    let program = format!("/proc/{}/fd/{}", std::process::id(), access.program.as_raw_fd());
    Ok(json!({
        "modules": MODULES,
        "loader": LOADER,
        "session": format!("inquest-{}", Digest::random()?.short()),
        "scheduler": access.cluster.scheduler,
        "scheduler_file": access.scheduler_file.as_ref().map(|path| path.to_string_lossy()),
        "hosts": access.cluster.hosts,
        "python": access.cluster.python.as_deref().unwrap_or("python3"),
        "digest": Digest::of_file(program.as_ref())?.0,
        "program": program,
        "patience": PATIENCE.as_secs(),
        "silence": SILENCE.as_secs(),
    }))
}

/// `cause` is in the words of Python, Dask or `ssh`, which have no codes.
fn unreachable(access: &Access, cause: &str) -> Error {
    let python = access.python.display();
    let hint = match access.cluster.hosts.first() {
        _ if cause.contains("No module named") || cause.contains("cryptography") => format!(
            "pip install \"dask[distributed]\" cryptography, for {python} here and on any hosts; \
             `python` in [execution.dask] names another"
        ),
        _ if cause.contains("ssl_context") => {
            "give the cluster's keys in Dask's settings, under `distributed.comm.tls`; \
             a campaign that a `Client` launched goes on when that call is repeated"
                .to_owned()
        }
        _ if cause.contains("forwarding failed") => {
            "the host's sshd must have `AllowTcpForwarding yes`".to_owned()
        }
        Some(host) => format!("`ssh {host} true` must work with no question, and the host must have Dask"),
        None => "start the scheduler, or mend [execution.dask]".to_owned(),
    };
    Error::input(format!("Dask is out of reach: {cause}"), hint)
}

impl Connection {
    /// Like `open`, with an error that says what to do.
    pub fn first(access: &Access, is_called_off: impl Fn() -> bool) -> Result<Self> {
        Self::open(access, is_called_off).map_err(|error| match error.kind() {
            ErrorKind::Input => error,
            _ => unreachable(access, &error.to_string()),
        })
    }

    /// Gives up as soon as `is_called_off`.
    pub(super) fn open(access: &Access, is_called_off: impl Fn() -> bool) -> Result<Self> {
        if let Some(path) = access.scheduler_file.as_ref().filter(|path| !path.is_file()) {
            return Err(failure(format!("there is no {}", path.display())));
        }
        let errors = tempfile::tempfile()?;
        let mut command = access.environment.command(&access.python);
        // In a group of its own it outlasts Ctrl-C, and can end the trials in good order.
        command.args(["-c", LOADER, "inquest-dask-bridge"]).current_dir("/").process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(errors.try_clone()?);
        let mut process = command.spawn().cannot("run", &access.python)?;
        let stdout = process.stdout.take().ok_or_else(|| failure("the bridge has no pipe"))?;
        let bridge = Arc::new(Bridge {
            stdin: Mutex::new(process.stdin.take()),
            process: Mutex::new(process),
            unanswered: Arc::new(Mutex::new(Some(HashMap::new()))),
            last_id: AtomicU64::new(frames::UNASKED),
        });
        let (sender, events) = channel();
        let unanswered = Arc::clone(&bridge.unanswered);
        std::thread::Builder::new().spawn(move || {
            let cause = listen(stdout, &unanswered, &sender).unwrap_or_else(|_| last_words(errors));
            locked(&unanswered).take();
            let _ = sender.send(BridgeEvent::Failed { cause });
        })?;
        let first_line = frames::pack(&settings(access)?, &[])?;
        // A bridge that has ended already says why.
        let _ = locked(&bridge.stdin).as_mut().map(|stdin| stdin.write_all(&first_line));
        let start = awake();
        while !is_called_off() && awake() - start < PATIENCE {
            match events.recv_timeout(TICK) {
                Ok(BridgeEvent::Connected { address, .. }) if !access.may_send_to(&address) => refuse!(
                    "`secrets` travel only over TLS, and the scheduler at {address} has none",
                    "start the cluster with TLS, or use `hosts`"
                ),
                Ok(BridgeEvent::Connected { own, .. }) => return Ok(Self { bridge, events, own }),
                Ok(BridgeEvent::Failed { cause }) => return Err(failure(cause)),
                Err(RecvTimeoutError::Disconnected) => break,
                Ok(_) | Err(RecvTimeoutError::Timeout) => {}
            }
        }
        Err(failure("it has not answered"))
    }
}

impl Bridge {
    pub fn new_id(&self) -> u64 {
        self.last_id.fetch_add(1, Ordering::Relaxed) + 1
    }

    fn write(&self, id: u64, body: &[u8]) {
        // The thread that listens notices a bridge that has gone.
        let _ = locked(&self.stdin).as_mut().map(|stdin| frames::write(stdin, id, body));
    }

    /// Sends `order` under a new `id`, and waits until it has its reply, is abandoned, or has used up any `patience`.
    pub fn ask(&self, id: u64, order: &Order, message: &[u8], patience: Option<Duration>) -> Result<Reply> {
        let body = frames::pack(order, message)?;
        let worker = match order {
            Order::Describe { worker } | Order::Start { worker, .. } | Order::Call { worker } => {
                Some(*worker)
            }
            _ => None,
        };
        let (reply, replies) = channel();
        let awaited = Awaited { worker: worker.map(str::to_owned), reply };
        locked(&self.unanswered).as_mut().map(|all| all.insert(id, awaited));
        self.write(id, &body);
        let start = awake();
        loop {
            match replies.recv_timeout(patience.map_or(Duration::MAX, |whole| whole / 4)) {
                Ok(reply) => return reply,
                Err(RecvTimeoutError::Disconnected) => return Err(failure("the scheduler was lost")),
                Err(RecvTimeoutError::Timeout) => {
                    if let Some(whole) = patience.filter(|whole| awake() - start >= *whole) {
                        self.abandon(id, &format!("it has not answered for {} s", whole.as_secs()));
                    }
                }
            }
        }
    }

    /// Sends an `order` whose reply nobody waits for.
    pub fn tell(&self, id: u64, order: &Order) {
        let _ = frames::pack(order, &[]).map(|body| self.write(id, &body));
    }

    /// An adaptive cluster retires a worker that runs no task, although the runner may have `business` with it.
    pub fn occupying<T>(&self, worker: &str, business: impl FnOnce() -> T) -> T {
        let id = self.new_id();
        self.tell(id, &Order::Occupy { worker });
        let result = business();
        self.tell(id, &Order::Cancel);
        result
    }

    /// Asks the node of `worker`, with `bytes` after the request.
    pub fn call<T: DeserializeOwned>(
        &self,
        worker: &str,
        request: &Request,
        bytes: &[u8],
    ) -> Result<(T, Vec<u8>)> {
        // Hashing a data set, or waiting for the cache, may take any time.
        let patience = (!matches!(request, Request::Examine(_) | Request::Greet(_))).then_some(SILENCE);
        self.ask(self.new_id(), &Order::Call { worker }, &frames::pack(request, bytes)?, patience)?.read()
    }

    /// Cancels the order `id`, whose sender then gets `cause` for a reply.
    pub fn abandon(&self, id: u64, cause: &str) {
        let awaited = locked(&self.unanswered).as_mut().and_then(|all| all.remove(&id));
        if let Some(awaited) = awaited {
            self.tell(id, &Order::Cancel);
            let _ = awaited.reply.send(Err(failure(cause)));
        }
    }

    /// The same for all orders to a `worker` that has left.
    pub fn abandon_calls(&self, worker: &str, cause: &str) {
        let is_to_it =
            |(id, awaited): (&u64, &Awaited)| (awaited.worker.as_deref() == Some(worker)).then_some(*id);
        let ids = Vec::from_iter(locked(&self.unanswered).iter().flatten().filter_map(is_to_it));
        ids.into_iter().for_each(|id| self.abandon(id, cause));
    }

    /// Has the bridge end all that it has started, and waits for that.
    pub fn close(&self) {
        let mut process = locked(&self.process);
        let start = awake();
        while matches!(process.try_wait(), Ok(None)) {
            // A writer holds the pipe for as long as a bridge that hangs does not read.
            let _ = self.stdin.try_lock().map(|mut stdin| stdin.take());
            if awake() - start > LAST_WAIT {
                let _ = process.kill();
            }
            std::thread::sleep(TICK / 10);
        }
    }
}

impl Drop for Bridge {
    fn drop(&mut self) {
        self.close();
    }
}
