//! Finding the commits that an evidence contract names, so that the record holds their hashes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::base::document::Flaw;
use crate::base::error::{Result, refuse};
use crate::base::json::unquoted;
use crate::base::limits::{COMMITS, SUBJECT_BYTES};
use crate::base::path::RelPath;
use crate::base::text::clip;
use crate::contract::Contract;
use crate::evidence::contract::Commits;
use crate::evidence::contract::Evidence;
use crate::evidence::files::Files;
use crate::exec::git::{GitCommit, Repository};

fn in_range(repository: &Repository, range: &str) -> Result<Vec<GitCommit>> {
    let Some((from, to)) =
        range.split_once("..").filter(|(from, to)| !from.is_empty() && !to.starts_with('.'))
    else {
        let range = clip(range, 80);
        refuse!("`{range}` is no range of commits", "write it like \"v1.0..HEAD\", or give a list");
    };
    let to = if to.is_empty() { "HEAD" } else { to };
    let first = repository.commit(from)?;
    let later = repository.commits_after(&first.hash, &repository.commit(to)?.hash, COMMITS)?;
    if later.is_empty() {
        refuse!(
            "`{to}` does not descend from `{from}`",
            "put the older commit first; `git merge-base` names a common one"
        );
    }
    Ok([first].into_iter().chain(later).collect())
}

fn listed(repository: &Repository, commits: Option<&Commits>) -> Result<Vec<GitCommit>> {
    let mut found = match commits {
        Some(Commits::Range(range)) => in_range(repository, range)?,
        Some(Commits::List(names)) => {
            names.iter().take(COMMITS + 1).map(|name| repository.commit(name)).collect::<Result<_>>()?
        }
        Some(Commits::Found { .. }) | None => Vec::new(),
    };
    if found.len() > COMMITS {
        refuse!(
            "there are more than {COMMITS} commits",
            "search a list of tags first, and then between two of them"
        );
    }
    let mut seen = BTreeSet::new();
    found.retain(|commit| seen.insert(commit.hash.clone()));
    Ok(found)
}

/// Turns a list from the newest, as `git log` gives it, and refuses one that is in neither order.
fn put_in_order(repository: &Repository, commits: &mut [GitCommit]) -> Result<()> {
    let goes_back = |commits: &[GitCommit]| {
        commits.windows(2).position(|pair| repository.is_ancestor(&pair[1], &pair[0]))
    };
    let Some(at) = goes_back(commits) else { return Ok(()) };
    let number = at + 2;
    commits.reverse();
    if goes_back(commits).is_some() {
        refuse!(
            "the commit at position {number} is older than the one before it",
            "list them from the oldest to the newest"
        );
    }
    Ok(())
}

/// Puts hashes in place of all that names a commit in `evidence`. `folder` is that of its contract.
pub fn fill_in(evidence: &mut Evidence, folder: &Path) -> Result<(), Flaw> {
    let is_written = matches!(evidence.commits, Some(Commits::Range(_) | Commits::List(_)));
    if !is_written && (evidence.commits.is_some() || !evidence.compares_commits()) {
        return Ok(());
    }
    let key = if is_written { "commits" } else { "arms" };
    let repository = Repository::around(folder);
    let mut found = listed(&repository, evidence.commits.as_ref()).map_err(Flaw::at(key))?;
    if matches!(evidence.commits, Some(Commits::List(_)))
        && evidence.rule.conditions().is_some_and(|checks| !checks.is_empty())
    {
        put_in_order(&repository, &mut found).map_err(Flaw::at(key))?;
    }
    let hashes = Vec::from_iter(found.iter().map(|commit| commit.hash.clone()));
    for value in evidence.named_commits() {
        let name = unquoted(value);
        let commit = repository.commit(&name).map_err(Flaw::at(key))?;
        *value = commit.hash.as_str().into();
        found.push(commit);
    }
    let subject = |commit: GitCommit| (commit.hash, clip(&commit.subject, SUBJECT_BYTES).into_owned());
    evidence.set_commits(&hashes, BTreeMap::from_iter(found.into_iter().map(subject)))
}

pub fn are_used_by(contract: &Contract) -> bool {
    contract.pinned().any(|(_, evidence)| evidence.commits.is_some())
}

/// Those of `inputs` that each commit replaces. One that is reached through a tracked link is among them.
pub fn tracked_inputs(contract: &Contract, folder: &Path, inputs: &Files) -> Result<BTreeSet<RelPath>> {
    if !are_used_by(contract) {
        return Ok(BTreeSet::new());
    }
    let tracked = Repository::around(folder).tracked()?;
    let is_tracked = |name: &RelPath| {
        let above = name
            .as_str()
            .match_indices('/')
            .filter_map(|(at, _)| RelPath::try_from(name.as_str()[..at].to_owned()).ok());
        above.chain([name.clone()]).any(|own| tracked.contains(&own))
    };
    let replaced =
        BTreeSet::from_iter(inputs.keys().filter(|name| is_tracked(name) && !contract.hides(name)).cloned());
    if replaced.is_empty() {
        refuse!(
            "git tracks none of the inputs, so every commit would run alike",
            "write inputs = [\".\"], or list the program's files there"
        );
    }
    Ok(replaced)
}
