//! Where trials run: on this machine, or on Slurm, behind [`interface::Backend`].

mod arms;
pub mod choice;
pub mod collect;
mod demand;
pub mod inputs;
pub mod interface;
pub mod job;
mod judge;
pub mod judgement;
mod local;
pub mod shared;
mod slot;
pub mod slurm;
mod written;
