//! The report of an ended campaign, as JSON and as Markdown.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::text::{command_line, count, markdown};
use crate::base::units::millis;
use crate::evidence::contract::Evidence;
use crate::evidence::files::Files;
use crate::evidence::{cases, check, metrics};
use crate::ledger::attempt::Attempt;
use crate::ledger::card::Card;
use crate::ledger::claim::{ClaimId, Grade, Relation, Status};
use crate::ledger::event::{Ended, Ending, Lineage};
use crate::ledger::state::State;
use crate::rules::finding::{Decision, Estimate};
use crate::rules::witness::Witness;
use crate::store::record::Record;
use crate::store::trials::with_trials;
use crate::view::campaign::earlier;
use crate::view::campaign::headline;
use crate::view::campaign::overview::ClaimView;
use crate::view::campaign::search::{self, CandidateView, ImproveView};
use crate::view::campaign::usage::{self, TokenUsage};
use crate::view::campaign::{answer, effects};
use crate::view::results::spread::{SeedResult, Spread};
use crate::view::results::sweep_table;
use crate::view::words::evidence::{rule_of, spanning};
use crate::view::words::{card, estimate, rows, verdict, warning};

const SEEDS_LISTED: usize = 50;

#[derive(Serialize)]
struct AttemptReport<'a> {
    claim: &'a ClaimId,
    attempt: u32,
    /// Null if the campaign ended first.
    decision: Option<Decision>,
    /// The decision, or what a review did to it.
    standing: &'static str,
    reason: String,
    level: Option<f64>,
    estimate: Option<&'a Estimate>,
    #[serde(serialize_with = "crate::rules::finding::with_groups")]
    estimates: &'a [Estimate],
    #[serde(flatten)]
    spread: Spread,
    case_card: Option<&'a Card>,
    evidence: &'a Evidence,
    sealed: &'a Files,
    trials: u64,
    interrupted_trials: u64,
    earlier_attempts: Vec<String>,
    counterexample: Option<&'a Witness>,
    /// For a repair, how it differs from the claim that it repairs.
    changes: Vec<String>,
    /// The table of a sweep.
    #[serde(skip)]
    measured: Vec<String>,
    /// The estimates that `reason` does not hold.
    #[serde(skip)]
    listed: Vec<String>,
}

#[derive(Serialize)]
pub struct CampaignReport<'a> {
    head: Digest,
    campaign_id: &'a str,
    phase: Ending,
    reason: &'a str,
    hypothesis: &'a str,
    verdict: Status,
    repair: Option<&'a ClaimId>,
    grade: Option<Grade>,
    disputed: bool,
    state_hash: Digest,
    started_at: Timestamp,
    finished_at: Option<Timestamp>,
    elapsed_wall_seconds: f64,
    iterations: u64,
    token_usage: TokenUsage,
    cost: Option<f64>,
    warnings: Vec<String>,
    lineage: &'a [Lineage],
    /// Prose by the driver, which nothing has checked.
    driver_summary: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    drafted_by: Option<&'a str>,
    claims: Vec<ClaimView>,
    /// The races are not among them.
    attempts: Vec<AttemptReport<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    improve: Option<ImproveView>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    candidates: Vec<CandidateView>,
    #[serde(skip)]
    has_model: bool,
    #[serde(skip)]
    state: &'a State,
}

impl<'a> AttemptReport<'a> {
    fn new(record: &Record, state: &'a State, attempt: &'a Attempt) -> Result<Self> {
        let (standing, reason) = verdict::standing(attempt)
            .unwrap_or(("undecided", "the campaign ended during this attempt".to_owned()));
        let latest_of_repair = state
            .claim(&attempt.claim)
            .filter(|c| c.relation == Relation::Repairs && c.attempts.len() == attempt.number as usize);
        Ok(Self {
            measured: sweep_table::lines(record, attempt)?,
            listed: estimate::of_attempt(attempt),
            claim: &attempt.claim,
            attempt: attempt.number,
            decision: attempt.decision(),
            standing,
            reason,
            level: attempt.level,
            estimate: attempt.finding.as_ref().and_then(|finding| finding.estimate.as_ref()),
            estimates: attempt.finding.as_ref().map_or(&[], |finding| &finding.estimates),
            spread: with_trials(record, attempt, |trials| Spread::of(&attempt.evidence, trials))?,
            case_card: attempt.card.as_ref(),
            evidence: &attempt.evidence,
            sealed: &attempt.files,
            trials: attempt.trials(),
            interrupted_trials: attempt.starts.interrupted,
            earlier_attempts: earlier::earlier_attempts(state, attempt),
            counterexample: attempt.rule.counterexample(),
            changes: latest_of_repair
                .map(|repair| earlier::repair_changes(state, repair))
                .unwrap_or_default(),
        })
    }

