//! An agent's command line: how it is started, and what it says about its tokens.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;

use serde_json::{Value, json};

use crate::base::error::{Context, Result};
use crate::base::limits::{AGENT_LOG_BYTES, LINE_BYTES};
use crate::base::text::{clip, lossy};
use crate::contract::{Agent, Preset};
use crate::evidence::placeholder::substitute;
use crate::exec::sandbox::enclosure::{Enclosed, Enclosure};
use crate::ledger::usage::Usage;
use crate::process::environment::Environment;
use crate::store::tree;

/// The longest wait for a tool that both presets accept, in seconds. A commit may take days.
const TOOL_SECONDS: u64 = 2_000_000;

/// What an agent is started with.
pub struct AgentLaunch<'a> {
    pub agent: &'a Agent,
    pub program: &'a Path,
    pub enclosure: &'a Enclosure,
    pub environment: &'a Environment,
    /// The command of the MCP server that leads to the runner.
    pub server: [String; 3],
    pub log: PathBuf,
}

/// What its output has shown so far.
#[derive(Default)]
struct AgentOutput {
    total: Option<Usage>,
    /// Claude Code repeats a message's usage with each of its parts.
    message: Value,
    last_words: String,
    logged: u64,
}

pub struct AgentProcess {
    process: Enclosed,
    heard: Arc<Mutex<AgentOutput>>,
    readers: Vec<JoinHandle<()>>,
    charged: Option<Usage>,
}

/// Where a preset keeps its login, which it must be able to renew.
pub fn own_folders(agent: &Agent, environment: &Environment) -> Vec<PathBuf> {
    let (variable, names): (_, &[&str]) = match agent.preset {
        Some(Preset::Claude) => ("CLAUDE_CONFIG_DIR", &["~/.claude", "~/.claude.json"]),
        Some(Preset::Codex) => ("CODEX_HOME", &["~/.codex"]),
        None => return Vec::new(),
    };
    let chosen = agent.env.get(variable).map(String::as_str).or(environment.get(variable));
    chosen
        .map_or(names.to_vec(), |path| vec![path])
        .iter()
        .map(|path| environment.resolve(path, Path::new(".")))
        .collect()
}

impl AgentOutput {
    /// A line's `usage` is the process's total so far. A `message.usage` is one request's.
    fn absorb(&mut self, line: &str) {
        let json: Value = serde_json::from_str(line).unwrap_or_default();
        let before = self.total.unwrap_or_default();
        let message = &json["message"];
        if let Some(total) = Usage::read(&json["usage"]) {
            self.total = Some(before.join(total, u64::max));
        } else if let Some(one) = Usage::read(&message["usage"])
            .filter(|_| message["id"].is_null() || message["id"] != self.message)
        {
            self.total = Some(before.join(one, u64::saturating_add));
            self.message = message["id"].clone();
        }
        let words =
            ["/result", "/error/message", "/message"].iter().find_map(|key| json.pointer(key)?.as_str());
        if let Some(words) =
            words.or((!json.is_object()).then_some(line)).map(str::trim).filter(|words| !words.is_empty())
        {
            self.last_words = clip(words, 300).into_owned();
        }
    }
}

