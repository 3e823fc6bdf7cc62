//! The rows of an attempt, from its commit to its verdict.

use std::sync::Arc;

use super::action::{parse, pending};
use super::approval::let_stand;
use super::breach::{Breach, require};
use super::change::{change_claim, forget_warnings, warn};
use super::search;
use crate::base::digest::Digest;
use crate::base::limits::{KNOWN_VIOLATIONS, TRIALS_AHEAD};
use crate::evidence::contract::Evidence;
use crate::evidence::domain::CaseNumbers;
use crate::evidence::files;
use crate::evidence::outcome::outcome_of;
use crate::evidence::race::FINAL_TRIALS;
use crate::evidence::race::RaceStage;
use crate::evidence::stages::CHECKOUT;
use crate::evidence::trial::{Interruption, Limit, Outcome, Role};
use crate::ledger::action::{Action, Commit};
use crate::ledger::approval::Fate;
use crate::ledger::attempt::{Ahead, Attempt, Effort, Lender, Starts};
use crate::ledger::breakdown::Breakdown;
use crate::ledger::circumstances::Circumstances;
use crate::ledger::claim::{Claim, ClaimId, Grade};
use crate::ledger::event::{
    Built, Committed, Decided, Grounds, Paced, Proposed, Row, Seeded, Trial, TrialsInterrupted, TrialsStarted,
};
use crate::ledger::search_gate::{self, RaceEntry};
use crate::ledger::state::{Pending, State};
use crate::ledger::warning::Warning;
use crate::ledger::{gate, levels};
use crate::rules::planning;
use crate::rules::registry::SamplingTerms;
use crate::rules::state::RuleState;
use crate::rules::terms::Terms;

/// The position of the attempt that `row` is part of.
pub fn position(state: &State, row: &Row) -> Result<usize, Breach> {
    let position = pending(state, row)?.attempt.ok_or(Breach::NoAttempt)?;
    let attempt = state.attempts.get(position).ok_or(Breach::NoAttempt)?;
    let is_named = row
        .attempt
        .as_ref()
        .is_some_and(|(claim, number)| *claim == attempt.claim && *number == attempt.number);
    require(is_named, Breach::OtherAttempt).map(|()| position)
}

fn undecided<'a>(state: &'a mut State, row: &Row) -> Result<&'a mut Attempt, Breach> {
    let position = position(state, row)?;
    state.attempts.get_mut(position).filter(|attempt| attempt.finding.is_none()).ok_or(Breach::NoAttempt)
}

/// The commit that `pending` asks for or, in an improvement campaign, stands for.
fn admitted(
    state: &State,
    pending: &Pending,
    committed: &Committed,
) -> Result<(Commit, Option<RaceEntry>), Breach> {
    let action = parse(pending)?;
    if let Some(stage) = search_gate::stage_of(state, pending.actor, &action) {
        let entry = gate::entry(state, pending.actor, &action, stage, committed.finalist)?;
        entry.seal(state, &committed.files)?;
        let is_sized = stage == RaceStage::Final && state.semantics.heeds_noise();
        let has_its_size =
            committed.final_trials.map_or(!is_sized, |trials| is_sized && FINAL_TRIALS.contains(&trials));
        require(has_its_size, Breach::UncalledTrial)?;
        let evidence = Box::new(entry.evidence(state, &committed.in_templates, committed.final_trials)?);
        return Ok((
            Commit { claim: ClaimId::root(), evidence, background: entry.in_background, dry_run: false },
            Some(entry),
        ));
    }
    let Action::Commit(commit @ Commit { dry_run: false, .. }) = action else { return Err(Breach::NoCommit) };
    let claim = gate::commit(state, pending.actor, &commit.claim, &commit.evidence)?;
    gate::seal(state, claim, &commit.evidence, &committed.files)?;
    Ok((commit, None))
}

