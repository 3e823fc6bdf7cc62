//! What a page shows of each attempt, within a bound on the page's size.

use serde_json::{Value, json};

use super::failures::{self, FailureSummary, Rank};
use super::subject::{Medium, PageCampaign};
use super::{figure, pictures};
use crate::base::error::Result;
use crate::base::limits::{PAGE_BYTES, PAGE_SOURCE_BYTES};
use crate::base::text::{count, decode, measurement, number};
use crate::base::units::Size;
use crate::evidence::cases;
use crate::evidence::files::Files;
use crate::ledger::attempt::Attempt;
use crate::ledger::claim::{Claim, Closure};
use crate::ledger::state::State;
use crate::store::record::Record;
use crate::view::campaign::answer_text::AnswerText;
use crate::view::campaign::earlier;
use crate::view::campaign::effects;
use crate::view::campaign::front;
use crate::view::campaign::search::{self, CandidateView, ImproveView};
use crate::view::campaign::tree;
use crate::view::plots::plot::Plot;
use crate::view::plots::trial_plot;
use crate::view::results::patch;
use crate::view::words::{card, evidence, race, verdict};

const FRONT_LISTED: usize = 50;
/// The marks in all the plots of the score by a parameter.
const EFFECT_POINTS: usize = 20_000;
const FILES_LISTED: usize = 200;
/// The trials of an attempt that a report lists, and how many of those have their output.
const TRIALS_LISTED: usize = 2000;
const OUTPUTS_LISTED: usize = 300;
/// A served page links to the table of them all.
const TRIALS_LINKED: usize = 12;
/// So many invalid trials, and so many violations, are shown in full above the list.
const FAILURES_SHOWN: usize = 3;
/// The bytes of a stream for those, and for a trial in the list.
const FAILURE_BYTES: usize = 4000;
const OUTPUT_BYTES: usize = 600;

/// The claims with their attempts, any candidates, and the operator's files. What stands beside the answer, its
/// words and its `figure`, is not shown again.
pub fn of(subject: &PageCampaign, figure: Option<&Plot>) -> Result<Value> {
    let mut sections = subject.own.as_ref().map(|(record, state)| Sections {
        record,
        state,
        medium: subject.medium,
        answer: subject.run.answer.as_ref(),
        figure,
        room: PAGE_BYTES,
        is_abridged: false,
    });
    let mut claims = Vec::new();
    for tree::TreeRow { claim, .. } in tree::branches(&subject.run.claims, |_| true) {
        let attempts = sections.as_mut().map(|sections| sections.attempts(&claim.id)).unwrap_or_default();
        claims.push(json!({"claim": claim, "mark": claim.status.mark(), "attempts": attempts}));
    }
    let Some(mut sections) = sections else {
        let (figures, more) = pictures::below(&subject.dir);
        return Ok(json!({"evidence": {"claims": claims, "figures": figures, "more_figures": more}}));
    };
    let search = subject.run.improve.as_ref().map(|view| sections.search(view));
    let charter = &sections.state.charter;
    let inputs = sections.sources(&charter.with_inputs(&charter.editable));
    Ok(
        json!({"evidence": {"claims": claims, "search": search, "inputs": inputs, "is_abridged": sections.is_abridged}}),
    )
}

struct Sections<'a> {
    record: &'a Record,
    state: &'a State,
    medium: Medium,
    answer: Option<&'a AnswerText>,
    figure: Option<&'a Plot>,
    room: u64,
    is_abridged: bool,
}

