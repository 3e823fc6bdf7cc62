//! The metrics that Inquest measures on a command, and never reads from its output.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::arm_run::ArmRun;
use super::metrics::Metrics;

pub const EXIT_CODE: &str = "@exit_code";
pub const SECONDS: &str = "@seconds";
pub const CPU_SECONDS: &str = "@cpu_seconds";
pub const MEMORY_BYTES: &str = "@memory_bytes";
pub const NAMES: [&str; 4] = [EXIT_CODE, SECONDS, CPU_SECONDS, MEMORY_BYTES];

/// What a command's whole tree used. An executor that is plugged in tells neither.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Used {
    pub cpu: Option<Duration>,
    pub memory_bytes: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Measured(pub Metrics);

pub fn is_measured(name: &str) -> bool {
    NAMES.contains(&name)
}

/// Whether `name` is a time or a size, which no two runs share.
pub fn is_cost(name: &str) -> bool {
    is_measured(name) && name != EXIT_CODE
}

impl Measured {
    pub fn new(code: i32, duration: Duration, used: Used) -> Self {
        let seconds = |time: Duration| Value::from(time.as_micros() as f64 / 1e6);
        let values = [
            Some(code.into()),
            Some(seconds(duration)),
            used.cpu.map(seconds),
            used.memory_bytes.map(Value::from),
        ];
        Self(
            NAMES
                .into_iter()
                .zip(values)
                .filter_map(|(name, value)| Some((name.to_owned(), value?)))
                .collect(),
        )
    }

    /// Those of a recorded trial. Its exit code is the row's own, and the rest only its metrics hold.
    pub fn recorded(code: i32, metrics: Option<&Metrics>, arms: &[ArmRun]) -> Self {
        if !arms.is_empty() {
            return Self::of_arms(arms);
        }
        let costs = metrics.into_iter().flatten().filter(|(name, _)| is_cost(name));
        Self(
            costs
                .map(|(name, value)| (name.clone(), value.clone()))
                .chain([(EXIT_CODE.to_owned(), code.into())])
                .collect(),
        )
    }

    /// Those of each arm, under its name.
    pub fn of_arms(runs: &[ArmRun]) -> Self {
        let of = |run: &ArmRun| {
            let used =
                Used { cpu: run.cpu_microseconds.map(Duration::from_micros), memory_bytes: run.memory_bytes };
            let own = Self::new(run.exit.code, Duration::from_micros(run.microseconds), used);
            Vec::from_iter(own.0.into_iter().map(|(name, value)| (format!("{}.{name}", run.name), value)))
        };
        Self(runs.iter().flat_map(of).collect())
    }

    pub fn get(&self, name: &str) -> Option<Value> {
        self.0.get(name).cloned()
    }
}