pub fn committed(state: &mut State, row: &Row, committed: &Committed) -> Result<(), Breach> {
    let pending = pending(state, row)?;
    require(pending.attempt.is_none(), Breach::NoCommit)?;
    let (commit, entry) = admitted(state, pending, committed)?;
    let claim = gate::find(state, &commit.claim)?;
    let number = claim.attempts.len() as u32 + 1;
    require(committed.claim == claim.id && committed.attempt == number, Breach::OtherAttempt)?;
    let program = commit.evidence.program(&committed.files, &state.charter.inputs);
    let lent = gate::source(state, &commit.evidence)?
        .and_then(|position| Some((position, state.attempts.get(position)?)));
    let evidence = &*commit.evidence;
    let lends_trials = state.charter.plan.lends_trials(&claim.id);
    let order = state.order_of_attempt(pending.id, &claim.id);
    // A claim must number the trials that it borrows as their own attempt did.
    let is_earlier = lent.map_or(!state.semantics.steers(), |(_, lender)| lender.rule.is_earlier);
    let takes_seed = evidence.draws_seeds(&committed.in_templates);
    let spends_alpha = planning::reserves_alpha(evidence, takes_seed && !is_earlier);
    let left_level = levels::left_by_a_slip(state, claim, evidence, program).filter(|_| spends_alpha);
    let terms = Terms {
        evidence,
        is_earlier,
        takes_seed,
        has_lost_a_trial: levels::has_lost_a_trial(state, evidence, program, order),
        level: left_level.unwrap_or_else(|| state.next_level()),
        pinned: claim.is_pinned(),
        contradicted: gate::is_contradicted(state, claim, program),
        spares_trials: state.semantics.spares_trials() && !lends_trials,
    };
    let case_numbers = CaseNumbers::default();
    let known = &committed.known;
    let may_steer = state.semantics.steers() && planning::may_steer(evidence);
    require(known.is_empty() || may_steer && known.len() <= KNOWN_VIOLATIONS, Breach::UncalledTrial)?;
    require(known.iter().all(|one| case_numbers.holds(evidence, &one.case)), Breach::OutsideDomain)?;
    let order_key = Digest::of_json(&(state.seed, &claim.id, number, "order"));
    let own = SamplingTerms { lends_trials, known: known.clone(), order_key, ..SamplingTerms::default() };
    let sampling = match lent {
        Some((_, lender)) => lender.rule.lend(own),
        None => own,
    };
    let rule = RuleState::new(terms, sampling);
    let mut attempt = Attempt {
        claim: commit.claim.clone(),
        number,
        action: pending.id,
        order,
        files: committed.files.clone(),
        program,
        pinned: terms.pinned,
        contradicted: terms.contradicted,
        has_lost_a_trial: terms.has_lost_a_trial,
        corrects_a_slip: left_level.is_some() && !claim.is_pinned(),
        takes_seed,
        earlier: state.count_related(claim, program) as u32,
        entropy: None,
        former_entropy: lent.map_or_else(
            || former_entropy(state, claim, &commit.evidence),
            |(_, lender)| lent_entropy(lender),
        ),
        built: lent.and_then(|(_, lender)| lender.built.clone()),
        lender: lent.map(|(position, lender)| Lender {
            position,
            is_whole: lender.tally().cases.total() >= lender.rule.planned,
        }),
        rival: None,
        lacks_files: false,
        clash: None,
        starts: Starts::default(),
        circumstances: Circumstances::default(),
        effort: Effort::default(),
        spares_trials: terms.spares_trials,
        in_templates: committed.in_templates.clone(),
        breakdown: Breakdown::watch(terms, rule.planned),
        is_outgrown: false,
        rule,
        case_numbers,
        ahead: Ahead::default(),
        trail: Digest::default(),
        finding: None,
        level: spends_alpha.then_some(terms.level),
        needs_review: state.charter.reviewed && !claim.is_pinned(),
        card: None,
        fate: None,
        operators_message: None,
        in_background: commit.background,
        is_stopped: false,
        inherited: false,
        evidence: *commit.evidence,
    };
    let mut cautions = Vec::from_iter(attempt.evidence.caution(&attempt.in_templates));
    if state.semantics.reads_records() {
        cautions.extend(attempt.evidence.near_misses(&attempt.in_templates));
    }
    // Each race would only repeat what the start has shown.
    cautions.retain(|_| entry.as_ref().is_none_or(|entry| entry.stage == RaceStage::Start));
    if entry.is_none() {
        forget_warnings(state, &commit.claim);
    }
    for caution in cautions {
        warn(state, Warning::Caution(commit.claim.clone(), caution));
    }
    let position = state.attempts.len();
    let takes_a_level = spends_alpha && left_level.is_none();
    state.statistical_attempts = state.statistical_attempts.saturating_add(takes_a_level.into());
    if let Some(entry) = entry {
        search::enter(state, row, entry, &mut attempt);
    }
    state.pending.entry(attempt.action).and_modify(|pending| pending.attempt = Some(position));
    state.index.add_attempt(position, &attempt);
    state.attempts.push(attempt);
    change_claim(state, &commit.claim, |claim| claim.attempts.push(position));
    Ok(())
}

