//! One trial, in words.

use super::{doubt, remedy};
use crate::base::error::{Error, ErrorKind};
use crate::base::text::{clip, command_line, likeness, nearest};
use crate::evidence::check::Unusable;
use crate::evidence::contract::Evidence;
use crate::evidence::criteria::Criteria;
use crate::evidence::outcome::Classification;
use crate::evidence::placeholder::is_a_slip;
use crate::evidence::reading::place::Obscurity;
use crate::evidence::stages::CHECKOUT;
use crate::evidence::trial::{Exit, Interruption, Limit, Outcome, Role, Spec, Steered};
use crate::evidence::{measured, metrics};
use crate::exec::backend::judgement::{Absence, Judgement};
use crate::exec::command::{Hindrance, MachineFault, ScriptFault};
use crate::ledger::event::Trial;

const NO_NETWORK: &str = "it reaches only the servers in `connect` under [execution]";

fn lacks_the_network(line: &str) -> bool {
    let line = line.to_lowercase();
    [
        "connection refused",
        "failed to connect",
        "could not resolve",
        "name resolution",
        "network is unreachable",
    ]
    .iter()
    .any(|sign| line.contains(sign))
}

/// Why a trial has its outcome, unless that is a pass.
pub fn reason(criteria: &Criteria, judgement: &Judgement) -> Option<String> {
    if let Some((number, error)) = &judgement.failed_stage
        && judgement.classification.outcome() == Outcome::Invalid
    {
        return Some(failed_build(&stage(criteria.evidence, *number), judgement.exit, error.as_deref()));
    }
    let cause = cause(criteria, judgement, &judgement.classification)?;
    let details = details(criteria, judgement);
    Some(if details.is_empty() { cause } else { format!("{cause} ({})", details.join("; ")) })
}

/// "stage 2 (python3 solve.py {n})".
pub fn stage(evidence: &Evidence, number: u32) -> String {
    if number == CHECKOUT {
        return "the checkout".to_owned();
    }
    let words =
        evidence.stages.get((number as usize).wrapping_sub(1)).map(|stage| command_line(&stage.command));
    format!("stage {number} ({})", clip(&words.unwrap_or_default(), 60))
}

/// How a setup or a stage that failed has ended, with the line that tells why.
pub fn failed_build(name: &str, exit: Exit, line: Option<&str>) -> String {
    match line {
        Some(line) if exit.succeeded() => {
            format!("{name} {exit} but printed `{line}`; mend it, or name that line in `ignore_lines`")
        }
        Some(line) if lacks_the_network(line) => format!("{name} {exit} ({line}; {NO_NETWORK})"),
        Some(line) => format!("{name} {exit} ({line})"),
        None => format!("{name} {exit}"),
    }
}

fn cause(criteria: &Criteria, judgement: &Judgement, classification: &Classification) -> Option<String> {
    Some(match classification {
        Classification::Pass => return None,
        Classification::Counted(failure) => cause(criteria, judgement, failure)?,
        Classification::Failed(exit) if exit.succeeded() => {
            let culprit = judgement.reading.sign.as_ref().map(|(culprit, _)| culprit);
            let whose = match (
                culprit.is_none_or(|own| own.is_the_judge),
                culprit.and_then(|own| own.arm.as_ref()),
            ) {
                (true, Some(arm)) => format!("the judge of the arm {arm}"),
                (true, None) => "the judge".to_owned(),
                (false, Some(arm)) => format!("the arm {arm}"),
                (false, None) => "the program".to_owned(),
            };
            format!("{whose} exited with code 0, but shows a sign of failure")
        }
        Classification::Violation(check) | Classification::Ineligible(check) => format!("not {check}"),
        Classification::Failed(exit) => match &judgement.failed_arm {
            Some(arm) if judgement.was_judged => format!("the judge of the arm {arm} {exit}"),
            None if judgement.was_judged => format!("the judge {exit}"),
            Some(arm) => format!("the arm {arm} {exit}"),
            None => format!("the program {exit}"),
        },
        Classification::NoResult => match (criteria.output, &judgement.reading.doubt) {
            (_, Some(_)) => "the result cannot be read".to_owned(),
            (Some(path), None) => {
                let near = criteria.names().iter().find_map(|name| near_name(judgement, criteria.bare(name)));
                format!("the program left no result in `{path}`{}", near.unwrap_or_default())
            }
            (None, None) => {
                let inputs = criteria.formula_inputs();
                let mut names = criteria.names();
                names.retain(|name| {
                    criteria.formula(name).is_none()
                        && !criteria.takes_from_the_case(name)
                        && !inputs.contains(*name)
                });
                names.extend(inputs.iter().map(String::as_str));
                names.retain(|name| criteria.is_in_record(name));
                let whose = if criteria.is_judged { "the judge's " } else { "" };
                let near = names.iter().find_map(|name| near_name(judgement, criteria.bare(name)));
                format!(
                    "no record on {whose}stdout names `{}`{}",
                    names.join("` or `"),
                    near.unwrap_or_default()
                )
            }
        },
        Classification::Unusable(Unusable::Missing(metric))
            if criteria.patterns.contains_key(criteria.bare(metric)) =>
        {
            format!("the pattern for `{metric}` finds no value")
        }
        Classification::Unusable(Unusable::Missing(metric)) => {
            format!("the metric `{metric}` is missing{}", near_name(judgement, metric).unwrap_or_default())
        }
        Classification::Unusable(Unusable::Units(both)) => {
            let [one, other] = both.each_ref().map(|(name, unit)| match unit {
                Some(unit) => format!("`{name}` is in {unit}"),
                None => format!("`{name}` has no unit"),
            });
            format!("{one} and {other}; let the program print both in one unit")
        }
        Classification::Unusable(Unusable::NotFinite { metric, value }) => {
            format!("the metric `{metric}` is not finite ({value})")
        }
        Classification::Unusable(Unusable::NoNumber { metric, value }) => {
            format!("the metric `{metric}` is {}, which is not a number", clip(&value.to_string(), 60))
        }
        Classification::Unusable(Unusable::Incomparable { check, value }) => {
            format!(
                "the metric `{}` is {}, which `{check}` cannot compare",
                check.metric,
                clip(&value.to_string(), 60)
            )
        }
    })
}