impl AgentLaunch<'_> {
    fn arguments(&self, prompt: &str) -> Vec<String> {
        let [program, server @ ..] = &self.server;
        let config = json!({"mcpServers": {"inquest": {"command": program, "args": server}}}).to_string();
        let words = |text: &str| text.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
        let preset = match self.agent.preset {
            None => Vec::new(),
            Some(Preset::Claude) => {
                let mut all = words(
                    "-p --output-format stream-json --verbose --no-session-persistence --permission-mode dontAsk --allowedTools=mcp__inquest --strict-mcp-config",
                );
                all.extend([
                    "--tools=".to_owned(),
                    "--setting-sources=".to_owned(),
                    format!("--mcp-config={config}"),
                ]);
                // That mode reads no login, so it suits only those who have a key.
                all.extend(self.environment.get("ANTHROPIC_API_KEY").map(|_| "--bare".to_owned()));
                all
            }
            Some(Preset::Codex) => {
                let own = [
                    format!("command={}", json!(program)),
                    format!("args={}", json!(server)),
                    "default_tools_approval_mode=\"approve\"".to_owned(),
                    format!("tool_timeout_sec={TOOL_SECONDS}"),
                    "required=true".to_owned(),
                ];
                let others = words(
                    "check_for_update_on_startup=false analytics.enabled=false web_search=\"disabled\" features.shell_tool=false features.unbounded_connection_retries=false",
                );
                let settings =
                    own.into_iter().map(|setting| format!("mcp_servers.inquest.{setting}")).chain(others);
                [
                    words("exec --json --skip-git-repo-check --ephemeral -s read-only"),
                    settings.flat_map(|setting| ["-c".to_owned(), setting]).collect(),
                ]
                .concat()
            }
        };
        let value = |name: &str| match name {
            "prompt" => Some(prompt.to_owned()),
            "mcp_config" => Some(config.clone()),
            _ => None,
        };
        preset
            .into_iter()
            .chain(self.agent.command.iter().skip(1).map(|word| substitute(word, value)))
            .collect()
    }

    /// The prompt goes to stdin, unless the command has a place for it.
    pub fn start(&self, prompt: &str) -> Result<AgentProcess> {
        let home = self.enclosure.folder();
        let mut input = PathBuf::from("/dev/null");
        if !self.agent.command.iter().any(|word| word.contains("{prompt}")) {
            input = home.join("prompt.txt");
            // The agent may have left anything under that name.
            let _ = tree::remove(&input);
            File::create_new(&input)
                .and_then(|mut file| file.write_all(prompt.as_bytes()))
                .cannot("write", &input)?;
        }
        let stdin = File::open(&input).cannot("read", &input)?;
        let mut env = self.environment.variables().clone();
        env.insert("TMPDIR".into(), home.into());
        env.insert("INQUEST_MCP_COMMAND".into(), json!(self.server).to_string().into());
        if self.agent.preset == Some(Preset::Claude) {
            env.insert("DISABLE_AUTOUPDATER".into(), "1".into());
            env.insert("MCP_TOOL_TIMEOUT".into(), (TOOL_SECONDS * 1000).to_string().into());
            env.insert("CLAUDE_CODE_TMPDIR".into(), home.into());
        }
        env.extend(self.agent.env.iter().map(|(name, value)| (name.into(), value.into())));
        let mut process = self.enclosure.spawn(self.program, &self.arguments(prompt), env, &stdin)?;
        let log = File::options().create(true).append(true).open(&self.log).cannot("open", &self.log)?;
        let heard =
            Arc::new(Mutex::new(AgentOutput { logged: log.metadata()?.len(), ..AgentOutput::default() }));
        let read = |pipe: File| {
            let heard = Arc::clone(&heard);
            let mut log = log.try_clone()?;
            let mut pipe = BufReader::new(pipe);
            let mut line = Vec::new();
            std::thread::Builder::new().spawn(move || {
                while let Ok(length @ 1..) = (&mut pipe).take(LINE_BYTES as u64).read_until(b'\n', &mut line)
                {
                    let mut heard = heard.lock().unwrap_or_else(PoisonError::into_inner);
                    heard.absorb(&lossy(&line));
                    heard.logged += length as u64;
                    if heard.logged <= AGENT_LOG_BYTES {
                        let _ = log.write_all(&line);
                    }
                    line.clear();
                }
            })
        };
        let readers = process.pipes().map(read).collect::<std::io::Result<_>>()?;
        Ok(AgentProcess { process, heard, readers, charged: None })
    }
}

impl AgentProcess {
    pub fn has_exited(&mut self) -> bool {
        self.process.has_exited()
    }

    /// The tokens that it has reported since this was last asked.
    pub fn new_usage(&mut self) -> Option<Usage> {
        let total = self
            .heard
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .total
            .filter(|total| Some(*total) != self.charged)?;
        Some(total.join(self.charged.replace(total).unwrap_or_default(), u64::saturating_sub))
    }

    pub fn has_reported(&self) -> bool {
        self.charged.is_some()
    }

    /// Ends its whole tree, if that is still there, and returns its exit code and its last words.
    pub fn end(&mut self) -> (i32, String) {
        let code = self.process.end();
        self.readers.drain(..).for_each(|reader| _ = reader.join());
        (code, self.heard.lock().unwrap_or_else(PoisonError::into_inner).last_words.clone())
    }
}
