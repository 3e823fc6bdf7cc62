//! The `inquest` process on a Dask worker, which runs the jobs of one runner.

mod assignments;
mod cache;
mod examination;
mod locks;
mod runner_link;
mod server;
mod tasks;

pub use self::server::serve;
