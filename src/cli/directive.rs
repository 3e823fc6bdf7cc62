//! What `pause`, `cancel`, `steer`, `extend` and `approve` share.

use std::path::Path;

use super::exit::ExitStatus;
use super::{output, process};
use crate::base::error::Result;
use crate::ops::directive::Directive;

/// Carries it out on the campaign in `dir`, and prints what came of it.
pub fn give(directive: Directive, dir: &Path) -> Result<ExitStatus> {
    let receipt = directive.give(dir, &process::services())?;
    if let Some(warning) = &receipt.warning {
        output::warn(warning);
    }
    output::say(receipt.lines.join("\n"))?;
    Ok(if receipt.is_incomplete { ExitStatus::Resumable } else { ExitStatus::Success })
}
