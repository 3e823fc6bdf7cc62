//! What a commit that the gate admits could decide, told before any trial runs.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::text::count;
use crate::evidence::caution::TemplateNames;
use crate::evidence::check;
use crate::evidence::contract::Evidence;
use crate::evidence::files::Files;
use crate::ledger::claim::Claim;
use crate::ledger::gate;
use crate::ledger::state::State;
use crate::rules::planning;
use crate::view::rules::registry::wording;
use crate::view::words::evidence;

static NUMBER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?").ok());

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
    let mut obstacles = Vec::new();
    if gate::is_contradicted(state, claim, evidence.program(files, &state.charter.inputs)) {
        obstacles.push("an earlier attempt had a violation that rules it out".to_owned());
    }
    if evidence.control.is_none() && !evidence.is_calibrated() {
        obstacles.push("`control` is missing, a case that is a violation".to_owned());
    }
    obstacles.extend(level.and_then(|level| evidence::shortfall(evidence, level)));
    lines.push(match obstacles.is_empty() {
        true if evidence.control.is_none() => "support: possible, if the calibrations pass".to_owned(),
        true => "support: possible, if the control is a violation".to_owned(),
        false => format!("support: NOT possible, since {}", obstacles.join(", and ")),
    });
    lines.push(match (&evidence.baseline, evidence.planned()) {
        _ if evidence.is_calibrated() => "falsification: possible, if the calibrations pass".to_owned(),
        (Some(_), _) => "falsification: possible, if the baseline or a case passes".to_owned(),
        (None, 1) => {
            "falsification: NOT possible, since it needs a trial that passes and `baseline` is missing"
                .to_owned()
        }
        (None, _) => {
            "falsification: possible only if a case passes too; a `baseline` would make sure".to_owned()
        }
    });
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
    let are_fixed = gate::binding_attempts(state, claim).any(|(_, earlier)| earlier.tally().any_valid);
    let fixer = if are_fixed { "an earlier attempt has fixed" } else { "the first valid trial would fix" };
    lines.push(format!("{fixer} the checks: {}", check::describe(&evidence.expect)));
    lines.push("next: `commit` without `dry_run`, once these are the statement's checks".to_owned());
    lines.join("\n")
}

/// The bounds that the statement does not hold, as they are or as a percentage. Such a one may be mistyped.
fn strange_bounds(statement: &str, evidence: &Evidence) -> Vec<String> {
    let written = NUMBER.iter().flat_map(|number| number.find_iter(statement));
    let numbers: Vec<f64> = written.filter_map(|found| found.as_str().parse().ok()).collect();
    let is_stated = |bound: f64| {
        let is_near = |number: f64| (number - bound.abs()).abs() <= 1e-9 * number;
        numbers.iter().any(|number| is_near(*number) || is_near(number / 100.0) || is_near(number * 100.0))
    };
    let bounds = evidence.expect.iter().filter_map(|check| Some((check, check.threshold()?)));
    let strange = bounds.filter(|(_, bound)| !numbers.is_empty() && *bound != 0.0 && !is_stated(*bound));
    strange.map(|(check, _)| format!("the bound in `{check}` is not among the statement's numbers")).collect()
}
