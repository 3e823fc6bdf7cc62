//! An improvement campaign's candidates and its gain, in the shape that every view shares.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::text::{clip, count, number, round};
use crate::evidence::cases::{self, Case};
use crate::evidence::race::RaceStage;
use crate::ledger::attempt::Attempt;
use crate::ledger::claim::Status;
use crate::ledger::state::State;
use crate::rules::finding::{Estimate, Ground};
use crate::view::plots::plot::{Curve, Plot, Point, Stroke};
use crate::view::words::{estimate, verdict};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// The start, or one candidate.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CandidateView {
    pub candidate: usize,
    /// Its number among the root's attempts.
    pub attempt: u32,
    pub standing: &'static str,
    pub reason: String,
    /// The driver's words, which nothing has checked.
    pub note: String,
    pub values: Case,
    /// Its mean score in the search. That favours those which were kept.
    pub score: Option<f64>,
    /// The candidate that it raced, and its gain over that one.
    pub rival: usize,
    pub gain: Option<Estimate>,
    pub trials: u64,
    /// The ground of its finding, once it has one.
    #[serde(skip)]
    ground: Option<Ground>,
}

impl CandidateView {
    pub fn of(state: &State, number: usize) -> Option<Self> {
        let (candidate, attempt) = state.candidate(number)?;
        let (standing, reason) = verdict::standing(attempt).unwrap_or(("undecided", String::new()));
        Some(Self {
            candidate: number,
            attempt: attempt.number,
            standing,
            reason,
            note: candidate.note.clone(),
            values: candidate.values.clone(),
            score: candidate.score.map(|score| round(score, 10)),
            rival: candidate.rival,
            gain: attempt.finding.as_ref().and_then(|finding| finding.estimate.clone()),
            trials: attempt.trials(),
            ground: attempt.ground(),
        })
    }

    pub fn all(state: &State) -> Vec<Self> {
        (0..state.search.candidates.len()).filter_map(|number| Self::of(state, number)).collect()
    }

    pub fn is_kept(&self) -> bool {
        self.ground == Some(Ground::Kept)
    }

    pub fn name(&self) -> String {
        name(self.candidate)
    }

    /// Its note and its values, in a line.
    pub fn change(&self) -> String {
        let note = self.note.lines().next().map(|line| clip(line, 200).into_owned());
        let values = (!self.values.is_empty()).then(|| cases::describe(&self.values));
        values.into_iter().chain(note).collect::<Vec<_>>().join("; ")
    }

    /// "candidate 3 (a wider layer), kept: error 0.1 against 0.2 in 5 trials".
    pub fn line(&self) -> String {
        let change =
            Some(self.change()).filter(|change| !change.is_empty()).map(|change| format!(" ({change})"));
        let reason = (!self.reason.is_empty()).then(|| format!(": {}", clip(&self.reason, 300)));
        format!(
            "{}{}, {}{}",
            self.name(),
            change.unwrap_or_default(),
            self.standing,
            reason.unwrap_or_default()
        )
    }
}

pub fn name(number: usize) -> String {
    if number == 0 { "the start".to_owned() } else { format!("candidate {number}") }
}

/// Where an improvement campaign stands.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct ImproveView {
    pub metric: String,
    /// How many have been submitted, and how many of them won their race.
    pub candidates: u64,
    pub kept: u64,
    /// The number of the best. The start has 0.
    pub best: usize,
    /// The best's values for the ranges.
    pub values: Case,
    /// The mean scores in the final test. Until then they are the search's, which flatter the best.
    pub start_value: Option<f64>,
    pub best_value: Option<f64>,
    /// What the final test found. A gain is positive, whether the metric is to fall or to rise.
    pub gain: Option<Estimate>,
    #[serde(skip)]
    pub most: u64,
    #[serde(skip)]
    pub history: Vec<CandidateView>,
}

impl ImproveView {
    pub fn of(state: &State) -> Option<Self> {
        let (improve, _) = state.improvement()?;
        let history = CandidateView::all(state);
        let best = history.get(state.search.best);
        let gain = state.final_test().and_then(|test| test.finding.as_ref()?.estimate.clone());
        let tested = state.final_test().and_then(|test| test.rule.scores()).filter(|_| gain.is_some());
        Some(Self {
            metric: improve.metric().to_owned(),
            candidates: state.candidates_tried(),
            kept: history.iter().filter(|one| one.is_kept()).count() as u64,
            best: state.search.best,
            values: best.map_or(&improve.start, |best| &best.values).clone(),
            start_value: tested
                .map(|scores| round(scores.rivals.mean, 10))
                .or(history.first().and_then(|start| start.score)),
            best_value: tested.map(|scores| round(scores.own.mean, 10)).or(best.and_then(|best| best.score)),
            gain,
            most: improve.candidates,
            history,
        })
    }

