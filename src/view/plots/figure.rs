//! The one figure that is asked for: a claim's own, or that of the axes which a reader has chosen.

use super::axes_choice::{AxisName, OfferedColumns, WantedAxes};
use super::plot::{Curve, Plot};
use super::samples::{SampledColumn, Samples};
use super::{answer_plot, chosen_plot, fit_plot, heat_map, interval_plot, trial_plot};
use crate::base::error::{Result, refuse};
use crate::base::limits::PLOT_SERIES;
use crate::base::text::nearest;
use crate::evidence::check::Check;
use crate::ledger::attempt::Attempt;
use crate::ledger::claim::{Claim, Status};
use crate::ledger::state::State;
use crate::rules::detail::Detail;
use crate::store::record::Record;
use crate::view::campaign::front;
use crate::view::campaign::search::ImproveView;
use crate::view::results::columns::{self, ColumnReader};
use crate::view::results::filter::Filter;

#[derive(Default)]
pub struct FigureRequest<'a> {
    /// The root, unless another is named.
    pub claim: Option<&'a str>,
    pub axes: WantedAxes,
    pub filter: Filter,
}

/// The campaign that figures are made of.
#[derive(Clone, Copy)]
pub struct Figures<'a> {
    pub record: &'a Record,
    pub state: &'a State,
}

/// Whether the values of a check say more than the share that holds, as they do where there is no noise.
fn is_an_exact_threshold(attempt: &Attempt) -> bool {
    let finding = attempt.finding_so_far();
    matches!(finding.as_deref().and_then(|own| own.detail()), Some(Detail::Crossing(own)) if own.level.is_none())
}

