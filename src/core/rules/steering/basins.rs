//! Which low point to work on. The lowest may be a decoy, which shows in that trials near it have ceased to gain.

use super::dice::Dice;
use super::history::Site;
use super::process::Process;
use super::space::squared_distance;

/// The steered trials among `sites` since one came nearly as low as `best`. Nearly means within a share of what is
/// left to gain.
pub fn stall<'a>(sites: impl Iterator<Item = &'a Site<'a>>, best: &Site, target: Option<f64>) -> usize {
    let left = target.map_or(0.0, |target| (best.sample.value - target).max(0.0));
    let near = best.sample.value + 0.1 * left;
    let since =
        sites.skip_while(|site| site.index != best.index && !(site.is_eligible && site.sample.value <= near));
    since.skip(1).filter(|site| site.is_steered).count()
}

/// The low point of a basin, and how far it is from the nearest lower one.
pub struct Basin<'a> {
    pub bottom: Site<'a>,
    pub room: f64,
}

/// The most promising basin apart from that of the lowest site.
pub fn next_basin<'a>(
    sites: &[Site<'a>],
    model: &Process,
    target: Option<f64>,
    patience: f64,
    dice: &mut Dice,
) -> Option<Basin<'a>> {
    let relevance = &model.kernel.relevance;
    let relevance: Vec<f64> = relevance.iter().map(|r| libm::pow(*r, 1.0)).collect();
    let apart = |a: &Site, b: &Site| squared_distance(a.sample.place, b.sample.place, &relevance);
    let mut order: Vec<&Site> = sites.iter().filter(|site| site.is_eligible).collect();
    order.sort_by(|a, b| a.sample.value.total_cmp(&b.sample.value));
    order.truncate(600);
    let whole: f64 = relevance.iter().sum::<f64>() / 6.0;
    let mut best: Option<(f64, Basin)> = None;
    let mut lower_fixed = 0.0;
    for (rank, site) in order.iter().enumerate().skip(1) {
        let (room, lower) = order[..rank]
            .iter()
            .map(|lower| (apart(site, lower), lower))
            .min_by(|a, b| a.0.total_cmp(&b.0))?;
        if room < 0.01 * whole.min(1.0) {
            continue;
        }
        lower_fixed += 1.0;
        if lower_fixed > 60.0 {
            break;
        }
        let between = |share: f64| -> Vec<f64> {
            site.sample.place.iter().zip(lower.sample.place).map(|(a, b)| a + share * (b - a)).collect()
        };
        let here = model.mean(site.sample.place);
        let has_hill = [0.15, 0.35, 0.6].iter().any(|share| model.mean(&between(*share)) > here);
        let stalled =
            stall(sites.iter().filter(|other| apart(other, site) < room * 0.5), site, target) as f64;
        let score = 0.5 * libm::log(room) - 1.0 * libm::log(lower_fixed) - 2.0 * stalled / patience
            + if has_hill { 1.5 } else { 0.0 }
            + 0.0 * dice.share();
        if best.as_ref().is_none_or(|best| score > best.0) {
            best = Some((
                score,
                Basin {
                    bottom: **site,
                    room: squared_distance(site.sample.place, lower.sample.place, &model.kernel.relevance)
                        .sqrt(),
                },
            ));
        }
    }
    best.map(|(_, basin)| basin)
}
