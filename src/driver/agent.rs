//! An agent's command line: how it is started and ended.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;

use serde_json::{Map, Value, json};

use super::agent_output::AgentOutput;
use crate::base::document::Document;
use crate::base::error::{Context, Result};
use crate::base::limits::LINE_BYTES;
use crate::base::sync::locked;
use crate::base::text::lossy;
use crate::contract::{Agent, Preset};
use crate::evidence::placeholder::substitute;
use crate::exec::sandbox::enclosure::{Enclosed, Enclosure};
use crate::ledger::usage::Usage;
use crate::process::environment::Environment;
use crate::store::tree;

/// The longest wait for a tool that both presets accept, in seconds. A commit may take days.
const TOOL_SECONDS: u64 = 2_000_000;

/// The file in its private folder that holds what Claude Code logs in with.
const LOGIN_FILE: &str = "login.json";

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

/// What Claude Code's own settings say of its login. The rest of them, with any hooks and tools, stays unloaded.
fn claude_login(agent: &Agent, environment: &Environment) -> Value {
    const LOGIN: [&str; 6] = [
        "apiKeyHelper",
        "env",
        "awsAuthRefresh",
        "awsCredentialExport",
        "gcpAuthRefresh",
        "forceLoginMethod",
    ];
    let file = own_folders(agent, environment).first().map(|folder| folder.join("settings.json"));
    let settings = file.and_then(|file| Document::open(&file).ok()?.parse::<Map<String, Value>>().ok());
    settings.into_iter().flatten().filter(|(key, _)| LOGIN.contains(&key.as_str())).collect()
}

/// The agent may have left anything under that name.
fn put(path: &Path, text: &str) -> Result<()> {
    let _ = tree::remove(path);
    File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())).cannot("write", path)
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
                    "-p --output-format stream-json --verbose --include-partial-messages --no-session-persistence --permission-mode dontAsk --allowedTools=mcp__inquest --strict-mcp-config",
                );
                all.extend([
                    "--tools=".to_owned(),
                    "--setting-sources=".to_owned(),
                    format!("--mcp-config={config}"),
                    format!("--settings={}", self.enclosure.folder().join(LOGIN_FILE).display()),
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
                    "check_for_update_on_startup=false analytics.enabled=false web_search=\"disabled\" features.shell_tool=false features.unbounded_connection_retries=false features.code_mode.direct_only_tool_namespaces=[\"mcp__inquest\"]",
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
            put(&input, prompt)?;
        }
        let stdin = File::open(&input).cannot("read", &input)?;
        let mut env = self.environment.variables().clone();
        // With Dask's keys an agent could run anything on the workers, outside any sandbox.
        env.retain(|name, _| !name.as_encoded_bytes().starts_with(b"DASK_DISTRIBUTED__COMM__TLS__"));
        env.insert("TMPDIR".into(), home.into());
        env.insert("INQUEST_MCP_COMMAND".into(), json!(self.server).to_string().into());
        if self.agent.preset == Some(Preset::Claude) {
            put(&home.join(LOGIN_FILE), &claude_login(self.agent, self.environment).to_string())?;
            env.insert("DISABLE_AUTOUPDATER".into(), "1".into());
            env.insert("MCP_TOOL_TIMEOUT".into(), (TOOL_SECONDS * 1000).to_string().into());
            env.insert("CLAUDE_CODE_TMPDIR".into(), home.into());
        }
        env.extend(self.agent.env.iter().map(|(name, value)| (name.into(), value.into())));
        let mut process = self.enclosure.spawn(self.program, &self.arguments(prompt), env, &stdin)?;
        let log = File::options().create(true).append(true).open(&self.log).cannot("open", &self.log)?;
        let heard = Arc::new(Mutex::new(AgentOutput::after(log.metadata()?.len())));
        let read = |pipe: File| {
            let heard = Arc::clone(&heard);
            let mut log = log.try_clone()?;
            let mut pipe = BufReader::new(pipe);
            let mut line = Vec::new();
            std::thread::Builder::new().spawn(move || {
                while let Ok(1..) = (&mut pipe).take(LINE_BYTES as u64).read_until(b'\n', &mut line) {
                    let mut heard = locked(&heard);
                    if heard.absorb(&lossy(&line)) {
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
            .total()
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
        (code, locked(&self.heard).last_words.clone())
    }
}
