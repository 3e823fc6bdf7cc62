//! Patterns for the files in a command's directory.

use std::path::Path;

use crate::base::path::RelPath;

#[derive(Debug)]
pub struct Globs(Vec<glob::Pattern>);

impl Globs {
    pub fn new(globs: &[String]) -> Self {
        let pattern = |glob: &String| glob::Pattern::new(RelPath::try_from(glob.clone()).ok()?.as_str()).ok();
        Self(globs.iter().filter_map(pattern).collect())
    }

    /// Whether one of them names `file`, or a folder that holds it.
    pub fn name(&self, file: &RelPath) -> bool {
        Path::new(file.as_str()).ancestors().any(|path| self.0.iter().any(|glob| glob.matches_path(path)))
    }
}
