//! What a commit that the gate admits could decide, told before any trial runs.

use crate::base::text::count;
use crate::evidence::caution::TemplateNames;
use crate::evidence::check;
use crate::evidence::contract::Evidence;
use crate::evidence::files::Files;
use crate::ledger::claim::Claim;
use crate::ledger::state::State;
use crate::ledger::{gate, statement};
use crate::rules::planning;
use crate::view::rules::registry::wording;
use crate::view::words::evidence;

pub fn forecast(
    state: &State,
    claim: &Claim,
    evidence: &Evidence,
    files: &Files,
    in_templates: &TemplateNames,
) -> String {
    let level =
        planning::reserves_alpha(evidence, evidence.draws_seeds(in_templates)).then(|| state.next_level());
    let most = if evidence.rule.draws().is_some() { "at most " } else { "" };
    let mut lines = vec![
        "dry run: the commit would be accepted. Nothing was sealed, run or spent.".to_owned(),
        format!(
            "it would seal {}, and run {most}{} under the rule {}",
            count(files.len() as u64, "file"),
            evidence::trials(evidence.planned(), evidence.probes()),
            evidence::rule(&evidence.rule)
        ),
    ];
    lines
        .extend(level.map(|level| format!("it would spend {}", evidence::level(level, state.charter.alpha))));
    lines.extend(verdicts_in_reach(state, claim, evidence, files, level));
    let decides = wording(&evidence.rule)
        .reach(evidence, level, false)
        .into_iter()
        .filter(|_| !evidence.rule.takes_a_counterexample());
    lines.extend(decides.map(|line| format!("it can decide: {line}")));
    lines.extend(wording(&evidence.rule).cost_of_noise(evidence).map(|line| format!("noise: {line}")));
    lines.extend(level.and_then(|level| evidence::cost(evidence, level)));
    if evidence.rule.is_across() {
        lines.push(format!(
            "you have {} under `across` on this claim",
            count(gate::sweeps_left(state, claim) as u64, "attempt")
        ));
    }
    let warnings = evidence.cautions(in_templates).into_iter().map(|caution| evidence::caution(&caution));
    lines.extend(
        warnings.chain(strange_bounds(&claim.statement, evidence)).map(|text| format!("warning: {text}")),
    );
    let are_fixed = gate::fixing_attempts(state, claim, evidence).next().is_some();
    let fixer = if are_fixed { "an earlier attempt has fixed" } else { "the first valid case would fix" };
    let checks = [evidence.rule.conditions().unwrap_or_default(), &evidence.expect].concat();
    lines.extend((!checks.is_empty()).then(|| format!("{fixer} the checks: {}", check::describe(&checks))));
    lines.push("next: `commit` without `dry_run`, once these are the statement's checks".to_owned());
    lines.join("\n")
}

/// What support and falsification would each need.
fn verdicts_in_reach(
    state: &State,
    claim: &Claim,
    evidence: &Evidence,
    files: &Files,
    level: Option<f64>,
) -> Vec<String> {
    if evidence.only_measures() {
        return vec!["it would close the claim as measured".to_owned()];
    }
    if evidence.rule.chooses() {
        return vec!["support and falsification: possible, and neither needs a control".to_owned()];
    }
    let mut obstacles = Vec::new();
    if gate::is_contradicted(state, claim, evidence.program(files, &state.charter.inputs)) {
        obstacles.push("an earlier attempt had a violation that rules it out".to_owned());
    }
    if evidence.control.is_none() && !evidence.is_calibrated() {
        obstacles.push("`control` is missing, a case that is a violation".to_owned());
    }
    obstacles.extend(level.and_then(|level| evidence::shortfall(evidence, level)));
    let support = match obstacles.is_empty() {
        true if evidence.control.is_none() => "support: possible, if the calibrations pass".to_owned(),
        true => "support: possible, if the control is a violation".to_owned(),
        false => format!("support: NOT possible, since {}", obstacles.join(", and ")),
    };
    let falsification = match (&evidence.baseline, evidence.planned()) {
        _ if evidence.is_calibrated() => "falsification: possible, if the calibrations pass".to_owned(),
        (Some(_), _) => "falsification: possible, if the baseline or a case passes".to_owned(),
        (None, 1) => {
            "falsification: NOT possible, since it needs a trial that passes and `baseline` is missing"
                .to_owned()
        }
        (None, _) => {
            "falsification: possible only if a case passes too; a `baseline` would make sure".to_owned()
        }
    };
    vec![support, falsification]
}

/// The bounds that the statement does not hold, as they are or as a percentage. Such a one may be mistyped.
fn strange_bounds(statement: &str, evidence: &Evidence) -> Vec<String> {
    let has_numbers = statement::numbers(statement).next().is_some();
    let is_stated =
        |bound: f64| [bound, bound / 100.0].iter().any(|own| statement::has_number(statement, *own));
    let bounds = evidence.expect.iter().filter_map(|check| Some((check, check.threshold()?)));
    let strange = bounds.filter(|(_, bound)| has_numbers && *bound != 0.0 && !is_stated(*bound));
    strange.map(|(check, _)| format!("the bound in `{check}` is not among the statement's numbers")).collect()
}
