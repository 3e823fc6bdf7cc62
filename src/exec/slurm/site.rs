//! Slurm's commands. It needs no accounting database.

use std::collections::BTreeMap;
use std::io::{Read, Seek};
use std::path::Path;
use std::time::{Duration, Instant};

use super::spool::{SCRIPT, TaskId};
use crate::base::digest::Digest;
use crate::base::error::{Result, refuse};
use crate::base::text::{clip, lossy};
use crate::contract::{Budget, Cluster, Contract};
use crate::process::detach;
use crate::process::environment::Environment;
use crate::process::interrupt::Interrupt;

pub const COMMANDS: [&str; 4] = ["sbatch", "squeue", "scancel", "scontrol"];
const PATIENCE: Duration = Duration::from_secs(60);
/// Whatever else the caller has set stays here: a key must not reach the scheduler, nor a filter its queries.
const PASSED_ON: [&str; 9] = [
    "PATH",
    "HOME",
    "USER",
    "LD_LIBRARY_PATH",
    "SLURM_CONF",
    "SLURM_CONF_SERVER",
    "SBATCH_ACCOUNT",
    "SBATCH_PARTITION",
    "SBATCH_QOS",
];

pub enum Failure {
    /// The scheduler did not answer.
    Away(String),
    /// The user has as many jobs as the site allows.
    Full,
    Refused(String),
}

/// Where a task stands. A preemption, a node's failure and someone else's `scancel` all lose it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Pending,
    Running,
    Completed,
    Failed,
    TimedOut,
    OutOfMemory,
    Lost,
}

pub struct Site {
    environment: Environment,
    interrupt: Interrupt,
    pub settings: Cluster,
    /// The name of this campaign's jobs. A copy of the run directory has another.
    pub name: String,
    request: Vec<String>,
}

/// How long a task may run: as the contract says, or for one trial and the packed ones before it.
pub fn time_limit(contract: &Contract) -> Duration {
    contract.execution.slurm.time.map_or(contract.budget.command.0 + Duration::from_secs(300), |time| time.0)
}

fn request(contract: &Contract) -> Vec<String> {
    let (settings, gpus) = (&contract.execution.slurm, contract.execution.gpus);
    // The default budget is more than some nodes have, so only one that was chosen is asked for.
    let chosen = Some(contract.budget.memory).filter(|memory| *memory != Budget::default().memory);
    let memory = settings.memory.map(|size| size.0).or(chosen.map(|size| size.0 + (64 << 20)));
    let values = [
        ("time", Some(time_limit(contract).as_secs().div_ceil(60).max(1).to_string())),
        ("cpus-per-task", Some(settings.cpus.to_string())),
        ("partition", settings.partition.clone()),
        ("account", settings.account.clone()),
        ("qos", settings.qos.clone()),
        ("mem", memory.map(|bytes| format!("{}M", bytes.div_ceil(1 << 20)))),
        ("gres", (gpus > 0).then(|| format!("gpu:{gpus}"))),
    ];
    let flags = values.into_iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value?)));
    flags
        .chain(settings.options.iter().cloned())
        .chain(["--nodes=1", "--ntasks=1", "--no-requeue"].map(String::from))
        .collect()
}

fn classify(said: String) -> Failure {
    let lower = said.to_lowercase();
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    if mentions(&[
        "maxsubmit",
        "grpsubmit",
        "temporarily unable to accept",
        "resource temporarily unavailable",
    ]) {
        Failure::Full
    } else if mentions(&["unable to contact", "timed out", "socket", "connection", "standby mode"]) {
        Failure::Away(said)
    } else {
        Failure::Refused(said)
    }
}

impl Site {
    /// `campaign` is its id and its real directory.
    pub fn new(
        contract: &Contract,
        campaign: (&str, &Path),
        environment: &Environment,
        interrupt: Interrupt,
    ) -> Self {
        Self {
            environment: PASSED_ON
                .into_iter()
                .filter_map(|name| Some((name, environment.get(name)?)))
                .collect(),
            interrupt,
            settings: contract.execution.slurm.clone(),
            name: format!("inquest-{}", Digest::of_json(&(campaign.0, campaign.1.to_string_lossy())).short()),
            request: request(contract),
        }
    }

