//! How far the attempts in flight have got, and about how long they still need.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::units::millis;
use crate::ledger::attempt::Attempt;
use crate::ledger::state::State;
use crate::rules::finding::Outlook;

/// The planned trials and the probes of the attempts in flight. Repeats come on top.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Progress {
    pub planned: u64,
    pub finished: u64,
    pub running: u64,
    pub invalid: u64,
    pub reused: u64,
    /// From the mean time of the trials so far, or from the pace of their results if that is slower.
    /// A rule that stops early needs less.
    pub seconds_left: Option<f64>,
    #[serde(skip)]
    seeks_an_answer: bool,
}

/// Such a rule seldom takes all the trials that it may.
pub fn seeks_an_answer(attempt: &Attempt) -> bool {
    attempt.evidence.rule.chooses() || attempt.evidence.precision().is_some()
}

/// "3 of 10", or "3 of at most 10".
pub fn share(done: u64, planned: u64, seeks_an_answer: bool) -> String {
    format!("{done} of {}{planned}", if seeks_an_answer { "at most " } else { "" })
}

/// How many of the `left` trials it will take. If it seeks an answer, only its outlook tells.
fn likely_left(attempt: &Attempt, left: u64) -> Option<u64> {
    if !seeks_an_answer(attempt) {
        return Some(left);
    }
    let finding = attempt.finding_so_far()?;
    let groups = finding.crux.as_ref().map_or(1, |crux| crux.groups as u64);
    let Some(Outlook::Trials(each)) = finding.outlook else { return None };
    Some((each * groups).saturating_sub(attempt.cases().total()).min(left))
}

impl Progress {
    /// `is_live` is whether a runner is at work.
    pub fn of(state: &State, is_live: bool) -> Option<Self> {
        let attempts: Vec<&Attempt> =
            state.attempts_in_flight().filter(|attempt| attempt.finding.is_none()).collect();
        let at_once = attempts.first()?.circumstances.at_once.unwrap_or(1);
        let slots = state.queue.as_ref().map_or(at_once, |queue| queue.running);
        let mut sum = Self::default();
        let mut work = Some(0.0);
        let mut at_this_pace = 0.0_f64;
        for attempt in attempts {
            let cases = attempt.cases();
            let effort = attempt.effort;
            let left = attempt.rule.size().saturating_sub(cases.total());
            sum.planned += attempt.rule.size();
            sum.seeks_an_answer |= seeks_an_answer(attempt);
            sum.finished += cases.total();
            sum.invalid += cases.invalid;
            sum.reused += effort.reused;
            sum.running += attempt.unfinished().take(slots as usize).count() as u64;
            let mean = (effort.ran > 0).then(|| effort.milliseconds as f64 / effort.ran as f64 / 1000.0);
            let left = likely_left(attempt, left);
            work = work.zip(mean).zip(left).map(|((work, mean), left)| work + mean * left as f64);
            at_this_pace =
                at_this_pace.max(effort.seconds_between_results().unwrap_or(0.0) * left.unwrap_or(0) as f64);
        }
        let at_once = slots.min(sum.planned.saturating_sub(sum.finished));
        sum.running = if is_live { sum.running.min(slots) } else { 0 };
        let seconds = work.filter(|_| at_once > 0).map(|work| at_this_pace.max(work / at_once as f64));
        sum.seconds_left = seconds.map(|seconds| (seconds * 1000.0).round() / 1000.0);
        (sum.planned > 0).then_some(sum)
    }

    pub fn share(&self) -> String {
        share(self.finished, self.planned, self.seeks_an_answer)
    }

    /// "3 of 10 finished, 2 running, 0 invalid, about 5 s left".
    pub fn describe(&self) -> String {
        let Self { running, invalid, reused, seconds_left, .. } = self;
        let mut text = format!("{} finished, {running} running, {invalid} invalid", self.share());
        text.extend((*reused > 0).then(|| format!(", {reused} reused")));
        text.extend(
            seconds_left.map(|seconds| {
                format!(", about {} left", millis((seconds.ceil() as u64).saturating_mul(1000)))
            }),
        );
        text
    }
}