impl<'a> Figures<'a> {
    /// The claim `id` or else the root. A root with no trials of its own is shown by a claim that has some.
    fn claims(self, id: Option<&str>) -> Result<Vec<&'a Claim>> {
        let mut claims = self.state.claims_in_order();
        if let Some(id) = id {
            let named = self.state.require_claim(id)?;
            claims.retain(|claim| claim.id == named.id || named.id.is_root() && named.attempts.is_empty());
        }
        claims.retain(|claim| !claim.attempts.is_empty());
        claims.sort_by_key(|claim| (!claim.id.is_root(), claim.status != Status::Falsified));
        Ok(claims)
    }

    /// The sets of attempts that can each fill a plot, the latest first. A search's races at the full effort are one.
    fn sources(self, claim: &'a Claim) -> Vec<Vec<ColumnReader<'a>>> {
        let state = self.state;
        let reader = |attempt: &'a Attempt| ColumnReader::new(state, attempt);
        let at_the_top =
            state.search.entries.iter().filter(|entry| claim.id.is_root() && entry.rung == state.top_rung());
        let search =
            Vec::from_iter(at_the_top.filter_map(|entry| state.attempts.get(entry.attempt)).map(reader));
        let each = state.attempts_of(claim).rev().map(|attempt| vec![reader(attempt)]);
        [search].into_iter().filter(|search| !search.is_empty()).chain(each).collect()
    }

    /// The columns that the plots of a claim can show.
    #[cfg(feature = "web")]
    pub fn offered(self, id: Option<&str>) -> Result<OfferedColumns> {
        let claims = self.claims(id)?;
        let first = claims.first().and_then(|claim| self.sources(claim).first()?.first().copied());
        first.map_or(Ok(OfferedColumns::default()), |reader| {
            OfferedColumns::of(self.record, self.state, &reader)
        })
    }

    fn chosen(self, readers: &[ColumnReader], wanted: &WantedAxes, filter: &Filter) -> Result<Option<Plot>> {
        let Some(first) = readers.first() else { return Ok(None) };
        let offered = OfferedColumns::of(self.record, self.state, first)?;
        let Some(chosen) = offered.choose(wanted) else { return Ok(None) };
        let measure = chosen.colour.as_ref().unwrap_or(&chosen.y);
        let names = [&chosen.x, &chosen.y].into_iter().chain(&chosen.by).chain(&chosen.colour);
        let columns = names.map(|name| SampledColumn::new(name, std::ptr::eq(name, measure))).collect();
        let samples = Samples::read(self.record, readers, filter, columns)?;
        let has_valid_rows = samples.are_valid.contains(&true);
        if let Some(unknown) = samples.columns.iter().find(|column| has_valid_rows && column.is_unknown()) {
            let name = &unknown.name.column;
            let near = nearest(name, offered.names().filter(|known| known != name)).unwrap_or(columns::TRIAL);
            refuse!("no trial has a value for `{name}`", "name a parameter or a metric, such as `{near}`");
        }
        let logs = [0, 1].map(|side| wanted.logs.map(|logs| logs[side]));
        if chosen.colour.is_some() {
            return Ok(Some(heat_map::plot(&samples, &chosen, logs)?).filter(|plot| !plot.is_empty()));
        }
        let mut plot = chosen_plot::plot(&samples, &chosen, logs)?;
        let bound = |check: &Check| {
            let is_drawn = |y: &f64| {
                chosen.y.is(&check.metric)
                    && check.other.is_none()
                    && (*y > 0.0 || plot.y.is_log != Some(true))
            };
            Some(Curve::level(check.to_string(), check.threshold().filter(is_drawn)?))
        };
        plot.curves = first.attempt.evidence.criteria().expect.iter().filter_map(bound).collect();
        Ok(Some(plot).filter(|plot| !plot.is_empty()))
    }

    /// The plot that shows the answer of `attempt` best.
    fn of_attempt(self, attempt: &'a Attempt) -> Result<Option<Plot>> {
        let evidence = &attempt.evidence;
        let groups = evidence.group_count();
        let quantity = fit_plot::in_order(attempt).first().map(|(_, quantity)| *quantity);
        let by_parameters = || {
            let wanted =
                WantedAxes { y: quantity.map(|own| AxisName::parse(own.y())), ..WantedAxes::default() };
            self.chosen(&[ColumnReader::new(self.state, attempt)], &wanted, &Filter::default())
        };
        let first = |plots: Vec<Plot>| plots.into_iter().find(|plot| !plot.is_empty());
        let own = match quantity {
            _ if evidence.is_a_sweep() => return by_parameters(),
            Some(quantity) if quantity.x().is_some() && groups <= PLOT_SERIES as u64 => {
                first(fit_plot::plots(self.record, attempt)?)
            }
            Some(_) if groups == 1 => by_parameters()?,
            _ if groups > 1 || evidence.rule.is_across() => answer_plot::of_groups(attempt),
            _ if is_an_exact_threshold(attempt) => {
                trial_plot::of_first_check(self.record, attempt)?.filter(|plot| !plot.results.is_empty())
            }
            _ => None,
        };
        let own = match own.or_else(|| first(answer_plot::plots(attempt))) {
            None => first(interval_plot::plots(self.record, attempt)?),
            own => own,
        };
        let own = match own {
            None if evidence.arms.is_empty() => trial_plot::of_first_check(self.record, attempt)?,
            own => own,
        };
        own.map_or_else(by_parameters, |own| Ok(Some(own)))
    }

    /// None until it has a trial with a number.
    pub fn own(self, claim: &'a Claim) -> Result<Option<Plot>> {
        if let Some(search) = ImproveView::of(self.state).filter(|_| claim.id.is_root()) {
            let plot = front::plot(self.state, &search.front).unwrap_or_else(|| search.plot(self.state));
            return Ok(Some(plot).filter(|plot| !plot.is_empty()));
        }
        self.state
            .attempts_of(claim)
            .rfind(|attempt| attempt.trials() > 0)
            .map_or(Ok(None), |own| self.of_attempt(own))
    }

    /// The figure beside the campaign's answer.
    pub fn of_answer(self) -> Result<Option<Plot>> {
        self.make(&FigureRequest::default())
    }

    pub fn make(self, request: &FigureRequest) -> Result<Option<Plot>> {
        let claims = self.claims(request.claim)?;
        let WantedAxes { x, y, by, .. } = &request.axes;
        let only_gives_units = [x, y].into_iter().flatten().all(|name| name.unit.is_some());
        let placed = |mut plot: Plot, claim: &Claim| {
            plot.notes.extend(
                (!claim.id.is_root() && request.claim.is_none()).then(|| format!("the claim {}", claim.id)),
            );
            plot
        };
        if let Some(claim) =
            claims.first().filter(|_| only_gives_units && by.is_none() && request.filter.is_empty())
            && let Some(plot) = self.own(claim)?.and_then(|own| adjusted(own, &request.axes))
        {
            return Ok(Some(placed(plot, claim)));
        }
        for claim in claims {
            for readers in self.sources(claim) {
                if let Some(mut plot) = self.chosen(&readers, &request.axes, &request.filter)? {
                    if let [only] = readers[..]
                        && claim.attempts.len() > 1
                    {
                        plot.notes.push(format!("attempt {}", only.attempt.number));
                    }
                    return Ok(Some(placed(plot, claim)));
                }
            }
        }
        Ok(None)
    }
}

/// A claim's own figure with the reader's units and scales, unless those are for other axes.
fn adjusted(mut plot: Plot, wanted: &WantedAxes) -> Option<Plot> {
    for (side, name) in [&wanted.x, &wanted.y].into_iter().enumerate() {
        let is_log = wanted.logs.map(|logs| logs[side]);
        let has_no_place = is_log == Some(true) && plot.coordinates(side).any(|value| value <= 0.0);
        let dimension = if side == 0 { &mut plot.x } else { &mut plot.y };
        if has_no_place && dimension.names.is_empty()
            || name.as_ref().is_some_and(|name| !name.is(&dimension.title))
        {
            return None;
        }
        dimension.is_log = is_log.or(dimension.is_log);
        if let Some(name) = name {
            dimension.title = columns::title(&name.column, name.unit.as_deref());
        }
    }
    Some(plot)
}
