//! Counting the trials of a plan that would run, and those that would be reused.

use std::collections::{BTreeMap, HashSet};

use super::reuse::{Precedent, ReusableTrials};
use super::source::Source;
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::evidence::contract::Evidence;
use crate::evidence::files::Files;
use crate::exec::command::Control;
use crate::exec::reuse::{OfferIndex, ReuseTerms, TrialSurroundings};
use crate::exec::runtime::data;
use crate::exec::runtime::toolchain::Toolchain;
use crate::ledger::claim::ClaimId;
use crate::ledger::state::planned_entropy;
use crate::rules::planning;
use crate::view::planned::forecast::Forecast;

pub struct Forecaster<'a> {
    source: &'a Source,
    inputs: &'a Files,
    known_offers: OfferIndex,
    precedents: BTreeMap<Digest, Precedent>,
    /// The trials that earlier claims of the plan would run.
    coming: HashSet<Digest>,
}

impl<'a> Forecaster<'a> {
    /// Each pinned claim's forecast, as if every one of them came to be tried.
    pub fn plan(
        source: &'a Source,
        inputs: &'a Files,
        reusable: ReusableTrials,
        toolchain: &mut Toolchain,
    ) -> Result<Vec<(ClaimId, Forecast)>> {
        let mut forecaster = Self {
            source,
            inputs,
            known_offers: OfferIndex::default(),
            precedents: reusable.precedents,
            coming: Default::default(),
        };
        forecaster.known_offers.add(reusable.offers, None);
        let plan = source.contract.plan();
        let pinned = plan.commits().iter().filter_map(|id| Some((id, plan.pinned(id)?)));
        let pinned = pinned.filter(|(id, _)| source.contract.improve.is_none() || id.as_str() != "root");
        let is_alone = plan.evidence().count() == 1;
        pinned
            .map(|(id, evidence)| Ok((id.clone(), forecaster.attempt(id, evidence, is_alone, toolchain)?)))
            .collect()
    }

    fn attempt(
        &mut self,
        id: &ClaimId,
        evidence: &Evidence,
        is_alone: bool,
        toolchain: &mut Toolchain,
    ) -> Result<Forecast> {
        let mut forecast =
            Forecast { trials: evidence.planned() + evidence.guard_count(), ..Forecast::default() };
        if evidence.trials_of.is_some() {
            return Ok(Forecast { reused: forecast.trials, ..forecast });
        }
        forecast.has_offers = !self.known_offers.is_empty();
        if !evidence.may_reuse() || evidence.setup.is_some() || is_alone && self.known_offers.is_empty() {
            return Ok(forecast);
        }
        let tooling = toolchain.tooling_for(evidence, &evidence.command[0], self.inputs)?;
        // Within one plan the machine is the same for all, so nothing need be read.
        let (packages, data) = match forecast.has_offers {
            true => (
                toolchain.footprints.packages(&tooling.footprint, &Control::default()),
                data::fingerprints(&toolchain.data, &Control::default())?,
            ),
            false => Default::default(),
        };
        let in_templates = self.source.template_names(evidence, self.inputs)?;
        forecast.takes_seed = evidence.draws_seeds(&in_templates);
        let surroundings = TrialSurroundings {
            evidence,
            program: evidence.program(
                &Files::new(),
                if forecast.has_offers { self.inputs } else { const { &Files::new() } },
            ),
            built: None,
            tooling: &tooling,
            sandbox: &toolchain.launcher.executor.name(),
            packages: &packages,
            data: &data,
            takes_seed: forecast.takes_seed,
        };
        let identifier = surroundings.identifier();
        let contract = &self.source.contract;
        let entropy =
            self.source.seed().map_or_else(Digest::random, |seed| Ok(planned_entropy(seed, id, 1)))?;
        let terms = ReuseTerms { evidence, limits: &contract.budget, order: None };
        let mut identities = Vec::new();
        for spec in planning::planned_trials(evidence, entropy) {
            let identity = identifier.identity(&spec);
            let is_reused =
                self.coming.contains(&identity) || self.known_offers.find(identity, &spec, &terms).is_some();
            forecast.reused += u64::from(is_reused);
            identities.push(identity);
        }
        forecast.change = self
            .precedents
            .get(&surroundings.program)
            .and_then(|then| then.change(&tooling, &packages, &data));
        forecast.unseen = packages.unseen.or(tooling.footprint.unseen);
        self.coming.extend(identities);
        Ok(forecast)
    }
}
