//! The thread that keeps the connection to the cluster, follows its workers, and tells the dispatcher how it stands.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::time::Duration;

use super::bridge::{Bridge, BridgeEvent, Connection, Order, Workers};
use super::messages::{Request, Want};
use super::roster::{Shared, TaskEntry, WorkerEntry};
use super::worker_watch::WorkerWatch;
use super::{introduction, transfer};
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::limits::OUTAGE;
use crate::exec::backend::interface::Report;
use crate::ledger::action::ActionId;
use crate::ledger::cluster::HostStanding;
use crate::ledger::event::{Hosts, Queue};
use crate::ledger::halt::ClusterTrouble;
use crate::process::clock::{TICK, awake};
use crate::store::objects::Objects;

/// A task that is called off has this long to answer, and is then cancelled.
const GRACE: Duration = Duration::from_secs(3);
/// The least time between two rows about the workers, and between two that only count the tasks.
const HOSTS_INTERVAL: Duration = Duration::from_secs(1);
const COUNT_INTERVAL: Duration = Duration::from_secs(10);
/// With no worker fit from the start, others are given this long to join.
const FIRST_WAIT: Duration = Duration::from_secs(5);
const RECONNECTION_REST: Duration = Duration::from_secs(2);

pub struct Supervisor {
    shared: Arc<Shared>,
    objects: Objects,
    /// What the dispatcher was last told, and when.
    hosts: (Vec<HostStanding>, Duration),
    queue: (Queue, Duration),
    told_of: BTreeSet<ActionId>,
    /// The conditions that some worker has met.
    met: BTreeSet<Digest>,
    unfit_since: Option<Duration>,
}

impl Supervisor {
    pub fn new(shared: Arc<Shared>, objects: Objects) -> Self {
        Self {
            shared,
            objects,
            hosts: Default::default(),
            queue: Default::default(),
            told_of: BTreeSet::new(),
            met: BTreeSet::new(),
            unfit_since: None,
        }
    }

    fn is_stopping(&self) -> bool {
        self.shared.roster().is_stopping
    }

    /// Returns once the runner is leaving, or the scheduler has been out of reach for too long.
    pub fn run(&mut self, mut connection: Option<Connection>) -> Result<()> {
        let mut lost_at = awake();
        while !self.is_stopping() {
            let opened = connection
                .take()
                .map_or_else(|| Connection::open(&self.shared.access, || self.is_stopping()), Ok);
            let cause = match opened {
                Ok(connection) => {
                    let cause = self.follow(&connection);
                    lost_at = awake();
                    let mut roster = self.shared.roster();
                    roster.bridge = None;
                    roster.held_through = 0;
                    roster.workers.clear();
                    roster.absent.clear();
                    drop(roster);
                    connection.bridge.close();
                    cause?
                }
                Err(error) => error.to_string(),
            };
            if awake() - lost_at > OUTAGE {
                (self.shared.sink)(Report::Trouble(ClusterTrouble::OutOfReach(cause)));
                break;
            }
            let until = awake() + RECONNECTION_REST;
            while !self.is_stopping() && awake() < until {
                self.report_hosts(HOSTS_INTERVAL);
                self.report_queue(Some(format!("the scheduler is out of reach ({cause})")));
                std::thread::sleep(TICK);
            }
        }
        Ok(())
    }

    /// Returns why the connection is over.
    fn follow(&mut self, connection: &Connection) -> Result<String> {
        let bridge = &connection.bridge;
        let mut roster = self.shared.roster();
        roster.bridge = Some(Arc::clone(bridge));
        roster.connected_at = awake();
        drop(roster);
        let mut looked_at = Duration::ZERO;
        let mut backlog = (0, awake());
        loop {
            match connection.events.recv_timeout(TICK) {
                Ok(BridgeEvent::Workers(workers)) => self.take_workers(connection, workers)?,
                Ok(BridgeEvent::Notice { worker, want: Some(want) }) => self.supply(bridge, worker, want)?,
                Ok(BridgeEvent::Failed { cause }) => return Ok(cause),
                Err(RecvTimeoutError::Disconnected) => return Ok("its client has ended".to_owned()),
                Ok(_) | Err(RecvTimeoutError::Timeout) => {}
            }
            if awake() - looked_at < TICK {
                continue;
            }
            looked_at = awake();
            self.abandon_the_hopeless(bridge);
            let has_no_tasks = self.shared.roster().tasks.is_empty();
            if self.is_stopping() && has_no_tasks {
                self.report_hosts(Duration::ZERO);
                return Ok(String::new());
            }
            self.report_hosts(HOSTS_INTERVAL);
            self.look_at_fitness();
            self.tell_of_backlog(bridge, &mut backlog);
        }
    }

    /// `told` is what the scheduler was last told, and when.
    fn tell_of_backlog(&self, bridge: &Bridge, told: &mut (u64, Duration)) {
        let count = self.shared.roster().backlog;
        if count != told.0 && awake() - told.1 >= HOSTS_INTERVAL {
            *told = (count, awake());
            bridge.tell(bridge.new_id(), &Order::Backlog { count });
        }
    }

