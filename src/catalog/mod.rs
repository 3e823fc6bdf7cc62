//! What a campaign can draw on: skills, capabilities and a guided start.

pub mod capability;
mod folder;
pub mod guide;
pub mod skill;

use std::collections::BTreeMap;
use std::path::Path;

use self::capability::Capability;
use self::skill::Skills;
use crate::base::collections::Inserted;
use crate::base::digest::Digest;
use crate::base::document::Flaw;
use crate::base::error::{Error, Result, refuse};
use crate::base::phrase::{Mention, phrase};
use crate::base::text::clip;
use crate::contract::Contract;
use crate::process::environment::Environment;

/// The built-in skills and capabilities, with the operator's own over them.
#[derive(Clone)]
pub struct Catalog {
    pub skills: Skills,
    pub capabilities: BTreeMap<String, Capability>,
}

impl Catalog {
    /// Refuses the first thing that is broken.
    pub fn load(contract: &Contract, folder: &Path, environment: &Environment) -> Result<Self, Flaw> {
        let (catalog, broken) = Self::survey(contract, folder, environment)?;
        broken
            .into_iter()
            .next()
            .map_or(Ok(catalog), |(_, error)| Err(Flaw { key: "capability_directory".to_owned(), error }))
    }

    /// Gives each broken descriptor apart, with its name.
    pub fn survey(
        contract: &Contract,
        folder: &Path,
        environment: &Environment,
    ) -> Result<(Self, Vec<(String, Error)>), Flaw> {
        let [skills, capabilities] = [&contract.skills_directory, &contract.capability_directory]
            .map(|path| Some(environment.resolve(path.as_ref()?, folder)));
        let mut catalog = Self {
            skills: Skills::built_in().map_err(Flaw::at("skills_directory"))?,
            capabilities: BTreeMap::new(),
        };
        if let Some(folder) = &skills {
            catalog.skills.add_folder(folder).map_err(Flaw::at("skills_directory"))?;
        }
        let mut broken = Vec::new();
        for (name, found) in
            capability::all(capabilities.as_deref()).map_err(Flaw::at("capability_directory"))?
        {
            if let Err(error) = found.and_then(|capability| catalog.add(capability)) {
                broken.push((name, error));
            }
        }
        Ok((catalog, broken))
    }

    fn add(&mut self, mut capability: Capability) -> Result<()> {
        let name = capability.name.clone();
        if self.capabilities.get(&name).is_some_and(|earlier| earlier.folder.is_some()) {
            refuse!("two descriptors have the name `{name}`", "rename one");
        }
        if let Some(own) = capability.own_skill() {
            capability.skill = Some(self.skills.add(&own)?);
        }
        if let Some(skill) = &capability.skill {
            self.skills
                .read(skill)
                .map_err(|error| error.at(format!("the skill of the capability `{name}`")))?;
        }
        self.capabilities.insert(name, capability);
        Ok(())
    }

    pub fn capability(&self, name: &str) -> Result<&Capability> {
        self.capabilities.get(name).ok_or_else(|| {
            let names = self.capabilities.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            Error::input(
                format!("there is no capability `{}`", clip(name, 80)),
                phrase![
                    format!("use one of {names}; the operator adds others with "),
                    Mention::CapabilityDirectory
                ],
            )
        })
    }

    /// The hash of each skill and capability, and whether it is built in.
    pub fn hashes(&self) -> impl Iterator<Item = (String, Digest, bool)> {
        let skills = self
            .skills
            .iter()
            .map(|skill| (format!("skill {}", skill.name), skill.hash, skill.folder.is_none()));
        skills.chain(
            self.capabilities
                .values()
                .map(|found| (format!("capability {}", found.name), found.hash, found.folder.is_none())),
        )
    }

    /// The hashes, as a manifest has them.
    pub fn digests(&self) -> BTreeMap<String, Digest> {
        self.hashes().map(|(name, hash, _)| (name, hash)).inserted()
    }
}
