//! A row as one line of the transcript. Each line names its own format, so it can be read from anywhere.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::rows::{self, StoredEvent};
use super::v1;
use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::ledger::action::ActionId;
use crate::ledger::claim::ClaimId;
use crate::ledger::event::{Event, Row};
use crate::ledger::semantics::Semantics;

pub const VERSION: u32 = 3;
/// The first format that today's rows read. Later ones only add kinds and fields.
const FIRST_OF_TODAYS: u32 = 2;

/// The format of the rows that are judged by `semantics`.
fn version_under(semantics: Semantics) -> u32 {
    match semantics {
        v1::SEMANTICS => v1::VERSION,
        _ if semantics.steers() => VERSION,
        _ => FIRST_OF_TODAYS,
    }
}

#[derive(Serialize)]
struct StoredLine {
    seq: u64,
    prev: Digest,
    recorded_at: Timestamp,
    active_ms: u64,
    format: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    action: Option<ActionId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    claim: Option<ClaimId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    attempt: Option<u32>,
    #[serde(flatten)]
    event: StoredEvent,
}

#[derive(Deserialize)]
struct Header<'a> {
    seq: u64,
    prev: Digest,
    recorded_at: Timestamp,
    active_ms: u64,
    format: Option<u32>,
    action: Option<ActionId>,
    claim: Option<ClaimId>,
    attempt: Option<u32>,
    kind: &'a str,
}

/// The line of `row`, without its newline.
pub fn encode(row: Row) -> Result<Vec<u8>> {
    let Row { seq, prev, recorded_at, active_ms, action, attempt, event } = row;
    let names_its_attempt = matches!(event, Event::Committed(_) | Event::Trial(_) | Event::Decided(_));
    let (claim, attempt) = attempt.filter(|_| !names_its_attempt).unzip();
    let event = event.into();
    Ok(serde_json::to_vec(&StoredLine {
        seq,
        prev,
        recorded_at,
        active_ms,
        format: VERSION,
        action,
        claim,
        attempt,
        event,
    })?)
}

/// Reads the lines of one transcript, in their order.
#[derive(Default)]
pub struct Decoder {
    earlier: v1::Upgrader,
    /// The format of the line that was read last.
    pub version: u32,
}

impl Decoder {
    pub fn decode(&mut self, line: &[u8]) -> Result<Row> {
        let invalid = |error: serde_json::Error| Error::damaged_by(error).at("it is not a valid row");
        let header: Header = serde_json::from_slice(line).map_err(invalid)?;
        let Header { seq, prev, recorded_at, active_ms, action, kind, .. } = header;
        self.version = header.format.unwrap_or(v1::VERSION);
        let event = match self.version {
            FIRST_OF_TODAYS..=VERSION => rows::parse(kind, line),
            v1::VERSION => v1::parse(kind, line),
            other => {
                return Err(Error::damaged(format!("it has format {other}, which needs a later Inquest")));
            }
        };
        let attempt = header.claim.zip(header.attempt);
        let row = Row { seq, prev, recorded_at, active_ms, action, attempt, event: event.map_err(invalid)? };
        Ok(if self.version == v1::VERSION { self.earlier.upgrade(row) } else { row })
    }

    /// Refuses the row that was read last if its format is not the one that the rows before it have set.
    pub fn check_format(&self, row: &Row, semantics: Semantics) -> Result<()> {
        let expected = version_under(semantics);
        let may_start_one = matches!(row.event, Event::FormatChanged(_) | Event::Forked(_));
        match self.version == expected || self.version > expected && may_start_one {
            true => Ok(()),
            false => Err(Error::damaged("it has another format than the rows before it")),
        }
    }
}

/// The same line with another `prev`, and no other byte changed.
pub fn rechain(line: &[u8], old: Digest, new: Digest) -> Result<Vec<u8>> {
    let at = memchr::memmem::find(line, &old.hex())
        .ok_or_else(|| Error::damaged("its `prev` is not plain hex"))?;
    Ok([&line[..at], &new.hex(), &line[at + 64..]].concat())
}
