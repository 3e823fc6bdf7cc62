//! The methods of a campaign, as a paper states them. Every sentence follows from the record.

use std::collections::BTreeSet;

use super::packages;
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::limits::archive::{CLAIMS, PROGRAM_FILE_BYTES, PROGRAM_FILES};
use crate::base::path::{base_name, is_script};
use crate::base::text::{clip, count, lossy, markdown, number};
use crate::format::manifest::Software;
use crate::ledger::attempt::Attempt;
use crate::ledger::claim::{Claim, Closure, Status};
use crate::ledger::event::Event;
use crate::ledger::state::State;
use crate::ledger::statement;
use crate::store::record::Record;
use crate::view::campaign::answer;
use crate::view::campaign::answer_text::AnswerText;
use crate::view::campaign::earlier;
use crate::view::campaign::gain::TunedValue;
use crate::view::campaign::overview::ClaimView;
use crate::view::campaign::snapshot::{RunnerView, Snapshot};
use crate::view::rules::methods::{JONES, Method, Reference};
use crate::view::rules::registry::wording;
use crate::view::words::{evidence, grade, scope};

const INPUTS_NAMED: usize = 10;
/// The values of a case may name programs.
const VALUES_READ: usize = 1000;
const FRONT_LISTED: usize = 20;
const FACT_BYTES: usize = 1000;

struct MethodsWriter<'a> {
    record: &'a Record,
    state: &'a State,
    run: Snapshot,
    blocks: Vec<String>,
    references: BTreeSet<Reference>,
}

/// `words` with a full stop. Their first letter stays, since it may be a metric's.
fn sentence(words: &str) -> String {
    if words.is_empty() || words.ends_with(['.', '?', '!']) { words.to_owned() } else { format!("{words}.") }
}

fn words_of(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').map(str::to_lowercase)
}

/// The versions of Inquest that have run the campaign, and their sandboxes.
fn runners(record: &Record) -> Result<[String; 2]> {
    let mut reader = record.reader()?;
    let mut found = [BTreeSet::new(), BTreeSet::new()];
    while let Some(row) = reader.next_of(&["started"])? {
        if let Event::Started(started) = row.event {
            found[0].insert(started.version);
            found[1].insert(started.sandbox);
        }
    }
    Ok(found.map(|all| Vec::from_iter(all).join(" and ")))
}

/// How the trials of `attempt` ended, and which of them are left out.
fn trials(attempt: &Attempt) -> Vec<String> {
    let cases = attempt.cases();
    let evidence = &attempt.evidence;
    let has_checks = !evidence.expect.is_empty()
        && !evidence.rule.chooses()
        && !evidence.rule.is_across()
        && !evidence.rule.is_mean();
    let valid = match has_checks {
        true => format!("{} passed and {} violated the checks", cases.passes, cases.violations),
        false => format!("{} gave a result", cases.eligible()),
    };
    let some =
        |number: u64, words: &str| (number > 0).then(|| format!("{} {words}.", count(number, "trial")));
    let all = [
        Some(format!("Of {}, {valid}.", count(cases.total(), "trial"))),
        some(cases.ineligible, "did not meet the preconditions, which the result therefore leaves out"),
        some(cases.invalid, "gave no valid result, which never counts in favour of a claim"),
        (cases.ineligible + cases.invalid == 0).then(|| "None was invalid or left out.".to_owned()),
        some(
            attempt.trials().saturating_sub(cases.total()),
            "besides served to check the method, as a repeat or a control does",
        ),
        some(attempt.ahead.uncounted, "finished after the rule had stopped, and did not count"),
        some(attempt.starts.interrupted, "had to start again after an interruption"),
        some(attempt.effort.reused, "came from earlier runs of the same program"),
    ];
    all.into_iter().flatten().collect()
}

impl<'a> MethodsWriter<'a> {
    fn paragraph(&mut self, lead: &str, sentences: impl IntoIterator<Item = String>) {
        let sentences = Vec::from_iter(
            sentences.into_iter().filter(|own| !own.is_empty()).map(|own| markdown(&sentence(&own))),
        );
        self.blocks.push(format!("**{lead}.** {}", sentences.join(" ")).trim_end().to_owned());
    }

    fn list(&mut self, items: impl IntoIterator<Item = String>) {
        let lines =
            Vec::from_iter(items.into_iter().map(|item| format!("- {}", markdown(&clip(&item, FACT_BYTES)))));
        self.blocks.extend((!lines.is_empty()).then(|| lines.join("\n")));
    }

