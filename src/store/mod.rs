//! The run directory: the lock, the transcript, objects and the checkpoint.

pub mod checkpoint;
pub mod disk;
pub mod foreign;
pub mod host;
pub mod inbox;
pub mod journal;
pub mod layout;
pub mod lock;
pub mod manifest;
pub mod objects;
pub mod record;
pub mod supervisor;
pub mod transcript;
pub mod tree;
