//! Simjecture's run directories, read as they are. Their verdicts are imported and never recomputed.
//!
//! Every key is optional there, and any file may be damaged, so each read gives what it can and a warning.

mod classic;
mod files;
mod log;
mod minimal;
mod transcript;

use std::path::Path;

use self::files::StudyFiles;
pub use self::log::Log;
use crate::process::identity::{Liveness, lock_holder};
use crate::store::foreign::{self, Foreign};
use crate::view::campaign::claim_status::ClaimStatus;
use crate::view::campaign::overview::ClaimView;
use crate::view::campaign::snapshot::{Phase, RunnerView, Snapshot};
use crate::view::campaign::usage::TokenUsage;

const LABEL: &str = "imported from Simjecture, not recomputed";

pub fn detect(dir: &Path) -> bool {
    foreign::detect(dir).is_some()
}

/// The process that holds Simjecture's lock, which is its own test of a live runner.
pub fn runner(dir: &Path) -> Option<u32> {
    ["operator_input/runner.lock", "supervisor/supervisor.lock"]
        .iter()
        .find_map(|lock| lock_holder(&dir.join(lock)))
}

pub fn read(dir: &Path, kind: Foreign) -> Snapshot {
    let pid = runner(dir);
    let mut files = StudyFiles::new(dir);
    let mut found = match kind {
        Foreign::Classic => classic::read(&mut files),
        Foreign::Minimal => minimal::read(&mut files),
    };
    if pid.is_some() && !found.phase.has_ended() {
        found.phase = Phase::Running;
        found.runner = RunnerView { state: Liveness::Alive, pid, host: None };
    }
    let root = found.claims.iter().find(|claim| claim.relation == "root");
    let verdict = root.map_or(ClaimStatus::Open, |root| root.status.clone());
    let is_repair = |claim: &ClaimView| claim.relation == "repairs" && claim.status == ClaimStatus::Supported;
    let repair = if found.claims.iter().any(is_repair) { " · repair supported" } else { "" };
    Snapshot {
        schema_version: Snapshot::SCHEMA_VERSION,
        revision: 1,
        campaign_id: crate::view::runs::name::name(dir, dir),
        imported: Some(kind.to_string()),
        phase_label: found.phase.label().to_owned(),
        headline: format!("root {verdict}{repair} ({LABEL})"),
        heartbeat_is_current: found.heartbeat_is_current && found.phase == Phase::Running,
        current_action: found.current_action.take().filter(|_| !found.phase.has_ended()),
        verdict,
        // Simjecture always has a model, so a record without its calls has lost them.
        token_usage: if found.token_usage.calls == 0 {
            TokenUsage::default()
        } else {
            found.token_usage.clone()
        },
        warnings: files.warnings,
        ..found
    }
}
