//! The ops of `inquest serve`: one JSON line in, and one out.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use super::owner::Campaign;
use super::setup::Setup;
use crate::base::document::typed;
use crate::base::error::{Error, Result, refuse};
use crate::base::limits::LINE_BYTES;
use crate::base::long_integer;
use crate::contract::DaskCluster;
use crate::ops::fork::Branch;
use crate::ops::launch;
use crate::ops::source::Source;
use crate::store::record::Record;
use crate::view::runs::history::DEFAULT_ROOT;
use crate::view::words::audience::Audience;

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
enum ServeOp {
    /// The contract is a path, or the contract itself.
    Create {
        contract: Value,
        output: Option<PathBuf>,
        /// The Python package gives it for a `Client`.
        dask: Option<DaskCluster>,
    },
    Open {
        dir: PathBuf,
    },
    Step {
        action: Option<Value>,
    },
    Approve {
        #[serde(default)]
        deny: bool,
        message: Option<String>,
    },
    Observe {},
    Inspect {},
    Trajectory {
        from: Option<u64>,
        limit: Option<usize>,
    },
    Snapshot {},
    Fork {
        output: PathBuf,
        at: Option<u64>,
        max_trials: Option<u64>,
        #[serde(default)]
        changes: Value,
    },
    StateHash {
        at: Option<u64>,
    },
}

/// It holds one campaign at a time.
pub struct Transport {
    setup: Setup,
    audience: Audience,
    campaign: Option<Campaign>,
}

impl Transport {
    pub fn new(setup: Setup) -> Self {
        Self { setup, audience: Audience::CommandLine, campaign: None }
    }

    /// Has its errors worded for `audience`.
    pub fn for_audience(self, audience: Audience) -> Self {
        Self { audience, ..self }
    }

    pub fn idle(&mut self) -> Result<()> {
        self.campaign.as_mut().map_or(Ok(()), Campaign::idle)
    }

    /// The answer to any line at all. A request's `id` comes back with it.
    pub fn answer(&mut self, line: &[u8]) -> Value {
        let mut id = None;
        let outcome = parse(line).and_then(|mut request| {
            id = request.remove("id");
            if long_integer::find(line).next().is_some() {
                return Err(long_integer::refusal());
            }
            self.perform(typed(&request.into())?)
        });
        let mut reply = match outcome {
            Ok(value) => json!({"ok": true, "value": value}),
            Err(error) => {
                let (cause, hint) = error.phrases();
                let word = |phrase| self.audience.word(phrase);
                json!({"ok": false, "error": word(cause), "hint": hint.map(word)})
            }
        };
        if let Some(id) = id {
            reply["id"] = id;
        }
        reply
    }

    fn held(&mut self) -> Result<&mut Campaign> {
        self.campaign
            .as_mut()
            .ok_or_else(|| Error::input("no campaign is open", "send `create` or `open` first"))
    }

    /// The campaign that is held stays so if the new one is refused, unless it is that very one.
    fn hold(&mut self, dir: &Path, make: impl FnOnce(Setup) -> Result<Campaign>) -> Result<Value> {
        self.campaign.take_if(|held| dir.canonicalize().is_ok_and(|dir| dir == held.dir()));
        let campaign = self.campaign.insert(make(self.setup.clone())?);
        let mut snapshot = campaign.snapshot()?;
        snapshot["directory"] = campaign.dir().to_string_lossy().into();
        Ok(snapshot)
    }

    fn perform(&mut self, op: ServeOp) -> Result<Value> {
        Ok(match op {
            ServeOp::Create { contract, output, dask } => {
                let fresh =
                    || launch::campaign_id(jiff::Timestamp::now()).map(|id| Path::new(DEFAULT_ROOT).join(id));
                let dir = output.map_or_else(fresh, Ok)?;
                let mut source = match contract.as_str() {
                    Some(path) => Source::load(path.as_ref())?,
                    None => Source::of_json(&contract, ".".as_ref())?,
                };
                if let Some(cluster) = dask {
                    source.move_to(cluster);
                }
                self.hold(&dir, |setup| Campaign::launch(&source, &dir, setup))?
            }
            ServeOp::Open { dir } => self.hold(&dir, |setup| Campaign::open(&dir, setup))?,
            ServeOp::Step { action } => {
                let campaign = self.held()?;
                let outcome = match action {
                    Some(action) => Some(campaign.actor().step(action)?),
                    None => campaign.step()?,
                };
                let (phase, done, verdict) = campaign.standing()?;
                json!({"outcome": outcome, "phase": phase, "done": done, "verdict": verdict})
            }
            ServeOp::Approve { deny, message } => {
                let campaign = self.held()?;
                campaign.approve(!deny, message.as_deref())?;
                campaign.snapshot()?
            }
            ServeOp::Observe {} => json!(self.held()?.actor().observe()?),
            ServeOp::Inspect {} => self.held()?.inspect()?,
            ServeOp::Trajectory { from, limit } => {
                self.held()?.trajectory(from.unwrap_or(1), limit.unwrap_or(1000))?.into()
            }
            ServeOp::Snapshot {} => self.held()?.snapshot()?,
            ServeOp::StateHash { at } => self.held()?.state_hash(at)?.into(),
            ServeOp::Fork { output, at, max_trials, changes } => {
                self.held()?.branch(Branch { at, max_trials }, &changes, &output)?;
                let state = Record::open(&output)?.fold()?.state;
                json!({"directory": output.to_string_lossy(), "state_hash": state.digest(), "lineage": state.lineage})
            }
        })
    }
}

fn parse(line: &[u8]) -> Result<serde_json::Map<String, Value>> {
    if line.len() > LINE_BYTES {
        refuse!("the line is longer than {LINE_BYTES} bytes", "send less in one request");
    }
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    serde_json::from_slice(line).map_err(|error| {
        crate::base::json::too_deep(line).unwrap_or_else(|| {
            Error::input(
                format!("the line is not a JSON object: {error}"),
                "send one object a line, like {\"op\": \"observe\"}",
            )
        })
    })
}
