//! What a driver is told when the gate refuses it: the rule, and the next step.

use crate::base::error::Error;
use crate::base::limits::{BACKGROUND_JOBS, CLAIMS, EDITABLE_BYTES, EDITABLE_FILES, RETRACTIONS, REVIEWS};
use crate::base::text::clip;
use crate::base::units::Size;
use crate::evidence::{cases, check, ranges};
use crate::ledger::attempt::Attempt;
use crate::ledger::claim::{Claim, ClaimId, Status};
use crate::ledger::gate;
use crate::ledger::refusal::{Fixed, Refusal, SearchRefusal};
use crate::ledger::retraction;
use crate::ledger::state::{Pending, State};
use crate::rules::quantities::DRIVERS_ATTEMPTS;
use crate::view::words::evidence::rule;

/// What would bring the campaign closer to completion.
pub fn next_step(state: &State) -> String {
    if state.charter.is_a_draft {
        return "hand in a contract with `draft`".to_owned();
    }
    if !state.approvals.is_empty() {
        return "an answer is awaited, and you will be told of it".to_owned();
    }
    let undecided = |(_, pending): &(_, &Pending)| {
        state.attempt(pending.id).is_some_and(|attempt| attempt.finding.is_none())
    };
    if let Some((job, _)) = state.jobs().find(undecided) {
        return format!("`wait` for {}, or do other work first", job.number);
    }
    if state.takes_candidates() {
        let way_back = if state.search.best as u64 == state.candidates_tried() {
            ""
        } else {
            " (`restore` puts the best's files back)"
        };
        let way_back = if state.charter.editable.is_empty() { "" } else { way_back };
        return format!("`submit` another change{way_back}, or `finish` to run the final test");
    }
    if state.has_start() {
        return "the search is over: call `finish` with a summary".to_owned();
    }
    if state.improvement().is_some() && state.failed_start().is_none() {
        return "`submit` a change; the start is measured first".to_owned();
    }
    if state.answer().is_some() {
        return "the campaign is complete: call `finish` with a summary".to_owned();
    }
    if state.verdict() == Status::Open {
        let plan = &state.charter.plan;
        let root = ClaimId::root();
        let decides_the_root = |claim: &&Claim| {
            let is_needed =
                claim.id == root || plan.wholes(&claim.id).any(|whole| *whole == root) && !claim.is_pinned();
            let is_spent = gate::reviews_are_spent(state, claim) || gate::sweeps_left(state, claim) == 0;
            is_needed && claim.status == Status::Open && plan.parts(&claim.id).next().is_none() && !is_spent
        };
        return match state.claims.iter().find(decides_the_root) {
            Some(claim) if state.attempts_of(claim).any(|attempt| !attempt.is_a_slip()) => format!(
                "`commit` an evidence contract on `{}`, or `finish` with `give_up` if no trials could decide it",
                claim.id
            ),
            Some(claim) => format!("`commit` an evidence contract on `{}`", claim.id),
            None => "`root` takes no further evidence from you: `finish` with `give_up`".to_owned(),
        };
    }
    match state.open_repair() {
        Some(repair) => format!("`commit` an evidence contract on `{}`", repair.id),
        None => "`propose` a claim that `repairs` a falsified one, then `commit` on it".to_owned(),
    }
}

/// An error with a cause and a hint that are both format strings.
macro_rules! say {
    ($message:expr, $hint:expr $(,)?) => {
        Error::input(format!($message), format!($hint))
    };
}

