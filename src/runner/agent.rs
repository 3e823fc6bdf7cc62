//! Supervising an agent's command line: its budgets, its restarts and its end.

use std::os::unix::net::UnixListener;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Runner;
use crate::base::error::{Context, Error};
use crate::contract::Agent;
use crate::driver::agent::{Kickoff, Running, own_folders};
use crate::driver::desk::Desk;
use crate::driver::mcp;
use crate::driver::model::STALL;
use crate::exec::enclosure::Enclosure;
use crate::ledger::event::{AgentEvent, AgentNews, Paused, Pauser};
use crate::store::host::{Flow, Halt, Host, TICK};
use crate::store::layout::AGENT_LOG;

/// After `finish`, an agent has this long to report its tokens and leave.
const FAREWELL: Duration = Duration::from_secs(30);
const TOOLS: &str = "Your actions are the tools of the MCP server `inquest`. Use no others: the workspace exists only through them.";
const WARNING: &str = "\n\nYour last actions were all refused or brought nothing new. Change course, or the campaign will be paused as stalled.";

impl Runner {
    /// Starts the agent, and again whenever it leaves early. It returns only with a halt.
    pub(super) fn supervise(&mut self, agent: &Agent) -> Flow<()> {
        let (program, sandbox) =
            self.equipment.agent.clone().ok_or_else(|| Error::damaged("the agent is not equipped"))?;
        let (dir, environment) = (self.record().dir.clone(), self.session.parts.environment.clone());
        let writable = agent
            .writable
            .iter()
            .map(|path| environment.resolve(path, &dir))
            .chain(own_folders(agent, &environment));
        let hidden = self.record().launch()?.private.into_iter().map(Into::into).chain([dir.clone()]);
        let enclosure = Enclosure::new(sandbox, &writable.collect::<Vec<_>>(), &hidden.collect::<Vec<_>>())?;
        let (socket, desk, wanted) = (enclosure.folder().join("socket"), self.open_desk(), Arc::new(()));
        mcp::listen(
            Arc::clone(&desk),
            UnixListener::bind(&socket).cannot("listen on", &socket)?,
            Arc::downgrade(&wanted),
        )?;
        let server = [
            self.session.parts.program()?.display().to_string(),
            "mcp-bridge".to_owned(),
            socket.display().to_string(),
        ];
        let kickoff = Kickoff {
            agent,
            program: &program,
            enclosure: &enclosure,
            environment: &environment,
            server,
            log: dir.join(AGENT_LOG),
        };
        let mut fruitless = 0;
        loop {
            self.session.admit_action()?;
            self.session.admit_tokens()?;
            self.session.record(
                AgentNews { event: AgentEvent::Started, detail: agent.program().to_owned(), usage: None }
                    .into(),
            )?;
            let mut running =
                kickoff.start(&format!("{}\n\n{TOOLS}\n\n{}", desk.instructions, desk.status()))?;
            let attended = self.attend(agent, &desk, &mut running);
            let (code, words) = running.end();
            if !matches!(attended, Err(Halt::Fault(_))) {
                self.charge(&mut running)?;
                let event =
                    if running.has_reported() { AgentEvent::Exited } else { AgentEvent::ExitedUncounted };
                self.session
                    .record(AgentNews { event, detail: format!("code {code}"), usage: None }.into())?;
            }
            fruitless = if attended? { 0 } else { fruitless + 1 };
            if self.state().summary.is_some() || self.state().answer().is_some() {
                return Err(self.conclusion(super::GAVE_UP));
            }
            if fruitless > agent.restarts {
                let reason = format!(
                    "the agent left {fruitless} times in a row with nothing done, last with code {code}; see {AGENT_LOG}; its last words: {words}"
                );
                return Err(Halt::Pause(Paused::new(
                    if code == 0 { Pauser::Stall } else { Pauser::Outage },
                    reason,
                )));
            }
            let again = Instant::now() + Duration::from_millis(250 << fruitless.min(8));
            while Instant::now() < again {
                self.session.rest()?;
                std::thread::sleep(TICK);
            }
        }
    }

    fn charge(&mut self, running: &mut Running) -> Flow<()> {
        let news = running.new_usage().map(|usage| AgentNews {
            event: AgentEvent::Usage,
            detail: String::new(),
            usage: Some(usage),
        });
        news.map_or(Ok(()), |news| self.session.record(news.into()))
    }

    /// Serves one process until it leaves or falls silent, and says whether it got anything done.
    fn attend(&mut self, agent: &Agent, desk: &Desk, running: &mut Running) -> Flow<bool> {
        let (mut was_useful, mut last) = (false, (self.state().iterations, Instant::now()));
        while !running.has_exited() || desk.next(Duration::ZERO).is_some() {
            self.charge(running)?;
            let (idle, is_finished) = (self.state().dialogue.idle_streak, self.state().summary.is_some());
            if last.1.elapsed() > if is_finished { FAREWELL } else { agent.timeout.0 } {
                break;
            } else if is_finished {
                desk.close("the campaign is over");
                self.session.tick()?;
                std::thread::sleep(TICK);
                continue;
            } else if idle >= 2 * STALL {
                return Err(Halt::Pause(Paused::new(
                    Pauser::Stall,
                    format!(
                        "the agent has stalled: its last {idle} actions were refused or brought nothing new"
                    ),
                )));
            }
            self.session.admit_tokens()?;
            was_useful |= self.serve(desk, TICK, if idle == STALL { WARNING } else { "" })?;
            if self.state().iterations != last.0 {
                last = (self.state().iterations, Instant::now());
            }
        }
        Ok(was_useful)
    }
}
