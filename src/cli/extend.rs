//! `extend`: adds to the budget of a campaign.

use super::directive::give;
use super::exit::ExitStatus;
use super::invocation::RunDirectory;
use crate::base::error::Result;
use crate::base::units::{Size, Span};
use crate::ops::directive::{Amounts, Directive, parse_cost, parse_count, parse_size, parse_span};

/// Add to a campaign's budget, also once it is spent; it is recorded, and a live runner takes it up
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  inquest extend artifacts/study --wall 2h",
    group = clap::ArgGroup::new("amount").required(true).multiple(true)
)]
pub struct Args {
    #[command(flatten)]
    dir: RunDirectory,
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
    /// A higher time limit for one trial; the trials that hit the old one run again
    #[arg(long, value_name = "DURATION", group = "amount", value_parser = parse_span)]
    command: Option<Span>,
    /// A higher memory limit for one trial, such as 16GiB; likewise
    #[arg(long, value_name = "SIZE", group = "amount", value_parser = parse_size)]
    memory: Option<Size>,
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    let dir = args.dir.find()?;
    let Args { wall, actions, tokens, cost, command, memory, .. } = *args;
    give(Directive::extend(Amounts { wall, actions, tokens, cost, command, memory }), &dir)
}
