//! The back end that runs trials on a Dask cluster, with no shared disk.
//!
//! The runner talks to one Python process, the bridge, which is a client of the scheduler. On each worker the bridge starts
//! an `inquest` process, the node. Each job is a Dask task that hands a message to its worker's node and waits for the reply.
//! The node asks for the files that its machine's cache lacks.

pub mod access;
mod assignment;
mod bridge;
mod frames;
mod front;
mod introduction;
mod job_task;
mod messages;
pub mod node;
pub mod preflight;
mod roster;
mod supervisor;
mod transfer;
mod worker_watch;

pub use self::front::Dask;
