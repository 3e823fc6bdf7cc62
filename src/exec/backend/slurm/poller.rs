//! The thread that talks to the scheduler: one query for all attempts, and a submission for each.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use super::site::{Cancel, ListedTask, Site, SiteError, TaskFate};
use super::spool::TaskId;
use super::tasks::AttemptTasks;
use crate::base::error::Result;
use crate::base::limits::OUTAGE;
use crate::exec::backend::interface::{Housekeeping, Report, Sink};
use crate::exec::backend::job::Job;
use crate::ledger::action::ActionId;
use crate::ledger::event::Queue;
use crate::ledger::halt::ClusterTrouble;
use crate::process::clock::awake;

const QUICKEST_POLL: Duration = Duration::from_secs(2);
/// After a site's limit has refused a submission, the queue stays within it for so many polls.
const POLLS_AT_A_LIMIT: u32 = 5;

pub enum PollerOrder {
    Open(Box<AttemptTasks>),
    /// `each` jobs go into one task.
    Submit {
        action: ActionId,
        jobs: Vec<Job>,
        each: usize,
    },
    Hold,
    Close(ActionId),
    CancelBatches(BTreeSet<u64>),
    Quit,
}

pub struct Poller {
    site: Site,
    sink: Sink,
    attempts: BTreeMap<ActionId, AttemptTasks>,
    commands: u64,
    /// How many tasks may be in the queue. A site's limit lowers it, and it grows back to `jobs`.
    window: u64,
    jobs: u64,
    polls_until_growth: u32,
    /// Why the site takes no job now.
    closure: Option<String>,
    /// How many may be in one array, once that has been asked.
    array: Option<u64>,
    /// When the latest attempt was opened. Polls are frequent at first.
    began: Duration,
    next_poll: Duration,
    failing_since: Option<Duration>,
    /// Whether the pending tasks were cancelled from here, so that their going is no loss.
    is_held: bool,
    /// Whether it has found trouble. The dispatcher may submit again before it hears of that.
    has_given_up: bool,
    /// The tasks that were stuck at the last poll.
    stuck: BTreeSet<TaskId>,
    queue: Option<Queue>,
}

impl Poller {
    pub fn new(site: Site, window: u64, sink: Sink) -> Self {
        Self {
            site,
            sink,
            attempts: BTreeMap::new(),
            commands: 0,
            window,
            jobs: window,
            polls_until_growth: 0,
            closure: None,
            array: None,
            began: awake(),
            next_poll: Duration::ZERO,
            failing_since: None,
            is_held: false,
            has_given_up: false,
            stuck: BTreeSet::new(),
            queue: None,
        }
    }

    pub fn run(&mut self, commands: &Receiver<PollerOrder>) -> Result<()> {
        loop {
            let wait = if self.attempts.is_empty() { OUTAGE } else { self.next_poll.saturating_sub(awake()) };
            match commands.recv_timeout(wait) {
                Ok(PollerOrder::Quit) | Err(RecvTimeoutError::Disconnected) => return Ok(()),
                Ok(command) => self.obey(command)?,
                Err(RecvTimeoutError::Timeout) => self.poll()?,
            }
        }
    }

    fn obey(&mut self, command: PollerOrder) -> Result<()> {
        self.commands += 1;
        let mut may_submit = Vec::new();
        match command {
            PollerOrder::Open(tasks) => {
                self.array.get_or_insert_with(|| self.site.array_limit());
                self.began = awake();
                if tasks.count() == 0 {
                    may_submit.push((tasks.action(), None));
                    self.next_poll = self.next_poll.min(awake() + self.interval());
                } else {
                    self.next_poll = Duration::ZERO;
                }
                self.attempts.insert(tasks.action(), *tasks);
            }
            PollerOrder::Submit { .. } if self.has_given_up => {}
            PollerOrder::Submit { action, jobs, each } => self.submit(action, &jobs, each)?,
            PollerOrder::Hold => self.hold(),
            PollerOrder::Close(action) => {
                if let Some(tasks) = self.attempts.remove(&action) {
                    self.cancel(&tasks.batches());
                    tasks.close(&self.sink)?;
                }
            }
            PollerOrder::CancelBatches(batches) => self.cancel(&batches),
            PollerOrder::Quit => {}
        }
        self.report_room(may_submit);
        Ok(())
    }

    fn interval(&self) -> Duration {
        ((awake() - self.began) / 20).max(QUICKEST_POLL).min(self.site.settings.poll.0)
    }

    fn tasks(&self) -> u64 {
        self.attempts.values().map(AttemptTasks::count).sum()
    }

    fn report_room(&self, paces: Vec<(ActionId, Option<Duration>)>) {
        let tasks = self.window.saturating_sub(self.tasks());
        let room =
            Housekeeping::Room { commands: self.commands, tasks, array: self.array.unwrap_or(1), paces };
        (self.sink)(Report::Housekeeping(room));
    }

