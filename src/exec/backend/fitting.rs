//! The context of one job that is a stage, follows one, or has `inputs` of its own.

use super::job::{Job, JobContext, Layer};
use crate::evidence::files::Layout;
use crate::exec::sandbox::devices;

impl JobContext {
    /// The context of the other arm of a race, with what this one has learned of the machine.
    pub(super) fn of_rival(&self) -> Option<Self> {
        let (_, rival) = self.rival.as_ref()?;
        Some(Self {
            run: self.run.clone(),
            store: self.store.clone(),
            setting: self.setting.clone(),
            stage_settings: self.stage_settings.clone(),
            shown_as: self.shown_as,
            ..Self::clone(rival)
        })
    }

    /// Nothing if this context serves `job` as it is. Files that the job does not see cost it no time.
    pub(super) fn fitted(&self, job: &Job) -> Option<Self> {
        let holding = &job.holding;
        if holding.is_whole() && job.stage.is_none() {
            return None;
        }
        let mut files = holding.select(&self.files, &self.built);
        files.extend(holding.made.clone());
        let layer = |layer: &Layer| Layer {
            folder: layer.folder.clone(),
            files: holding.select(&layer.files, &self.built),
        };
        let layers: Vec<Layer> = self.layers.iter().map(layer).collect();
        let made = holding.layout.as_ref().unwrap_or(&self.layout);
        let names = files.keys().chain(layers.iter().flat_map(|layer| layer.files.keys()));
        let time = |name| {
            made.times.get(name).filter(|_| holding.made.contains_key(name)).or(self.layout.times.get(name))
        };
        let layout = Layout {
            times: names.filter_map(|name| Some((name.clone(), *time(name)?))).collect(),
            folders: &made.folders | &self.layout.folders,
            links: made.links.clone(),
            removed: made.removed.clone(),
        };
        let stage =
            job.stage.as_ref().and_then(|stage| self.stage_settings.get(stage.run.number as usize - 1));
        let mut setting = stage.unwrap_or(&self.setting).clone();
        setting.env.extend(devices::named_in(&self.setting.env));
        if let Some(sight) = &holding.sight {
            setting.readable.retain(|path| !sight.unshown.contains(path));
            setting.readable.extend(sight.shown.iter().cloned());
        }
        let is_the_trial = stage.is_none();
        let mut fitted = Self {
            run: self.run.clone(),
            store: self.store.clone(),
            // An overlay would show all of a layer.
            must_copy: self.must_copy
                || !is_the_trial
                || holding.sight.is_some()
                || !layout.removed.is_empty(),
            files,
            layers,
            built: Default::default(),
            made: holding.made.keys().cloned().collect(),
            layout,
            sealed_at: self.sealed_at,
            is_setup: !is_the_trial,
            output: self.output.clone().filter(|_| is_the_trial),
            keep: self.keep.clone(),
            checkpoints: self.checkpoints.clone(),
            setting,
            stage_settings: Vec::new(),
            templates: Vec::new(),
            shown_as: self.shown_as,
            rival: None,
            judge: self.judge.clone().filter(|_| is_the_trial),
            submitted: self.submitted.clone(),
            sees_hidden: self.sees_hidden,
        };
        let templates = self.templates.iter().filter(|name| fitted.given(name).is_some());
        fitted.templates = templates.cloned().collect();
        Some(fitted)
    }
}
