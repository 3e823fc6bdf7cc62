//! Checking a drafted contract as a launch would, and running one trial of it.

use std::path::PathBuf;
use std::time::Duration;

use super::permission;
use crate::base::document::{Document, Flaw};
use crate::base::error::{Error, Result, refuse};
use crate::base::limits::DRAFT_BYTES;
use crate::base::text::literal;
use crate::base::units::Span;
use crate::contract::Contract;
use crate::evidence::files::Files;
use crate::evidence::trial::{Limit, Outcome};
use crate::exec::command::Completion;
use crate::ledger::action::Draft;
use crate::ledger::proposal::validate_text;
use crate::ops::check;
use crate::ops::rehearse::Rehearsal;
use crate::ops::source::Source;
use crate::runner::services::Services;
use crate::view::planned::preview::Preview;
use crate::view::planned::rehearsal;
use crate::view::told::outcome;

/// So much of what a failed trial printed goes back to the driver.
const PRINTED_BYTES: usize = 1000;

pub struct Examination {
    /// The contract under which the driver works.
    pub drafting: Contract,
    /// The files that it has been shown.
    pub visible: Files,
    pub file: PathBuf,
    pub services: Services,
}

/// A contract that has passed.
pub struct Accepted {
    pub preview: Preview,
    /// What each claim's trial gave, in inert lines.
    pub trials: Vec<String>,
}

/// The user must be able to read all that will run.
fn require_readable(draft: &Draft) -> Result<()> {
    validate_text("explanation", &draft.explanation)?;
    let text = &draft.contract;
    if text.len() > DRAFT_BYTES {
        refuse!(
            "the contract is longer than {DRAFT_BYTES} bytes",
            "shorten it; `ranges` or a product of lists stand for many cases"
        );
    }
    if text.trim_start().starts_with('{') {
        refuse!("the contract is JSON", "write it as TOML, with a comment on each choice");
    }
    if text.lines().map(|line| line.replace('\t', " ")).any(|line| literal(&line) != line) {
        refuse!("the contract holds a character that a terminal would not show", "write plain text");
    }
    Ok(())
}

impl Examination {
    pub fn examine(&self, draft: &Draft) -> Result<Accepted> {
        require_readable(draft)?;
        let document = Document::new(&self.file, draft.contract.clone());
        permission::check_keys(&document.parse()?, &self.visible).map_err(|flaw| document.locate(flaw))?;
        let mut source = Source::read(document, &self.file)?;
        source.contract.capability_directory.clone_from(&self.drafting.capability_directory);
        source.contract.execution.sandbox = self.drafting.execution.sandbox;
        source.require_a_test("add an [evidence] table")?;
        let inputs = source.inputs()?;
        permission::check_inputs(&inputs.files, &self.visible)
            .and_then(|()| permission::check_evidence(&source.contract))
            .map_err(|flaw| source.locate(flaw))?;
        let (_, launch) = source.equip_new(&inputs, &self.services)?;
        // A launch passes on the variables of the user's shell that a command mentions.
        if let Some(name) = launch.variables.keys().find(|name| draft.contract.contains(name.as_str())) {
            let cause = format!("a draft may not read `{name}` from the user's shell");
            return Err(source.locate(Flaw::new("", cause, "give it a value in `env`, or leave it out")));
        }
        let preview = check::check(&source, &self.services)?;
        let limit = self.drafting.budget.limits().time;
        let own_limit = source.contract.budget.command.filter(|own| *own <= limit);
        source.contract.budget.command = own_limit.or(Some(limit));
        let mut trials = Vec::new();
        for (id, evidence) in source.contract.claims() {
            if evidence.is_some_and(|evidence| evidence.trials_of.is_none()) {
                let mut trial = Rehearsal::new(&source, Some(id.as_str()), &[], self.services.clone())?;
                let tried = try_one(&mut trial, own_limit.is_none())?;
                trials.extend(tried.into_iter().map(|line| literal(&format!("{id}: {line}"))));
            }
        }
        Ok(Accepted { preview, trials })
    }
}

/// The files of other commits are not the driver's to see, so nothing of their output goes back.
fn failure(trial: &Rehearsal, what: &str, completion: &Completion) -> Error {
    let printed = outcome::printed(&completion.stdout, &completion.stderr, PRINTED_BYTES);
    let said = match trial.evidence.commits {
        Some(_) => "it gave no result at the first commit".to_owned(),
        None => format!("{what}{printed}"),
    };
    Error::input(
        format!("the contract is well formed, but its trial fails: {said}"),
        "mend that, and `draft` again",
    )
}

/// What one trial gave. With `may_be_slow`, the limit of time is not the contract's own, and to reach it is no fault.
fn try_one(trial: &mut Rehearsal, may_be_slow: bool) -> Result<Vec<String>> {
    let too_slow = |completion: &Completion| {
        let line = format!(
            "its trial had not ended after {}, so nothing shows that it gives a result",
            Span(completion.duration)
        );
        (may_be_slow && completion.exit.limit == Some(Limit::Time)).then(|| vec![line])
    };
    while trial.next_build()?.is_some() {
        if let (completion, Some(what)) = trial.build(|_: &[Vec<u8>; 2]| {})? {
            return too_slow(&completion).ok_or_else(|| failure(trial, &what, &completion));
        }
    }
    let (finished, judgement, unchecked) = trial.run(|_: &[Vec<u8>; 2]| {})?;
    let completion = &finished.completion;
    let mut lines =
        Vec::from_iter(trial.commands().into_iter().map(|(title, _)| format!("one trial, of {title}")));
    lines.extend(rehearsal::lines(&trial.evidence, &judgement, unchecked.as_ref(), &[]));
    if judgement.classification.outcome() == Outcome::Invalid {
        return too_slow(completion).ok_or_else(|| failure(trial, &lines.join("; "), completion));
    }
    lines.push(cost(trial, completion.duration));
    Ok(lines)
}

fn cost(trial: &Rehearsal, took: Duration) -> String {
    let evidence = &trial.evidence;
    // The most that such a rule may take says little of what it will.
    let is_open_ended = evidence.rule.is_sequential() || evidence.rule.race().is_some();
    let trials = if is_open_ended { 100 } else { evidence.planned().saturating_add(evidence.probes()) };
    let all = Span(took.saturating_mul(u32::try_from(trials).unwrap_or(u32::MAX)));
    let each = if is_open_ended { "each " } else { "" };
    let whole = (trials > 1).then(|| format!(", so {each}{trials} take about {all} one at a time"));
    format!("it took {}{}", Span(took), whole.unwrap_or_default())
}