pub fn explain(state: &State, refusal: &Refusal) -> Error {
    let next = next_step(state);
    match refusal {
        Refusal::Malformed(error) => error.clone(),
        Refusal::NoSuchClaim(id) => {
            let ids: Vec<&str> = state.claims.iter().take(300).map(|claim| claim.id.as_str()).collect();
            let ids = clip(&ids.join(", "), 300).into_owned();
            say!("there is no claim `{id}`", "`propose` it, or use one of {ids}")
        }
        Refusal::Closed(id, status) => {
            let or_retract = way_back(state, id);
            say!("`{id}` is {status}, and takes no further evidence", "{next}{or_retract}")
        }
        Refusal::Pinned(id) => say!(
            "the operator pinned the evidence of `{id}`, so only the plan acts on it",
            "work on a claim of your own, or `finish` with `give_up`"
        ),
        Refusal::IdTaken(id) => {
            say!("the id `{id}` is taken, and no statement ever changes", "choose another id")
        }
        Refusal::NotPlanned(id) => {
            say!("this is not what the plan holds for `{id}`", "write it in the launch contract")
        }
        Refusal::TooManyClaims => {
            say!("a campaign holds at most {CLAIMS} claims", "decide the claims that are open, or `finish`")
        }
        Refusal::ParentNotFalsified(id, status) => say!(
            "only a falsified claim can be repaired, and `{id}` is {status}",
            "`commit` on `{id}` first, or use `refines`"
        ),
        Refusal::ParentOpen(id) => {
            say!(
                "only a closed claim can be succeeded, and `{id}` is open",
                "`commit` on `{id}`, or `withdraw` it"
            )
        }
        Refusal::Restated(id, status) => {
            say!(
                "`{id}` already has this statement, and is {status}",
                "state something different, or work on `{id}`"
            )
        }
        Refusal::RootWithdrawn => {
            say!("the root cannot be withdrawn", "`commit` on it, or `finish` with `give_up`")
        }
        Refusal::NotComplete => {
            say!("the campaign is not complete", "{next}; to stop without an answer, set `give_up` to true")
        }
        Refusal::InFlight(id) => {
            say!("an attempt on the statement of `{id}` is under way", "`wait` for its job, or `stop` it")
        }
        Refusal::Unvalidated { claim, blocker, status: Status::Open } => say!(
            "`{claim}` takes no evidence while its validation claim `{blocker}` is open",
            "`commit` on `{blocker}` first"
        ),
        Refusal::Unvalidated { claim, blocker, status } => say!(
            "`{claim}` takes no evidence while its validation claim `{blocker}` is {status} and has no supported successor",
            "mend the method, `propose` a claim that `succeeds` `{blocker}`, and `commit` on that"
        ),
        Refusal::CountNotPinned => {
            say!(
                "the rule `count` is for pinned claims, since it could be tried until it passes",
                "use the rule `rate`"
            )
        }
        Refusal::TrialsOfNotPinned => say!(
            "`trials_of` is for pinned claims, since checks that are chosen after the trials test nothing",
            "give a `command` and `cases`; trials that are the same are reused"
        ),
        Refusal::SourceUndecided(id) => {
            say!(
                "a claim judges the trials of `{id}`, which has had no attempt",
                "see why `{id}` is not tried"
            )
        }
        Refusal::DecidedByParts(id) => {
            say!("the operator's parts decide `{id}`, so it takes no action of its own", "{next}")
        }
        Refusal::PlannedPart(id) => {
            say!(
                "the operator made `{id}` a part of its parent, so it cannot be withdrawn",
                "`commit` on it, or leave it open"
            )
        }
        Refusal::SweepsSpent(id) => say!(
            "`{id}` has had its {DRIVERS_ATTEMPTS} attempts under `across`",
            "work on another claim, or `finish` with `give_up`"
        ),
        Refusal::ReviewsSpent(id) => say!(
            "`{id}` has had its {REVIEWS} reviews, so no further verdict on it could stand",
            "work on another claim, or `finish` with `give_up`"
        ),
        Refusal::Changed { attempt, fixed } => {
            let earlier = &state.attempts[*attempt];
            let error = changed(earlier, fixed);
            let hint = format!("{}{}", error.hint().unwrap_or_default(), way_back(state, &earlier.claim));
            error.with_hint(hint)
        }
        Refusal::AwaitsApproval(id) => {
            say!("an answer on `{id}` is awaited", "go on once you are told of it")
        }
        Refusal::NothingToRetract(id) => {
            say!("no attempt binds `{id}`, so there is nothing to retract", "`commit` on it")
        }
        Refusal::RetractionsSpent(id) => say!(
            "`{id}` has had its {RETRACTIONS} retractions",
            "if you hold its verdict to be wrong, `finish` with `give_up` and say why"
        ),
        Refusal::TooManyJobs => {
            say!("{BACKGROUND_JOBS} jobs are running already", "`wait` for one, or `stop` one")
        }
        Refusal::NoSuchJob(job) => {
            let latest = state.job_history.started;
            let known = if latest == 0 {
                "none has been started".to_owned()
            } else {
                format!("the latest is job {latest}")
            };
            say!("{job} is not known; {known}", "give the number that `background` returned")
        }
        Refusal::TooLateToStop(job) => say!(
            "the cases of {job} have run, and its repeats and its review cannot be stopped",
            "`wait` for its verdict"
        ),
        Refusal::JobRuns(job) => say!("{job} has no verdict yet", "`wait` for it, or `stop` it"),
        Refusal::Search(why) => in_a_search(state, *why, &next),
        Refusal::OtherProgram(id) => {
            let command = serde_json::json!(state.charter.plan.pinned(id).map(|pinned| &pinned.command));
            say!(
                "a repair of the pinned claim `{id}` keeps its command, its result file and its sealed files",
                "use the command {command} with no `files`, keep any `setup`, `stages`, `inputs`, `checkpoints`, `judge`, `capability`, `env`, `stdin`, `templates`, `patterns`, `reduce`, `ignore_lines`, `derived`, `output`, `arms`, `quantities` and `analysis`, and change only the cases and the checks"
            )
        }
    }
}

