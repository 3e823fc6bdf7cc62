//! The `inquest` process on a Dask worker, which runs the jobs of one runner.

mod cache;
mod examination;
mod jobs;
mod locks;
mod runner_link;
mod server;

pub use self::server::serve;