/// The seeds of the cases of `lender`, for an attempt that has no trials in front of those.
fn lent_entropy(lender: &Attempt) -> Vec<(u64, Digest)> {
    let guards = lender.evidence.guard_count();
    let former =
        lender.former_entropy.iter().map(|(through, entropy)| (through.saturating_sub(guards), *entropy));
    former.chain(lender.entropy.map(|own| (u64::MAX, own))).collect()
}

/// The seeds that a pinned claim's next attempt takes over from its last.
fn former_entropy(state: &State, claim: &Claim, evidence: &Evidence) -> Vec<(u64, Digest)> {
    let Some(last) = state.attempts_of(claim).next_back().filter(|last| last.pinned || last.is_outgrown)
    else {
        return Vec::new();
    };
    let through = if last.fate == Some(Fate::Reopened) || last.is_outgrown {
        // Neither a driver's retraction nor a higher limit may draw the operator's trials anew.
        u64::MAX
    } else if last.was_cut_short()
        && (last.spares_trials || state.charter.plan.lends_trials(&claim.id))
        && evidence.may_reuse(false)
    {
        // The trials that had finished before the fork need not run again.
        last.starts.reached
    } else {
        return Vec::new();
    };
    last.entropy_through(through)
}

pub fn seeded(state: &mut State, row: &Row, seeded: &Seeded) -> Result<(), Breach> {
    let attempt = &state.attempts[position(state, row)?];
    require(!attempt.pinned || state.planned_entropy(attempt) == seeded.entropy, Breach::Seeds)?;
    let attempt = undecided(state, row)?;
    require(attempt.entropy.is_none(), Breach::Reseeded)?;
    attempt.entropy = Some(seeded.entropy);
    Ok(())
}

pub fn built(state: &mut State, row: &Row, built: &Built) -> Result<(), Breach> {
    let charter = Arc::clone(&state.charter);
    let attempt = undecided(state, row)?;
    if let Some(stage) = &built.stage {
        let first = if attempt.evidence.commits.is_some() { CHECKOUT } else { 1 };
        let is_its_own = (first..=attempt.evidence.stages.len() as u32).contains(&stage.number);
        require(is_its_own && attempt.due_setup().is_none(), Breach::UncalledSetup)?;
        attempt.effort.add_exit(built.exit);
        attempt.effort.stages += u64::from(stage.number != CHECKOUT);
        attempt.effort.reused_stages += u64::from(built.reused_from.is_some());
        return Ok(());
    }
    let mut held = charter.with_inputs(&built.files);
    require(attempt.due_setup().is_some(), Breach::UncalledSetup)?;
    attempt.effort.add_exit(built.exit);
    held.extend(attempt.files.clone());
    attempt.clash = files::clash(&held).cloned();
    attempt.built = Some(built.clone());
    Ok(())
}

pub fn proposed(state: &mut State, row: &Row, proposed: &Proposed) -> Result<(), Breach> {
    let attempt = undecided(state, row)?;
    require(attempt.due_probe() == Some(proposed.index), Breach::UncalledTrial)?;
    require(attempt.case_numbers.holds(&attempt.evidence, &proposed.case), Breach::OutsideDomain)?;
    attempt.rule.place_probe(proposed.index, proposed.case.clone());
    Ok(())
}

pub fn paced(state: &mut State, row: &Row, paced: &Paced) -> Result<(), Breach> {
    let steers = state.semantics.steers();
    let attempt = undecided(state, row)?;
    require(steers && attempt.rule.needed_beside_optional().is_some(), Breach::NothingOptional)?;
    attempt.rule.is_short_of_time = paced.is_short;
    Ok(())
}

pub fn started(state: &mut State, row: &Row, started: &TrialsStarted) -> Result<(), Breach> {
    let through = started.through;
    let attempt = undecided(state, row)?;
    require(!attempt.is_stopped && through <= attempt.tally().trials + TRIALS_AHEAD, Breach::UncalledTrial)?;
    attempt.starts.through = through;
    attempt.starts.reached = attempt.starts.reached.max(through);
    attempt.starts.lost.clear();
    let Some(new) = &started.circumstances else { return Ok(()) };
    let old = std::mem::replace(&mut attempt.circumstances, new.clone());
    let claim = attempt.claim.clone();
    let is_timed = attempt.evidence.is_timed();
    if let Some(at_once) = new.at_once.filter(|_| is_timed) {
        warn(state, Warning::SharedMachine(claim.clone(), at_once));
    }
    if old.packages.is_some() && old.packages != new.packages {
        warn(state, Warning::PackagesChanged(claim));
    }
    Ok(())
}

