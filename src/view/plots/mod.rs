//! Points and lines, for the dashboard and the pages to draw.

mod answer_plot;
pub mod axis;
pub mod fit_plot;
pub mod interval_plot;
mod margin_plot;
pub mod parameters;
pub mod plot;
pub mod trial_plot;