/// "; did you mean `error`?"
fn near_name(judgement: &Judgement, wanted: &str) -> Option<String> {
    let is_alike = |name: &String| {
        name != wanted
            && (name.ends_with(&format!(".{wanted}"))
                || likeness(wanted, name) > 0.9
                || is_a_slip(wanted, name))
    };
    let found = judgement.reading.metrics.iter().chain(&judgement.unchecked).flat_map(metrics::flatten);
    let found: Vec<String> =
        found.map(|(name, _)| name).chain(measured::NAMES.map(String::from)).filter(is_alike).collect();
    Some(format!("; did you mean `{}`?", nearest(wanted, found.iter().map(String::as_str))?))
}

pub fn script_fault(fault: ScriptFault) -> &'static str {
    match fault {
        ScriptFault::Crlf => "has CRLF line ends, so its #! line names no program",
        ScriptFault::ByteOrderMark => "has a byte order mark before its #! line",
    }
}

/// What else is known of why a trial gave nothing.
fn details(criteria: &Criteria, judgement: &Judgement) -> Vec<String> {
    let mut details =
        Vec::from_iter(judgement.complaint.iter().map(|said| format!("{}: {}", said.stream, said.line)));
    let has_failed = matches!(judgement.classification, Classification::Failed(_));
    let sign = judgement.reading.sign.as_ref().map(|(_, sign)| sign).filter(|_| judgement.exit.succeeded());
    details.extend(sign.map(|sign| format!("`{}`", sign.line)));
    if judgement.classification.outcome() != Outcome::Invalid {
        return details;
    }
    details.extend(
        sign.map(|sign| {
            format!("if that is harmless, write {}", remedy::ignore_lines(criteria.evidence, sign))
        }),
    );
    details.extend(judgement.bound.map(|bound| bound.to_string()).or_else(|| {
        let limit = judgement.exit.limit?;
        let key = match limit {
            Limit::Time => "command",
            Limit::Memory | Limit::File | Limit::Workspace | Limit::Output => limit.name(),
            _ => return None,
        };
        Some(format!("`budget.{key}` sets it"))
    }));
    let complaint = judgement.seed.zip(judgement.complaint.as_ref());
    let smaller = complaint.and_then(|(seed, said)| remedy::smaller_seeds(criteria.evidence, seed, said));
    details.extend(smaller.map(|line| format!("for smaller seeds, {line}")));
    details.extend(match (&judgement.reading.doubt, judgement.absence) {
        _ if judgement.is_withheld => Some(
            "its words are withheld, since it reads hidden files; the operator has them in `inquest logs`"
                .to_owned(),
        ),
        _ if has_failed => None,
        (Some(found), _) => {
            // No pattern finds a number where the program says that it has none.
            let has_none = matches!(
                judgement.classification,
                Classification::Unusable(Unusable::Missing(_) | Unusable::NotFinite { .. })
            );
            let is_plain = has_none && found.kind == Obscurity::Unreadable;
            Some(doubt::describe(
                criteria,
                found,
                !is_plain && !criteria.patterns.contains_key(criteria.bare(&found.metric)),
            ))
        }
        (None, Some(Absence::NoFile)) => Some("there is no such file".to_owned()),
        (None, Some(Absence::EmptyFile)) => Some("it is empty".to_owned()),
        _ if judgement.classification != Classification::NoResult => None,
        _ if criteria.output.is_some() => Some(
            "it needs an object, `name: value` lines or a CSV header that names a checked metric".to_owned(),
        ),
        _ => Some("print a JSON object or a `name: value` line, or add a `patterns` entry".to_owned()),
    });
    let is_offline = judgement.complaint.as_ref().is_some_and(|said| lacks_the_network(&said.line));
    details.extend((is_offline && judgement.hindrance.is_none()).then(|| NO_NETWORK.to_owned()));
    details.extend(judgement.hindrance.filter(|_| has_failed).map(|hindrance| match hindrance {
        Hindrance::Socket => "the Landlock sandbox refused it a socket, as MPI needs; use sandbox = \"bubblewrap\"".to_owned(),
        Hindrance::Endpoint => "an endpoint of `connect` did not answer".to_owned(),
        Hindrance::Straggler => "it had ended, but a process that it left in the background was still at work and was cut off; have it stop that process, or raise the limit".to_owned(),
        Hindrance::Script(fault) => format!("the script {}", script_fault(fault)),
    }));
    details
}

