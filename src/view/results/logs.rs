//! Finding the trial, the stage or the setup whose output a person wants, and that output, recorded or still growing.

use crate::base::digest::Digest;
use crate::base::error::{Result, refuse};
use crate::base::text::{count, decode, without_colours};
use crate::evidence::cases;
use crate::evidence::measured::EXIT_CODE;
use crate::evidence::trial::Outcome;
use crate::exec::backend::job::{FIRST_STAGE_NUMBER, stage_number};
use crate::ledger::attempt::Attempt;
use crate::ledger::event::{Built, Trial};
use crate::ledger::state::State;
use crate::store::record::Record;
use crate::store::trials::{self, with_recorded};
use crate::store::{live, offers};
use crate::view::campaign::search;
use crate::view::words::trial::{purpose, result};

#[derive(Default)]
pub struct LogQuery<'a> {
    pub claim: Option<&'a str>,
    pub attempt: Option<u32>,
    /// From 1.
    pub trial: Option<u64>,
}

#[derive(Clone, Copy)]
enum OutputJob {
    Setup,
    /// By the number of its job.
    Stage(u64),
    Trial(u64),
}

/// A job of the attempt at `position` in the state.
#[derive(Clone, Copy)]
pub struct OutputSource {
    position: usize,
    job: OutputJob,
}

/// What the record has of it.
pub struct TrialLog {
    pub title: String,
    pub streams: [Option<Digest>; 2],
    /// A judge's result, and what else it printed. They may quote hidden files, so they are for the operator's terminal.
    pub judges: [Option<Digest>; 2],
    /// Whether it is a setup or a stage that has succeeded.
    pub leads_to_trials: bool,
}

fn candidates<'a>(state: &'a State, wanted: &LogQuery) -> Result<Vec<(usize, &'a Attempt)>> {
    wanted.claim.map(|id| state.require_claim(id)).transpose()?;
    let fits = |(_, attempt): &(usize, &Attempt)| {
        wanted.claim.is_none_or(|id| attempt.claim.as_str() == id)
            && wanted.attempt.is_none_or(|number| attempt.number == number)
    };
    let mut found: Vec<_> = state.attempts.iter().enumerate().filter(fits).collect();
    found.sort_by_key(|(_, attempt)| attempt.order);
    Ok(found)
}

/// One of the running jobs of `attempt`. A trial that waits for a stage has begun too, and has nothing to show.
fn running_job(record: &Record, attempt: &Attempt) -> Option<OutputJob> {
    let printing = live::printing(&record.dir, attempt.action).into_iter().map(|number| match number {
        live::SETUP => OutputJob::Setup,
        FIRST_STAGE_NUMBER.. => OutputJob::Stage(number),
        index => OutputJob::Trial(index),
    });
    printing.chain(attempt.unfinished().map(OutputJob::Trial)).next()
}

/// The trial that is wanted: else what is running, else the first invalid one, else the last.
pub fn choose(
    record: &Record,
    state: &State,
    wanted: &LogQuery,
    is_live: bool,
) -> Result<Option<OutputSource>> {
    let attempts = candidates(state, wanted)?;
    if let Some(number) = wanted.trial {
        let of_root = attempts.iter().rfind(|(_, attempt)| attempt.claim.as_str() == "root");
        let subject = of_root
            .or(attempts.last())
            .map(|(position, _)| OutputSource { position: *position, job: OutputJob::Trial(number - 1) });
        return Ok(subject);
    }
    for (position, attempt) in attempts.iter().filter(|(_, attempt)| is_live && attempt.finding.is_none()) {
        if let Some(job) = running_job(record, attempt) {
            return Ok(Some(OutputSource { position: *position, job }));
        }
    }
    let mut last = None;
    for (position, attempt) in attempts {
        if attempt.failed_setup().is_some() {
            return Ok(Some(OutputSource { position, job: OutputJob::Setup }));
        }
        let note = |trial: &Trial| {
            last = Some(OutputSource { position, job: OutputJob::Trial(trial.index) });
            trial.outcome == Outcome::Invalid
        };
        if with_recorded(record, attempt, |mut trials| Iterator::find(&mut trials, note))?.is_some() {
            break;
        }
    }
    Ok(last)
}

impl OutputSource {
    fn attempt(self, state: &State) -> &Attempt {
        &state.attempts[self.position]
    }

    /// The trial before it or after it in its attempt.
    #[cfg(feature = "tui")]
    pub fn neighbour(self, is_later: bool) -> Option<Self> {
        let OutputJob::Trial(index) = self.job else { return None };
        let index = index.checked_add_signed(if is_later { 1 } else { -1 })?;
        Some(Self { job: OutputJob::Trial(index), ..self })
    }

    fn name(self, state: &State) -> String {
        let attempt = self.attempt(state);
        let what = match self.job {
            OutputJob::Setup => "the setup".to_owned(),
            OutputJob::Stage(_) => "a stage".to_owned(),
            OutputJob::Trial(index) => format!("trial {}", index + 1),
        };
        format!("{} attempt {}, {what}", attempt.claim, attempt.number)
    }

