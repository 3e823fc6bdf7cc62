//! What an evidence contract asks or claims, for a root that has no hypothesis.

use super::check::{self, Check};
use super::contract::Evidence;
use super::quantity::Quantity;
use super::rule::RuleSpec;
use crate::base::text::number;

impl Evidence {
    /// "the p95 of latency".
    fn topic(&self) -> Option<String> {
        let subject = || self.subject().as_deref().map(Check::subject).unwrap_or_default();
        Some(match &self.rule {
            RuleSpec::Threshold { x, conditions, .. } => {
                format!("the {x} at which {} begins or ceases to hold", check::describe(conditions))
            }
            RuleSpec::Best { among, minimize: Some(metric), .. } => {
                format!("the {among} with the lowest {metric}")
            }
            RuleSpec::Best { among, maximize: Some(metric), .. } => {
                format!("the {among} with the highest {metric}")
            }
            RuleSpec::Quantile { p, .. } => format!("the p{} of {}", number(100.0 * p), subject()),
            RuleSpec::Sensitivity { y, .. } => format!("the share of each range in the variance of {y}"),
            _ if !self.only_measures() => return None,
            RuleSpec::Mean { .. } => format!("the mean of {}", subject()),
            RuleSpec::Rate { .. } => format!("the chance that {}", check::describe(&self.expect)),
            _ => {
                let of = |(name, quantity): (&String, &Quantity)| match quantity {
                    Quantity::Fit { y, model, .. } => format!("the fit of {model} to {y}"),
                    _ => name.clone(),
                };
                Vec::from_iter(self.quantities.iter().map(of)).join(" and ")
            }
        })
    }

    pub fn statement(&self) -> String {
        match self.topic() {
            Some(topic) if self.only_measures() => format!("What is {topic}?"),
            Some(topic) => format!("For {topic}: {}", check::describe(&self.expect)),
            None => check::describe(&self.expect),
        }
    }
}
