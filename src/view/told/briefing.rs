//! What a driver is told about the campaign. The seed is never part of it.

use super::refusal::next_step;
use super::search_facts;
use crate::base::path::base_name;
use crate::base::text::clip;
use crate::catalog::Catalog;
use crate::catalog::guide::Guide;
use crate::contract::{Budget, Contract};
use crate::ledger::budget::CommandLimits;
use crate::ledger::charter::CompletionPolicy;
use crate::ledger::claim::{Claim, Status};
use crate::ledger::state::State;
use crate::ledger::statement;
use crate::view::campaign::headline;
use crate::view::campaign::overview::ClaimView;
use crate::view::campaign::{answer, job};

/// The most bytes in which the situation is told.
pub const ROOM: usize = 24_000;
/// The skills that teach actions which a driver lacks while it drafts a contract.
const NOT_FOR_DRAFTS: [&str; 4] = ["analysis", "experiment-design", "improving", "mistakes"];

/// The operator's own words.
pub fn subject(state: &State) -> String {
    let charter = &state.charter;
    let title = match statement::is_a_question(&charter.hypothesis) {
        _ if charter.is_a_draft => "The user's question",
        true => "Question (the claim `root`; a rule with no `expect` may answer it)",
        false => "Hypothesis (the claim `root`)",
    };
    let mut parts = vec![format!("{title}:\n{}", charter.hypothesis)];
    parts.extend(
        charter
            .instruction
            .iter()
            .map(|text| format!("The operator's instruction (not part of the hypothesis):\n{text}")),
    );
    parts.join("\n\n")
}

/// The subject, and all else that stays the same for as long as a runner lives.
pub fn task(state: &State, contract: &Contract, catalog: &Catalog, guide: Option<&Guide>) -> String {
    let charter = &state.charter;
    let mut parts = vec![subject(state)];
    parts.push(match charter.completion {
        _ if charter.is_a_draft => "A `draft` that is accepted ends your work.".to_owned(),
        _ if let Some(aim) = search_facts::task(state) => aim,
        CompletionPolicy::Answer => "A verdict on the root completes the campaign.".to_owned(),
        CompletionPolicy::Repair => {
            "A supported root completes the campaign. A falsified root also needs a supported repair."
                .to_owned()
        }
    });
    parts.extend(charter.forerunner.iter().map(|earlier| earlier.account.clone()));
    if charter.reviewed {
        parts.push("An independent reviewer reads your sealed files and exploratory runs before a verdict stands, three times a claim at most.".to_owned());
    }
    if charter.approval {
        parts.push("The operator approves each verdict of yours before it stands.".to_owned());
    }
    if !charter.inputs.is_empty() {
        let names: Vec<&str> = charter.inputs.keys().map(|path| path.as_str()).collect();
        parts.push(format!(
            "Inputs (read-only, in the workspace and in every trial): {}",
            clip(&names.join(", "), 600)
        ));
    }
    let budget = contract.budget.with(&state.extra);
    let Budget { actions, tokens, wall, cost, .. } = budget;
    let CommandLimits { time: command, memory, .. } = budget.limits();
    let cost = cost.map(|cost| format!(", a cost of {cost}")).unwrap_or_default();
    parts.push(format!(
        "Budget: {actions} actions, {tokens} tokens{cost}, {wall}. Each run or trial: {command}, {memory}."
    ));
    let entry = |name: &String, description: &str| format!("\n- {name}: {}", clip(description, 300));
    let skills = catalog.skills.iter();
    let skills =
        skills.filter(|skill| !(charter.is_a_draft && NOT_FOR_DRAFTS.contains(&skill.name.as_str())));
    let skills: String = skills.map(|skill| entry(&skill.name, &skill.description)).collect();
    let capabilities: String = catalog
        .capabilities
        .values()
        .map(|found| {
            let skill = found
                .skill
                .as_ref()
                .filter(|_| found.folder.is_some())
                .map(|skill| format!(" Skill: {skill}"))
                .unwrap_or_default();
            format!(
                "{} Program: {}.{skill}",
                entry(&found.name, &found.description),
                base_name(&found.runtime)
            )
        })
        .collect();
    parts.push(format!(
        "Skills:{}\nCapabilities (other installed programs need none):{}",
        clip(&skills, 8000),
        clip(&capabilities, 4000)
    ));
    let data: Vec<String> = contract
        .execution
        .data
        .keys()
        .filter(|name| !contract.hides_data(name))
        .map(|name| format!("{{data.{name}}}"))
        .collect();
    parts.extend(
        (!data.is_empty())
            .then(|| format!("Read-only data, as a word of a command: {}", clip(&data.join(", "), 600))),
    );
    parts.extend(guide.map(Guide::briefing));
    parts.join("\n\n")
}

fn brief_line(claim: &Claim) -> String {
    let parent =
        claim.parent.as_ref().map(|parent| format!(", {} {parent}", claim.relation)).unwrap_or_default();
    format!("- {} ({}{}{parent})", claim.id, claim.status, if claim.is_pinned() { ", pinned" } else { "" })
}

