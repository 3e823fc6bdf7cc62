//! Seeing a review through. Each answer is a row, so a pause or a crash loses at most one question.

use super::Runner;
use crate::base::error::Error;
use crate::ledger::event::{ReviewPlanned, Reviewed};
use crate::provider::call::{BYTES_PER_TOKEN, Routes};
use crate::review::{self, Dossier, planner};
use crate::store::host::{Flow, Host};

/// Room in a request for the prompt, the skill and the question.
const OVERHEAD: usize = 3000;

impl Runner {
    pub(super) fn review(&mut self) -> Flow<()> {
        let missing = || Error::damaged("the attempt awaits a review, and the launch has no reviewer");
        let mut routes = Routes::new(&["reviewer"], &self.equipment.providers).ok_or_else(missing)?;
        let (attempt, room) =
            (self.attempt()?, ((routes.prompt_tokens() * BYTES_PER_TOKEN) as usize).saturating_sub(OVERHEAD));
        let claim = self.state().claim(&attempt.claim).ok_or_else(missing)?;
        let dossier = Dossier::compile(self.record(), self.state(), claim, attempt, room)?;
        if attempt.card.is_none() {
            let plan = planner::plan(claim, &attempt.evidence)?;
            self.session.record(ReviewPlanned { plan }.into())?;
        }
        while let Some(card) = self.attempt()?.card.clone() {
            let Some((choice, question, unusable)) = card.next() else {
                return self.session.record(Reviewed { ruling: card.aggregate() }.into());
            };
            self.session.boundary()?;
            self.session.admit_tokens()?;
            let fault = unusable.last().map(|answer| answer.reason.as_str());
            let answered = review::ask(&mut self.session, &mut routes, &dossier, choice, question, fault)?;
            self.session.record(answered.into())?;
        }
        Ok(())
    }
}