fn in_a_search(state: &State, why: SearchRefusal, next: &str) -> Error {
    match why {
        SearchRefusal::NoImprove => say!("this campaign has no [improve], and so no candidates", "{next}"),
        SearchRefusal::NoFinalist(number) => say!(
            "candidate {number} cannot have the final test, which takes one after the start that has met every check",
            "name another, or leave `candidate` out for the best"
        ),
        SearchRefusal::NoStart => say!(
            "the start has not been measured, since a validation claim stands in its way",
            "see to that claim, or `finish` with `give_up`"
        ),
        SearchRefusal::Closed if state.final_test().is_some() => {
            say!("the final test has run, and no candidate follows it", "{next}")
        }
        SearchRefusal::Closed => say!("the candidates, or the time for them, are used up", "{next}"),
        SearchRefusal::Root => say!("only the final test of the best candidate decides `root`", "{next}"),
        SearchRefusal::Files => {
            let most = Size(EDITABLE_BYTES);
            say!(
                "a candidate holds at most {EDITABLE_FILES} editable files, of {most} together",
                "remove what the program does not need from the editable folders"
            )
        }
    }
}

pub fn only_drafting() -> Error {
    say!(
        "you only draft a contract for the user's own files, and that action has no part in it",
        "look with `read` and `run`, and hand in the contract with `draft`"
    )
}

pub fn no_drafting(state: &State) -> Error {
    Error::input("this campaign takes no `draft`", next_step(state))
}

pub fn judge_is_the_operators() -> Error {
    say!(
        "that is the operator's judge, and its hidden files go only to pinned evidence",
        "test with a program of your own, or `finish` with `give_up`"
    )
}

/// The end of a hint, where a mistake on `id` could still be taken back.
fn way_back(state: &State, id: &ClaimId) -> &'static str {
    let may_retract = state.claim(id).is_some_and(|claim| retraction::admit(state, claim).is_ok());
    if may_retract { "; if the earlier commit was a mistake of yours, `retract` the claim" } else { "" }
}

pub fn timed_beside_command() -> Error {
    say!(
        "a background command would slow these trials, whose time is checked",
        "`wait` for that job, or `stop` it"
    )
}

pub fn command_beside_timed(id: &ClaimId) -> Error {
    say!("a command would slow the trials of `{id}`, whose time is checked", "`wait` for their verdict first")
}

fn changed(earlier: &Attempt, fixed: &Fixed) -> Error {
    let evidence = &earlier.evidence;
    let attempt = format!("attempt {} on `{}`", earlier.number, earlier.claim);
    match fixed {
        Fixed::Given | Fixed::Expect => {
            let (key, checks) = if *fixed == Fixed::Given {
                ("given", &evidence.given)
            } else {
                ("expect", &evidence.expect)
            };
            let checks = if checks.is_empty() { "nothing".to_owned() } else { check::describe(checks) };
            say!(
                "{attempt} fixed `{key}` as {checks}, and a check never changes once a case is valid",
                "keep the checks and mend the program, or `propose` a different claim"
            )
        }
        Fixed::Key(key) => {
            let fixed = serde_json::json!(evidence)
                .get(key)
                .map_or("nothing".to_owned(), |value| clip(&value.to_string(), 1000).into_owned());
            say!(
                "{attempt} fixed `{key}` as {fixed}",
                "keep that and mend the program, or `propose` a different claim"
            )
        }
        Fixed::Rule => {
            let rule = rule(&evidence.rule);
            say!("{attempt} fixed the rule as {rule}", "keep that rule; only its number of trials may change")
        }
        Fixed::Population => say!(
            "{attempt} fixed the cases that are drawn from, and others would make it another rate or mean",
            "keep its `cases` and `ranges`, or `propose` a different claim"
        ),
        Fixed::Search => {
            let domain = ranges::describe(&evidence.ranges);
            say!(
                "{attempt} searched {domain}, and a search never shrinks",
                "keep those ranges and at least as many samples and probes"
            )
        }
        Fixed::Case(case) => {
            let case = cases::describe(case);
            say!(
                "{attempt} ran {case}, and a case is never dropped",
                "keep every earlier case; you may add more"
            )
        }
    }
}
