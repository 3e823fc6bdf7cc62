//! Compares two runs of one seeded plan, step by step in the committed order.

use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::ledger::attempt::Attempt;
use crate::ledger::event::Event;
use crate::store::record::Record;
use crate::store::trials::with_trials;
use crate::view::words::{rows, verdict};

pub enum Agreement {
    Same {
        steps: u64,
        digest: Digest,
    },
    /// What each run did at the first step that differs.
    Differs {
        step: u64,
        rows: [String; 2],
    },
}

const NOTHING: &str = "no further step";

fn standing(attempt: Option<&Attempt>) -> String {
    attempt.map_or(NOTHING.to_owned(), |found| {
        format!("{} attempt {} {}", found.claim, found.number, verdict::word(found))
    })
}

/// How many trials two attempts agree on, and the first pair that they do not.
fn compare_trials(records: [&Record; 2], attempts: [&Attempt; 2]) -> Result<(u64, Option<[String; 2]>)> {
    with_trials(records[0], attempts[0], |first| {
        with_trials(records[1], attempts[1], |second| {
            for same in 0.. {
                let pair = [first.next(), second.next()];
                let [a, b] = pair.each_ref().map(|trial| {
                    let trial = trial.as_ref()?;
                    Some((
                        trial.spec(),
                        trial.outcome,
                        trial.metrics.as_ref().map(|found| attempts[0].evidence.checked(found)),
                    ))
                });
                if a != b {
                    return (
                        same,
                        Some(pair.map(|trial| {
                            trial.map_or(NOTHING.to_owned(), |found| rows::describe(&Event::Trial(found)))
                        })),
                    );
                } else if a.is_none() {
                    return (same, None);
                }
            }
            (0, None)
        })
    })?
}

/// The steps are each attempt's trials, and its verdict.
pub fn compare(first: &Record, second: &Record) -> Result<Agreement> {
    let states = [first.fold()?.state, second.fold()?.state];
    let [mut ours, mut theirs] = states.each_ref().map(|state| state.attempts_in_order().into_iter());
    let mut steps = 0;
    loop {
        let pair = [ours.next(), theirs.next()];
        if let [Some(a), Some(b)] = pair {
            let (same, difference) = compare_trials([first, second], [a, b])?;
            steps += same;
            if let Some(rows) = difference {
                return Ok(Agreement::Differs { step: steps + 1, rows });
            }
        }
        let [a, b] = pair.map(|attempt| attempt.map(|found| (&found.claim, found.program, found.decision())));
        let digests =
            states.each_ref().map(|state| if a.is_none() { state.digest() } else { Digest::default() });
        if a != b {
            return Ok(Agreement::Differs { step: steps + 1, rows: pair.map(standing) });
        } else if digests[0] != digests[1] {
            return Ok(Agreement::Differs {
                step: steps + 1,
                rows: digests.map(|digest| format!("state {digest}")),
            });
        } else if a.is_none() {
            return Ok(Agreement::Same { steps, digest: digests[0] });
        }
        steps += 1;
    }
}
