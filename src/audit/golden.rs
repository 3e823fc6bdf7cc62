//! Compares two runs of one seeded plan by their state digests, step by step.

use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::ledger::event::Event;
use crate::store::record::{Fold, Record};
use crate::view::rows;

pub enum Comparison {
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

/// The next row that can change the digest, and the digest after it.
fn next_step(fold: &mut Fold) -> Result<Option<(Digest, String)>> {
    while let Some(row) = fold.step()? {
        if matches!(row.event, Event::Committed(_) | Event::Trial(_) | Event::Decided(_) | Event::Acted(_)) {
            return Ok(Some((
                fold.state.digest(),
                format!("row {}: {}", row.seq, rows::describe(&row.event)),
            )));
        }
    }
    Ok(None)
}

pub fn compare(first: &Record, second: &Record) -> Result<Comparison> {
    let (mut first, mut second, mut step) = (first.fold_from_start()?, second.fold_from_start()?, 0);
    loop {
        match [next_step(&mut first)?, next_step(&mut second)?] {
            [None, None] => return Ok(Comparison::Same { steps: step, digest: first.state.digest() }),
            [Some((a, _)), Some((b, _))] if a == b => step += 1,
            pair => {
                return Ok(Comparison::Differs {
                    step: step + 1,
                    rows: pair.map(|at| at.map_or("no further step".to_owned(), |at| at.1)),
                });
            }
        }
    }
}
