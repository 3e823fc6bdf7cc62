//! The four derived files of format 1, byte for byte. A verdict's sentence is taken from its row.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::json;

use super::spread::Figures;
use super::words::{self, count, markdown};
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::text::command_line;
use crate::format::manifest::Manifest;
use crate::ledger::attempt::Attempt;
use crate::ledger::card::{Card, Ruling};
use crate::ledger::claim::{Claim, ClaimId, Closure, Relation, Status};
use crate::ledger::event::{Ended, Trial};
use crate::ledger::state::State;

/// Lends the trials of an attempt to whoever is given.
pub type Trials<'a> = &'a dyn Fn(&Attempt, &mut dyn FnMut(&mut dyn Iterator<Item = Trial>)) -> Result<()>;

pub struct Facts<'a> {
    pub manifest: &'a Manifest,
    pub state: &'a State,
    pub head: Digest,
    /// The `reason` of each verdict's row.
    pub reasons: &'a BTreeMap<(ClaimId, u32), String>,
    pub trials: Trials<'a>,
}

/// A JSON object whose keys stay in the order in which they are given.
macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => { Ordered(vec![$(($key, ReportField::from($value))),*]) };
}

struct Ordered(Vec<(&'static str, ReportField)>);

enum ReportField {
    /// JSON in its pretty form, as if it stood alone.
    Text(serde_json::Result<String>),
    Object(Ordered),
    List(Vec<Ordered>),
}

impl<T: Serialize + ?Sized> From<&T> for ReportField {
    fn from(value: &T) -> Self {
        Self::Text(serde_json::to_string_pretty(value))
    }
}

impl Ordered {
    fn pretty(self) -> Result<String> {
        let entries = self.0.into_iter().map(|(key, field)| Ok(format!("\"{key}\": {}", field.pretty()?)));
        Ok(enclose('{', entries.collect::<Result<_>>()?, '}'))
    }
}

impl ReportField {
    fn pretty(self) -> Result<String> {
        match self {
            Self::Text(text) => Ok(text?),
            Self::Object(object) => object.pretty(),
            Self::List(items) => {
                Ok(enclose('[', items.into_iter().map(Ordered::pretty).collect::<Result<_>>()?, ']'))
            }
        }
    }
}

fn enclose(open: char, entries: Vec<String>, close: char) -> String {
    match entries.is_empty() {
        true => format!("{open}{close}"),
        false => format!("{open}\n  {}\n{close}", entries.join(",\n").replace('\n', "\n  ")),
    }
}

/// The derived file `name`, if it exists in this state.
pub fn render(name: &str, facts: &Facts) -> Result<Option<Vec<u8>>> {
    let Facts { state, head, .. } = *facts;
    let text = match (name, &state.ended) {
        ("hypothesis_ledger.json", _) => object! { "head": &head, "claims": facts.claims() }.pretty()? + "\n",
        ("artifact_provenance.json", _) => {
            let sealed = state
                .attempts
                .iter()
                .map(|a| json!({"claim": a.claim, "attempt": a.number, "files": a.files}));
            let sealed: Vec<_> = sealed.collect();
            let all = json!({"head": head, "inputs": state.charter.inputs, "sealed": sealed, "workspace": state.provenance});
            serde_json::to_string_pretty(&all)? + "\n"
        }
        ("summary.md", Some(ended)) => facts.summary(ended)?,
        ("mvp_report.json", Some(ended)) => facts.report(ended)?.pretty()? + "\n",
        _ => return Ok(None),
    };
    Ok(Some(text.into_bytes()))
}

fn card_lines(card: &Card) -> Vec<String> {
    let mut lines = Vec::new();
    for (choice, position, answers) in card.questions() {
        let Some(last) = answers.last() else { continue };
        let cited = if last.citations.is_empty() {
            String::new()
        } else {
            format!(" [{}]", last.citations.join(", "))
        };
        let answer = last.answer.name().to_uppercase();
        lines.push(format!(
            "{}: {} {answer}: {}{cited}",
            choice.skill, choice.questions[position], last.reason
        ));
    }
    let skipped = card.plan.iter().filter(|choice| choice.questions.is_empty());
    lines.extend(skipped.map(|choice| format!("{}: skipped, since {}", choice.skill, choice.reason)));
    lines
}

impl Facts<'_> {
    fn reason(&self, attempt: &Attempt) -> String {
        self.reasons.get(&(attempt.claim.clone(), attempt.number)).cloned().unwrap_or_default()
    }

    fn standing(&self, attempt: &Attempt) -> (&'static str, String) {
        let reason = self.reason(attempt);
        match (attempt.decision(), attempt.ruling()) {
            (None, _) => ("undecided", "the campaign ended during this attempt".to_owned()),
            (_, Some(Ruling::SetAside)) => ("set aside", format!("a review found a flaw, after {reason}")),
            (_, Some(Ruling::Withheld)) => {
                ("withheld", format!("a review could not confirm it, after {reason}"))
            }
            _ if attempt.awaits_review() => ("awaiting review", reason),
            (Some(decision), _) => (decision.name(), reason),
        }
    }

    fn claims(&self) -> ReportField {
        ReportField::List(self.state.claims.iter().map(|claim| self.claim(claim)).collect())
    }

    fn claim(&self, claim: &Claim) -> Ordered {
        let latest = self.state.attempts_of(claim).next_back();
        let cases = latest.map(Attempt::cases).unwrap_or_default();
        let closed_reason = match &claim.closure {
            Some(Closure::Withdrawal(reason)) => Some(format!("the driver's reason: {reason}")),
            Some(Closure::Verdict) => latest.map(|attempt| self.reason(attempt)),
            Some(Closure::Parts) | None => None,
        };
        let open = latest.filter(|attempt| claim.status == Status::Open && attempt.finding.is_some());
        let open_reason =
            open.map(|attempt| self.standing(attempt)).map(|(word, reason)| format!("{word}: {reason}"));
        object! {
            "id": &claim.id,
            "statement": &claim.statement,
            "kind": &claim.kind,
            "relation": &claim.relation,
            "parent_id": &claim.parent,
            "status": &claim.status,
            "grade": &claim.grade,
            "closed_reason": &closed_reason,
            "contract_count": &claim.attempts.len(),
            "evidence_count": &self.state.attempts_of(claim).map(Attempt::trials).sum::<u64>(),
            "trials": ReportField::Object(object! {
                "planned": &latest.map_or(0, |attempt| attempt.rule.planned),
                "done": &cases.total(),
                "eligible": &cases.eligible(),
                "violating": &cases.violations,
                "invalid": &cases.invalid,
            }),
            "open_reason": &open_reason,
            "interrupted_trials": &latest.map_or(0, |attempt| attempt.starts.interrupted),
            "earlier_attempts": &latest.map_or(0, |attempt| attempt.earlier),
            "estimate": &latest.and_then(|attempt| attempt.finding.as_ref()?.estimate.as_ref()),
        }
    }

    fn figures(&self, attempt: &Attempt) -> Result<Figures> {
        let mut figures = Figures::default();
        (self.trials)(attempt, &mut |trials| figures = super::spread::figures(&attempt.evidence, trials))?;
        Ok(figures)
    }

    fn earlier(&self, attempt: &Attempt) -> Vec<String> {
        let earlier = self.state.earlier_attempts(attempt, 50).into_iter();
        earlier.map(|other| format!("{} #{} {}", other.claim, other.number, self.standing(other).0)).collect()
    }

    fn changes(&self, new: &Attempt) -> Vec<String> {
        let repair = self.state.claim(&new.claim);
        let repair =
            repair.filter(|c| c.relation == Relation::Repairs && c.attempts.len() == new.number as usize);
        let parent = repair.and_then(|claim| self.state.claim(claim.parent.as_ref()?));
        let Some(old) = parent.and_then(|parent| self.state.attempts_of(parent).next_back()) else {
            return Vec::new();
        };
        let program =
            (new.program != old.program).then(|| "the command or its sealed files differ".to_owned());
        program.into_iter().chain(words::changes(&old.evidence, &new.evidence)).collect()
    }

    fn attempt(&self, attempt: &Attempt) -> Result<Ordered> {
        let (standing, reason) = self.standing(attempt);
        let figures = self.figures(attempt)?;
        Ok(object! {
            "claim": &attempt.claim,
            "attempt": &attempt.number,
            "decision": &attempt.decision(),
            "standing": standing,
            "reason": &reason,
            "level": &attempt.level,
            "estimate": &attempt.finding.as_ref().and_then(|finding| finding.estimate.as_ref()),
            "metrics": &figures.metrics,
            "trial_seconds": &figures.trial_seconds,
            "per_seed": &figures.per_seed,
            "case_card": &attempt.card,
            "evidence": &attempt.evidence,
            "sealed": &attempt.files,
            "trials": &attempt.trials(),
            "interrupted_trials": &attempt.starts.interrupted,
            "earlier_attempts": &self.earlier(attempt),
            "counterexample": &attempt.rule.counterexample(),
            "changes": &self.changes(attempt),
        })
    }

    /// A count of tokens, unless calls were made and none reported it.
    fn known(&self, tokens: u64) -> Option<u64> {
        let all = &self.state.tokens;
        (all.calls == 0 || all.calls > all.calls_without_usage).then_some(tokens)
    }

    fn report(&self, ended: &Ended) -> Result<Ordered> {
        let state = self.state;
        let answer = state.answer();
        let usage = state.tokens.usage;
        Ok(object! {
            "head": &self.head,
            "campaign_id": &self.manifest.campaign_id,
            "phase": &ended.phase,
            "reason": &ended.reason,
            "hypothesis": &state.charter.hypothesis,
            "verdict": &state.verdict(),
            "repair": &answer.as_ref().and_then(|answer| Some(&answer.repair?.id)),
            "grade": &answer.map(|answer| answer.grade),
            "state_hash": &state.digest(),
            "started_at": &self.manifest.created_at,
            "finished_at": &state.updated_at,
            "elapsed_wall_seconds": &(state.active_ms as f64 / 1000.0),
            "iterations": &state.iterations,
            "token_usage": ReportField::Object(object! {
                "prompt_tokens": &self.known(usage.prompt_tokens),
                "completion_tokens": &self.known(usage.completion_tokens),
                "cached_tokens": &self.known(usage.cached_tokens),
                "total_tokens": &self.known(usage.total()),
                "calls": &state.tokens.calls,
                "calls_without_usage": &state.tokens.calls_without_usage,
                "estimated_tokens": &state.tokens.estimated,
            }),
            "warnings": &state.warnings.iter().map(words::warning).collect::<Vec<_>>(),
            "lineage": &state.lineage,
            "driver_summary": &state.summary,
            "claims": self.claims(),
            "attempts": ReportField::List(state.attempts.iter().map(|attempt| self.attempt(attempt)).collect::<Result<_>>()?),
        })
    }

    fn headline(&self) -> String {
        let grade =
            self.state.claims.first().filter(|root| root.status != Status::Open).and_then(|root| root.grade);
        let repair = self.state.answer().and_then(|answer| answer.repair);
        let weakest =
            repair.and_then(|repair| self.state.repair_chain(repair).filter_map(|claim| claim.grade).min());
        let [own, repairs] = [grade, weakest.filter(|_| weakest != grade)]
            .map(|g| g.map(|g| format!(" ({g})")).unwrap_or_default());
        let repaired = if repair.is_some() { " · repair supported" } else { "" };
        format!("root {}{own}{repaired}{repairs}", self.state.verdict())
    }

    fn tokens(&self) -> String {
        let tokens = &self.state.tokens;
        match self.known(tokens.usage.total()).map(|total| count(total, "token")) {
            _ if tokens.calls == 0 => "no model".to_owned(),
            None if tokens.estimated == 0 => "tokens unknown".to_owned(),
            None => format!("tokens unknown (about {})", tokens.estimated),
            Some(total) if tokens.calls_without_usage == 0 => total,
            Some(total) => format!("{total}, and unknown for {}", count(tokens.calls_without_usage, "call")),
        }
    }

    fn section(&self, attempt: &Attempt) -> Result<String> {
        let evidence = &attempt.evidence;
        let figures = self.figures(attempt)?;
        let mut facts = vec![format!("Command: {}", command_line(&evidence.command))];
        facts.extend(evidence.given.first().map(|_| format!("Given: {}", words::checks(&evidence.given))));
        facts.extend(evidence.setup.as_ref().map(|setup| format!("Setup: {}", command_line(setup))));
        facts.push(format!("Expect: {}", words::checks(&evidence.expect)));
        facts.push(format!(
            "{}, {} interrupted",
            count(attempt.trials(), "trial"),
            attempt.starts.interrupted
        ));
        if let Some(found) = attempt.rule.counterexample() {
            facts.push(format!(
                "Counterexample: {} gives {}",
                words::case(&found.spec.case),
                words::metrics(&found.checked)
            ));
        }
        facts.push(format!("Rule {}", words::rule(&evidence.rule)));
        let time = figures.trial_seconds.as_ref().map(|middle| ("seconds a trial", middle));
        for (name, middle) in figures.metrics.iter().map(|(name, middle)| (name.as_str(), middle)).chain(time)
        {
            facts.push(format!(
                "{name}: p50 {}, p95 {}",
                words::number(middle.p50),
                words::number(middle.p95)
            ));
        }
        facts.extend(
            attempt
                .card
                .iter()
                .flat_map(card_lines)
                .map(|line| format!("Review, in a model's words: {line}")),
        );
        facts.extend(self.changes(attempt).iter().map(|change| format!("Against its parent: {change}")));
        let earlier = self.earlier(attempt);
        facts.extend(
            earlier
                .first()
                .map(|_| format!("Earlier attempts on this statement or program: {}", earlier.join("; "))),
        );
        let (standing, reason) = self.standing(attempt);
        let mut text = format!("\nAttempt {}, **{standing}**: {}\n\n", attempt.number, markdown(&reason));
        text.extend(facts.iter().map(|fact| format!("- {}\n", markdown(fact))));
        if evidence.rule.draws().is_some() {
            text += "\n| Seed | Case | Outcome | Checked metrics |\n|---|---|---|---|\n";
            for listed in figures.per_seed.iter().take(50) {
                let [case, metrics] =
                    [words::case(&listed.case), words::metrics(&listed.metrics)].map(|cell| markdown(&cell));
                text += &format!("| {} | {case} | {} | {metrics} |\n", listed.seed, listed.outcome);
            }
            text.extend((figures.per_seed.len() > 50).then_some("\n`inquest trials` lists the rest.\n"));
        }
        Ok(text)
    }

    fn summary(&self, ended: &Ended) -> Result<String> {
        let state = self.state;
        let [hypothesis, reason] = [&state.charter.hypothesis, &ended.reason].map(|text| markdown(text));
        let mut page = format!(
            "# {} · {}\n\nHypothesis: {hypothesis}\n\nThe campaign ended because {reason}.\n",
            ended.phase,
            self.headline()
        );
        page.extend(
            state
                .warnings
                .iter()
                .map(|warning| format!("\nWarning: {}\n", markdown(&words::warning(warning)))),
        );
        for from in &state.lineage {
            page += &format!("\nLineage: forked from {} at row {}\n", markdown(&from.parent_id), from.seq);
            page.extend(
                from.later_verdicts
                    .iter()
                    .map(|later| format!("\nLineage: the parent went on to {}\n", markdown(later))),
            );
        }
        for claim in &state.claims {
            let grade = claim.grade.map(|grade| format!(" ({grade})")).unwrap_or_default();
            page += &format!("\n## {}: {}{grade}\n", markdown(claim.id.as_str()), claim.status);
            if let Some(parent) = &claim.parent {
                let [relation, parent, statement] =
                    [claim.relation.name(), parent.as_str(), &claim.statement].map(markdown);
                page += &format!("\nStatement ({relation} {parent}): {statement}\n");
            }
            for attempt in state.attempts_of(claim) {
                page += &self.section(attempt)?;
            }
        }
        page.extend(
            state
                .summary
                .iter()
                .map(|text| format!("\n## The driver's summary\n\nUnchecked prose: {}\n", markdown(text))),
        );
        let cost =
            [words::duration(state.active_ms), count(state.iterations, "action"), self.tokens()].join(" · ");
        Ok(page
            + &format!(
                "\n## Cost and check\n\n{cost}\n\nRecompute all of this with `inquest verify DIR --head {}`.\n",
                self.head
            ))
    }
}
