//! Filling in each evidence contract that has `trials_of`, so that the record holds all that made its trials.

use std::collections::{BTreeMap, BTreeSet};

use super::launch::Contract;
use crate::base::document::{Flaw, flaw};
use crate::base::text::{clip, nearest};
use crate::evidence::contract::Evidence;

impl Contract {
    /// The id of each pinned claim, in the order of [`Self::pinned`].
    fn pinned_ids(&self) -> Vec<String> {
        let further =
            self.claim.iter().filter(|claim| claim.evidence.is_some()).map(|claim| claim.id.to_string());
        self.evidence.iter().map(|_| "root".to_owned()).chain(further).collect()
    }

    /// Doing it twice changes nothing.
    pub fn lend_trials(&mut self) -> Result<(), Flaw> {
        let ids = self.pinned_ids();
        let sources: BTreeMap<&str, &Evidence> =
            ids.iter().map(String::as_str).zip(self.pinned().map(|(_, own)| own)).collect();
        let mut filled = BTreeMap::new();
        let mut costs: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for (key, evidence) in self.pinned() {
            let Some(id) = evidence.trials_of.as_ref().map(|named| named.claim()) else { continue };
            let Some(source) = sources.get(id).filter(|source| !std::ptr::eq(**source, evidence)) else {
                let others = sources.iter().filter(|(_, other)| other.trials_of.is_none()).map(|(id, _)| *id);
                let remedy = nearest(id, others).map_or("give one claim a `command`".to_owned(), |near| {
                    format!("did you mean `{near}`?")
                });
                let id = clip(id, 80);
                flaw!(
                    format!("{key}.trials_of"),
                    "`{id}` is no other claim with evidence in this contract",
                    "{remedy}"
                );
            };
            let whole = evidence.over_trials_of(id, source).map_err(|flaw| flaw.under(&key))?;
            let criteria = whole.criteria();
            let measured = criteria.expanded(criteria.names()).into_iter();
            let measured = measured.filter(|name| criteria.is_cost(name) && criteria.formula(name).is_none());
            costs.entry(id.to_owned()).or_default().extend(measured);
            filled.insert(key, whole);
        }
        for (id, (key, evidence)) in ids.iter().zip(self.pinned_mut()) {
            if let Some(whole) = filled.remove(&key) {
                *evidence = whole;
            }
            // A time cannot be read from a trial's output later, so its own claim must measure it.
            let mut lacking = costs.remove(id).unwrap_or_default();
            lacking.retain(|name| !evidence.criteria().names().contains(&name.as_str()));
            evidence.measure.extend(lacking);
        }
        Ok(())
    }

    /// Refuses `trials_of` that is not filled in, or that waits for a claim which waits for it.
    pub(super) fn validate_lending(&self) -> Result<(), Flaw> {
        if self.pinned().all(|(_, evidence)| evidence.trials_of.is_none()) {
            return Ok(());
        }
        let mut again = self.clone();
        again.lend_trials()?;
        let plan = self.plan();
        let reached: BTreeSet<&str> = plan.commits().iter().map(|id| id.as_str()).collect();
        for (id, ((key, evidence), (_, filled))) in
            self.pinned_ids().iter().zip(self.pinned().zip(again.pinned()))
        {
            let Some(source) = evidence.trials_of.as_ref().map(|named| named.claim()) else { continue };
            let key = format!("{key}.trials_of");
            if evidence != filled {
                flaw!(
                    key,
                    "this evidence does not have the trials of `{source}`",
                    "write trials_of = \"{source}\", and launch it anew"
                );
            }
            if !reached.contains(id.as_str()) {
                flaw!(
                    key,
                    "`{id}` waits for the trials of `{source}`, which cannot run before `{id}` is decided",
                    "give `{id}` the command and the cases, and `{source}` the `trials_of`"
                );
            }
        }
        Ok(())
    }
}
