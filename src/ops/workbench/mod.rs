//! Checks one capability or provider against what Inquest needs, for a report that can be pasted anywhere.

mod capability;
mod checklist;
mod route;

pub use self::checklist::CheckOutcome;
use self::checklist::{CheckResult, Checklist};
use crate::base::error::{Error, Result};
use crate::base::text::clip;
use crate::catalog::Catalog;
use crate::ops::source::Source;
use crate::process::environment::Environment;

/// `name` is a capability, a table such as `model`, or the protocol of one of those.
pub fn check(name: &str, source: &Source, environment: &Environment, live: bool) -> Result<Vec<CheckResult>> {
    let contract = &source.contract;
    let mut checklist = Checklist::default();
    checklist.private.extend(environment.home().map(|home| (home.display().to_string(), "~")));
    let (catalog, broken) =
        Catalog::survey(contract, &source.folder, environment).map_err(|flaw| source.locate(flaw))?;
    if let Some((_, error)) = broken.into_iter().find(|(broken, _)| broken == name) {
        checklist.need::<()>("descriptor", Err(error), |()| String::new());
    } else if let Some(capability) = catalog.capabilities.get(name) {
        checklist.capability(capability, contract, environment);
    } else if let Some((_, route)) =
        contract.routes().find(|(key, route)| [*key, route.provider.name()].contains(&name))
    {
        checklist.route(route, environment, live);
    } else if ["model", "fallback", "reviewer", "openai", "openai-responses", "anthropic"].contains(&name) {
        checklist.add(
            "settings",
            CheckOutcome::Fail,
            "there is no such route; next: give a contract that has it, or --model and --base-url",
        );
    } else {
        let names = catalog.capabilities.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        return Err(Error::input(
            format!("`{}` is no capability or provider", clip(name, 80)),
            format!("use one of {names}, model, fallback, reviewer, openai, openai-responses, anthropic"),
        ));
    }
    Ok(checklist.checks)
}
