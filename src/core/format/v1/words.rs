//! The words and the notation of format 1's derived files.

use serde_json::Value;

use crate::base::text::clip;
use crate::evidence::cases::Case;
use crate::evidence::caution::Caution;
use crate::evidence::check::Check;
use crate::evidence::contract::Evidence;
use crate::evidence::distribution::Distribution;
use crate::evidence::interval::Scale;
use crate::evidence::metrics::Metrics;
use crate::evidence::ranges::Ranges;
use crate::evidence::rule::RuleSpec;
use crate::ledger::event::Runtime;
use crate::ledger::warning::Warning;

pub fn count(number: u64, noun: &str) -> String {
    if number == 1 { format!("1 {noun}") } else { format!("{number} {noun}s") }
}

pub fn number(value: f64) -> String {
    match format!("{value:.5e}").parse().unwrap_or(value) {
        rounded if rounded == 0.0 || (1e-4..1e9).contains(&f64::abs(rounded)) => format!("{rounded}"),
        rounded => format!("{rounded:e}"),
    }
}

pub fn duration(milliseconds: u64) -> String {
    let seconds = std::time::Duration::from_millis(milliseconds).as_secs_f64();
    let units = [(172_800.0, 86_400.0, "days"), (7200.0, 3600.0, "h"), (120.0, 60.0, "min"), (1.0, 1.0, "s")];
    match units.into_iter().find(|(from, ..)| seconds >= *from) {
        Some((_, length, unit)) => format!("{} {unit}", (seconds / length * 10.0).round() / 10.0),
        None => format!("{milliseconds} ms"),
    }
}

pub fn markdown(text: &str) -> String {
    let escape = |c: char| match c {
        '\n' => "\\\\n".to_owned(),
        '\r' => "\\\\r".to_owned(),
        '\t' => "\\\\t".to_owned(),
        '\0'..='\x1f' | '\x7f' => format!("\\\\x{:02x}", u32::from(c)),
        '\u{80}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
            format!("\\{}", c.escape_unicode())
        }
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        '&' => "&amp;".to_owned(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' => format!("\\{c}"),
        _ => c.to_string(),
    };
    text.chars().map(escape).collect()
}

pub fn case(case: &Case) -> String {
    let pairs = case.iter().map(|(name, value)| match &value.0 {
        Value::String(text) => format!("{name}={text}"),
        other => format!("{name}={other}"),
    });
    if case.is_empty() { "(no parameters)".to_owned() } else { pairs.collect::<Vec<_>>().join(" ") }
}

/// Every plain value by its dotted path, and no list.
pub fn plain_values<'a>(metrics: &'a Metrics) -> Vec<(String, &'a Value)> {
    let below = |(name, value): (_, &'a Value)| match value {
        Value::Object(inner) => {
            plain_values(inner).into_iter().map(|(key, v)| (format!("{name}.{key}"), v)).collect()
        }
        Value::Array(_) | Value::Null => Vec::new(),
        _ => vec![(String::clone(name), value)],
    };
    metrics.iter().flat_map(below).collect()
}

pub fn metrics(metrics: &Metrics) -> String {
    let shown = |value: &Value| match value.as_f64().filter(|_| value.is_f64()) {
        Some(float) => number(float),
        None => clip(&value.to_string(), 60).into_owned(),
    };
    plain_values(metrics)
        .iter()
        .map(|(name, value)| format!("{name}={}", shown(value)))
        .collect::<Vec<_>>()
        .join(" ")
}

pub fn checks(checks: &[Check]) -> String {
    let check = |check: &Check| {
        let bound = check.value.as_ref().map(|value| value.0.to_string()).or(check.other.clone());
        format!("{} {} {}", check.metric, check.op, bound.unwrap_or_default())
    };
    or_nothing(checks.iter().map(check).collect())
}

