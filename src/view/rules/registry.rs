//! The one place that gives each rule its words.

use super::across::AcrossWords;
use super::all::AllWords;
use super::best::BestWords;
use super::count::CountWords;
use super::mean::MeanWords;
use super::quantile::QuantileWords;
use super::race::RaceWords;
use super::rate::RateWords;
use super::sensitivity::SensitivityWords;
use super::threshold::ThresholdWords;
use super::wording::Wording;
use crate::evidence::rule::RuleSpec;

pub fn wording(rule: &RuleSpec) -> Box<dyn Wording + '_> {
    match *rule {
        RuleSpec::All {} => Box::new(AllWords),
        RuleSpec::Count { at_least, of } => Box::new(CountWords { at_least, of }),
        RuleSpec::Rate { at_least, .. } => Box::new(RateWords { at_least }),
        RuleSpec::Mean { bounds, .. } => Box::new(MeanWords { bounds }),
        RuleSpec::Quantile { p, .. } => Box::new(QuantileWords { p }),
        RuleSpec::Threshold { ref x, ref conditions, .. } => Box::new(ThresholdWords { x, conditions }),
        RuleSpec::Best { ref among, ref maximize, margin, .. } => {
            let metric = rule.metric().map_or("", String::as_str);
            Box::new(BestWords { among, metric, maximizes: maximize.is_some(), margin })
        }
        RuleSpec::Sensitivity { ref y, .. } => Box::new(SensitivityWords { y }),
        RuleSpec::Across { .. } => Box::new(AcrossWords),
        RuleSpec::Race(ref race) => Box::new(RaceWords(race)),
    }
}
