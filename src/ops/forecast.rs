//! Counting the trials of a plan that would run, and those that would be reused.

use std::collections::{BTreeMap, HashSet};

use super::reuse::{Precedent, ReusableTrials};
use super::source::Source;
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::path::RelPath;
use crate::evidence::contract::Evidence;
use crate::evidence::files::{FileRef, Files};
use crate::evidence::stages::StageRun;
use crate::exec::command::Control;
use crate::exec::pipeline::{self, Need, Pipeline, StageResults};
use crate::exec::reuse::{OfferIndex, ReuseTerms};
use crate::exec::runtime::data;
use crate::exec::runtime::grants::Grant;
use crate::exec::runtime::toolchain::Toolchain;
use crate::exec::visibility::{Identifying, Surveyor};
use crate::ledger::claim::ClaimId;
use crate::ledger::event::Built;
use crate::ledger::state::planned_entropy;
use crate::rules::planning;
use crate::view::planned::forecast::Forecast;

pub struct Forecaster<'a> {
    source: &'a Source,
    inputs: &'a Files,
    seed: Option<u64>,
    known_offers: OfferIndex,
    precedents: BTreeMap<Digest, Precedent>,
    /// The trials, setups and stages that earlier claims of the plan would run.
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
            seed: source.seed().or(reusable.seed),
            known_offers: OfferIndex::of(reusable.offers),
            precedents: reusable.precedents,
            coming: Default::default(),
        };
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
        let contract = &self.source.contract;
        forecast.is_connected = !contract.execution.connect.is_empty();
        let in_templates = self.source.template_names(evidence, self.inputs)?;
        forecast.takes_seed = evidence.draws_seeds(&in_templates);
        let may_reuse = evidence.may_reuse(forecast.takes_seed) && !forecast.is_connected;
        // Which trials run is not known beforehand, and nor are the files of a commit.
        if evidence.rule.chooses() || evidence.commits.is_some() {
            return Ok(forecast);
        }
        if !evidence.builds() && (!may_reuse || is_alone && !forecast.has_offers) {
            return Ok(forecast);
        }
        let control = Control::default();
        let machine = toolchain.machine();
        let grant =
            Grant { evidence, is_pinned: true, budget: &contract.budget, folder: &self.source.folder };
        let mut tooling = toolchain.trial_tooling(evidence, self.inputs, self.inputs, true)?;
        toolchain.grant(&mut tooling, &grant);
        // Within one plan the machine is the same for all, so nothing need be read.
        let data = forecast.has_offers.then(|| data::fingerprints(&machine.data, &control)).transpose()?;
        let folder = &self.source.folder;
        let read = |name: &RelPath, _: &FileRef| std::fs::read(folder.join(name.as_str())).ok();
        let salt = forecast.is_connected.then(|| Digest::of(id.as_str()));
        let identifying = data.as_ref().map(|data| Identifying { data, read: &read, salt });
        let terms = ReuseTerms { evidence, limits: &contract.budget, order: None };
        let mut built = None;
        if let Some(words) = &evidence.setup {
            let mut own = toolchain.tooling_for(evidence, &words[0], self.inputs)?;
            toolchain.grant(&mut own, &grant);
            let mut surveyor = Surveyor::new(&machine, identifying, self.inputs, &own.setting, &control);
            let identity = pipeline::identity_of_setup(
                evidence,
                &own,
                &toolchain.setup_job(&own, evidence),
                &mut surveyor,
            );
            let (content, is_reused) = self.build(identity, None, &terms);
            forecast.builds.push(("the setup".to_owned(), [1, is_reused.into()]));
            built = Some(content);
        }
        let mut surveyor = Surveyor::new(&machine, identifying, self.inputs, &tooling.setting, &control);
        let pipeline = Pipeline::new(evidence, &tooling, &in_templates, built, &mut surveyor);
        let entropy = self.seed.map_or_else(Digest::random, |seed| Ok(planned_entropy(seed, id, 1)))?;
        let mut counts = vec![[0, 0]; evidence.stages.len()];
        let mut stages = StageResults::default();
        let mut identities = Vec::new();
        for spec in planning::planned_trials(evidence, entropy) {
            let identity = loop {
                match pipeline.need(&spec, &stages) {
                    Need::Stage(label, _) => {
                        let (content, is_reused) = self.build(label.identity, Some(&label.run), &terms);
                        let [all, reused] = &mut counts[label.run.number as usize - 1];
                        *all += 1;
                        *reused += u64::from(is_reused);
                        // A stage that has yet to run twice is taken to give the same files.
                        let content =
                            stages.first_content(&label.run).filter(|_| !is_reused).unwrap_or(content);
                        stages.add_as(content, Built { stage: Some(label.run), ..Built::default() });
                    }
                    Need::Command(identity, _) => break Some(identity).filter(|_| may_reuse),
                    Need::Checkout(_) | Need::Failed(_) => break None,
                }
            };
            let is_known = |own: &Digest| {
                self.coming.contains(own) || self.known_offers.find(*own, &spec, &terms).is_some()
            };
            forecast.reused += u64::from(identity.as_ref().is_some_and(is_known));
            identities.extend(identity);
        }
        forecast.builds.extend((1..).zip(counts).map(|(number, counts)| (format!("stage {number}"), counts)));
        let precedent =
            self.precedents.get(&evidence.program(&Files::new(), self.inputs)).filter(|_| may_reuse);
        forecast.change = precedent
            .zip(data.as_ref())
            .and_then(|(then, data)| then.change(&tooling, &pipeline.packages, data));
        forecast.unseen = pipeline.packages.unseen.or(tooling.footprint.unseen);
        self.coming.extend(identities);
        Ok(forecast)
    }

    /// What a setup or a stage would leave, and whether it would be reused. The files of one that has yet to run are
    /// taken to be like no others.
    fn build(&mut self, identity: Digest, stage: Option<&StageRun>, terms: &ReuseTerms) -> (Digest, bool) {
        match self.known_offers.find_build(identity, stage, terms) {
            Some(offer) => (pipeline::content(&offer.built), true),
            None => (identity, !self.coming.insert(identity)),
        }
    }
}
