//! `run --golden`: runs a seeded plan twice, in two child processes, and compares the runs.

use std::path::Path;
use std::process::{Command, Stdio};

use super::exit::ExitStatus;
use super::invocation::Relaunch;
use super::output;
use crate::audit::golden::{Agreement, compare};
use crate::base::error::{Error, ErrorKind, Result, refuse};
use crate::base::text::count;
use crate::ops::check::check;
use crate::ops::resume::with_flags;
use crate::ops::source::Source;
use crate::store::record::Record;

pub fn main(source: &Source, dir: &Path) -> Result<ExitStatus> {
    if source.contract.seed.is_none() || source.contract.has_free_driver() {
        refuse!(
            "--golden needs a plan with a seed and no model",
            "set `seed` or give --seed, and leave [model] out"
        );
    }
    check(source, &super::process::services())?;
    let dirs = ["first", "second"].map(|name| dir.join(name));
    if dirs.iter().any(|dir| dir.exists()) {
        let dir = dir.display();
        refuse!("{dir} already holds a comparison", "choose another directory for --output");
    }
    for dir in &dirs {
        let again = Relaunch::repeat(source, dir);
        let input = again.input()?;
        let mut words = with_flags(again.words, ["--quiet".into()]);
        words.retain(|word| word != "--golden");
        let mut child = Command::new(std::env::current_exe()?);
        let status = child.args(words).stdin(input).stdout(Stdio::null()).status()?;
        if !ExitStatus::Success.is(status) && !ExitStatus::Unresolved.is(status) {
            return Err(Error::new(
                ErrorKind::Io,
                format!("the run in {} did not reach its end ({status})", dir.display()),
            ));
        }
    }
    let (text, exit) = match compare(&Record::open(&dirs[0])?, &Record::open(&dirs[1])?)? {
        Agreement::Same { steps, digest } => (
            format!("golden: both runs agree at each of {}\nstate {digest}", count(steps, "step")),
            ExitStatus::Success,
        ),
        Agreement::Differs { step, rows: [a, b] } => {
            (format!("golden: step {step} differs\n  first:  {a}\n  second: {b}"), ExitStatus::Failure)
        }
    };
    let _ = output::say(format!(
        "{text}\nrun directories: {} and {}",
        output::path(&dirs[0]),
        output::path(&dirs[1])
    ));
    Ok(exit)
}
