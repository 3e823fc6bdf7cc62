//! Scores, and the files that show them. `verify` compares those byte for byte.

use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};

use super::plan::{EvaluationPlan, PlannedRun};
use super::truth::{self, Correctness, RightVerdict};
use crate::base::error::Result;
use crate::base::table::Table;
use crate::base::text::{markdown, round};
use crate::base::units::millis;
use crate::ledger::event::Pauser;
use crate::rules::stats;
use crate::store::disk::pretty;
use crate::view::campaign::claim_status::ClaimStatus;
use crate::view::campaign::reading;
use crate::view::campaign::snapshot::Phase;

#[derive(Serialize)]
pub struct Score {
    contestant: String,
    case: String,
    field: Option<String>,
    seed: u64,
    truth: RightVerdict,
    verdict: ClaimStatus,
    /// For a question: the value that was sought, and the one that was found.
    #[serde(skip_serializing_if = "Option::is_none")]
    answers: Option<[Option<Value>; 2]>,
    /// How often a black box ran, exploratory runs included. Any other program can loop unseen.
    #[serde(skip_serializing_if = "Option::is_none")]
    trials: Option<u64>,
    pub result: Correctness,
    phase: Phase,
    /// Null if the driver reported none.
    tokens: Option<u64>,
    seconds: f64,
    run: String,
    head: Option<String>,
}

/// A count, and the exact 95% interval of its share.
#[derive(Serialize)]
struct Share {
    count: u64,
    low: f64,
    high: f64,
}

#[derive(Serialize)]
struct BoardRow {
    contestant: String,
    runs: u64,
    /// Campaigns that have no score yet.
    pending: u64,
    right: Share,
    wrong: Share,
    unresolved: Share,
    #[serde(skip_serializing_if = "Option::is_none")]
    trials: Option<u64>,
    tokens: Option<u64>,
    seconds: f64,
    run_directories: Vec<String>,
}

pub struct Board {
    standings: Vec<BoardRow>,
    scores: Vec<Score>,
}

impl Score {
    /// A campaign has a score once it has ended, or its driver has stalled.
    pub fn read(plan: &EvaluationPlan, entry: &PlannedRun, dir: &Path) -> Option<Self> {
        let run = reading::snapshot(&dir.join(entry.path()))
            .ok()
            .filter(|run| run.phase.has_ended() || run.paused_by == Some(Pauser::Stall))?;
        let truth = plan.truth(entry)?;
        let explored = run.action_counts.get("run").copied().unwrap_or(0);
        Some(Self {
            contestant: entry.contestant.name.clone(),
            case: entry.case.id.to_string(),
            field: entry.case.field.clone(),
            seed: entry.seed,
            truth: truth.verdict,
            result: truth.judge(&run),
            answers: truth.answer.map(|answer| [Some(answer), truth::found(&run)]),
            trials: entry.case.black_box.as_ref().map(|_| run.trials() + explored),
            verdict: run.verdict,
            phase: run.phase,
            tokens: run.token_usage.total_tokens,
            seconds: run.elapsed_wall_seconds,
            run: entry.path(),
            head: run.head,
        })
    }
}

impl Board {
    /// The best come first: by right verdicts, and then by fewer wrong ones.
    pub fn read(plan: &EvaluationPlan, dir: &Path) -> Self {
        let scores: Vec<Score> = plan.entries().filter_map(|entry| Score::read(plan, &entry, dir)).collect();
        let standing = |name: &String| {
            let own = || scores.iter().filter(|score| score.contestant == *name);
            let runs = own().count() as u64;
            let [right, wrong, unresolved] =
                [Correctness::Right, Correctness::Wrong, Correctness::Unresolved].map(|mark| {
                    let count = own().filter(|score| score.result == mark).count() as u64;
                    let [low, high] = stats::exact_interval(count, runs, 0.025).map(|end| round(end, 4));
                    Share { count, low, high }
                });
            let tokens = own().try_fold(0u64, |sum, score| Some(sum.saturating_add(score.tokens?)));
            let seconds = own().fold(0.0, |sum, score| sum + score.seconds);
            let pending = plan.seeds * plan.cases.len() as u64 - runs;
            let run_directories = own().map(|score| score.run.clone()).collect();
            BoardRow {
                contestant: name.clone(),
                runs,
                pending,
                right,
                wrong,
                unresolved,
                trials: plan.secret.as_ref().map(|_| own().filter_map(|score| score.trials).sum()),
                tokens,
                seconds: round(seconds, 9),
                run_directories,
            }
        };
        let mut standings: Vec<BoardRow> =
            plan.contestants.iter().map(|contestant| standing(&contestant.name)).collect();
        standings.sort_by_key(|standing| (std::cmp::Reverse(standing.right.count), standing.wrong.count));
        Self { standings, scores }
    }