fn ranges(ranges: &Ranges) -> String {
    let range = |(name, range): (&String, &Distribution)| {
        let range = range.places();
        let kind = if range.integer { "integers " } else { "" };
        let scale = if range.scale == Scale::Log { ", log-uniform" } else { "" };
        format!("{name} in {kind}[{}, {}]{scale}", range.scalar(range.min).0, range.scalar(range.max).0)
    };
    or_nothing(ranges.iter().map(range).collect())
}

fn or_nothing(parts: Vec<String>) -> String {
    if parts.is_empty() { "nothing".to_owned() } else { parts.join(" and ") }
}

pub fn rule(rule: &RuleSpec) -> String {
    let trials = rule.draws().unwrap_or(0);
    match rule {
        RuleSpec::Count { at_least, of } => format!("count: at least {at_least} of {of} seeds must pass"),
        RuleSpec::Rate { at_least: Some(at_least), max_trials, .. } => {
            format!("rate: the pass rate must be above {at_least}, within {max_trials} trials")
        }
        RuleSpec::Mean { bounds: None, .. } => format!("mean: of {trials} trials, with Student's t"),
        RuleSpec::Mean { bounds: Some([low, high]), .. } => {
            format!("mean: of {trials} trials, each from {low} to {high}")
        }
        _ => "all: every eligible case must pass, and a repeat confirms the deciding trial".to_owned(),
    }
}

/// How a repair's evidence differs from its parent's.
pub fn changes(old: &Evidence, new: &Evidence) -> Vec<String> {
    let parts = [
        ("given was", "is", [&old.given, &new.given].map(|given| checks(given))),
        ("expect was", "is", [&old.expect, &new.expect].map(|expect| checks(expect))),
        ("the rule was", "is", [&old.rule, &new.rule].map(rule)),
        ("the search was over", "is over", [&old.ranges, &new.ranges].map(ranges)),
    ];
    let changed = parts.into_iter().filter(|(.., [old, new])| old != new);
    let mut lines: Vec<String> =
        changed.map(|(was, is, [old, new])| format!("{was} {old}, and {is} {new}")).collect();
    for (verb, from, to) in [("drops", old, new), ("adds", new, old)] {
        let missing: Vec<String> = to.cases.missing_from(&from.cases).map(|found| case(&found)).collect();
        let (shown, rest) = missing.split_at(missing.len().min(12));
        let more = if rest.is_empty() { "" } else { ", and more" };
        if !missing.is_empty() {
            lines.push(format!("{verb} {}: {}{more}", count(missing.len() as u64, "case"), shown.join(", ")));
        }
    }
    lines
}

pub fn warning(warning: &Warning) -> String {
    let label = |Runtime { name, version, fingerprint }: &Runtime| match version {
        Some(version) => format!("{name} {version} ({})", fingerprint.short()),
        None => format!("{name} ({})", fingerprint.short()),
    };
    match warning {
        Warning::TornLine { bytes, tail } => {
            format!("a torn last line of {bytes} bytes was moved to objects/{tail}")
        }
        Warning::RuntimeChanged { old, new, row } => {
            format!("a runtime or data set changed from {} to {} at row {row}", label(old), label(new))
        }
        Warning::Caution(claim, Caution::NoSeed) => {
            format!(
                "{claim}: the command has no `{{seed}}`, so its trials are all alike or cannot be replayed"
            )
        }
        Warning::Caution(claim, Caution::UnusedParameter(name)) => {
            format!("{claim}: the command has no `{{{name}}}`, so the program never sees that parameter")
        }
        // No row of this format gives rise to these.
        Warning::Caution(
            _,
            Caution::NearMiss { .. } | Caution::PooledFit(_) | Caution::NearlyAParameter { .. },
        )
        | Warning::SharedMachine(..)
        | Warning::PackagesChanged(_) => String::new(),
        Warning::Drift(claim, drifted) => {
            format!("{claim}: the checked metrics drifted in a repeat of {}", case(drifted))
        }
        Warning::Unkept(claim) => {
            format!("{claim}: some files were not kept, since they pass `budget.kept` or 100 files a trial")
        }
        Warning::NotRestored(names) => {
            format!("the fork could not restore these workspace files: {}", names.join(", "))
        }
    }
}
