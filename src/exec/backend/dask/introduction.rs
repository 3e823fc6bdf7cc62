//! Making a worker ready to be asked for anything, and telling how the workers stand.

use std::collections::BTreeMap;

use super::access::Access;
use super::bridge::{Bridge, Description, Order, failure};
use super::frames;
use super::messages::Request;
use crate::base::error::Result;
use crate::base::limits::dask::FIRST_ANSWER;
use crate::base::text::clip;
use crate::ledger::cluster::HostStanding;

pub fn describe(bridge: &Bridge, worker: &str) -> Result<Description> {
    let reply = bridge.ask(bridge.new_id(), &Order::Describe { worker }, &[], Some(FIRST_ANSWER))?;
    Ok(frames::unpack(reply.body)?.0)
}

/// Starts the node of the `worker` that is `found`. `own` is the bridge's machine.
pub fn start_node(
    bridge: &Bridge,
    access: &Access,
    worker: &str,
    found: &Description,
    own: &Description,
) -> Result<()> {
    let series = |version: &str| Vec::from_iter(version.split('.').take(2)).join(".");
    if found.platform != own.platform {
        return Err(failure(format!("its architecture is {}, and not {}", found.platform, own.platform)));
    }
    if series(&found.python) != series(&own.python) {
        return Err(failure(format!(
            "Dask runs under Python {} there, and under {} here",
            found.python, own.python
        )));
    }
    if !access.may_send_to(worker) {
        return Err(failure("it has no TLS, which `secrets` need"));
    }
    bridge.ask(bridge.new_id(), &Order::Start { worker, host: &found.host }, &[], None)?;
    bridge.call(worker, &Request::Greet(access.greeting.clone()), &[]).map(|((), _)| ())
}

/// Sums up `workers`, each with its host and its slots or its problem, and the hosts that are `absent`.
pub fn standings<'a>(
    workers: impl Iterator<Item = (&'a str, Result<u64, String>)>,
    absent: &BTreeMap<String, Option<String>>,
) -> Vec<HostStanding> {
    let mut sums: BTreeMap<(String, Option<String>), (u64, u64)> = BTreeMap::new();
    for (host, standing) in workers {
        let problem = standing.as_ref().err().map(|problem| clip(problem, 600).into_owned());
        let (workers, slots) = sums.entry((clip(host, 255).into_owned(), problem)).or_default();
        *workers += 1;
        *slots = slots.saturating_add(standing.unwrap_or(0));
    }
    let failed = absent.iter().filter(|(_, cause)| cause.is_some());
    sums.extend(failed.map(|(host, cause)| ((host.clone(), cause.clone()), (0, 0))));
    let standing = |((host, problem), (workers, slots))| HostStanding { host, workers, slots, problem };
    sums.into_iter().map(standing).collect()
}

/// Why the first few of `hosts` get no trials.
pub fn problems(hosts: &[HostStanding]) -> String {
    let named = hosts.iter().filter_map(|host| Some(format!("on {}, {}", host.host, host.problem.as_ref()?)));
    Vec::from_iter(named.take(3)).join("; ")
}
