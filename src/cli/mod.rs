//! The command line: a file for each verb.

mod approve;
mod ask;
mod attend;
mod best;
mod cancel;
mod check;
mod cluster_task;
mod dask_worker;
mod directive;
mod doctor;
mod draft;
mod eval;
mod exit;
mod explain;
mod export;
mod extend;
mod flags;
mod fork;
mod generate;
mod golden;
mod help;
mod init;
mod invocation;
mod logs;
mod mcp;
mod mcp_bridge;
mod mirror;
mod output;
mod pause;
mod plot;
mod process;
mod progress;
mod relay;
mod replay;
mod report;
mod resume;
mod run;
mod runs;
mod serve;
mod status;
mod steer;
mod sweep;
mod target_file;
mod trials;
mod try_one;
mod tui;
mod verify;
mod watch;
mod web;
mod workbench;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use self::exit::ExitStatus;
use crate::base::error::Result;

/// Runs research campaigns unattended, and keeps a record from which anyone can recompute the verdict.
#[derive(Parser)]
#[command(
    name = "inquest",
    version,
    max_term_width = 100,
    after_help = "Start with:\n  inquest sweep n=1,2,4 -- python3 model.py {n}\n  inquest init && inquest run"
)]
struct Cli {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Subcommand)]
enum Verb {
    Sweep(sweep::Args),
    Init(init::Args),
    Draft(Box<draft::Args>),
    Check(Box<check::Args>),
    Try(try_one::Args),
    Run(Box<run::Args>),
    Status(status::Args),
    Watch(watch::Args),
    Pause(pause::Args),
    Resume(resume::Args),
    Cancel(cancel::Args),
    Steer(steer::Args),
    Extend(extend::Args),
    Approve(approve::Args),
    Tui(tui::Args),
    Report(report::Args),
    Plot(plot::Args),
    Export(export::Args),
    Web(web::Args),
    Runs(runs::Args),
    Trials(trials::Args),
    Logs(logs::Args),
    Best(best::Args),
    Verify(verify::Args),
    Explain(explain::Args),
    Replay(replay::Args),
    Doctor(Box<doctor::Args>),
    Workbench(Box<workbench::Args>),
    Fork(Box<fork::Args>),
    Ask(Box<ask::Args>),
    Eval(eval::Args),
    Mcp(Box<mcp::Args>),
    Serve(serve::Args),
    McpBridge(mcp_bridge::Args),
    Completions(generate::Completions),
    Man(generate::Man),
    Schema(generate::Schema),
    ClusterTask(cluster_task::Args),
    DaskWorker(dask_worker::Args),
}

fn dispatch(verb: Verb) -> Result<ExitStatus> {
    match verb {
        Verb::Sweep(args) => sweep::main(&args),
        Verb::Init(args) => init::main(&args),
        Verb::Draft(args) => draft::main(&args),
        Verb::Ask(args) => ask::main(&args),
        Verb::Check(args) => check::main(&args),
        Verb::Try(args) => try_one::main(&args),
        Verb::Logs(args) => logs::main(&args),
        Verb::Best(args) => best::main(&args),
        Verb::Extend(args) => extend::main(&args),
        Verb::Approve(args) => approve::main(&args),
        Verb::Run(args) => run::main(&args),
        Verb::Status(args) => status::main(&args),
        Verb::Watch(args) => watch::main(&args),
        Verb::Pause(args) => pause::main(&args),
        Verb::Resume(args) => resume::main(&args),
        Verb::Cancel(args) => cancel::main(&args),
        Verb::Steer(args) => steer::main(&args),
        Verb::Tui(args) => tui::main(&args),
        Verb::Completions(args) => generate::completions(&args, Cli::command()),
        Verb::Man(args) => generate::man(&args, Cli::command()),
        Verb::Schema(args) => generate::schema(&args),
        Verb::Fork(args) => fork::main(&args),
        Verb::Eval(args) => eval::main(&args),
        Verb::Mcp(args) => mcp::main(&args),
        Verb::Serve(args) => serve::main(&args),
        Verb::McpBridge(args) => mcp_bridge::main(&args),
        Verb::Doctor(args) => doctor::main(&args),
        Verb::Workbench(args) => workbench::main(&args),
        Verb::ClusterTask(args) => cluster_task::main(&args),
        Verb::DaskWorker(args) => dask_worker::main(&args),
        Verb::Report(args) => report::main(&args),
        Verb::Plot(args) => plot::main(&args),
        Verb::Export(args) => export::main(&args),
        Verb::Web(args) => web::main(&args),
        Verb::Runs(args) => runs::main(&args),
        Verb::Explain(args) => explain::main(&args),
        Verb::Replay(args) => replay::main(&args),
        Verb::Trials(args) => trials::main(&args),
        Verb::Verify(args) => verify::main(&args),
    }
}

/// The `inquest` program.
pub fn main() -> ExitCode {
    crate::process::lookups::keep_to_built_in_sources();
    let first = std::env::args_os().nth(1);
    if first.is_none_or(|word| ["--help", "-h", "help"].iter().any(|asks| word == *asks)) {
        help::grouped(Cli::command()).get_matches();
    }
    let exit = dispatch(Cli::parse().verb).unwrap_or_else(|error| {
        output::complain(&error);
        ExitStatus::from(error.kind())
    });
    ExitCode::from(exit as u8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_help_lists_every_command_that_is_not_hidden() {
        let help = help::grouped(Cli::command()).render_help().to_string();
        for verb in Cli::command().get_subcommands() {
            assert_eq!(help.contains(&format!("\n  {} ", verb.get_name())), !verb.is_hide_set(), "{help}");
        }
    }
}
