//! Points with several losses: which of them no other beats, and which of those to take.

/// Whether `a` is as good as `b` on every loss.
pub fn covers(a: &[f64], b: &[f64]) -> bool {
    a.iter().zip(b).all(|(a, b)| a <= b)
}

/// Adds `new` to a front, unless a member covers it, and drops the members that it covers. Returns whether it did.
pub fn admit<T>(front: &mut Vec<(T, Vec<f64>)>, new: T, losses: Vec<f64>) -> bool {
    let is_new = !front.iter().any(|(_, member)| covers(member, &losses));
    if is_new {
        front.retain(|(_, member)| !covers(&losses, member));
        front.push((new, losses));
    }
    is_new
}

/// Those of `points` that no other covers. Among equal ones, the first stays.
pub fn of<T>(points: impl IntoIterator<Item = (T, Vec<f64>)>) -> Vec<(T, Vec<f64>)> {
    let mut front = Vec::new();
    for (point, losses) in points {
        admit(&mut front, point, losses);
    }
    front
}

/// How far each loss ranges over `points`. It is 1 where they all agree.
pub fn spans<'a>(points: impl Iterator<Item = &'a [f64]> + Clone) -> Vec<f64> {
    let span = |at: usize| {
        let values = || points.clone().map(|losses| losses[at]);
        let span = values().fold(f64::MIN, f64::max) - values().fold(f64::MAX, f64::min);
        if span > 0.0 { span } else { 1.0 }
    };
    (0..points.clone().next().map_or(0, <[f64]>::len)).map(span).collect()
}

/// The member whose least gain over `start` is the largest, as a share of each loss's span.
pub fn balanced<T: Copy>(front: &[(T, Vec<f64>)], start: &[f64]) -> Option<T> {
    let spans = spans(front.iter().map(|(_, losses)| losses.as_slice()).chain([start]));
    let least_gain = |losses: &[f64]| {
        let gains = start.iter().zip(losses).zip(&spans).map(|((old, new), span)| (old - new) / span);
        gains.fold(f64::MAX, f64::min)
    };
    front.iter().max_by(|a, b| least_gain(&a.1).total_cmp(&least_gain(&b.1))).map(|(member, _)| *member)
}

/// Up to `count` members that lie far apart: `first`, the best on each loss, and then always the loneliest.
pub fn spread<T: Copy + PartialEq>(front: &[(T, Vec<f64>)], first: T, count: usize) -> Vec<T> {
    let spans = spans(front.iter().map(|(_, losses)| losses.as_slice()));
    let ends = (0..spans.len()).filter_map(|at| front.iter().min_by(|a, b| a.1[at].total_cmp(&b.1[at])));
    let mut wanted = front.iter().filter(|(member, _)| *member == first).chain(ends);
    let gap =
        |a: &[f64], b: &[f64]| a.iter().zip(b).zip(&spans).map(|((a, b), span)| (a - b).abs() / span).sum();
    let mut chosen: Vec<&(T, Vec<f64>)> = Vec::new();
    while chosen.len() < count.min(front.len()) {
        let is_new = |one: &&(T, Vec<f64>)| chosen.iter().all(|other| other.0 != one.0);
        let room = |losses: &[f64]| chosen.iter().map(|other| gap(losses, &other.1)).fold(f64::MAX, f64::min);
        let loneliest = || front.iter().filter(is_new).max_by(|a, b| room(&a.1).total_cmp(&room(&b.1)));
        let Some(next) = wanted.find(is_new).or_else(loneliest) else { break };
        chosen.push(next);
    }
    chosen.into_iter().map(|(member, _)| *member).collect()
}
