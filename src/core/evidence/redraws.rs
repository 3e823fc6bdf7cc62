//! Which trials must find out whether a stage gives other files each time.
//!
//! A stage may draw random numbers with no seed. If it ran only once, a repeat would confirm a lucky result, and many
//! trials would be one observation.

use super::caution::TemplateNames;
use super::contract::Evidence;
use super::groups;
use super::trial::{Role, Spec};

#[derive(Clone, Copy, Debug)]
pub struct Redraws {
    /// The trials of cases from this index on are meant as further observations of the same thing.
    from: u64,
}

impl Redraws {
    /// Nothing where `{seed}` says which commands are random, or where the noise is that of the command's own cost.
    pub fn of(evidence: &Evidence, in_templates: &TemplateNames) -> Option<Self> {
        let is_given = |name: &str| evidence.uses(name) || in_templates.contains(name);
        if evidence.stages.is_empty()
            || is_given("seed")
            || evidence.reads_a_cost()
            || evidence.rule.race().is_some()
        {
            return None;
        }
        let given = Vec::from_iter(evidence.cases.names().into_iter().filter(|name| is_given(name)).cloned());
        let has_like_cases = groups::count(&evidence.cases, &given) < evidence.cases.count();
        let from = match evidence.rule.draws() {
            None if !evidence.ranges.is_empty() => u64::MAX,
            None if !has_like_cases => evidence.guard_count() + evidence.planned(),
            _ => 0,
        };
        Some(Self { from })
    }

    /// What tells the stages of `spec` from those of other trials, unless it shares them in any case.
    pub fn draw(self, spec: &Spec) -> Option<u64> {
        let is_a_repeat = spec.role == Role::Repeat;
        let has_its_own = is_a_repeat || spec.is_of_a_case() && spec.index >= self.from;
        has_its_own.then(|| u64::from(is_a_repeat) << 32 | u64::from(spec.seed))
    }
}
