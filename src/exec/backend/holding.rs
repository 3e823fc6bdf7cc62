//! The files of one job, where they are not those of its whole attempt.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::path::RelPath;
use crate::evidence::files::{Files, Layout};
use crate::evidence::stages::files_within;
use crate::ledger::event::Built;

/// What a command with `inputs` of its own sees.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sight {
    /// Files and folders among the inputs.
    pub paths: BTreeSet<RelPath>,
    /// The data sets, and the parts of them that take their place.
    pub unshown: Vec<PathBuf>,
    pub shown: Vec<PathBuf>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Holding {
    pub sight: Option<Sight>,
    /// What the stages before it have made, and how they have left their directory.
    pub made: Files,
    pub layout: Option<Layout>,
}

impl Holding {
    pub fn is_whole(&self) -> bool {
        self.sight.is_none() && self.layout.is_none()
    }

    /// Lays the files of the next stage over those so far.
    pub fn add(&mut self, built: &Built) {
        let earlier = self.layout.take().unwrap_or_default();
        let mut layout = built.layout.clone().unwrap_or_default();
        self.made.retain(|name, _| !layout.removed.contains(name));
        self.made.extend(built.files.clone());
        layout.removed.extend(earlier.removed.into_iter().filter(|name| !built.files.contains_key(name)));
        for (name, time) in earlier.times {
            layout.times.entry(name).or_insert(time);
        }
        self.layout = Some(layout);
    }

    /// Whether a stage has removed the file `name`, or has made something in its way.
    fn displaces(&self, name: &RelPath) -> bool {
        let mut above = name.as_str().match_indices('/').map(|(at, _)| name.as_str()[..at].to_owned());
        self.layout.as_ref().is_some_and(|layout| layout.removed.contains(name))
            || files_within(&self.made, name).next().is_some()
            || above
                .any(|folder| RelPath::try_from(folder).is_ok_and(|folder| self.made.contains_key(&folder)))
    }

    /// Those of `files` that the job has. It sees the files `built` by a setup whatever it lists.
    pub fn select(&self, files: &Files, built: &BTreeSet<RelPath>) -> Files {
        let seen: Vec<&RelPath> = match &self.sight {
            Some(sight) => {
                sight.paths.iter().flat_map(|path| files_within(files, path)).chain(built).collect()
            }
            None => files.keys().collect(),
        };
        let left = seen.into_iter().filter(|name| self.layout.is_none() || !self.displaces(name));
        left.filter_map(|name| Some((name.clone(), *files.get(name)?))).collect()
    }
}
