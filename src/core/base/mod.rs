//! The vocabulary that every other module shares. It imports none of them.

pub mod collections;
pub mod digest;
pub mod document;
pub mod endpoint;
pub mod error;
pub mod json;
pub mod limits;
pub mod long_integer;
pub mod memo;
pub mod path;
pub mod phrase;
pub mod sync;
pub mod table;
pub mod text;
mod toml_tree;
mod tree;
pub mod units;