    fn markdown(&self) -> String {
        let evidence = self.evidence;
        let decision = self.standing;
        let mut facts = vec![format!("Command: {}", command_line(&evidence.command))];
        facts.extend(
            (!evidence.given.is_empty()).then(|| format!("Given: {}", check::describe(&evidence.given))),
        );
        facts.extend(evidence.setup.iter().map(|setup| format!("Setup: {}", command_line(setup))));
        facts.extend(evidence.stages.iter().map(|stage| format!("Stage: {}", command_line(&stage.command))));
        facts.extend(evidence.judge.iter().map(|judge| format!("Judge: {}", command_line(judge))));
        facts.extend(spanning(evidence).into_iter().map(|(key, value)| format!("With the {key} {value}")));
        facts.extend(self.listed.iter().map(|line| format!("Estimate: {line}")));
        facts.extend(
            (!evidence.expect.is_empty()).then(|| format!("Expect: {}", check::describe(&evidence.expect))),
        );
        facts.push(format!("{}, {} interrupted", count(self.trials, "trial"), self.interrupted_trials));
        facts.extend(self.counterexample.map(|witness| {
            format!(
                "Counterexample: {} gives {}",
                cases::describe(&witness.spec.case),
                metrics::describe_exactly(&witness.checked)
            )
        }));
        facts.push(format!("Rule {}", rule_of(evidence)));
        facts.extend(self.spread.lines());
        facts.extend(
            self.case_card
                .into_iter()
                .flat_map(card::lines)
                .map(|line| format!("Review, in a model's words: {line}")),
        );
        facts.extend(self.changes.iter().map(|change| format!("Against its parent: {change}")));
        if !self.earlier_attempts.is_empty() {
            facts.push(format!(
                "Earlier attempts on this statement or program: {}",
                self.earlier_attempts.join("; ")
            ));
        }
        let facts: String = facts.iter().map(|fact| format!("- {}\n", markdown(fact))).collect();
        let mut text =
            format!("\nAttempt {}, **{decision}**: {}\n\n{facts}", self.attempt, markdown(&self.reason));
        text.extend(
            (!self.measured.is_empty())
                .then(|| format!("\nMeasured:\n\n    {}\n", self.measured.join("\n    "))),
        );
        if evidence.rule.draws().is_some() {
            text += "\n| Seed | Case | Outcome | Checked metrics |\n|---|---|---|---|\n";
            for SeedResult { seed, case, outcome, metrics } in self.spread.per_seed.iter().take(SEEDS_LISTED)
            {
                text += &format!(
                    "| {seed} | {} | {outcome} | {} |\n",
                    markdown(&cases::describe(case)),
                    markdown(&metrics::describe(metrics))
                );
            }
            text.extend(
                (self.spread.per_seed.len() > SEEDS_LISTED).then_some("\n`inquest trials` lists the rest.\n"),
            );
        }
        text
    }
}

/// Only a value that was found, and the name of an improvement campaign's metric, are not Inquest's own words.
fn markdown_headline(state: &State) -> String {
    let headline = headline::headline(state);
    if state.improvement().is_some() || headline::found(state).is_some() {
        markdown(&headline)
    } else {
        headline
    }
}

/// Text of any number of lines, as one inert paragraph.
fn paragraph(text: &str) -> String {
    markdown(&Vec::from_iter(text.lines().map(str::trim).filter(|line| !line.is_empty())).join(" "))
}

/// The front, and the score by each parameter.
fn search_sections(state: &State, search: &ImproveView) -> String {
    let effects = effects::all(state);
    let by_parameter =
        effects.iter().map(|effect| (effect, effect.describe())).filter(|(_, own)| !own.is_empty());
    let by_parameter = by_parameter
        .map(|(effect, own)| format!("the best {} by {}: {own}", effect.objective.metric, effect.name));
    let sections = [
        ("The front", search.front_lines(usize::MAX)),
        (
            "The score by each parameter",
            effects::rankings(&effects).into_iter().chain(by_parameter).collect(),
        ),
    ];
    let section = |(title, lines): (&str, Vec<String>)| {
        let items = String::from_iter(lines.iter().map(|line| format!("- {}\n", markdown(line))));
        (!lines.is_empty()).then(|| format!("\n## {title}\n\n{items}"))
    };
    sections.into_iter().filter_map(section).collect()
}

