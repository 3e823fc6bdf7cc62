//! `extend`: adds to the budget of a campaign that has not ended.

use std::path::PathBuf;

use super::directive::give;
use super::exit::ExitStatus;
use crate::base::error::Result;
use crate::base::units::Span;
use crate::ops::directive::{Directive, parse_cost, parse_count, parse_span};

/// Add to the budget of a campaign that has not ended; it is recorded, and a live runner takes it up
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  inquest extend artifacts/study --wall 2h",
    group = clap::ArgGroup::new("amount").required(true).multiple(true)
)]
pub struct Args {
    /// The run directory
    dir: PathBuf,
    /// More active time, such as 2h
    #[arg(long, value_name = "DURATION", group = "amount", value_parser = parse_span)]
    wall: Option<Span>,
    /// More actions
    #[arg(long, value_name = "N", group = "amount", value_parser = parse_count)]
    actions: Option<u64>,
    /// More tokens
    #[arg(long, value_name = "N", group = "amount", value_parser = parse_count)]
    tokens: Option<u64>,
    /// More cost, where the budget has one
    #[arg(long, value_name = "X", group = "amount", value_parser = parse_cost)]
    cost: Option<f64>,
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    give(Directive::extend(args.wall, args.actions, args.tokens, args.cost), &args.dir)
}
