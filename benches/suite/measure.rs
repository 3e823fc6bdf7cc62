//! Running the program, and printing a figure beside its target.

use std::path::Path;
use std::process::{Command, Stdio};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub fn inquest(dir: &Path, words: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_inquest"));
    command.args(words).current_dir(dir).stdin(Stdio::null()).stdout(Stdio::null());
    command
}

/// Runs `command`, which must exit with `code`.
pub fn expect(command: &mut Command, code: i32) -> Result<()> {
    let status = command.status()?;
    if status.code() == Some(code) { Ok(()) } else { Err(format!("{command:?} ended with {status}").into()) }
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

pub fn report(work: &str, measured: &str, target: &str, is_met: bool) {
    println!("{:6} {work}: {measured}; target: {target}", if is_met { "met" } else { "MISSED" });
}

pub fn seconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = std::time::Instant::now();
    work().map(|()| start.elapsed().as_secs_f64())
}
