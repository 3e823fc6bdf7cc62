//! What can be wrong with the keys that tie trials together: `arms`, `by`, `calibration` and `measure`.

use super::cases::Cases;
use super::contract::Evidence;
use super::{groups, measured};
use crate::base::document::{Flaw, flaw};
use crate::base::limits::{ARMS, BY_NAMES, CALIBRATIONS, CHECKS, GROUPS, ID_BYTES, MEASURE_NAMES};
use crate::base::text::{clip, is_plain_name, nearest};

impl Evidence {
    pub(super) fn validate_arms(&self) -> Result<(), Flaw> {
        let Some((first, values)) = self.arms.iter().next() else { return Ok(()) };
        if !(2..=ARMS).contains(&self.arms.len()) {
            flaw!(
                "arms",
                "a trial has from 2 to {ARMS} arms",
                "name each, as in arms = {{ new = {{ ... }}, old = {{ ... }} }}"
            );
        }
        for (arm, own) in &self.arms {
            let key = format!("arms.{arm}");
            if !is_plain_name(arm) {
                flaw!(
                    key,
                    "`{arm}` cannot be an arm's name",
                    "use up to {ID_BYTES} letters, digits, `_` and `-`"
                );
            }
            let lacks = |name: &&String| {
                own.contains_key(*name) != values.contains_key(*name) && !self.is_a_commit(name)
            };
            if let Some(name) = own.keys().chain(values.keys()).find(lacks) {
                flaw!(
                    key,
                    "only one of the arms `{first}` and `{arm}` has `{name}`",
                    "give each arm a value for it"
                );
            }
        }
        let parameters: std::collections::BTreeSet<&String> = self.parameters().collect();
        let is_shared =
            |name: &&String| *name == "seed" || parameters.contains(name) && !self.is_a_commit(name);
        if let Some(name) = values.keys().find(is_shared) {
            flaw!(
                "arms",
                "the arms of a trial share its case and its seed, so they cannot set `{name}`",
                "keep it in either `arms` or `cases`"
            );
        }
        let criteria = self.criteria();
        if self.validate_derived().is_err() {
            return Ok(());
        }
        let checked: Vec<&str> = criteria.names().into_iter().chain(self.calibrated_names()).collect();
        let is_of_the_case = |name: &str| {
            self.has_parameter(name) && (criteria.takes_from_the_case(name) || !checked.contains(&name))
        };
        let lacks_an_arm = |name: &str| {
            criteria.arm(name).is_none() && criteria.formula(name).is_none() && !is_of_the_case(name)
        };
        let needs_one = |name: &&&str| criteria.expanded([**name]).iter().any(|own| lacks_an_arm(own));
        if let Some(&name) = checked.iter().find(needs_one) {
            let (arm, bare) = name.split_once('.').unwrap_or(("", name));
            let meant = nearest(arm, self.arms.keys().map(String::as_str)).filter(|_| !arm.is_empty());
            let example = meant.map_or(format!("{first}.{name}"), |meant| format!("{meant}.{bare}"));
            flaw!(
                "arms",
                "the metric `{name}` does not say whose it is",
                "put an arm's name in front, as in `{example}`"
            );
        }
        Ok(())
    }

    pub(super) fn validate_calibration(&self) -> Result<(), Flaw> {
        if self.calibration.len() > CALIBRATIONS {
            flaw!(
                "calibration",
                "there are more than {CALIBRATIONS} calibrations",
                "make the others a validation claim"
            );
        }
        for (position, calibration) in self.calibration.iter().enumerate() {
            let key = format!("calibration.{position}.expect");
            if !(1..=CHECKS).contains(&calibration.expect.len()) {
                flaw!(
                    key,
                    "a calibration needs from 1 to {CHECKS} checks",
                    "say in `expect` what its case is known to give"
                );
            }
            for (at, check) in calibration.expect.iter().enumerate() {
                check.validate().map_err(|flaw| flaw.under(&format!("{key}.{at}")))?;
                if let Some(name) = check
                    .names()
                    .find(|name| self.quantities.contains_key(*name) && !self.criteria().reads(name))
                {
                    flaw!(
                        key,
                        "a calibration is one trial, so it cannot check the quantity `{name}`",
                        "check a metric that the program prints"
                    );
                }
            }
        }
        Ok(())
    }

    pub(super) fn validate_by(&self) -> Result<(), Flaw> {
        let by = self.rule.by();
        if by.len() > BY_NAMES {
            flaw!(
                "rule.by",
                "`by` has more than {BY_NAMES} names",
                "split by fewer parameters, each named once"
            );
        }
        for name in by {
            let is_in_all = match &self.cases {
                Cases::List(cases) => cases.iter().all(|case| case.contains_key(name)),
                cases => cases.names().contains(name),
            };
            if !is_in_all {
                let near = nearest(name, self.cases.names().into_iter().map(String::as_str));
                let remedy = near
                    .filter(|near| near != name)
                    .map_or("list its values in `cases`".to_owned(), |near| {
                        format!("did you mean `{near}`?")
                    });
                let name = clip(name, 80);
                flaw!("rule.by", "`by` names `{name}`, which is not a parameter of every case", "{remedy}");
            }
        }
        let count = groups::count(&self.cases, by);
        if count > GROUPS as u64 {
            flaw!(
                "rule.by",
                "`by` makes {count} groups, and the limit is {GROUPS}",
                "split by fewer parameters"
            );
        }
        Ok(())
    }

    pub(super) fn validate_measure(&self) -> Result<(), Flaw> {
        if self.measure.len() > MEASURE_NAMES {
            flaw!("measure", "`measure` has more than {MEASURE_NAMES} names", "name each metric once");
        }
        let criteria = self.criteria();
        if let Some(name) = self.measure.iter().find(|name| !measured::is_cost(criteria.bare(name))) {
            flaw!(
                "measure",
                "Inquest does not measure `{name}`",
                "name `@seconds`, `@cpu_seconds` or `@memory_bytes`"
            );
        }
        Ok(())
    }
}
