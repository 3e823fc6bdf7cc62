//! Where trials run: on this machine, on Slurm or on Dask, behind [`interface::Backend`].

mod arms;
pub mod built;
mod checkpoints;
pub mod choice;
pub mod collect;
pub mod dask;
mod demand;
mod fitting;
mod globs;
pub mod holding;
pub mod inputs;
pub mod interface;
pub mod job;
mod judge;
pub mod judgement;
mod local;
mod long_output;
mod remote;
mod resuming;
pub mod shared;
mod slot;
pub mod slurm;
mod written;