    fn take_workers(&self, connection: &Connection, Workers { threads, absent }: Workers) -> Result<()> {
        let mut roster = self.shared.roster();
        roster.absent = absent;
        let gone = Vec::from_iter(roster.workers.extract_if(.., |address, _| !threads.contains_key(address)));
        for (address, threads) in threads {
            if !roster.workers.contains_key(&address) {
                let (waker, wakes) = sync_channel(1);
                let entry = WorkerEntry {
                    threads,
                    host: address.clone(),
                    standings: Default::default(),
                    shown: None,
                    waker,
                };
                roster.workers.insert(address.clone(), entry);
                let shared = Arc::clone(&self.shared);
                let watch = WorkerWatch {
                    shared,
                    bridge: Arc::clone(&connection.bridge),
                    address,
                    own: connection.own.clone(),
                };
                std::thread::Builder::new().spawn(move || watch.run(&wakes))?;
            }
        }
        drop(roster);
        gone.iter().for_each(|(address, _)| connection.bridge.abandon_calls(address, "its worker has left"));
        Ok(())
    }

    /// Cancels each task whose worker has left, that no worker is left for, or that was called off and does not answer.
    fn abandon_the_hopeless(&self, bridge: &Bridge) {
        let roster = self.shared.roster();
        // A worker whose node has stopped answering has no standings.
        let is_there =
            |address: &String| roster.workers.get(address).is_some_and(|worker| !worker.standings.is_empty());
        let is_hopeless = |task: &TaskEntry| {
            task.called_off_at.is_some_and(|then| awake() - then > GRACE)
                || !task.worker.as_ref().map_or_else(|| task.allowed.iter().any(is_there), is_there)
        };
        let tickets = Vec::from_iter(
            roster.tasks.iter().filter(|(_, task)| is_hopeless(task)).map(|(ticket, _)| *ticket),
        );
        drop(roster);
        tickets.into_iter().for_each(|ticket| bridge.abandon(ticket, "its worker has left"));
    }

    fn supply(&self, bridge: &Arc<Bridge>, worker: String, want: Want) -> Result<()> {
        let attempts = Vec::from_iter(self.shared.roster().attempts.values().cloned());
        let objects = self.objects.clone();
        let bridge = Arc::clone(bridge);
        std::thread::Builder::new().spawn(move || {
            let own = |digest| attempts.iter().find_map(|attempt| attempt.source(digest)).cloned();
            let read =
                transfer::read(&want.pieces, |digest| own(digest).unwrap_or_else(|| objects.path(digest)));
            let request = Request::Supply(want.number, read.as_ref().err().map(ToString::to_string));
            // A node that gets no answer gives its job up.
            let _ = bridge.call::<()>(&worker, &request, &read.unwrap_or_default());
        })?;
        Ok(())
    }

    fn report_hosts(&mut self, interval: Duration) {
        let hosts = (awake() - self.hosts.1 >= interval).then(|| self.shared.roster().hosts());
        if let Some(hosts) = hosts.filter(|hosts| *hosts != self.hosts.0) {
            self.hosts = (hosts.clone(), awake());
            (self.shared.sink)(Report::Hosts(Hosts { hosts }));
        }
    }

    /// The record forgets the queue at each verdict, so an attempt that has lasted a moment has it told again.
    fn report_queue(&mut self, reason: Option<String>) {
        let roster = self.shared.roster();
        let slots = roster.attempts.values().map(|attempt| roster.slots_for(attempt)).max().unwrap_or(0);
        let running = slots.min(roster.tasks.len() as u64);
        let queue = Queue { queued: roster.tasks.len() as u64 - running, running, reason };
        let open = BTreeSet::from_iter(roster.attempts.keys().copied());
        drop(roster);
        let (told, told_at) = &self.queue;
        let is_new = open != self.told_of
            || queue.reason != told.reason
            || (queue.running == 0) != (told.running == 0);
        let interval = if is_new { HOSTS_INTERVAL } else { COUNT_INTERVAL };
        if !open.is_empty() && (is_new || queue != *told) && awake() - *told_at >= interval {
            self.queue = (queue.clone(), awake());
            self.told_of = open;
            (self.shared.sink)(Report::Queue(queue));
        }
    }

    /// A cluster with no worker is waited for. One whose workers cannot run an attempt needs a person.
    fn look_at_fitness(&mut self) {
        let roster = self.shared.roster();
        let (served, starved): (Vec<_>, Vec<_>) =
            roster.attempts.values().partition(|attempt| roster.slots_for(attempt) > 0);
        self.met.extend(served.iter().map(|attempt| attempt.conditions));
        let stuck =
            starved.iter().find(|attempt| !roster.workers.is_empty() && !roster.awaits_a_worker(attempt));
        let patience =
            stuck.map(|attempt| if self.met.contains(&attempt.conditions) { OUTAGE } else { FIRST_WAIT });
        let reason = match (starved.is_empty(), roster.workers.is_empty(), patience) {
            (true, ..) => None,
            (_, true, _) => Some("no worker has joined"),
            (_, _, None) => Some("the workers are being checked"),
            (_, _, Some(_)) => Some("no worker can run the trials"),
        };
        drop(roster);
        self.report_queue(reason.map(str::to_owned));
        self.unfit_since = patience.and(self.unfit_since.or(Some(awake())));
        if self.unfit_since.zip(patience).is_some_and(|(since, patience)| awake() - since > patience) {
            self.report_hosts(Duration::ZERO);
            (self.shared.sink)(Report::Trouble(ClusterTrouble::NoFitWorker(introduction::problems(
                &self.hosts.0,
            ))));
        }
    }
}
