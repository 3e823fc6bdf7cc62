//! A capability's descriptor: a runtime, and what it needs in the sandbox.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;
use crate::base::document::{Document, Flaw, flaw};
use crate::base::error::Result;
use crate::evidence::validate::validate_command;
use crate::ledger::claim::ClaimId;

const BUILT_IN: [(&str, &str); 2] = [
    ("python", include_str!("../../capabilities/python.toml")),
    ("c", include_str!("../../capabilities/c.toml")),
];
const FILE_NAMES: [&str; 2] = ["capability.toml", "capability.json"];

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Capability {
    /// The default is the name of the descriptor, or of its folder.
    #[serde(default)]
    pub name: String,
    #[serde(default)]
    pub description: String,
    /// A program on `PATH`, or a path.
    pub runtime: String,
    #[serde(default)]
    pub mounts: Vec<String>,
    #[serde(default, deserialize_with = "crate::evidence::cases::variables")]
    pub env: BTreeMap<String, String>,
    /// Globs under `/dev`.
    #[serde(default)]
    pub devices: Vec<String>,
    pub skill: Option<String>,
    /// A command that must succeed in the sandbox.
    pub smoke: Option<Vec<String>>,
    /// A command whose output is part of the runtime's fingerprint.
    pub identity: Option<Vec<String>>,
    /// What its paths are relative to. A built-in one has none.
    #[serde(skip)]
    pub folder: Option<PathBuf>,
    #[serde(skip)]
    pub hash: Digest,
}

impl Capability {
    fn parse(name: &str, document: &Document, folder: Option<PathBuf>) -> Result<Self> {
        let mut found: Self = document.parse()?;
        if found.name.is_empty() {
            name.clone_into(&mut found.name);
        }
        found.validate().map_err(|flaw| document.locate(flaw))?;
        Ok(Self { hash: Digest::of_json(&found), folder, ..found })
    }

    fn validate(&self) -> Result<(), Flaw> {
        if ClaimId::try_from(self.name.clone()).is_err() || self.name == "data" {
            flaw!(
                "name",
                "that cannot be a capability's name",
                "set `name` to up to 64 letters, digits, `_`, `-` and `.`, other than `data`"
            );
        }
        validate_command("runtime", std::slice::from_ref(&self.runtime))?;
        for (key, command) in [("smoke", &self.smoke), ("identity", &self.identity)] {
            if let Some(command) = command {
                validate_command(key, command)?;
            }
        }
        let is_device = |glob: &&String| {
            glob.starts_with("/dev/") && !glob.contains("..") && glob::Pattern::new(glob).is_ok()
        };
        if let Some(glob) = self.devices.iter().find(|glob| !is_device(glob)) {
            flaw!(
                "devices",
                "`{glob}` is not a path or a glob under /dev",
                "write it like \"/dev/nvidia*\"; files belong in `mounts`"
            );
        }
        Ok(())
    }

    /// The folder of a skill that lies beside the descriptor.
    pub fn own_skill(&self) -> Option<PathBuf> {
        let beside = self.folder.as_ref()?.join(self.skill.as_deref().unwrap_or_default());
        let folder = if beside.is_file() { beside.parent()?.to_owned() } else { beside };
        folder.join(super::skill::FILE).is_file().then_some(folder)
    }
}

/// The built-in descriptors, and then each `NAME.toml` and `NAME/capability.toml` in `folder`.
pub fn all(folder: Option<&Path>) -> Result<Vec<(String, Result<Capability>)>> {
    let built_in = |(name, text): (&str, &str)| {
        (name.to_owned(), Capability::parse(name, &Document::new(Path::new(name), text.to_owned()), None))
    };
    let mut found = Vec::from(BUILT_IN.map(built_in));
    for entry in folder.map(super::folder::entries).transpose()?.unwrap_or_default() {
        let is_descriptor =
            entry.is_file() && entry.extension().is_some_and(|ending| ending == "toml" || ending == "json");
        let inner = || FILE_NAMES.iter().map(|name| entry.join(name)).find(|path| path.is_file());
        let Some(path) = is_descriptor.then(|| entry.clone()).or_else(inner) else { continue };
        let name = if FILE_NAMES.iter().any(|name| path.ends_with(name)) {
            path.parent().and_then(Path::file_name)
        } else {
            path.file_stem()
        };
        let name = name.unwrap_or_default().to_string_lossy().into_owned();
        let parsed = Document::open(&path)
            .and_then(|document| Capability::parse(&name, &document, Some(document.folder().to_owned())));
        found.push((name, parsed));
    }
    Ok(found)
}