    fn run(&self, program: &str, words: &[String]) -> Result<String, Failure> {
        let attempt = || -> std::io::Result<(Option<bool>, [String; 2])> {
            let mut files = [tempfile::tempfile()?, tempfile::tempfile()?];
            let mut command = self
                .environment
                .command(self.environment.which(program).ok_or(std::io::ErrorKind::NotFound)?);
            detach::tether(&mut command);
            let (mut child, start) = (
                command.args(words).stdout(files[0].try_clone()?).stderr(files[1].try_clone()?).spawn()?,
                Instant::now(),
            );
            let succeeded = loop {
                match child.try_wait()? {
                    Some(status) => break status.code().map(|code| code == 0),
                    None if start.elapsed() > PATIENCE || self.interrupt.pending().is_some() => {
                        child.kill()?
                    }
                    None => {}
                }
                std::thread::sleep(Duration::from_millis(5));
            };
            let mut texts = [Vec::new(), Vec::new()];
            files
                .iter_mut()
                .zip(&mut texts)
                .try_for_each(|(file, text)| file.rewind().and_then(|()| file.read_to_end(text)).map(drop))?;
            Ok((succeeded, texts.map(|bytes| lossy(&bytes).into_owned())))
        };
        match attempt().map_err(|error| Failure::Away(format!("cannot run {program}: {error}")))? {
            (Some(true), [stdout, _]) => Ok(stdout),
            (Some(false), [_, stderr]) => {
                Err(classify(clip(&stderr.trim().replace('\n', "; "), 400).into_owned()))
            }
            (None, _) => Err(Failure::Away(format!("{program} did not answer"))),
        }
    }

    /// Asks whether the site would take such a job, and submits nothing.
    pub fn preflight(&self) -> Result<()> {
        if let Some(missing) = COMMANDS.iter().find(|name| self.environment.which(name).is_none()) {
            refuse!(
                "`{missing}` is not on PATH",
                "run this on the cluster's login node, and give cron a PATH that has Slurm"
            );
        }
        match self.run(
            "sbatch",
            &[&self.request[..], &["--test-only".to_owned(), "--wrap=true".to_owned()]].concat(),
        ) {
            Ok(_) | Err(Failure::Full) => Ok(()),
            Err(Failure::Away(cause)) => {
                refuse!("Slurm is out of reach: {cause}", "try again once `sinfo` answers")
            }
            Err(Failure::Refused(cause)) => refuse!(
                "Slurm refuses such a job: {cause}",
                "mend [execution.slurm], `gpus` or `budget.command`; `sinfo` lists the partitions"
            ),
        }
    }

    /// The most tasks in one array.
    pub fn array_limit(&self) -> u64 {
        let config = self.run("scontrol", &["show", "config"].map(String::from)).unwrap_or_default();
        let number = |key: &str| {
            config
                .split_once(key)?
                .1
                .trim_start_matches([' ', '='])
                .split(|c: char| !c.is_ascii_digit())
                .next()?
                .parse()
                .ok()
        };
        ["MaxArraySize", "max_array_tasks"].into_iter().filter_map(number).min().unwrap_or(1000).max(1)
    }

    pub fn submit(&self, folder: &Path, batch: u64, tasks: usize) -> Result<(), Failure> {
        let own = [
            format!("--job-name={}", self.name),
            format!("--comment={batch}"),
            format!("--array=0-{}", tasks.saturating_sub(1)),
            format!("--chdir={}", folder.display()),
            format!("--output={}/{batch}-%a.log", folder.display().to_string().replace('%', "%%")),
            folder.join(SCRIPT).display().to_string(),
            batch.to_string(),
        ];
        self.run("sbatch", &[&self.request[..], &own].concat()).map(drop)
    }

    fn own(&self) -> Vec<String> {
        vec![format!("--name={}", self.name), format!("--user={}", nix::unistd::getuid())]
    }

    /// Every task of this campaign that the scheduler remembers, in one query.
    pub fn query(&self) -> Result<BTreeMap<TaskId, Fate>, Failure> {
        let words = [
            self.own(),
            ["--noheader", "--all", "--array", "--states=all", "--format=%k %K %T"].map(String::from).into(),
        ]
        .concat();
        let task = |line: &str| {
            let [batch, number, state] = line.split_whitespace().collect::<Vec<_>>().try_into().ok()?;
            let fate = match state {
                "PENDING" | "REQUEUED" | "REQUEUE_HOLD" => Fate::Pending,
                "COMPLETED" => Fate::Completed,
                "FAILED" => Fate::Failed,
                "TIMEOUT" => Fate::TimedOut,
                "OUT_OF_MEMORY" => Fate::OutOfMemory,
                "CANCELLED" | "NODE_FAIL" | "PREEMPTED" | "BOOT_FAIL" | "DEADLINE" | "REVOKED" => Fate::Lost,
                _ => Fate::Running,
            };
            Some(((batch.parse().ok()?, number.parse().ok()?), fate))
        };
        // A query that fails says nothing about the jobs, whatever its cause.
        let listed = self.run("squeue", &words).map_err(|failure| {
            if let Failure::Refused(cause) = failure { Failure::Away(cause) } else { failure }
        });
        Ok(listed?.lines().filter_map(task).collect())
    }

    /// Cancels this campaign's tasks, and no others.
    pub fn cancel(&self, only_pending: bool) -> Result<(), Failure> {
        self.run(
            "scancel",
            &[self.own(), Vec::from_iter(only_pending.then(|| "--state=PENDING".to_owned()))].concat(),
        )
        .map(drop)
    }
}
