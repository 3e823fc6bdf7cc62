//! Where each part of a plot lies on its canvas. `chart.html` draws it, and the style sheet colours it.

use serde_json::{Value, json};

use crate::base::text::clip;
use crate::view::plots::axis::{Axis, Tick};
use crate::view::plots::plot::{Mark, Plot, Stroke};

const WIDTH: f64 = 420.0;
const TOP: f64 = 10.0;
const BOTTOM: f64 = 220.0;
/// The width of a digit, at the style sheet's size for ticks.
const DIGIT: f64 = 8.3;
/// The height of a line's letter.
const LETTER: f64 = 12.0;
/// The height of the strip below the field in which invalid trials are marked.
const STRIP: f64 = 18.0;

fn widest(ticks: &[Tick]) -> f64 {
    ticks.iter().map(|tick| tick.label.chars().count()).max().unwrap_or(1) as f64 * DIGIT
}

/// The outline of `mark` around a place. No two marks differ by their colour alone.
fn outline(mark: Mark, [x, y]: [f64; 2], size: f64) -> String {
    let ring = |r: f64| format!("M{:.1} {y:.1}a{r} {r} 0 1 0 {d} 0a{r} {r} 0 1 0 -{d} 0", x - r, d = 2.0 * r);
    let cross = |r: f64| format!("M{:.1} {:.1}l{d} {d}m0 -{d}l-{d} {d}", x - r, y - r, d = 2.0 * r);
    match mark {
        Mark::Pass | Mark::Measured | Mark::Kept | Mark::Ineligible | Mark::Discarded => ring(size),
        Mark::Elsewhere => format!("M{:.1} {y:.1}h{d}m-{size} -{size}v{d}", x - size, d = 2.0 * size),
        Mark::Violation => cross(size),
        Mark::Invalid => format!("M{x:.1} {:.1}l5 5l-5 5l-5 -5z", y - 5.0),
        Mark::Control => format!("M{x:.1} {:.1}l6 10h-12z", y - 6.0),
        Mark::Counterexample => ring(8.0) + &cross(4.0),
    }
}

fn meaning(mark: Mark) -> &'static str {
    match mark {
        Mark::Invalid => "invalid: no result",
        Mark::Ineligible => "ineligible: not counted",
        Mark::Control => "control: must fail",
        other => other.name(),
    }
}

/// As many as can stand side by side in `room`.
fn x_ticks(plot: &Plot, axis: Axis, room: f64) -> Vec<Tick> {
    if !plot.x_names.is_empty() {
        let letters = (room / plot.x_names.len() as f64 / DIGIT) as usize;
        let is_whole = plot.x_names.iter().all(|name| name.chars().count() <= letters);
        let label = |at: usize, name: &String| if is_whole { name.clone() } else { format!("#{}", at + 1) };
        let names = plot.x_names.iter().enumerate();
        return names.map(|(at, name)| Tick { value: at as f64, label: label(at, name) }).collect();
    }
    let mut ticks = axis.ticks(6, plot.is_counted);
    let needed = widest(&ticks) + DIGIT;
    let mut last = f64::MIN;
    ticks.retain(|tick| {
        let at = axis.share(axis.place(tick.value)) * room;
        let fits = at - last >= needed;
        last = if fits { at } else { last };
        fits
    });
    ticks
}

/// The places of the lines' letters, moved up or down until none covers another.
fn apart(mut places: Vec<[f64; 2]>) -> Vec<[f64; 2]> {
    let mut order = Vec::from_iter(0..places.len());
    order.sort_by(|a, b| places[*a][1].total_cmp(&places[*b][1]));
    let mut above = f64::MIN;
    for (below, at) in (0..order.len()).rev().zip(order) {
        above = places[at][1].max(above + LETTER).min(BOTTOM - LETTER * below as f64);
        places[at][1] = above;
    }
    places
}

pub fn of(plot: &Plot) -> Value {
    let [x, y] = plot.axes();
    let y_ticks = y.ticks(6, false);
    let left = widest(&y_ticks).round() + 10.0;
    let right = WIDTH - 18.0;
    let across = |place: f64| left + x.share(place) * (right - left);
    let up = |place: f64| BOTTOM - y.share(place) * (BOTTOM - TOP);
    let at = |[a, b]: [f64; 2]| [across(x.place(a)), up(y.place(b))];
    let line = |places: Vec<[f64; 2]>| {
        Vec::from_iter(places.iter().map(|[a, b]| format!("{a:.1},{b:.1}"))).join(" ")
    };
    let floor = BOTTOM + if plot.invalid.is_empty() { 0.0 } else { STRIP };
    let size = if plot.points.len() > 100 { 2.5 } else { 4.0 };

    let marks = plot.marks().into_iter().map(|mark| {
        let own = plot.points.iter().filter(|point| point.mark() == mark).map(|point| at([point.x, point.y]));
        let in_strip = plot.invalid.iter().filter(|_| mark == Mark::Invalid);
        let places = own.chain(in_strip.map(|value| [across(x.place(*value)), BOTTOM + STRIP / 2.0]));
        let path: String = places.map(|place| outline(mark, place, size)).collect();
        json!({"kind": mark, "meaning": meaning(mark), "path": path, "sample": outline(mark, [14.0, 9.0], 4.0)})
    });
    let levels = plot.thresholds.iter().map(|value| {
        let height = up(y.place(*value));
        json!({"kind": "threshold", "points": line(vec![[left, height], [right, height]])})
    });
    let curves = plot.curves.iter().map(|curve| {
        let places = plot.trace(curve).into_iter().map(|(a, b)| [across(a), up(b)]).collect();
        json!({"kind": curve.stroke, "points": line(places)})
    });
    let ends = apart(plot.series.iter().filter_map(|series| series.points.last().copied().map(at)).collect());
    let series = plot.series.iter().zip('A'..).zip(ends).map(|((series, letter), [a, b])| {
        let places = series.points.iter().copied().map(at).collect();
        json!({
            "letter": letter,
            "name": clip(&series.name, 120),
            "end": [(a + 9.0).round(), (b + 4.0).round()],
            "points": line(places),
        })
    });
    let x_ticks = x_ticks(plot, x, right - left);
    let numbered = x_ticks.iter().zip(&plot.x_names).filter(|(tick, name)| tick.label != **name);
    let numbered: Vec<String> =
        numbered.map(|(tick, name)| format!("{}: {}", tick.label, clip(name, 120))).collect();
    let x_ticks = x_ticks.iter().map(|tick| {
        let place = across(x.place(tick.value)).round();
        let half = widest(std::slice::from_ref(tick)) / 2.0;
        json!({"at": place, "label": tick.label, "centre": place.min(WIDTH - half).round()})
    });
    let y_ticks =
        y_ticks.iter().map(|tick| json!({"at": up(y.place(tick.value)).round(), "label": tick.label}));
    let strokes = plot.strokes().into_iter().map(Stroke::name);
    json!({
        "quantity": plot.quantity, "across": plot.x_label, "checks": plot.checks,
        "is_map": plot.is_map, "is_thinned": plot.is_thinned, "logs": [x.is_log, y.is_log],
        "width": WIDTH, "left": left, "right": right, "top": TOP, "bottom": BOTTOM, "floor": floor,
        "x_ticks": Vec::from_iter(x_ticks), "y_ticks": Vec::from_iter(y_ticks), "numbered": numbered,
        "marks": Vec::from_iter(marks), "lines": Vec::from_iter(levels.chain(curves)), "series": Vec::from_iter(series),
        "strokes": Vec::from_iter(plot.thresholds.first().map(|_| "threshold").into_iter().chain(strokes)),
    })
}
