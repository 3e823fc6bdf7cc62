//! What a campaign is called in a list.

use std::path::{Path, PathBuf};

use crate::base::text;

/// Its path below `root`, or the folder's own name if that is the campaign.
pub fn name(root: &Path, dir: &Path) -> String {
    let below = dir.strip_prefix(root).ok().filter(|below| !below.as_os_str().is_empty());
    let own =
        || dir.canonicalize().ok().and_then(|dir| dir.file_name().map(PathBuf::from)).unwrap_or_default();
    text::lossy(below.map_or_else(own, Path::to_owned).as_os_str().as_encoded_bytes()).into_owned()
}