pub fn interrupted(state: &mut State, row: &Row, cut: &TrialsInterrupted) -> Result<(), Breach> {
    let attempt = undecided(state, row)?;
    require(!attempt.is_stopped, Breach::Job)?;
    if cut.cause == Interruption::Runner {
        attempt.starts.through = attempt.tally().trials;
    }
    attempt.starts.lost.extend(cut.index);
    attempt.starts.interrupted = attempt.starts.interrupted.saturating_add(cut.count);
    attempt.starts.setbacks = attempt.starts.setbacks.saturating_add(cut.setback.into());
    Ok(())
}

pub fn trial(state: &mut State, row: &Row, trial: &Trial) -> Result<(), Breach> {
    let heeds_exit_codes = state.semantics.reads_records();
    let is_read_earlier = !state.semantics.heeds_failures();
    let next_level = state.next_level();
    let attempt = undecided(state, row)?;
    let is_called_for = !attempt.has_result(trial.index) && attempt.spec(trial.index) == Some(trial.spec());
    require(is_called_for, Breach::UncalledTrial)?;
    require(attempt.is_stopped || trial.exit.limit != Some(Limit::Stopped), Breach::Job)?;
    require(trial.failed_stage.is_none() || trial.metrics.is_none(), Breach::Outcome)?;
    let metrics = trial.metrics.as_ref().filter(|_| heeds_exit_codes || trial.exit.succeeded());
    let outcome = outcome_of(&attempt.evidence, &trial.spec(), trial.exit, metrics);
    let is_borrowed = attempt.borrows(trial.index);
    let may_be_reused = || {
        attempt.may_take_an_offer(trial.index)
            && !matches!(trial.role, Role::Repeat | Role::Analysis)
            && outcome != Outcome::Invalid
    };
    require(trial.reused_from.is_some() == is_borrowed || may_be_reused(), Breach::Reuse)?;
    let was_left_out = || {
        let had_a_reason = trial.role == Role::Control && !attempt.evidence.given.is_empty()
            || attempt.evidence.was_excluding(&trial.case);
        is_read_earlier && trial.outcome == Outcome::Ineligible && had_a_reason
    };
    require(outcome == trial.outcome || was_left_out(), Breach::Outcome)?;
    let drifted = attempt.record(trial, row.active_ms);
    // Noise that no seed explains could not be foreseen, so its share of `alpha` is taken now.
    if attempt.level.is_none() && attempt.evidence.rule.is_across() && attempt.tally().noise.is_noisy() {
        attempt.level = Some(next_level);
        state.statistical_attempts = state.statistical_attempts.saturating_add(1);
    }
    if let Some(case) = drifted {
        warn(state, Warning::Drift(trial.claim.clone(), case));
    }
    if is_borrowed {
        return Ok(());
    }
    state.kept_bytes = state.kept_bytes.saturating_add(files::total_bytes(&trial.kept));
    if trial.unkept.is_some() {
        warn(state, Warning::Unkept(trial.claim.clone()));
    }
    Ok(())
}

pub fn decided(state: &mut State, row: &Row, decided: &Decided) -> Result<(), Breach> {
    let attempt = undecided(state, row)?;
    require(attempt.is_complete(), Breach::EarlyVerdict)?;
    let finding = attempt.decide();
    let has_its_grounds = decided.grounds.as_ref().is_none_or(|grounds| *grounds == Grounds::from(&finding));
    require(decided.decision == finding.decision() && has_its_grounds, Breach::Verdict)?;
    attempt.conclude(finding);
    if !attempt.needs_review {
        let_stand(state, row.seq, position(state, row)?, Grade::Unreviewed);
    }
    if state.attempts[position(state, row)?].is_outgrown {
        change_claim(state, &decided.claim, |_| {});
    }
    search::decided(state, row, position(state, row)?)?;
    if state.attempts_in_flight().all(|attempt| attempt.finding.is_some()) {
        state.queue = None;
    }
    Ok(())
}