    /// "12 of 100 candidates, 2 kept; the best is candidate 7".
    pub fn tally(&self) -> String {
        let all = count(self.most, "candidate");
        format!("{} of {all}, {} kept; the best is {}", self.candidates, self.kept, name(self.best))
    }

    /// A bar for the score of each of the last `most` candidates, and below them a mark for each that was kept.
    pub fn bars(&self, most: usize) -> [String; 2] {
        let shown = &self.history[self.history.len().saturating_sub(most)..];
        let mut scores: Vec<f64> = shown.iter().filter_map(|one| one.score).collect();
        scores.sort_by(f64::total_cmp);
        scores.dedup();
        // By rank, since one run that diverged would flatten all the others.
        let bar = |score: f64| {
            BARS[scores.partition_point(|other| *other < score) * (BARS.len() - 1)
                / (scores.len() - 1).max(1)]
        };
        let missing = |one: &CandidateView| if one.ground.is_none() { '·' } else { '×' };
        let bars = shown.iter().map(|one| one.score.map_or(missing(one), bar));
        let marks: String = shown.iter().map(|one| if one.is_kept() { '^' } else { ' ' }).collect();
        [bars.collect(), marks.trim_end().to_owned()]
    }

    /// The search in a few lines, with the last `listed` that were kept.
    pub fn lines(&self, width: usize, listed: usize) -> Vec<String> {
        let [bars, marks] = self.bars(width);
        let label = clip(&self.metric, 20).into_owned();
        let indent = label.chars().count().max(4);
        let mut lines = vec![self.tally(), format!("{label:indent$} {bars}")];
        lines.extend((!marks.is_empty()).then(|| format!("{:indent$} {marks}", "kept")));
        let kept: Vec<&CandidateView> = self.history.iter().filter(|one| one.is_kept()).collect();
        let latest = self.history.last().filter(|one| !one.is_kept());
        let shown = kept[kept.len().saturating_sub(listed)..].iter().copied().chain(latest);
        lines.extend(shown.map(CandidateView::line));
        lines
    }

    /// The score of each candidate, with the best so far as a line.
    pub fn plot(&self) -> Plot {
        let scored = || self.history.iter().filter_map(|one| Some((one, [one.candidate as f64, one.score?])));
        let mut steps: Vec<[f64; 2]> = Vec::new();
        for (one, [x, y]) in scored() {
            steps.extend(steps.last().map(|[_, level]| [x, *level]));
            steps.extend((one.is_kept() || one.candidate == 0).then_some([x, y]));
        }
        Plot {
            quantity: self.metric.clone(),
            x_label: "candidate".to_owned(),
            is_counted: true,
            points: scored()
                .map(|(one, place)| Point::candidate(place, one.is_kept() || one.candidate == 0))
                .collect(),
            curves: vec![Curve { stroke: Stroke::Best, points: steps }],
            ..Plot::default()
        }
    }
}

pub fn is_candidate_race(attempt: &Attempt) -> bool {
    attempt.evidence.rule.race().is_some_and(|race| race.stage == RaceStage::Candidate)
}

/// What the headline says of the gain. A score from the search never stands there.
pub fn headline(state: &State) -> Option<String> {
    let (improve, _) = state.improvement()?;
    let test = state.final_test();
    let gain = test.and_then(|test| test.finding.as_ref()?.estimate.as_ref());
    match gain.filter(|_| state.verdict() == Status::Supported) {
        Some(gain) => {
            let verb = if improve.maximize.is_some() { "raised" } else { "lowered" };
            let named = Estimate { quantity: format!("{} {verb} by", improve.metric()), ..gain.clone() };
            let is_held_out = test?.evidence.rule.race()?.is_held_out;
            let held = match is_held_out {
                true => "",
                false if test?.evidence.cases.count() > 1 => {
                    ", not held out, and so for the search's cases alone"
                }
                false => ", not held out",
            };
            let unpaired = test?.rule.scores()?.unpaired;
            let left_out = (unpaired > 0)
                .then(|| format!(", without {} in which the start failed", count(unpaired, "trial")));
            Some(format!("{}{held}{}", estimate::brief(&named), left_out.unwrap_or_default()))
        }
        None if state.ended.is_some() || state.is_search_over() && state.approvals.is_empty() => {
            Some("no confirmed gain".to_owned())
        }
        None => None,
    }
}

/// Why the root is open, before its final test.
pub fn standing(state: &State) -> Option<String> {
    let (start, attempt) = state.candidate(0).filter(|_| state.final_test().is_none())?;
    let metric = state.improvement()?.0.metric();
    Some(match attempt.ground() {
        None => "the start is being measured".to_owned(),
        Some(Ground::Started) if state.search.best == 0 => {
            format!("no candidate has beaten the start, which has {metric} {}", number(start.score?))
        }
        Some(Ground::Started) => format!("{} leads, and has not had the final test", name(state.search.best)),
        Some(_) => format!("the start failed: {}", verdict::standing(attempt)?.1),
    })
}
