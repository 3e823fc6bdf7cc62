//! Finding out whether this machine has what an attempt requires.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use sysinfo::{CpuRefreshKind, System};

use super::cache::Cache;
use super::locks::{self, Hold};
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::sync::locked;
use crate::base::text::count;
use crate::exec::backend::dask::bridge::failure;
use crate::exec::backend::dask::messages::{Fitness, Requirements};
use crate::exec::command::Control;
use crate::exec::launcher::Launcher;
use crate::exec::runtime::data::{self, DataSet};
use crate::exec::runtime::reliance::Surveys;
use crate::exec::sandbox::{devices, room};
use crate::process::environment::Environment;

/// A data set whose content is the runner's for as long as it has these stamps.
pub struct CheckedData {
    set: Arc<DataSet>,
    stamps: Digest,
}

impl CheckedData {
    pub fn is_untouched(&self, since: Instant, control: &Control) -> bool {
        self.set.stamps(since, control) == Ok(self.stamps)
    }
}

pub struct Examiner {
    pub cache: Arc<Cache>,
    pub launcher: Launcher,
    pub environment: Environment,
    surveys: Surveys,
    /// By their descriptions, with what is known of their content.
    data: Mutex<HashMap<Digest, Arc<DataSet>>>,
}

fn processor() -> String {
    let model = |mut system: System| {
        system.refresh_cpu_list(CpuRefreshKind::nothing());
        Some(system.cpus().first()?.brand().trim().to_owned())
    };
    System::new().ok().and_then(model).unwrap_or_default()
}

impl Examiner {
    pub fn new(cache: Arc<Cache>, launcher: Launcher, environment: Environment) -> Self {
        Self { cache, launcher, environment, surveys: Surveys::default(), data: Mutex::default() }
    }

    /// An error says what this machine lacks.
    pub fn fitness(&self, needs: &Requirements, control: &Control) -> Result<Fitness> {
        if room::is_full(&self.cache.root) {
            return Err(failure(format!("the disk of {} is full", self.cache.root.display())));
        }
        if needs.has_endpoints && !self.launcher.has_own_mounts() {
            return Err(failure("only bubblewrap can hold a trial to `connect`"));
        }
        if let Some(glob) =
            needs.devices.iter().find(|glob| devices::expand(std::slice::from_ref(glob)).is_empty())
        {
            return Err(failure(format!("no device matches {glob}")));
        }
        let gpus = if needs.gpus > 0 { devices::offered_here(&self.environment).len() as u64 } else { 0 };
        let by_gpus = gpus.checked_div(needs.gpus.into());
        if by_gpus == Some(0) {
            return Err(failure(format!(
                "it offers {}, and a trial needs {}",
                count(gpus, "GPU"),
                needs.gpus
            )));
        }
        self.check(needs, control)?;
        Ok(Fitness { most: if needs.runs_alone { Some(1) } else { by_gpus }, processor: processor() })
    }

    /// Compares the runtime and the data with the runner's.
    pub fn check(&self, needs: &Requirements, control: &Control) -> Result<Vec<CheckedData>> {
        if let Some(difference) = self.surveys.of(&needs.reliance).difference(&needs.installation) {
            return Err(failure(difference));
        }
        needs.data.iter().map(|(set, content)| self.check_data(set, *content, control)).collect()
    }

    fn check_data(&self, described: &DataSet, content: Digest, control: &Control) -> Result<CheckedData> {
        let key = Digest::of(serde_json::to_vec(described)?);
        let set = Arc::clone(locked(&self.data).entry(key).or_insert_with(|| Arc::new(described.unseen())));
        let path = match set.declared_name() {
            Some(name) => format!("the data set `{name}` at {}", set.path.display()),
            None => format!(
                "the code at {}, which is an editable install or on a search path",
                set.path.display()
            ),
        };
        if !set.path.exists() {
            return Err(failure(format!("it lacks {path}")));
        }
        // One node hashes it, and the others of this machine take what that one remembers.
        let _hashing = locks::take(&self.cache.locks().join("data"), Hold::Alone, control)?;
        data::recall(std::slice::from_ref(&set), &self.cache.root);
        let found = set.fingerprint(control)?;
        data::remember(std::slice::from_ref(&found), &self.cache.root);
        if found.content.fingerprint != content {
            let extent = found.content.version.unwrap_or_default();
            return Err(failure(format!("it has other content ({extent}) in {path}")));
        }
        Ok(CheckedData { set, stamps: found.stamps })
    }
}