    /// Its title while it runs, or the refusal if it has not begun and will not.
    pub fn running(self, state: &State, is_live: bool, waits: bool) -> Result<String> {
        let attempt = self.attempt(state);
        let name = self.name(state);
        let case = match self.job {
            _ if !is_live || attempt.finding.is_some() => None,
            OutputJob::Setup | OutputJob::Stage(_) => Some(String::new()),
            OutputJob::Trial(index) => attempt
                .spec(index)
                .filter(|_| (waits || index < attempt.starts.through) && !attempt.has_result(index))
                .map(|spec| format!(" ({}, seed {})", cases::describe(&spec.case), spec.seed)),
        };
        let Some(case) = case else {
            let trials = count(attempt.trials(), "trial");
            refuse!(
                "{name} has no output: that attempt has {trials}",
                "`inquest trials` numbers them; name another claim with --claim"
            );
        };
        Ok(format!("{name}{case}: running"))
    }

    /// Nothing while it may go on, or if it never ran.
    pub fn logged(self, record: &Record, state: &State) -> Result<Option<TrialLog>> {
        let attempt = self.attempt(state);
        let name = self.name(state);
        let of_build = |built: &Built| TrialLog {
            title: format!("{name}: it {}", built.exit),
            streams: [built.stdout, built.stderr],
            judges: [None; 2],
            leads_to_trials: !built.has_failed(),
        };
        let index = match self.job {
            OutputJob::Setup => return Ok(attempt.built.as_ref().map(of_build)),
            OutputJob::Stage(number) => {
                let builds = offers::builds_from(record, attempt.action.0)?;
                let is_it = |built: &&Built| built.identity.map(stage_number) == Some(number);
                return Ok(builds.iter().map(|(_, built)| built).find(is_it).map(of_build));
            }
            OutputJob::Trial(index) if attempt.finding.is_none() && !attempt.has_result(index) => {
                return Ok(None);
            }
            OutputJob::Trial(index) => index,
        };
        Ok(trials::find(record, attempt, index)?.map(|trial| {
            let case = cases::describe(&trial.case);
            let title = format!(
                "{name} ({} {case}, seed {}): {}, {}",
                purpose(&trial),
                trial.seed,
                trial.outcome,
                result(&trial)
            );
            let result = trial.output.filter(|_| attempt.evidence.criteria_at(trial.role, index).is_judged);
            TrialLog {
                title,
                streams: [trial.stdout, trial.stderr],
                judges: [result, trial.judge_log],
                leads_to_trials: false,
            }
        }))
    }

    /// What it has printed on `stream` from `offset` on, while it runs.
    pub fn so_far(self, record: &Record, state: &State, stream: usize, offset: u64) -> Vec<u8> {
        let number = match self.job {
            OutputJob::Setup => live::SETUP,
            OutputJob::Stage(number) | OutputJob::Trial(number) => number,
        };
        let paths = live::paths(&record.dir, self.attempt(state).action, number);
        live::read(&paths[stream], offset)
    }
}

/// A stream of a trial or a setup, which has no object if it was empty.
pub fn recorded(record: &Record, stream: Option<Digest>) -> Result<Vec<u8>> {
    stream.map_or(Ok(Vec::new()), |digest| record.read_object(digest))
}

/// A program's output for a page or a screen. A progress bar's returns become line breaks.
pub fn readable(bytes: &[u8]) -> String {
    decode(&without_colours(bytes))
}

/// The command that shows the first failure of a claim that is still open.
pub fn command(record: &Record, state: &State) -> Option<Vec<String>> {
    let open = state.claims_in_order().into_iter().filter(|claim| claim.closure.is_none());
    let latest = open.filter_map(|claim| state.attempts_of(claim).next_back());
    // Candidates that fail are a search's daily work.
    latest.filter(|attempt| !search::is_candidate_race(attempt)).find_map(|attempt| {
        let tally = attempt.tally();
        let number = tally
            .failed_calibration
            .as_ref()
            .or(tally.first_invalid.as_ref())
            .map(|(spec, _)| (spec.index + 1).to_string());
        let has_failed = attempt.failed_setup().is_some()
            || tally.failed_analysis.is_some()
            || [tally.control, tally.baseline].contains(&Some(Outcome::Invalid));
        // Where the exit code is a `given`, a program that cannot run is ineligible and not invalid.
        let is_excluded = attempt.evidence.reads(EXIT_CODE) && tally.cases.ineligible > 0;
        let claim = (state.attempts.len() > 1).then(|| ["--claim".to_owned(), attempt.claim.to_string()]);

        let start = ["inquest".to_owned(), "logs".to_owned(), record.place().display().to_string()];
        (number.is_some() || has_failed || is_excluded)
            .then(|| start.into_iter().chain(number).chain(claim.into_iter().flatten()).collect())
    })
}