    fn software(&mut self) -> Result<()> {
        let record = self.record;
        let charter = &self.state.charter;
        let inputs = charter.with_inputs(&charter.editable);
        let small = inputs.iter().filter(|(_, file)| file.bytes <= PROGRAM_FILE_BYTES).take(PROGRAM_FILES);
        let commands = self.state.attempts.iter().flat_map(|attempt| attempt.evidence.commands());
        let mut words =
            BTreeSet::from_iter(commands.flat_map(|(_, words)| words).flat_map(|word| words_of(word)));
        let values =
            self.state.attempts.iter().flat_map(|attempt| attempt.evidence.values().take(VALUES_READ));
        words.extend(values.flat_map(|(_, value)| Vec::from_iter(words_of(&value.words().join(" ")))));
        for (name, file) in small.filter(|(name, _)| is_script(name.as_str())) {
            words.extend(words_of(&lossy(&record.read_file(name, file)?)));
        }
        // scikit-learn and scikit-image are imported under other names.
        let is_mentioned =
            |name: &str| words.contains(&name.to_lowercase().replace('-', "_").replace("scikit_", "sk"));
        let is_used = |program: &&Software| {
            self.run.has_model || words_of(base_name(&program.name)).all(|word| words.contains(&word))
        };
        let programs = match &record.manifest.software[..] {
            [] => Vec::from_iter(self.state.runtimes.values().map(|runtime| runtime.label())),
            software => software
                .iter()
                .filter(is_used)
                .map(|program| packages::describe(program, is_mentioned))
                .collect(),
        };
        let named = inputs
            .iter()
            .take(INPUTS_NAMED)
            .map(|(name, file)| format!("{name} (SHA-256 {})", file.sha256.short()));
        let more = (inputs.len() > INPUTS_NAMED).then(|| format!("and {} more", inputs.len() - INPUTS_NAMED));
        let named = Vec::from_iter(named.chain(more));
        let [versions, sandboxes] = runners(record)?;
        let sentences = [
            (!versions.is_empty()).then(|| format!("Inquest {versions} ran the trials (sandbox: {sandboxes}), and computed each verdict from them")),
            (!named.is_empty()).then(|| format!("The sealed files are {}", named.join(", "))),
            (!charter.hidden.is_empty()).then(|| format!("Only the judge saw {}", count(charter.hidden.len() as u64, "hidden file"))),
            (!programs.is_empty()).then(|| format!("The commands and the scripts name these programs: {}", programs.join("; "))),
            (!record.manifest.software.is_empty()).then(|| "packages.csv lists the packages that came with them, and their versions".to_owned()),
            self.run.has_model.then(|| format!("A model or an agent drove the campaign ({})", self.run.token_usage.describe(true))),
        ];
        self.paragraph("Software", sentences.into_iter().flatten());
        Ok(())
    }

    fn search(&mut self) {
        let Some((improve, _)) = self.state.improvement() else { return };
        let objectives = improve
            .objectives()
            .into_iter()
            .map(|own| format!("{} {}", if own.maximizes { "raise" } else { "lower" }, own.metric));
        let method =
            Method::of(format!("The search was to {}", Vec::from_iter(objectives).join(" and ")), &[])
                .and_if(!improve.ranges.is_empty(), format!("It tuned {}", scope::tuned_ranges(improve)), &[])
                .and_if(
                    !improve.ranges.is_empty() && !self.run.has_model,
                    "An optimiser proposed the candidates, from a Gaussian process of the scores so far",
                    &[JONES],
                )
                .and(
                    format!(
                        "It tried {}, in {} with the final test",
                        count(self.state.candidates_tried(), "candidate"),
                        count(self.run.trials(), "trial")
                    ),
                    &[],
                );
        self.method("Search", method);
    }

    fn method(&mut self, lead: &str, method: Method) {
        self.references.extend(method.references);
        self.paragraph(lead, method.sentences);
    }

    fn attempt(&mut self, claim: &Claim, attempt: &Attempt) {
        let state = self.state;
        let seeds =
            attempt.takes_seed.then(|| format!("The seeds follow from the campaign's seed, {}", state.seed));
        let vouching = claim.grade.map(|own| grade::vouching(own, state).to_owned());
        self.paragraph("Design", [Some(scope::describe(attempt)), seeds, vouching].into_iter().flatten());
        let facts = evidence::describe(&attempt.evidence).into_iter().filter(|(key, _)| *key != "cases");
        self.list(
            facts
                .chain(earlier::against_earlier(state, claim, attempt))
                .map(|(key, words)| format!("{key}: {words}")),
        );
        let mut method = wording(&attempt.evidence.rule).method(attempt);
        if let Some(level) = attempt.level {
            method = method.and(
                format!(
                    "The test had an error rate of {}, out of {} for the whole campaign",
                    number(level),
                    state.charter.alpha
                ),
                &[],
            );
        }
        self.method("Method", method);
        self.paragraph("Trials", trials(attempt));
    }