impl<'a> CampaignReport<'a> {
    pub fn new(record: &'a Record, state: &'a State, ended: &'a Ended, head: Digest) -> Result<Self> {
        let answer = state.answer();
        Ok(Self {
            head,
            campaign_id: &record.manifest.campaign_id,
            phase: ended.phase,
            reason: &ended.reason,
            hypothesis: &state.charter.hypothesis,
            verdict: state.verdict(),
            repair: answer.as_ref().and_then(|answer| Some(&answer.repair?.id)),
            grade: answer.map(|answer| answer.grade),
            disputed: state.is_disputed,
            state_hash: state.digest(),
            started_at: record.manifest.created_at,
            finished_at: state.updated_at,
            elapsed_wall_seconds: state.active_ms as f64 / 1000.0,
            iterations: state.iterations,
            token_usage: TokenUsage::of(&state.tokens),
            cost: usage::cost(&state.tokens),
            warnings: warning::all(state),
            lineage: &state.lineage,
            driver_summary: state.summary.as_deref(),
            drafted_by: state.charter.drafted_by.as_deref(),
            claims: ClaimView::all(state),
            attempts: state
                .attempts_in_order()
                .into_iter()
                .filter(|attempt| !search::is_candidate_race(attempt))
                .map(|attempt| AttemptReport::new(record, state, attempt))
                .collect::<Result<_>>()?,
            improve: ImproveView::of(state),
            candidates: CandidateView::all(state),
            has_model: usage::has_model(record, state),
            state,
        })
    }

    pub fn markdown(&self) -> String {
        let mut page = format!(
            "# {} · {}\n\nHypothesis: {}\n\n",
            self.phase,
            markdown_headline(self.state),
            paragraph(self.hypothesis)
        );
        let findings = answer::findings(self.state).into_iter();
        page.extend(findings.map(|(label, text)| format!("The {label}: {}\n\n", paragraph(&text))));
        page.extend(self.driver_summary.filter(|_| self.state.has_had_a_driver()).map(|words| {
            let quoted =
                String::from_iter(words.trim().lines().map(|line| format!("> {}\n", markdown(line))));
            format!("Here is {}:\n\n{quoted}\n", answer::OWN_WORDS)
        }));
        page += &format!("The campaign ended because {}.\n", markdown(self.reason));
        page.extend(self.warnings.iter().map(|warning| format!("\nWarning: {}\n", markdown(warning))));
        page.extend(
            answer::origins(self.state)
                .into_iter()
                .chain(self.lineage.iter().flat_map(rows::lineage))
                .map(|line| format!("\nLineage: {}\n", markdown(&line))),
        );
        let mut sections: BTreeMap<&str, String> = BTreeMap::new();
        for attempt in &self.attempts {
            sections.entry(attempt.claim.as_str()).or_default().push_str(&attempt.markdown());
        }
        for claim in &self.claims {
            let grade = claim.grade.map(|grade| format!(" ({grade})")).unwrap_or_default();
            page += &format!("\n## {}: {}{grade}\n", markdown(&claim.id), claim.status);
            if let Some(parent) = &claim.parent_id {
                page += &format!(
                    "\nStatement ({} {}): {}\n",
                    markdown(&claim.relation),
                    markdown(parent),
                    paragraph(&claim.statement)
                );
            }
            if claim.contract_count == 0 && (claim.closed_reason.is_some() || claim.open_reason.is_some()) {
                page += &format!("\n{}\n", markdown(&claim.detail()));
            }
            page.extend(claim.retractions.iter().map(|one| format!("\nA {}\n", markdown(&one.describe()))));
            page.extend(sections.remove(claim.id.as_str()));
        }
        if let Some(search) = &self.improve {
            page += &search_sections(self.state, search);
            page += &format!(
                "\n## Candidates\n\n{}. These scores steered the search, and only the final test measures the gain.\n\n",
                search.tally
            );
            page.extend(self.candidates.iter().map(|one| format!("- {}\n", markdown(&one.line()))));
        }
        let time = millis(self.state.active_ms);
        let actions = count(self.iterations, "action");
        page + &format!(
            "\n## Cost and check\n\n{time} · {actions} · {}{}\n\nRecompute all of this with `inquest verify DIR --head {}`.\n",
            self.token_usage.describe(self.has_model),
            usage::describe_cost(self.cost, None),
            self.head
        )
    }
}