impl Sections<'_> {
    fn has_room(&mut self, bytes: u64) -> bool {
        let left = self.room.checked_sub(bytes);
        self.room = left.unwrap_or(self.room);
        self.is_abridged |= left.is_none();
        left.is_some()
    }

    fn drawn(&self, plots: impl IntoIterator<Item = Plot>) -> Value {
        let is_new =
            |plot: &Plot| !plot.is_empty() && self.figure.is_none_or(|shown| !shown.has_the_marks_of(plot));
        plots.into_iter().filter(is_new).map(|plot| figure::drawn(&plot)).collect()
    }

    /// The score over the candidates, and each one's note and diff. Those that were kept get the room first.
    fn search(&mut self, view: &ImproveView) -> Value {
        let mut order: Vec<&CandidateView> = view.history.iter().collect();
        order.sort_by_key(|one| !one.is_kept());
        let mut rows = std::collections::BTreeMap::new();
        for one in order {
            let diff = (self.room > PAGE_BYTES / 2)
                .then(|| patch::of_candidate(self.record, self.state, one.candidate));
            self.is_abridged |= diff.is_none();
            let diff = diff.map(|diff| diff.unwrap_or_else(|error| error.to_string())).unwrap_or_default();
            self.has_room(diff.len() as u64);
            let row = json!({
                "view": one,
                "values": (!one.values.is_empty()).then(|| cases::describe(&one.values)),
                "score": one.score.map(measurement),
                "rival": search::name(one.rival),
                "diff": Vec::from_iter(diff.lines()),
            });
            rows.insert(one.candidate, row);
        }
        let plots = front::plot(self.state, &view.front).into_iter().chain([view.plot(self.state)]);
        let effects = effects::all(self.state);
        // Each plot has a mark for every candidate, so a long search shows only the parameters that mattered most.
        let by_parameter = effects
            .iter()
            .filter_map(|effect| effect.plot(self.state))
            .take(EFFECT_POINTS / view.history.len().max(1));
        json!({
            "tally": view.tally,
            "metric": view.metric,
            "plots": self.drawn(plots),
            "front": view.front_lines(FRONT_LISTED),
            "rankings": effects::rankings(&effects),
            "effects": self.drawn(by_parameter),
            "rows": Vec::from_iter(rows.into_values()),
        })
    }

    fn sources(&mut self, files: &Files) -> Value {
        let listed = files.iter().take(FILES_LISTED).map(|(name, file)| {
            let fits = file.bytes <= PAGE_SOURCE_BYTES && self.has_room(file.bytes);
            let (text, note) = match fits.then(|| self.record.read_file(name, file)) {
                Some(Ok(bytes)) if !bytes.contains(&0) => (Some(decode(&bytes)), None),
                Some(Err(error)) => (None, Some(error.to_string())),
                _ => {
                    let place = self.record.stored_at(name, file);
                    (
                        None,
                        Some(format!(
                            "It is too large to show, or is not text. The run directory has it as {place}."
                        )),
                    )
                }
            };
            json!({
                "name": name,
                "size": Size(file.bytes).to_string(),
                "sha256": file.sha256,
                "text": text,
                "note": note,
            })
        });
        json!({"listed": Vec::from_iter(listed), "more": files.len().saturating_sub(FILES_LISTED)})
    }

    /// The attempts on the claim `id`, the latest first. One that cannot be read says why.
    fn attempts(&mut self, id: &str) -> Vec<Value> {
        let state = self.state;
        let Some(claim) = state.claim_named(id) else { return Vec::new() };
        let shown = |attempt: &Attempt| {
            let mut section = self
                .attempt(claim, attempt)
                .unwrap_or_else(|error| json!({"standing": "unreadable", "reason": error.to_string()}));
            section["title"] = race::title(attempt).into();
            section["number"] = attempt.number.into();
            section
        };
        state
            .attempts_of(claim)
            .rev()
            .filter(|attempt| !search::is_candidate_race(attempt))
            .map(shown)
            .collect()
    }

    /// The campaign's answer, if `attempt` has given it.
    fn answer_from(&self, claim: &Claim, attempt: &Attempt) -> Option<&AnswerText> {
        let deciding = self.state.final_test().or(self.state.attempts_of(claim).next_back())?;
        self.answer.filter(|_| {
            claim.id.is_root() && claim.closure == Some(Closure::Verdict) && deciding.action == attempt.action
        })
    }

    fn facts(&self, claim: &Claim, attempt: &Attempt) -> Vec<(&'static str, String)> {
        let mut facts = evidence::of_attempt(attempt);
        if let Some(answer) = self.answer_from(claim, attempt) {
            facts.retain(|(_, words)| !answer.estimates.contains(words));
        }
        let alpha = self.state.charter.alpha;
        facts.extend(attempt.level.map(|level| {
            ("level", format!("it may err with a chance of {}, of the campaign's {alpha}", number(level)))
        }));
        facts.push((
            "trials",
            format!(
                "{} with any repeats and controls, {} interrupted",
                count(attempt.trials(), "trial"),
                attempt.starts.interrupted
            ),
        ));
        if claim.attempts.len() == attempt.number as usize {
            facts.extend(earlier::against_earlier(self.state, claim, attempt));
        }
        facts
    }

    fn attempt(&mut self, claim: &Claim, attempt: &Attempt) -> Result<Value> {
        let (standing, reason) =
            verdict::standing(attempt).unwrap_or(("undecided", "its trials are not all done".to_owned()));
        let failed_setup = attempt.failed_setup().map(|built| {
            let streams = failures::streams(
                self.record,
                &[("stderr", built.stderr), ("stdout", built.stdout)],
                FAILURE_BYTES,
            );
            json!({"ending": built.exit.to_string(), "streams": streams})
        });
        let mut section = json!({
            "standing": standing,
            "reason": self.answer_from(claim, attempt).is_none().then_some(reason),
            "facts": self.facts(claim, attempt),
            "card": attempt.card.as_ref().map(|card| json!({"ruling": card.ruling, "lines": card::lines(card)})),
            "failed_setup": failed_setup,
            "total": attempt.trials(),
            "invalid": attempt.cases().invalid,
            "violations": attempt.cases().violations,
            "ineligible": attempt.cases().ineligible,
            "has_control": attempt.evidence.control.is_some(),
            "uncounted": attempt.ahead.uncounted,
            "trials": [],
        });
        if self.has_room(attempt.trials().min(1000) * 100 + 10_000) {
            section["plots"] = self.drawn(trial_plot::plots(self.record, attempt)?);
            self.add_trials(&mut section, attempt)?;
        }
        section["sources"] = self.sources(&attempt.files);
        Ok(section)
    }

    fn add_trials(&mut self, section: &mut Value, attempt: &Attempt) -> Result<()> {
        let is_report = self.medium == Medium::Report;
        let survey =
            FailureSummary::of(self.record, attempt, if is_report { TRIALS_LISTED } else { TRIALS_LINKED })?;
        let mut shown = Vec::new();
        for own in survey.listed.chunk_by(|a, b| a.0 == b.0).filter(|own| own[0].0 != Rank::Rest) {
            // A counterexample speaks for the violations, and under a statistical rule some are expected.
            let is_telling = own[0].0 != Rank::Violation || shown.is_empty() && attempt.level.is_none();
            let first = own.iter().take(FAILURES_SHOWN).filter(|_| is_telling);
            shown.extend(
                first.map(|(_, trial)| failures::describe(self.record, attempt, trial, FAILURE_BYTES)),
            );
        }
        let mut listed = Vec::new();
        for (at, (_, trial)) in survey.listed.iter().enumerate() {
            let room = if is_report && at < OUTPUTS_LISTED { OUTPUT_BYTES } else { 0 };
            let described = failures::describe(self.record, attempt, trial, room);
            if !self.has_room(described.to_string().len() as u64) {
                break;
            }
            listed.push(described);
        }
        let mut figures = Vec::new();
        for (caption, kind, file) in &survey.pictures {
            if self.has_room(file.bytes) {
                figures.push(pictures::figure(caption, kind, &self.record.read_object(file.sha256)?));
            }
        }
        section["more_figures"] =
            (survey.more_pictures + (survey.pictures.len() - figures.len()) as u64).into();
        section["figures"] = figures.into();
        section["failures"] = shown.into();
        section["trials"] = listed.into();
        section["spread"] = survey.spread.lines().into();
        section["has_steered"] = (attempt.rule.size() > attempt.rule.planned).into();
        Ok(())
    }
}
