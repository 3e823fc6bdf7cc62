//! The back end that runs trials as Slurm array jobs, on a shared file system.
//!
//! A batch is written to the spool before it is submitted, and carries its name as the job's comment. So the
//! spool and one query tell any runner where each trial is, and nothing else needs to be remembered.

mod front;
mod poller;
pub mod site;
mod spool;
mod tasks;
pub mod worker;

pub use self::front::Slurm;
