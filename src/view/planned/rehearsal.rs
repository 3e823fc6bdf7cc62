//! What one trial gave when it was tried.

use crate::base::text::{clip, literal};
use crate::base::units::{Size, Span};
use crate::evidence::caution::Caution;
use crate::evidence::contract::Evidence;
use crate::evidence::measured;
use crate::evidence::metrics::{self, Metrics};
use crate::evidence::outcome::Classification;
use crate::evidence::trial::Outcome;
use crate::exec::backend::judgement::Judgement;
use crate::exec::command::Completion;
use crate::view::words::{doubt, evidence, trial};

/// So many metrics that no check reads are listed.
const LISTED: usize = 30;

/// "exited with code 0 after 1.2 s, with 1.1 s of CPU and 40 MiB of memory".
pub fn cost(completion: &Completion) -> String {
    let mut text = format!("{} after {}", completion.exit, Span(completion.duration));
    let used = completion.used.cpu.zip(completion.used.memory_bytes);
    text.extend(
        used.map(|(cpu, bytes)| format!(", with {} of CPU and {} of memory", Span(cpu), Size(bytes))),
    );
    text
}

fn value(value: &serde_json::Value) -> String {
    clip(&value.to_string(), 80).into_owned()
}

/// " ms", or nothing.
fn unit(found: &Metrics, name: &str) -> String {
    let unit = found.get(&format!("{name}{}", metrics::UNIT)).and_then(|unit| unit.as_str());
    unit.map_or(String::new(), |unit| format!(" {unit}"))
}

/// The metrics that `checked` does not name.
pub fn others(found: &Metrics, checked: &[&str]) -> Vec<(String, String)> {
    let all = metrics::flatten(found)
        .into_iter()
        .filter(|(name, _)| !checked.contains(&name.as_str()) && !metrics::is_a_note(name));
    all.take(LISTED).map(|(name, found)| (name, value(found))).collect()
}

/// Inert lines. `unchecked` is what the output holds, for where the checks find no result.
pub fn lines(
    evidence: &Evidence,
    judgement: &Judgement,
    unchecked: Option<&Metrics>,
    cautions: &[Caution],
) -> Vec<String> {
    let reading = &judgement.reading;
    let criteria = evidence.criteria();
    let checked = criteria.names();
    let mut lines: Vec<String> =
        cautions.iter().map(|caution| format!("warning: {}", evidence::caution(caution))).collect();
    for name in &checked {
        let Some(found) = reading.metrics.as_ref().and_then(|found| metrics::lookup(found, name)) else {
            continue;
        };
        let reduced = criteria.reduce.get(criteria.bare(name));
        let source = match (reading.places.get(*name), criteria.formula(name)) {
            (Some(place), _) if let Some(how) = reduced => {
                format!("the {how}, up to {}", doubt::place(*place))
            }
            (Some(place), _) => format!("from {}", doubt::place(*place)),
            (None, Some(formula)) => formula.to_owned(),
            (None, None) if criteria.is_parameter(name) => "a parameter".to_owned(),
            (None, None) => "measured".to_owned(),
        };
        let unit = reading.metrics.as_ref().map(|found| unit(found, name)).unwrap_or_default();
        lines.push(format!("{name} = {}{unit}  ({source})", value(found)));
    }
    if let Some(found) = unchecked.or(reading.metrics.as_ref()) {
        let rest = others(found, &checked).into_iter();
        lines.extend(
            rest.map(|(name, value)| format!("{name} = {value}{}  (not checked)", unit(found, &name))),
        );
    }
    let reason = trial::reason(&criteria, judgement).map(|reason| format!(": {reason}")).unwrap_or_default();
    let has_a_score = evidence.measure.iter().any(|name| !measured::is_cost(name));
    lines.push(
        match evidence.expect.is_empty()
            && !evidence.only_measures()
            && !has_a_score
            && judgement.complaint.is_none()
        {
            true => "no outcome yet: add a check to `expect`".to_owned(),
            false
                if let Some([_, ..]) = evidence.rule.conditions()
                    && let Outcome::Pass | Outcome::Violation = judgement.classification.outcome() =>
            {
                let holds =
                    if judgement.classification == Classification::Pass { "holds" } else { "does not hold" };
                format!("valid: `where` {holds}")
            }
            false
                if (evidence.rule.conditions().is_some() || evidence.expect.is_empty())
                    && judgement.classification == Classification::Pass =>
            {
                match evidence.rule.is_across() {
                    true => {
                        "valid: under `across` it is one point, and only all cases together have a verdict"
                    }
                    false => "valid: it gives one value, and only all trials together have an answer",
                }
                .to_owned()
            }
            false => format!("{}{reason}", judgement.classification.outcome()),
        },
    );
    lines.iter().map(|line| literal(line)).collect()
}
