//! Supervising an agent's command line: its start, its tokens, its silence and its restarts.

use std::os::unix::net::UnixListener;
use std::sync::Arc;
use std::time::Duration;

use super::due::AgentPhase;
use super::equipment::InstalledAgent;
use super::recorder::Recorder;
use super::services::Services;
use crate::base::error::{Context, Result};
use crate::driver::agent::{AgentLaunch, AgentProcess, own_folders};
use crate::driver::mcp;
use crate::driver::queue::ActionQueue;
use crate::exec::sandbox::enclosure::Enclosure;
use crate::ledger::event::{AgentEvent, AgentNews};
use crate::ledger::halt::Halt;
use crate::store::layout::AGENT_LOG;
use crate::view::told::outcome;

/// After `finish`, an agent has this long to report its tokens and leave.
const FAREWELL: Duration = Duration::from_secs(30);

pub struct AgentSupervisor {
    /// It goes before its enclosure does.
    process: Option<AgentProcess>,
    agent: InstalledAgent,
    enclosure: Enclosure,
    server: [String; 3],
    queue: Arc<ActionQueue>,
    /// The socket is served for as long as this lives.
    _wanted: Arc<()>,
    /// The active time of its start or of its last outcome.
    heard_at: Duration,
    /// How many processes in a row have got nothing done, the running one included.
    fruitless: u32,
    rests_until: Duration,
}

impl AgentSupervisor {
    pub fn new(
        agent: InstalledAgent,
        queue: Arc<ActionQueue>,
        recorder: &Recorder,
        services: &Services,
    ) -> Result<Self> {
        let environment = &services.environment;
        let dir = recorder.run().place();
        let named = agent.settings.writable.iter().map(|path| environment.resolve(path, &dir));
        let writable: Vec<_> = named.chain(own_folders(&agent.settings, environment)).collect();
        let private = recorder.run().launch()?.private.into_iter().map(Into::into);
        let hidden: Vec<_> = private.chain(agent.hidden.clone()).chain([dir]).collect();
        let enclosure = Enclosure::new(agent.sandbox.clone(), &writable, &hidden)?;
        let socket = enclosure.folder().join("socket");
        let wanted = Arc::new(());
        mcp::listen(
            Arc::clone(&queue),
            UnixListener::bind(&socket).cannot("listen on", &socket)?,
            Arc::downgrade(&wanted),
        )?;
        Ok(Self {
            process: None,
            agent,
            enclosure,
            server: [
                services.program()?.display().to_string(),
                "mcp-bridge".to_owned(),
                socket.display().to_string(),
            ],
            queue,
            _wanted: wanted,
            heard_at: Duration::ZERO,
            fruitless: 0,
            rests_until: Duration::ZERO,
        })
    }

    pub fn phase(&self, active: Duration) -> AgentPhase {
        match self.process {
            Some(_) => AgentPhase::Running,
            None if active < self.rests_until => AgentPhase::Resting,
            None => AgentPhase::Absent,
        }
    }

    pub fn start(&mut self, recorder: &mut Recorder, services: &Services) -> Result<()> {
        let detail = self.agent.settings.program().to_owned();
        recorder.record(AgentNews { event: AgentEvent::Started, detail, usage: None })?;
        let launch = AgentLaunch {
            agent: &self.agent.settings,
            program: &self.agent.program,
            enclosure: &self.enclosure,
            environment: &services.environment.without(&self.agent.secrets),
            server: self.server.clone(),
            log: recorder.run().dir.join(AGENT_LOG),
        };
        let prompt =
            format!("{}\n\n{}\n\n{}", self.queue.instructions, outcome::AGENT_TOOLS, self.queue.status());
        self.process = Some(launch.start(&prompt)?);
        self.heard_at = recorder.active();
        self.fruitless += 1;
        Ok(())
    }

    /// One of its actions has its outcome.
    pub fn note_outcome(&mut self, recorder: &Recorder) {
        self.heard_at = recorder.active();
        if recorder.state().dialogue.idle_streak == 0 {
            self.fruitless = 0;
        }
    }

    /// Records its tokens, and its end if it has left or fallen silent. Returns the halt if that keeps happening.
    pub fn tend(&mut self, recorder: &mut Recorder) -> Result<Option<Halt>> {
        let Some(process) = &mut self.process else { return Ok(None) };
        charge(process, recorder)?;
        let is_finished = recorder.state().summary.is_some();
        if is_finished {
            self.queue.close(outcome::FINISHED);
        }
        let patience = if is_finished { FAREWELL } else { self.agent.settings.timeout.0 };
        let is_gone = process.has_exited() || recorder.active() > self.heard_at + patience;
        if !is_gone || self.queue.next().is_some() {
            return Ok(None);
        }
        let (code, last_words) = self.end(recorder)?.unwrap_or_default();
        self.rests_until = recorder.active() + Duration::from_millis(250 << self.fruitless.min(8));
        let is_hopeless = self.fruitless > self.agent.settings.restarts
            && !is_finished
            && recorder.state().answer().is_none();
        Ok(is_hopeless.then_some(Halt::AgentLeft { times: self.fruitless, code, last_words }))
    }

    /// Ends its process, if it has one, and returns the exit code and the last words.
    pub fn end(&mut self, recorder: &mut Recorder) -> Result<Option<(i32, String)>> {
        let Some(mut process) = self.process.take() else { return Ok(None) };
        let (code, last_words) = process.end();
        charge(&mut process, recorder)?;
        let event = if process.has_reported() { AgentEvent::Exited } else { AgentEvent::ExitedUncounted };
        recorder.record(AgentNews { event, detail: format!("code {code}"), usage: None })?;
        Ok(Some((code, last_words)))
    }
}

fn charge(process: &mut AgentProcess, recorder: &mut Recorder) -> Result<()> {
    let Some(usage) = process.new_usage() else { return Ok(()) };
    recorder.record(AgentNews { event: AgentEvent::Usage, detail: String::new(), usage: Some(usage) })
}
