//! Telling Simjecture's run directories from Inquest's, with which they share some file names.

use std::path::Path;

use super::layout::{MANIFEST, OBJECTS};
use crate::base::text::named_enum;

named_enum! {
    /// A kind of Simjecture record.
    Foreign { Classic = "classic", Minimal = "minimal" }
}

pub const STUDY: &str = "research.json";

pub fn detect(dir: &Path) -> Option<Foreign> {
    if dir.join(STUDY).is_file() {
        return Some(Foreign::Minimal);
    }
    let path = dir.join(MANIFEST);
    let is_classic = match super::disk::read_json::<serde_json::Map<_, _>>(&path) {
        Ok(manifest) => !manifest?.contains_key("format"),
        // The manifest is damaged, and its neighbours must tell.
        Err(_) => {
            path.is_file()
                && ["loop_state.json", "operator_input/run_clock.json"]
                    .iter()
                    .any(|name| dir.join(name).exists())
        }
    };
    (is_classic && !dir.join(OBJECTS).exists()).then_some(Foreign::Classic)
}