    fn result(&mut self, claim: &Claim, view: &ClaimView, attempt: Option<&Attempt>) {
        let decided = attempt
            .filter(|_| claim.closure == Some(Closure::Verdict))
            .and_then(|own| Some((own, own.finding.as_ref()?)));
        let answer = match (self.run.answer.clone().filter(|_| claim.id.is_root()), decided) {
            (Some(answer), _) => answer,
            (None, Some((attempt, finding))) => AnswerText::of_attempt(attempt, finding),
            (None, None) => AnswerText::of_detail(view),
        };
        let verdict = match claim.status {
            Status::Measured => "What was measured".to_owned(),
            Status::Open => "The claim is undecided".to_owned(),
            status => format!("The claim is {status}"),
        };
        let verdict = if answer.sentence.is_empty() {
            format!("{verdict}, as listed below")
        } else {
            format!("{verdict}: {}", answer.sentence)
        };
        let counterexample = answer::counterexample(self.state).filter(|_| claim.id.is_root());
        let sentences = [
            Some(verdict),
            counterexample.map(|found| format!("The counterexample: {found}")),
            (!answer.basis.is_empty()).then(|| format!("Its basis: {}", answer.basis)),
            (attempt.is_some() && claim.status != Status::Falsified)
                .then(|| "It covers the cases of the design, and no others".to_owned()),
        ];
        self.paragraph("Result", sentences.into_iter().flatten());
        let front = self
            .run
            .improve
            .iter()
            .filter(|_| claim.id.is_root())
            .flat_map(|own| own.front_lines(FRONT_LISTED));
        let listed = answer.estimates.iter().cloned().chain(answer.values.iter().map(TunedValue::describe));
        self.list(Vec::from_iter(listed.chain(front)));
    }

    fn claim(&mut self, claim: &'a Claim, view: &ClaimView) {
        let state = self.state;
        let is_a_search = claim.id.is_root() && state.improvement().is_some();
        if !claim.id.is_root() {
            self.blocks.push(format!("## The claim {}", markdown(claim.id.as_str())));
            let parent = claim
                .parent
                .iter()
                .map(|parent| format!("Its relation to {parent}: {}", view.relation.replace('_', " ")));
            self.paragraph("Statement", [claim.statement.clone()].into_iter().chain(parent));
        }
        let attempt = if is_a_search { state.final_test() } else { state.attempts_of(claim).next_back() };
        if is_a_search {
            self.search();
        }
        if let Some(attempt) = attempt {
            self.attempt(claim, attempt);
        }
        self.result(claim, view, attempt);
    }
}

/// `head` is the digest of the last row of `state`.
pub fn text(record: &Record, state: &State, head: Digest) -> Result<String> {
    let run = Snapshot::of(record, state, RunnerView::default());
    let views = run.claims.clone();
    let mut writer = MethodsWriter {
        record,
        state,
        run,
        blocks: vec!["# Methods".to_owned()],
        references: BTreeSet::new(),
    };
    let hypothesis = &state.charter.hypothesis;
    let lead = if statement::is_a_question(hypothesis) { "Question" } else { "Hypothesis" };
    writer.paragraph(lead, [Vec::from_iter(hypothesis.split_whitespace()).join(" ")]);
    writer.software()?;
    for (claim, view) in state.claims_in_order().into_iter().zip(&views).take(CLAIMS) {
        writer.claim(claim, view);
    }

    let run = &writer.run;
    let unlisted =
        (views.len() > CLAIMS).then(|| format!("{} more claims are in the report", views.len() - CLAIMS));
    let halt = run.halt_reason().map(|reason| format!("the campaign did not complete: {reason}"));
    let warnings = run.warnings.iter().map(|warning| format!("warning: {warning}"));
    let cautions =
        halt.into_iter().chain(run.reservations.clone()).chain(run.retractions()).chain(run.descent());
    let cautions = Vec::from_iter(cautions.chain(warnings).chain(unlisted));
    let started = record.manifest.created_at.strftime("%F");
    writer.blocks.push("## The record".to_owned());
    writer.blocks.push(format!(
        "The campaign began on {started}. Its record has {}, and the head `{head}`.",
        count(state.rows, "row")
    ));
    writer.list(cautions);
    let references = std::mem::take(&mut writer.references);
    writer.blocks.extend(references.first().map(|_| "## References".to_owned()));
    writer.list(references.iter().map(Reference::entry));
    Ok(writer.blocks.join("\n\n") + "\n")
}