    pub fn is_complete(&self) -> bool {
        self.standings.iter().all(|standing| standing.pending == 0)
    }

    /// The titles of the columns, with that of the trials where the suite has black boxes.
    fn titles(&self, always: &str) -> Vec<String> {
        let has_trials = self.standings.iter().any(|standing| standing.trials.is_some());
        always.split(' ').chain(has_trials.then_some("trials")).map(String::from).collect()
    }

    pub fn table(&self) -> Table {
        let share = |share: &Share| {
            format!(
                "{} ({:.0}-{:.0}%)",
                share.count,
                (share.low * 100.0).floor(),
                (share.high * 100.0).ceil()
            )
        };
        let row = |found: &BoardRow| {
            let name = if found.pending > 0 {
                format!("{} ({} to go)", found.contestant, found.pending)
            } else {
                found.contestant.clone()
            };
            let tokens = found.tokens.map_or("unknown".to_owned(), |tokens| tokens.to_string());
            let time = millis((found.seconds * 1000.0) as u64);
            let cells = [
                name,
                share(&found.right),
                share(&found.wrong),
                share(&found.unresolved),
                tokens,
                time.to_string(),
            ];
            cells.into_iter().chain(found.trials.map(|trials| trials.to_string())).collect()
        };
        let titles = self.titles("contestant right wrong unresolved tokens time");
        Table([titles].into_iter().chain(self.standings.iter().map(row)).collect())
    }

    fn csv(&self) -> Result<String> {
        let titles = "contestant runs pending right right_low right_high wrong wrong_low wrong_high unresolved unresolved_low unresolved_high tokens seconds run_folder";
        let row = |found: &BoardRow| {
            let shares = [&found.right, &found.wrong, &found.unresolved]
                .map(|share| [share.count.to_string(), share.low.to_string(), share.high.to_string()]);
            let folder = found
                .run_directories
                .first()
                .and_then(|run| run.rsplit_once('/'))
                .map_or("", |(folder, _)| folder);
            let cost = [
                found.tokens.map(|tokens| tokens.to_string()).unwrap_or_default(),
                found.seconds.to_string(),
                folder.to_owned(),
            ];
            [[found.contestant.clone(), found.runs.to_string(), found.pending.to_string()]]
                .into_iter()
                .chain(shares)
                .chain([cost])
                .flatten()
                .chain(found.trials.map(|trials| trials.to_string()))
                .collect()
        };
        Table([self.titles(titles)].into_iter().chain(self.standings.iter().map(row)).collect()).csv()
    }

    fn markdown(&self) -> String {
        let note = "Each count has the exact 95% interval of its share of that contestant's runs. It describes these cases, and no others.";
        let mut page = format!(
            "# Leaderboard\n\n{}\n{note}\n\n| Contestant | Case | Seed | Truth | Verdict | Score |\n|---|---|---|---|---|---|\n",
            self.table().markdown()
        );
        for Score { contestant, case, seed, truth, verdict, result, run, phase, .. } in &self.scores {
            let file = if phase.has_ended() { "summary.md" } else { "" };
            page += &format!(
                "| {} | {} | {seed} | {truth} | {verdict} | [{result}]({run}/{file}) |\n",
                markdown(contestant),
                markdown(case)
            );
        }
        page
    }

    pub fn files(&self) -> Result<[(&'static str, Vec<u8>); 4]> {
        Ok([
            (
                "summary.json",
                pretty(&json!({"schema_version": 1, "complete": self.is_complete(), "scores": self.scores}))?,
            ),
            (
                "leaderboard_latest.json",
                pretty(&json!({"schema_version": 1, "leaderboard": self.standings}))?,
            ),
            ("leaderboard_latest.csv", self.csv()?.into_bytes()),
            ("LEADERBOARD.md", self.markdown().into_bytes()),
        ])
    }
}