fn full_line(state: &State, claim: &Claim) -> String {
    let statement =
        claim.parent.as_ref().map(|_| format!(" {}", clip(&claim.statement, 400))).unwrap_or_default();
    let mut line =
        format!("{}:{statement} [{}]", brief_line(claim), clip(&ClaimView::of(state, claim).detail(), 300));
    // Later attempts and repairs are bound by these, so the driver must be able to see them. A search's bind
    // nothing, and may hold the final test's cases.
    if let Some(attempt) = state
        .attempts_of(claim)
        .next_back()
        .filter(|_| matches!(claim.status, Status::Open | Status::Falsified))
        .filter(|attempt| attempt.evidence.rule.race().is_none())
    {
        line += &format!("\n  evidence: {}", clip(&serde_json::json!(attempt.evidence).to_string(), 1200));
    }
    line
}

/// The ledger in about `room` bytes. The root, the open claims and the newest get the room first.
fn ledger(state: &State, room: usize) -> String {
    let newest = || state.claims.iter().enumerate().skip(1).rev();
    let open = newest().filter(|(_, claim)| claim.status == Status::Open);
    let closed = newest().filter(|(_, claim)| claim.status != Status::Open);
    let order = state.claims.iter().enumerate().take(1).chain(open).chain(closed);
    let mut lines = Vec::new();
    let mut used = 0;
    for (position, claim) in order {
        if used >= room {
            break;
        }
        let line = if used < room / 2 { full_line(state, claim) } else { brief_line(claim) };
        used += line.len() + 1;
        lines.push((position, line));
    }
    lines.sort();
    let left_out = state.claims.len() - lines.len();
    let mut lines: Vec<String> = lines.into_iter().map(|(_, line)| line).collect();
    lines.extend((left_out > 0).then(|| format!("- and {left_out} older claims")));
    format!("Ledger:\n{}", lines.join("\n"))
}

/// How a follow-up's driver is told of the campaign before it, whose trials lie in the workspace's `folder`.
pub fn account(state: &State, folder: &str) -> String {
    let mut lines = vec![
        format!("This follows an earlier campaign on: {}", clip(&state.charter.hypothesis, 600)),
        format!("Its answer: {}", headline::headline(state)),
    ];
    lines.extend(
        answer::findings(state).iter().map(|(label, text)| format!("Its {label}: {}", clip(text, 400))),
    );
    lines.push(ledger(state, 1500));
    lines.extend(
        state.summary.iter().map(|words| format!("Its driver's summary, unchecked: {}", clip(words, 1000))),
    );
    lines.push(format!(
        "Those claims are not in your ledger. You have its workspace, and each claim's evidence and trials in {folder}/. \
         They are no evidence until you `commit`, which reuses the trials that fit."
    ));
    lines.join("\n")
}

/// The newest notes that fit into `room` bytes, and at least one.
fn notebook(state: &State, room: usize) -> Option<String> {
    let mut used = 0;
    let fits = |note: &&String| {
        used += note.len();
        used <= room
    };
    let kept = state.notebook.iter().rev().take_while(fits).count().max(1);
    let notes = state.notebook.iter().skip(state.notebook.len().checked_sub(kept)?);
    Some(format!("Your notes, oldest first:{}", notes.map(|note| format!("\n- {note}")).collect::<String>()))
}

/// What a driver needs in order to go on without the turns before, in about `room` bytes.
pub fn situation(state: &State, room: usize) -> String {
    let mut parts = Vec::new();
    if state.iterations > 0 {
        parts.push(format!(
            "{} actions and {} tokens are spent. Earlier turns may be left out below.",
            state.iterations,
            state.tokens.spent()
        ));
    }
    if !state.provenance.is_empty() {
        let mut files: Vec<_> = state.provenance.iter().collect();
        files.sort_by_key(|(_, origin)| std::cmp::Reverse(origin.seq));
        let names: Vec<&str> = files.iter().take(30).map(|(name, _)| name.as_str()).collect();
        parts.push(format!("Workspace files, newest first: {}", clip(&names.join(", "), room / 8)));
    }
    let share = room / 4 / state.steering.latest.len().max(1);
    parts.extend(
        state
            .steering
            .latest
            .iter()
            .map(|advice| format!("Advice from the operator: {}", clip(&advice.text, share))),
    );
    parts.extend(notebook(state, room * 2 / 3));
    parts.extend(job::running(state));
    parts.extend(state.news.iter().map(|news| clip(&news.text, room / 8).into_owned()));
    let history = search_facts::history(state, room / 2);
    let for_ledger = if history.is_some() { room / 8 } else { room * 5 / 8 };
    parts.extend(history);
    parts.extend((!state.charter.is_a_draft).then(|| ledger(state, for_ledger)));
    parts.push(format!("Next: {}.", next_step(state)));
    parts.join("\n\n")
}
