//! Rows and files as they are stored, by version. The domain's types are converted at this edge.

pub mod line;
pub mod manifest;
pub mod rows;
pub mod v1;
mod verdict;
