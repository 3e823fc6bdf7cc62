//! What can be wrong with the keys that say how a result is read: `reduce`, `ignore_lines`, `on_failure` and `derived`.

use super::contract::{Evidence, OnFailure};
use super::formula::Formula;
use super::measured;
use super::reading::pattern;
use crate::base::document::{Flaw, flaw};
use crate::base::limits::{ALL_COMPILED_BYTES, DERIVED, ID_BYTES, IGNORED_LINES, PATTERNS};
use crate::base::text::{clip, is_plain_name};

impl Evidence {
    pub(super) fn validate_reduce(&self) -> Result<(), Flaw> {
        if self.reduce.len() > PATTERNS {
            flaw!("reduce", "`reduce` has more than {PATTERNS} names", "keep those that the checks need");
        }
        let criteria = self.criteria();
        for name in self.reduce.keys() {
            let key = format!("reduce.{name}");
            if measured::is_measured(name) || self.derived.contains_key(name) {
                flaw!(
                    key,
                    "no record holds `{name}`, so there is nothing to reduce",
                    "name a printed metric"
                );
            }
            let bare = criteria.bare(name);
            if bare != name {
                flaw!(key, "`reduce` holds for every arm", "write `{bare}` in place of `{name}`");
            }
        }
        Ok(())
    }

    pub(super) fn validate_ignore_lines(&self) -> Result<(), Flaw> {
        let bytes = || self.ignore_lines.iter().map(|source| pattern::estimated_bytes(source)).sum::<usize>();
        if self.ignore_lines.len() > IGNORED_LINES || bytes() > ALL_COMPILED_BYTES {
            flaw!(
                "ignore_lines",
                "`ignore_lines` has more than {IGNORED_LINES} regexes, or they are too large together",
                "let one short regex stand for many lines"
            );
        }
        for (position, source) in self.ignore_lines.iter().enumerate() {
            if let Err(bad) = pattern::plain(source) {
                flaw!(
                    format!("ignore_lines.{position}"),
                    "this regex of `ignore_lines` cannot be used: {bad}",
                    r"write some words of the line in single quotes, with a \ before each of ( ) [ ] * + ?"
                );
            }
        }
        Ok(())
    }

    pub(super) fn validate_on_failure(&self) -> Result<(), Flaw> {
        if self.on_failure == Some(OnFailure::Violation) && self.rule.needs_numbers() {
            flaw!(
                "on_failure",
                "this rule needs a number from every trial, and a trial that fails has none",
                "remove `on_failure`, or count the failures with the rule `all`, `rate` or `threshold`"
            );
        }
        Ok(())
    }

    pub(super) fn validate_derived(&self) -> Result<(), Flaw> {
        if self.derived.len() > DERIVED {
            flaw!("derived", "there are more than {DERIVED} formulas", "keep those that the checks need");
        }
        for (name, source) in &self.derived {
            let Err(bad) = Formula::parse(source) else { continue };
            let remedy = bad.remedy();
            flaw!(format!("derived.{name}"), "the formula for `{name}` cannot be used: {bad}", "{remedy}");
        }
        self.derived.keys().try_for_each(|name| self.validate_formula(name))
    }

    fn validate_formula(&self, name: &str) -> Result<(), Flaw> {
        let key = format!("derived.{name}");
        let criteria = self.criteria();
        if !is_plain_name(name) || name.contains('.') {
            flaw!(key, "`{name}` cannot be a metric's name", "use up to {ID_BYTES} letters, digits and `_`");
        }
        if criteria.is_parameter(name) || self.patterns.contains_key(name) || self.arms.contains_key(name) {
            flaw!(key, "a parameter, a pattern or an arm is called `{name}` too", "rename one of them");
        }
        let inputs = criteria.inputs(name);
        let all = criteria.expanded(inputs.iter().map(String::as_str));
        if all.iter().any(|input| criteria.bare(input) == name) {
            flaw!(
                key,
                "the formula for `{name}` needs `{name}` itself",
                "give the derived metric a new name"
            );
        }
        let values = self.values().chain(self.guards().flat_map(|(_, case)| case));
        let mut used = values.filter(|(own, _)| inputs.iter().any(|input| criteria.bare(input) == *own));
        if let Some((own, value)) = used.find(|(_, value)| value.number().is_none()) {
            let value = value.to_string();
            let value = clip(&value, 60);
            flaw!(
                key,
                "the formula for `{name}` needs `{own}` as a number, and it is {value}",
                "write it as one"
            );
        }
        Ok(())
    }
}