/// Its role, for people, who should not take a steered trial or a step of shrinking for a planned case.
pub fn purpose(trial: &Trial) -> &'static str {
    match trial.steered {
        Some(Steered::Probe) => "probe",
        Some(Steered::Known) => "earlier violation",
        None if trial.shrinking && trial.role == Role::Case => "shrink",
        None => trial.role.name(),
    }
}

/// Its metrics or, if it is invalid, the reason.
pub fn result(trial: &Trial) -> String {
    let found = trial
        .metrics
        .as_ref()
        .filter(|found| trial.outcome != Outcome::Invalid && !found.contains_key(metrics::FAILURE));
    let mut text = found
        .map(|found| metrics::describe_for(trial.outcome, found))
        .or(trial.reason.clone())
        .unwrap_or_default();
    // A program that failed is ineligible where its exit code is a `given`, and its error still matters.
    let is_excluded = trial.outcome == Outcome::Ineligible && trial.exit.code != 0;
    text.extend(trial.reason.iter().filter(|_| is_excluded).map(|reason| format!(", {reason}")));
    text.extend(trial.reused_from.as_ref().map(|_| " (reused)"));
    text
}

/// Where its checked metrics were read, and where it ran if that was elsewhere.
pub fn origin(trial: &Trial) -> Option<String> {
    let source = trial.reused_from.as_ref().map(|from| {
        format!(
            "reused from campaign {}, {} attempt {}, trial {}",
            from.campaign_id,
            from.claim,
            from.attempt,
            from.index + 1
        )
    });
    let parts: Vec<String> = doubt::places(&trial.places)
        .map(|places| format!("from {places}"))
        .into_iter()
        .chain(source)
        .collect();
    (!parts.is_empty()).then(|| parts.join("; "))
}

pub fn interruption(cause: Interruption) -> &'static str {
    match cause {
        Interruption::Runner => "the runner stopped",
        Interruption::DiskFull => "the disk was full",
        Interruption::NoSandbox => "the sandbox could not start",
        Interruption::WardenKilled => "the process that guards the command was killed",
        Interruption::DataTouched => "a data set was written to",
        Interruption::Moved => "the run directory was moved",
        Interruption::Cluster => "the scheduler lost the task",
    }
}

/// The error of a command that cannot simply run its trial again.
pub fn fault(fault: &MachineFault) -> Error {
    let said = if fault.detail.is_empty() { String::new() } else { format!(" ({})", fault.detail) };
    Error::new(ErrorKind::Io, format!("a trial was interrupted, because {}{said}", interruption(fault.cause)))
        .with_hint("that says nothing about the program; try again")
}

/// The words that ran for it, or for each of its arms.
pub fn commands(evidence: &Evidence, spec: &Spec) -> Vec<String> {
    match evidence.analysis.as_ref().filter(|_| spec.role == Role::Analysis) {
        Some(words) => vec![command_line(words)],
        None => {
            let runs = evidence.runs_of(spec.case.clone());
            runs.iter().map(|case| command_line(&evidence.argv(case, spec.seed))).collect()
        }
    }
}
