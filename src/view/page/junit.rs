//! A campaign as JUnit XML, with a test case for each claim. Only a claim that is supported passes.

use serde_json::{Value, json};

use super::render::render;
use super::subject::PageCampaign;
use crate::base::error::Result;
use crate::view::campaign::claim_status::ClaimStatus;
use crate::view::campaign::overview::ClaimView;

/// Whether the campaign still runs, or why it has stopped.
fn standing(PageCampaign { run, .. }: &PageCampaign) -> String {
    let reason = run.reason.as_ref().map(|reason| format!("; {reason}")).unwrap_or_default();
    format!("campaign: {}{reason}", run.phase_label)
}

fn case(subject: &PageCampaign, claim: &ClaimView) -> Value {
    let element = match claim.status {
        ClaimStatus::Supported | ClaimStatus::Measured => None,
        ClaimStatus::Falsified => Some("failure"),
        ClaimStatus::Withdrawn => Some("skipped"),
        _ => Some("error"),
    };
    let message = format!("{}: {}", claim.graded_status(), claim.detail());
    let own = subject.state().and_then(|state| Some(state.attempts_of(state.claim_named(&claim.id)?)));
    let milliseconds: u64 = own.into_iter().flatten().map(|attempt| attempt.effort.milliseconds).sum();
    let warnings = subject.run.warnings.iter().map(|warning| format!("warning: {warning}"));
    let notes = claim
        .retractions
        .iter()
        .map(|one| one.describe())
        .chain(warnings.filter(|_| claim.relation == "root"));
    let standing = (claim.status == ClaimStatus::Open).then(|| standing(subject));
    let lines = [claim.statement.clone(), message.clone()].into_iter().chain(standing).chain(notes);
    let text = Vec::from_iter(lines).join("\n");
    json!({
        "name": claim.id,
        "element": element,
        "message": message,
        "text": text,
        "seconds": milliseconds as f64 / 1000.0,
    })
}

/// `problems` are those that verifying the record has found.
pub fn of(subject: &PageCampaign, problems: &[String]) -> Result<String> {
    let run = &subject.run;
    let mut cases = Vec::from_iter(run.claims.iter().map(|claim| case(subject, claim)));
    // No claim has such a name, and the claims alone could all pass.
    let doubt = match run.damage.as_ref().or(problems.first()) {
        Some(damage) => Some(format!("the record is damaged: {damage}")),
        None if run.disputed => Some("the driver disputes the answer".to_owned()),
        None if run.approval.is_some() => Some("a request waits for approval".to_owned()),
        None => None,
    };
    cases.extend(doubt.map(|doubt| {
        json!({
            "name": "(the campaign)",
            "element": "error",
            "message": doubt,
            "text": doubt,
            "seconds": 0,
        })
    }));
    let [failures, errors, skipped] = ["failure", "error", "skipped"]
        .map(|element| cases.iter().filter(|case| case["element"] == element).count());
    let suite = json!({
        "name": subject.name,
        "cases": cases,
        "failures": failures,
        "errors": errors,
        "skipped": skipped,
        "seconds": run.elapsed_wall_seconds,
    });
    // XML has no way to write these two.
    Ok(render("junit.xml", [suite])?.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"))
}
