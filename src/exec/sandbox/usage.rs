//! Measuring what a command's whole tree uses.

use std::fs;
use std::path::Path;

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::base::limits::PROCESSES;
use crate::process::identity::{stat, ticks_a_second};
use crate::store::tree;

/// The processes below `root`, up to a few more than the limit.
pub fn descendants(root: u32) -> Vec<u32> {
    // Most kernels list a task's children. Elsewhere the whole process table has to be read.
    let table = (!Path::new("/proc/thread-self/children").exists())
        .then(System::new)
        .and_then(Result::ok)
        .map(|mut system| {
            let _ = system.refresh_processes_specifics(
                ProcessesToUpdate::All,
                true,
                ProcessRefreshKind::nothing().without_tasks(),
            );
            system
        });
    let mut found = vec![root];
    let mut next = 0;
    while let Some(&parent) = found.get(next).filter(|_| found.len() <= PROCESSES + 1) {
        next += 1;
        if let Some(table) = &table {
            let children = table
                .processes()
                .values()
                .filter(|process| process.parent().is_some_and(|pid| pid.as_u32() == parent));
            found.extend(children.map(|process| process.pid().as_u32()));
            continue;
        }
        for task in fs::read_dir(format!("/proc/{parent}/task")).into_iter().flatten().flatten() {
            let children = fs::read_to_string(task.path().join("children")).unwrap_or_default();
            found.extend(children.split_whitespace().filter_map(|pid| pid.parse::<u32>().ok()));
        }
    }
    found.split_off(1)
}

fn resident_bytes(pid: u32) -> u64 {
    let page = nix::unistd::sysconf(nix::unistd::SysconfVar::PAGE_SIZE).ok().flatten().unwrap_or(4096) as u64;
    stat(pid).and_then(|fields| fields.get(21)?.parse::<u64>().ok()).unwrap_or(0) * page
}

/// The first number after `key` in a line of `/proc`, which counts kibibytes.
fn bytes_in(line: &str, key: &str) -> Option<u64> {
    Some(line.strip_prefix(key)?.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}

/// This process's share of the pages that no file has. A named file in shared memory is counted by its size.
fn held_bytes(pid: u32) -> Option<u64> {
    let maps = fs::read(format!("/proc/{pid}/smaps")).ok()?;
    let mut held = 0;
    let mut share = 0;
    let mut is_nameless = false;
    for line in String::from_utf8_lossy(&maps).lines() {
        if line.starts_with(|c: char| c.is_ascii_digit() || c.is_ascii_lowercase()) {
            is_nameless = line.ends_with("(deleted)")
                && line.split(' ').nth(1).is_some_and(|rights| rights.ends_with('s'));
        }
        share = bytes_in(line, "Pss:").unwrap_or(share);
        held +=
            bytes_in(line, "Anonymous:").map_or(0, |own| if is_nameless { share } else { own.min(share) });
    }
    Some(held)
}

/// The memory of `processes`. Past `limit` it is counted closely, which is slower: each page once, and no mapped file.
pub fn memory(processes: &[u32], limit: u64) -> u64 {
    match processes.iter().map(|pid| resident_bytes(*pid)).sum() {
        resident if resident <= limit => resident,
        _ => processes.iter().map(|pid| held_bytes(*pid).unwrap_or_else(|| resident_bytes(*pid))).sum(),
    }
}

/// The most that one process has had resident.
pub fn peak_bytes(pid: u32) -> u64 {
    let status = fs::read(format!("/proc/{pid}/status")).unwrap_or_default();
    String::from_utf8_lossy(&status).lines().find_map(|line| bytes_in(line, "VmHWM:")).unwrap_or(0)
}

/// The processor time of `processes` and of the children that they have waited for.
pub fn cpu_seconds(processes: &[u32]) -> f64 {
    let fields =
        processes.iter().filter_map(|pid| stat(*pid)).flat_map(|fields| fields.into_iter().skip(11).take(4));
    fields.filter_map(|ticks| ticks.parse::<u64>().ok()).sum::<u64>() as f64 / ticks_a_second() as f64
}

/// What is in a folder.
#[derive(Clone, Copy, Default)]
pub struct Stored {
    pub bytes: u64,
    pub largest: u64,
    pub too_many: bool,
}

pub fn stored(folder: &Path) -> Stored {
    let mut stored = Stored::default();
    let complete = tree::walk(folder, |_, file| {
        stored.bytes = stored.bytes.saturating_add(file.len());
        stored.largest = stored.largest.max(file.len());
    });
    Stored { too_many: !complete, ..stored }
}