    fn report_queue(&mut self, reason: Option<String>) {
        let queued = self.attempts.values().map(AttemptTasks::pending).sum();
        let queue = Queue { queued, running: self.tasks() - queued, reason };
        if self.queue.replace(queue.clone()).as_ref() != Some(&queue) {
            (self.sink)(Report::Queue(queue));
        }
    }

    /// If this fails, the pending tasks run and the pause waits for them.
    fn hold(&mut self) {
        if self.tasks() > 0 {
            let _ = self.site.cancel(Cancel::Pending);
        }
        self.is_held = true;
        self.next_poll = Duration::ZERO;
    }

    /// A task that is not cancelled finds its spool gone, and ends by itself.
    fn cancel(&self, batches: &BTreeSet<u64>) {
        if batches.is_empty() {
            return;
        }
        let listed = self.site.query().unwrap_or_default();
        let is_live = |listing: &ListedTask| matches!(listing.fate, TaskFate::Pending | TaskFate::Running);
        let own = listed.iter().filter(|((batch, _), listing)| batches.contains(batch) && is_live(listing));
        let arrays: BTreeSet<u64> = own.filter_map(|(_, listing)| listing.job).collect();
        if !arrays.is_empty() {
            let _ = self.site.cancel(Cancel::Arrays(arrays));
        }
    }

    fn submit(&mut self, action: ActionId, jobs: &[Job], each: usize) -> Result<()> {
        let Some(tasks) = self.attempts.get_mut(&action) else { return Ok(()) };
        let submitted = tasks.submit(&self.site, &jobs.chunks(each).collect::<Vec<_>>(), &self.sink)?;
        self.is_held = false;
        // Another attempt's submission must not put the poll off again and again.
        if self.attempts.len() == 1 || self.next_poll.is_zero() {
            self.next_poll = awake() + self.interval();
        }
        self.report_queue(self.queue.as_ref().and_then(|queue| queue.reason.clone()));
        self.closure = None;
        match submitted {
            Ok(()) if self.polls_until_growth == 0 => {
                self.window = self.jobs.min(self.window + self.window.div_ceil(2))
            }
            Ok(()) => {}
            Err(error) => self.bear(error),
        }
        Ok(())
    }

    /// Goes on through a failure that may pass, until it has lasted too long.
    fn bear(&mut self, error: SiteError) {
        match error {
            SiteError::Refused(cause) => (self.sink)(Report::Trouble(ClusterTrouble::Refused(cause))),
            SiteError::Full => {
                self.window = self.tasks().max(self.window / 2).min(self.window.saturating_sub(1)).max(1);
                self.polls_until_growth = POLLS_AT_A_LIMIT;
            }
            SiteError::Closed(cause) => self.closure = Some(cause),
            SiteError::Away(cause) => {
                let since = *self.failing_since.get_or_insert_with(awake);
                if awake() - since > OUTAGE {
                    (self.sink)(Report::Trouble(ClusterTrouble::OutOfReach(cause)));
                }
            }
        }
    }

    /// The queue is read before the files, so that a task which has left it has written all that it ever will.
    fn poll(&mut self) -> Result<()> {
        self.next_poll = awake() + self.interval();
        self.polls_until_growth = self.polls_until_growth.saturating_sub(1);
        let queried = if self.tasks() == 0 { Ok(BTreeMap::new()) } else { self.site.query() };
        let listed = match queried {
            Ok(listed) => listed,
            Err(error) => {
                self.bear(error);
                return Ok(());
            }
        };
        if !listed.is_empty() {
            self.failing_since = None;
        }
        let mut trouble = None;
        // While the scheduler is out of reach, a submission may never have arrived.
        let absence_is_loss = !self.is_held && self.failing_since.is_none();
        for tasks in self.attempts.values_mut() {
            trouble = tasks.take_stock(&listed, absence_is_loss, &self.sink)?.or(trouble);
        }
        let is_ours = |id: &TaskId| self.attempts.values().any(|tasks| tasks.has(id));
        let pending: Vec<_> =
            listed.iter().filter(|(id, listing)| listing.fate == TaskFate::Pending && is_ours(id)).collect();
        let stuck = || pending.iter().filter(|(_, listing)| listing.is_stuck());
        let mut reasons = stuck().chain(&pending).map(|(_, listing)| listing.reason.clone());
        let reason = reasons.find(|reason| !["", "None"].contains(&reason.as_str()));
        // A site's own plug-in may hold a new job for a moment.
        let lasting =
            stuck().find(|(id, _)| self.stuck.contains(id)).map(|(_, listing)| listing.reason.clone());
        self.stuck = stuck().map(|(id, _)| **id).collect();
        self.report_queue(reason.or(self.closure.clone()));
        match trouble.or(lasting.map(ClusterTrouble::Stuck)) {
            Some(trouble) if !self.is_held => {
                self.has_given_up = true;
                self.hold();
                self.poll()?;
                (self.sink)(Report::Trouble(trouble));
            }
            Some(trouble) => (self.sink)(Report::Trouble(trouble)),
            None => {
                self.report_room(self.attempts.values().map(|tasks| (tasks.action(), tasks.mean())).collect())
            }
        }
        Ok(())
    }
}
