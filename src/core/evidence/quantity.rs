//! A quantity as an evidence contract names it. How each is computed is in `rules::quantities`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::cases::Case;
use crate::base::text::named_enum;

named_enum! {
    /// The axes on which a slope is fitted. `log` is both.
    #[derive(Default)]
    FitScale { #[default] Linear = "linear", Log = "log", LogX = "log_x", LogY = "log_y" }
}

impl FitScale {
    /// Whether x and whether y is taken as its logarithm.
    pub fn logs(self) -> [bool; 2] {
        [matches!(self, Self::Log | Self::LogX), matches!(self, Self::Log | Self::LogY)]
    }
}

/// A number that the trials of a group give together. `x` and `y` are each a parameter or else a metric.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields, expecting = "a table with a `kind`")]
pub enum Quantity {
    /// The least-squares slope of `y` on `x`, with Student's interval.
    Slope {
        x: String,
        y: String,
        #[serde(default)]
        scale: FitScale,
        /// The default is 0.95, and for a driver 0.985.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        confidence: Option<f64>,
    },
    /// The least-squares fit of the formula `model` to `y`. It gives `NAME.a` for each parameter `a` of `start`.
    Fit {
        x: String,
        y: String,
        model: String,
        start: BTreeMap<String, f64>,
        /// As for a slope.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        confidence: Option<f64>,
    },
    /// The observed order of convergence, from the three smallest step sizes `x`.
    Order { x: String, y: String },
    /// The value extrapolated from those three, with the grid convergence index as its interval.
    Limit { x: String, y: String },
    /// `y` in the case `of`, divided by `y` in the case `to`.
    Ratio { y: String, of: Case, to: Case },
    /// `y` in the case `of`, less `y` in the case `to`.
    Difference { y: String, of: Case, to: Case },
    /// The smallest `y`.
    Min { y: String },
    /// The largest `y`.
    Max { y: String },
    /// The largest `y` less the smallest.
    Spread { y: String },
    /// 1 if `y` strictly rises with `x`, -1 if it strictly falls, and else 0.
    Trend { x: String, y: String },
    /// The `x` at which `y` crosses `level`. The interval is the two cases around it.
    Crossing { x: String, y: String, level: f64 },
}

impl Quantity {
    pub fn x(&self) -> Option<&str> {
        match self {
            Self::Slope { x, .. }
            | Self::Fit { x, .. }
            | Self::Order { x, .. }
            | Self::Limit { x, .. }
            | Self::Trend { x, .. }
            | Self::Crossing { x, .. } => Some(x),
            Self::Ratio { .. }
            | Self::Difference { .. }
            | Self::Min { .. }
            | Self::Max { .. }
            | Self::Spread { .. } => None,
        }
    }

    pub fn y(&self) -> &str {
        match self {
            Self::Slope { y, .. }
            | Self::Fit { y, .. }
            | Self::Order { y, .. }
            | Self::Limit { y, .. }
            | Self::Ratio { y, .. }
            | Self::Difference { y, .. }
            | Self::Min { y }
            | Self::Max { y }
            | Self::Spread { y }
            | Self::Trend { y, .. }
            | Self::Crossing { y, .. } => y,
        }
    }

    pub fn has_interval(&self) -> bool {
        self.is_fitted() || matches!(self, Self::Limit { .. } | Self::Crossing { .. })
    }

    /// Whether its interval comes from how its points scatter around a curve.
    pub fn is_fitted(&self) -> bool {
        matches!(self, Self::Slope { .. } | Self::Fit { .. })
    }

    /// That of its interval, where it is written.
    pub fn confidence(&self) -> Option<f64> {
        if let Self::Slope { confidence, .. } | Self::Fit { confidence, .. } = self {
            *confidence
        } else {
            None
        }
    }

    /// The names of the values that it gives, if it is called `name`.
    pub fn results(&self, name: &str) -> Vec<String> {
        match self {
            Self::Fit { start, .. } => start.keys().map(|parameter| format!("{name}.{parameter}")).collect(),
            _ => vec![name.to_owned()],
        }
    }

    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.x().into_iter().chain([self.y()])
    }

    /// The cases `of` and `to`.
    pub fn picks(&self) -> Option<[&Case; 2]> {
        match self {
            Self::Ratio { of, to, .. } | Self::Difference { of, to, .. } => Some([of, to]),
            _ => None,
        }
    }

    /// The same, with the confidence left to its default.
    pub fn without_confidence(&self) -> Self {
        let mut plain = self.clone();
        if let Self::Slope { confidence, .. } | Self::Fit { confidence, .. } = &mut plain {
            *confidence = None;
        }
        plain
    }
}
