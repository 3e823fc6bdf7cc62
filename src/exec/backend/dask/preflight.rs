//! Trying each worker of a cluster, with no trial run.

use std::sync::Arc;

use super::access::Access;
use super::bridge::{BridgeEvent, Workers, failure};
use super::introduction;
use super::messages::{Fitness, Request};
use crate::base::error::{Result, refuse};
use crate::base::limits::dask::PATIENCE;
use crate::ledger::cluster::HostStanding;

pub use super::bridge::Connection;
pub use super::messages::Requirements;

/// The workers, once each of the `hosts` has joined or failed.
fn workers(connection: &Connection) -> Result<Workers> {
    loop {
        match connection.events.recv_timeout(PATIENCE) {
            Ok(BridgeEvent::Workers(workers)) if workers.absent.values().all(Option::is_some) => {
                return Ok(workers);
            }
            Ok(BridgeEvent::Failed { cause }) => {
                return Err(failure(format!("Dask is out of reach: {cause}")));
            }
            Ok(_) => {}
            Err(_) => return Err(failure("Dask has not listed its workers")),
        }
    }
}

/// How each machine stands. A cluster that has workers must have one that is fit.
pub fn examine(
    access: &Access,
    connection: &Connection,
    requirements: Requirements,
) -> Result<Vec<HostStanding>> {
    let Workers { threads, absent } = workers(connection)?;
    let request = Request::Examine(Arc::new(requirements));
    let Connection { bridge, own, .. } = connection;
    let examine = |address: &String, threads: u64| {
        let mut host = address.clone();
        let slots = introduction::describe(bridge, address).and_then(|found| {
            host.clone_from(&found.host);
            introduction::start_node(bridge, access, address, &found, own)?;
            let (fitness, _): (Fitness, _) = bridge.call(address, &request, &[])?;
            Ok(threads.min(fitness.most.unwrap_or(u64::MAX)))
        });
        (host, slots.map_err(|problem| problem.to_string()))
    };
    let found = std::thread::scope(|scope| -> Result<Vec<_>> {
        let start = |(address, threads): (_, &u64)| {
            let threads = *threads;
            std::thread::Builder::new().spawn_scoped(scope, move || examine(address, threads))
        };
        let running = threads.iter().map(start).collect::<Result<Vec<_>, _>>()?;
        Ok(running.into_iter().filter_map(|thread| thread.join().ok()).collect())
    })?;
    let hosts =
        introduction::standings(found.iter().map(|(host, slots)| (host.as_str(), slots.clone())), &absent);
    if !hosts.is_empty() && hosts.iter().all(|host| host.problem.is_some()) {
        let problems = introduction::problems(&hosts);
        refuse!(
            "no worker can run the trials: {problems}",
            "mend that; a worker needs this machine's programs, packages and data, at the same paths"
        );
    }
    Ok(hosts)
}
