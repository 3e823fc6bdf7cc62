//! What one trial gave when it was tried.

use crate::base::text::{clip, literal};
use crate::base::units::{Size, Span};
use crate::evidence::caution::Caution;
use crate::evidence::contract::Evidence;
use crate::evidence::measured;
use crate::evidence::metrics::{self, Metrics};
use crate::evidence::outcome::Classification;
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

/// The metrics that `checked` does not name.
pub fn others(found: &Metrics, checked: &[&str]) -> Vec<(String, String)> {
    let all = metrics::flatten(found).into_iter().filter(|(name, _)| !checked.contains(&name.as_str()));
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
    let checked = evidence.criteria().names();
    let mut lines: Vec<String> =
        cautions.iter().map(|caution| format!("warning: {}", evidence::caution(caution))).collect();
    for name in &checked {
        let Some(found) = reading.metrics.as_ref().and_then(|found| metrics::lookup(found, name)) else {
            continue;
        };
        let source = reading
            .places
            .get(*name)
            .map_or("measured".to_owned(), |place| format!("from {}", doubt::place(*place)));
        lines.push(format!("{name} = {}  ({source})", value(found)));
    }
    let rest = unchecked.or(reading.metrics.as_ref()).into_iter().flat_map(|found| others(found, &checked));
    lines.extend(rest.map(|(name, value)| format!("{name} = {value}  (not checked)")));
    let reason = trial::reason(&evidence.criteria(), judgement)
        .map(|reason| format!(": {reason}"))
        .unwrap_or_default();
    let has_a_score = evidence.measure.iter().any(|name| !measured::is_cost(name));
    lines.push(match evidence.expect.is_empty() && !has_a_score && judgement.complaint.is_none() {
        true => "no outcome yet: add a check to `expect`".to_owned(),
        false if evidence.rule.is_across() && judgement.classification == Classification::Pass => {
            "valid: under `across` it is one point, and only all cases together have a verdict".to_owned()
        }
        false => format!("{}{reason}", judgement.classification.outcome()),
    });
    lines.iter().map(|line| literal(line)).collect()
}
