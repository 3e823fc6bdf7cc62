//! The back end that runs trials on a Dask cluster, with no shared disk.
//!
//! The runner talks to one Python process, the bridge, which is a client of the scheduler. On each worker the bridge starts
//! an `inquest` process, the node. A Dask task hands a job, or several brief ones, to its worker's node and waits for the reply.
//! The node asks for the files that its machine's cache lacks.

pub mod access;
mod assignment;
mod bridge;
mod frames;
mod front;
mod introduction;
mod messages;
pub mod node;
mod pace;
mod placement;
pub mod preflight;
mod roster;
mod supervisor;
mod task;
mod transfer;
mod worker_watch;

pub use self::front::Dask;
