//! How an attempt stands to its parent's and to earlier ones.

use crate::base::text::count;
use crate::evidence::{cases, check, ranges};
use crate::ledger::attempt::Attempt;
use crate::ledger::claim::Claim;
use crate::ledger::state::State;
use crate::view::words::evidence::rule;
use crate::view::words::verdict;

/// How a repair's latest attempt differs from its parent's, a line for each difference.
pub fn repair_changes(state: &State, repair: &Claim) -> Vec<String> {
    let mut attempts =
        state.repair_chain(repair).take(2).filter_map(|claim| state.attempts_of(claim).next_back());
    let Some((new, old)) = attempts.next().zip(attempts.next()).filter(|_| !repair.attempts.is_empty())
    else {
        return Vec::new();
    };
    let mut changes = Vec::from_iter(
        (new.program != old.program).then(|| "the command or its sealed files differ".to_owned()),
    );
    let new = &new.evidence;
    let old = &old.evidence;
    for (key, old, new) in [("given", &old.given, &new.given), ("expect", &old.expect, &new.expect)] {
        let [old, new] = [old, new]
            .map(|checks| if checks.is_empty() { "nothing".to_owned() } else { check::describe(checks) });
        changes.extend((old != new).then(|| format!("{key} was {old}, and is {new}")));
    }
    changes.extend(
        (old.rule != new.rule)
            .then(|| format!("the rule was {}, and is {}", rule(&old.rule), rule(&new.rule))),
    );
    if old.ranges != new.ranges {
        let [old, new] = [old, new]
            .map(|e| if e.ranges.is_empty() { "nothing".to_owned() } else { ranges::describe(&e.ranges) });
        changes.push(format!("the search was over {old}, and is over {new}"));
    }
    for (verb, from, to) in [("drops", old, new), ("adds", new, old)] {
        let mut missing = to.cases.missing_from(&from.cases);
        let shown: Vec<String> = missing.by_ref().take(12).map(|case| cases::describe(&case)).collect();
        let (total, more) = match missing.count() {
            0 => (shown.len(), ""),
            rest => (shown.len() + rest, ", and more"),
        };
        changes.extend(
            (total > 0)
                .then(|| format!("{verb} {}: {}{more}", count(total as u64, "case"), shown.join(", "))),
        );
    }
    changes
}

/// The last fifty attempts before `attempt` on its statement or program, as "claim #1 inconclusive".
pub fn earlier_attempts(state: &State, attempt: &Attempt) -> Vec<String> {
    let earlier = state.earlier_attempts(attempt, 50).into_iter();
    earlier.map(|other| format!("{} #{} {}", other.claim, other.number, verdict::word(other))).collect()
}

/// How the latest attempt of `claim` stands to its parent's and to earlier ones, as labelled facts.
pub fn against_earlier(state: &State, claim: &Claim, latest: &Attempt) -> Vec<(&'static str, String)> {
    let changes = repair_changes(state, claim).into_iter().map(|change| ("changed", change));
    let earlier = earlier_attempts(state, latest).into_iter().map(|attempt| ("earlier", attempt));
    changes.chain(earlier).collect()
}
