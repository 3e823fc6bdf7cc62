//! The real runner against a simulated disk, executor and model. A seed replays any failure.

mod bare_ledger;
mod crashes;
mod dice;
mod disk;
mod fuzz;
mod guarantees;
mod improving;
mod noise;
mod order;
mod overlap;
mod properties;
mod revisions;
mod spanning;
mod study;
mod tuning;
mod waiting;
