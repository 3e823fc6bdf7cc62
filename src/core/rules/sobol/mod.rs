//! Sobol's indices, from a polynomial surrogate and from what it misses: the parts of the rule `sensitivity`.

pub mod basis;
pub mod indices;
pub mod surrogate;
