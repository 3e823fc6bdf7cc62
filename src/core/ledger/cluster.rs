//! Where a campaign's Dask cluster is, and what its workers offer.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::units::Size;

/// How to reach a Dask cluster: one of `scheduler`, `scheduler_file` and `hosts`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct DaskCluster {
    /// The address of a running scheduler, such as "tls://head:8786".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scheduler: Option<String>,
    /// The file into which a running scheduler has written its address.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scheduler_file: Option<String>,
    /// Names for `ssh`. Inquest starts Dask there, and stops it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<String>,
    /// The Python that has Dask. The default is `python3`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub python: Option<String>,
    /// The most that each machine keeps of files that no trial is using. The default is 10 GiB.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache: Option<Size>,
}

/// The workers on one machine that stand alike.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HostStanding {
    pub host: String,
    pub workers: u64,
    /// How many trials they run at once.
    pub slots: u64,
    /// Why they get no trials.
    pub problem: Option<String>,
}
