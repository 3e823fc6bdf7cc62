//! Taking the best candidate's files out of a campaign.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::base::digest::Digest;
use crate::base::error::{Context, Error, Result, refuse};
use crate::base::path::RelPath;
use crate::base::phrase::{Argument, Mention, Operation};
use crate::evidence::cases::Case;
use crate::evidence::files::Files;
use crate::ledger::state::State;
use crate::store::disk::{self, RealDisk};
use crate::store::record::Record;
use crate::view::campaign::front;

/// The file that holds the values of the ranges.
const VALUES: &str = "values.json";

pub struct Best<'a> {
    pub number: usize,
    pub files: &'a Files,
    pub values: &'a Case,
}

impl<'a> Best<'a> {
    /// The candidate `wanted`, or else the best so far.
    pub fn of(state: &'a State, wanted: Option<usize>) -> Result<Self> {
        if state.improvement().is_none() {
            refuse!(
                "this campaign has no [improve], and so no candidates",
                [Operation::Status, " shows its verdict"]
            );
        }
        let number = wanted.unwrap_or_else(|| front::best(state));
        let Some((candidate, attempt)) = state.candidate(number) else {
            let last = state.candidates_tried();
            refuse!(
                "there is no candidate {number}",
                "there have been {last}, beside the start, which has 0"
            );
        };
        Ok(Self { number, files: &attempt.files, values: &candidate.values })
    }

    /// Writes its files and its values into `folder`, and returns their names. It replaces a file only if the
    /// record holds that version too, so no work of the user's is lost.
    pub fn write(&self, record: &Record, state: &State, folder: &Path) -> Result<Vec<RelPath>> {
        let mut contents = Vec::new();
        for (name, file) in self.files {
            contents.push((name.clone(), record.read_file(name, file)?, file.executable));
        }
        let values = RelPath::try_from(VALUES.to_owned()).map_err(Error::damaged)?;
        if !self.values.is_empty() && !self.files.contains_key(&values) {
            contents.push((values, disk::pretty(self.values)?, false));
        }
        fs::create_dir_all(folder).cannot("make", folder)?;
        let is_recorded = |name: &RelPath, found: Digest| {
            let mut versions =
                (0..state.search.candidates.len()).filter_map(|number| state.candidate(number));
            versions.any(|(candidate, attempt)| match attempt.files.get(name) {
                Some(file) => file.sha256 == found,
                None => disk::pretty(&candidate.values).is_ok_and(|values| Digest::of(values) == found),
            })
        };
        for (name, ..) in &contents {
            let path = name.resolve(folder)?;
            let is_known =
                path.is_file() && Digest::of_file(&path).is_ok_and(|(found, _)| is_recorded(name, found));
            if path.exists() && !is_known {
                let path = path.display();
                refuse!(
                    "{path} holds work that this campaign does not have",
                    ["choose another ", Argument::Output, Mention::CommandLineOnly(", or use --patch")]
                );
            }
        }
        for (name, bytes, is_executable) in &contents {
            let path = name.resolve(folder)?;
            fs::create_dir_all(disk::folder_of(&path)).cannot("make", &path)?;
            disk::replace(&RealDisk, &path, bytes)?;
            let mode = Permissions::from_mode(if *is_executable { 0o755 } else { 0o644 });
            fs::set_permissions(&path, mode).cannot("write", &path)?;
        }
        Ok(contents.into_iter().map(|(name, ..)| name).collect())
    }
}
