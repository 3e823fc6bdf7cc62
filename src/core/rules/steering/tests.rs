use std::collections::VecDeque;

use super::schedule::{ScheduleStep, SearchProgress, next};
use super::*;
use crate::base::digest::Digest;
use crate::evidence::interval::Range;
use crate::evidence::interval::Scale;

const UNIT: Range = Range { min: 0.0, max: 1.0, scale: Scale::Linear, integer: false };

fn margin(value: f64) -> Option<Margins> {
    Some(Margins { expect: vec![value], given: Vec::new() })
}

fn is_violation(one: &ObservedPoint) -> bool {
    let fails = |margins: &Margins| margins.expect.iter().any(|margin| *margin < 0.0);
    one.margins
        .as_ref()
        .is_some_and(|margins| fails(margins) && margins.given.iter().all(|margin| *margin > 0.0))
}

fn square(point: &DomainPoint, centre: &[f64]) -> f64 {
    point.values.iter().zip(centre).map(|(value, centre)| (value - centre) * (value - centre)).sum()
}

struct TestTrials<'a> {
    ranges: &'a [Range],
    factors: &'a [u64],
    aim: Aim,
    /// How many proposals are made before the outcome of the first of them is known.
    outstanding: usize,
    seed: u64,
}

impl<'a> TestTrials<'a> {
    fn new(ranges: &'a [Range], seed: u64) -> Self {
        Self { ranges, factors: &[], aim: Aim::Violation, outstanding: 1, seed }
    }

    /// Runs up to `count` proposals, and checks that each is new and in the domain. It stops at a violation.
    fn run(&self, count: u64, program: impl Fn(&DomainPoint) -> Option<Margins>) -> Vec<ObservedPoint> {
        let mut seen: Vec<ObservedPoint> = Vec::new();
        let mut pending = Vec::new();
        let observe = |point| ObservedPoint {
            margins: program(&point),
            point,
            is_steered: true,
            trials: 1,
            is_partial: false,
        };
        for at in 0..count {
            let search = SteeringInput {
                ranges: self.ranges,
                factors: self.factors,
                branch_of: None,
                is_noisy: false,
                seen: &seen,
                pending: &pending,
                aim: self.aim,
                left: count - at,
                may_repeat: false,
                entropy: Digest::of_json(&(self.seed, at)),
            };
            let Some(point) = propose(&search) else { break };
            if at % 16 == 0 {
                assert_eq!(propose(&search).as_ref(), Some(&point));
            }
            assert!(point.listed < self.factors.iter().product());
            assert_eq!(point.values.len(), self.ranges.len());
            assert!(
                self.ranges.iter().zip(&point.values).all(|(range, value)| range.holds(*value)),
                "{point:?}"
            );
            assert!(!pending.contains(&point) && seen.iter().all(|one| one.point != point), "{point:?}");
            pending.push(point);
            if pending.len() == self.outstanding {
                seen.push(observe(pending.remove(0)));
            }
            if self.aim == Aim::Violation && seen.last().is_some_and(is_violation) {
                return seen;
            }
        }
        seen.extend(pending.into_iter().map(observe));
        seen
    }
}

/// Checks that `count` trials find a violation on each of a few seeds.
fn assert_found(
    ranges: &[Range],
    factors: &[u64],
    count: u64,
    program: impl Fn(&DomainPoint) -> Option<Margins>,
) {
    for seed in 0..3 {
        let seen = TestTrials { factors, ..TestTrials::new(ranges, seed) }.run(count, &program);
        assert!(seen.iter().any(is_violation), "seed {seed}");
    }
}

#[test]
fn proposals_are_new_and_in_the_domain_whatever_the_margins() {
    let ranges = [
        Range { min: -1e308, max: 1e308, ..UNIT },
        Range { min: 1e-300, max: 1e300, scale: Scale::Log, ..UNIT },
        Range { min: 1.0, max: 1e15, scale: Scale::Log, integer: true },
        Range { min: -2.0, max: 1.0, integer: true, ..UNIT },
        Range { min: 1.0, max: 1.0 + 1e-14, ..UNIT },
    ];
    let pools: [&[f64]; 6] = [
        &[1.0],
        &[0.0, -0.0],
        &[0.0, 1.0],
        &[1e300, 1.0, 5e-324, f64::MAX],
        &[1.0, 1.0 + f64::EPSILON],
        &[f64::INFINITY, f64::NAN, 2.0, 1e-200],
    ];
    for aim in [Aim::Violation, Aim::Lowest] {
        for pool in pools {
            let trials =
                TestTrials { factors: &[2, 1, 250_000], aim, outstanding: 3, ..TestTrials::new(&ranges, 1) };
            let seen = trials.run(24, |point| {
                let pick = |label| Digest::of_json(point).draw(label, 0) as usize;
                let given =
                    vec![pool[pick("given") % pool.len()] * if pick("sign") % 3 == 0 { -1.0 } else { 1.0 }];
                (pick("crash") % 5 > 0)
                    .then(|| Margins { expect: vec![pool[pick("expect") % pool.len()]], given })
            });
            assert_eq!(seen.len(), 24);
        }
    }
}

#[test]
fn a_small_domain_is_exhausted() {
    let ranges = [
        Range { min: -1.0, max: 2.0, integer: true, ..UNIT },
        Range { min: 1.0, max: 5.0, scale: Scale::Log, integer: true },
    ];
    for aim in [Aim::Violation, Aim::Lowest] {
        let trials = TestTrials { factors: &[2], aim, outstanding: 2, ..TestTrials::new(&ranges, 1) };
        assert_eq!(trials.run(50, |point| margin(1.0 + square(point, &[0.0, 2.0]))).len(), 40);
    }
    assert_eq!(
        TestTrials { factors: &[3, 2], ..TestTrials::new(&[], 1) }
            .run(9, |point| margin(1.0 + point.listed as f64))
            .len(),
        6
    );
}

#[test]
fn a_well_in_a_plain_is_found() {
    let centre = [0.2, 0.7, 0.85, 0.3, 0.6];
    assert_found(&[UNIT; 5], &[], 60, |point| margin(0.95 - libm::exp(-12.0 * square(point, &centre))));
}

#[test]
fn a_corner_is_reached_exactly() {
    let corner = [1.0, 0.0, 0.0, 1.0, 1.0, 0.0, 1.0, 0.0];
    assert_found(&[UNIT; 8], &[], 50, |point| margin(square(point, &corner).sqrt() - 1e-12));
}

#[test]
fn a_slanted_ridge_is_followed() {
    assert_found(&[UNIT; 3], &[], 90, |point| {
        let off = point.values[0] - 0.8 * point.values[1] - 0.1;
        margin(0.99 - 1.0 / (1.0 + 2000.0 * off * off + 3.0 * square(point, &[0.74, 0.8, 0.25])))
    });
}

#[test]
fn a_decoy_is_left() {
    assert_found(&[UNIT; 2], &[], 120, |point| {
        let decoy = 0.8 / (1.0 + 20.0 * square(point, &[0.45, 0.55]));
        margin(1.0 - decoy - 1.0 / (1.0 + 400.0 * square(point, &[0.85, 0.15])))
    });
}

#[test]
fn the_check_and_the_listed_case_that_can_fail_are_found() {
    assert_found(&[UNIT; 2], &[5], 90, |point| {
        let height = if point.listed == 3 { 1010.0 } else { 800.0 };
        let peak = 1000.0 - height / (1.0 + 10.0 * square(point, &[0.2, 0.7]));
        Some(Margins { expect: vec![0.01 + 0.01 * point.values[1], 1.0, peak], given: Vec::new() })
    });
}

#[test]
fn a_violation_is_sought_where_it_counts() {
    assert_found(&[UNIT; 3], &[], 50, |point| {
        let given = vec![0.01 - square(point, &[0.8, 0.2, 0.3])];
        Some(Margins { expect: vec![point.values[0] - 0.705], given })
    });
}

#[test]
fn a_region_that_crashes_is_avoided() {
    let seen = TestTrials::new(&[UNIT; 3], 1)
        .run(60, |point| margin(1.0 + square(point, &[0.3, 0.4, 0.8])).filter(|_| point.values[0] < 0.55));
    let crashes = seen[10..].iter().filter(|one| one.margins.is_none()).count();
    assert!(crashes <= 10, "{crashes}");
}

#[test]
fn a_tuning_stays_out_of_crashes_and_broken_checks_that_hide_the_lowest_point() {
    let loss = |point: &DomainPoint| square(point, &[0.7; 3]);
    let crashing = |point: &DomainPoint| margin(loss(point)).filter(|_| point.values[0] < 0.55);
    let checked = |point: &DomainPoint| {
        Some(Margins { expect: vec![loss(point)], given: vec![0.55 - point.values[0]] })
    };
    for program in [&crashing as &dyn Fn(&DomainPoint) -> Option<Margins>, &checked] {
        let seen = TestTrials { aim: Aim::Lowest, outstanding: 4, ..TestTrials::new(&[UNIT; 3], 1) }
            .run(80, program);
        let is_allowed = |one: &&ObservedPoint| one.point.values[0] < 0.55;
        let allowed = seen[20..].iter().filter(is_allowed).count();
        assert!(allowed >= 45, "{allowed}");
        assert!(seen.iter().filter(is_allowed).any(|one| loss(&one.point) < 0.03));
    }
}

#[test]
fn two_losses_get_a_front_that_is_close_and_spread() {
    let losses = |point: &DomainPoint| vec![square(point, &[0.0, 0.5, 0.5]), square(point, &[1.0, 0.5, 0.5])];
    let seen = TestTrials { aim: Aim::Lowest, outstanding: 4, ..TestTrials::new(&[UNIT; 3], 1) }
        .run(50, |point| Some(Margins { expect: losses(point), given: Vec::new() }));
    for wanted in [0.1, 0.3, 0.5, 0.7, 0.9] {
        assert!(seen.iter().any(|one| square(&one.point, &[wanted, 0.5, 0.5]) < 0.015), "{wanted}");
    }
}

#[test]
fn the_lowest_point_is_kept_to_once_it_is_found() {
    let loss = |point: &DomainPoint| square(point, &[0.38, 0.4]);
    let seen = TestTrials { aim: Aim::Lowest, ..TestTrials::new(&[UNIT; 2], 1) }
        .run(120, |point| margin(loss(point)));
    assert!(seen[..30].iter().any(|one| loss(&one.point) < 1e-6));
    // It may still take a first look at each corner.
    assert!(seen[30..].iter().filter(|one| loss(&one.point) > 0.1).count() <= 5);
}

/// The steps of a whole search, and the rounds that it takes on `slots` with trials of one length.
fn scheduled(mut progress: SearchProgress, slots: usize) -> (Vec<(ScheduleStep, SearchProgress)>, u64) {
    let mut steps = Vec::new();
    let mut queue = VecDeque::new();
    let mut name = |progress: &mut SearchProgress, queue: &mut VecDeque<ScheduleStep>| loop {
        let step = next(progress);
        let (named, count) = match step {
            ScheduleStep::Wait => break,
            ScheduleStep::Probe => (&mut progress.named_probes, 1),
            ScheduleStep::Draws(count) => (&mut progress.named_draws, count),
            ScheduleStep::Corners(count) => (&mut progress.named_corners, count),
        };
        assert!(count > 0);
        *named += count;
        progress.outstanding += count;
        queue.extend((0..count).map(|_| step));
        steps.push((step, *progress));
    };
    let mut rounds = 0;
    name(&mut progress, &mut queue);
    while !queue.is_empty() {
        rounds += 1;
        for _ in 0..queue.len().min(slots) {
            queue.pop_front();
            progress.outstanding -= 1;
            name(&mut progress, &mut queue);
        }
    }
    let named = [progress.named_probes, progress.named_draws, progress.named_corners];
    assert_eq!(named, [progress.probes, progress.draws, progress.corners]);
    (steps, rounds)
}

fn usual(ranges: u64) -> SearchProgress {
    SearchProgress {
        ranges,
        probes: 200,
        draws: 100,
        corners: 1 << ranges.min(6),
        ..SearchProgress::default()
    }
}

#[test]
fn eight_slots_are_over_five_times_as_fast_as_one() {
    for (probes, least) in [(200, 5.2), (0, 5.2), (50, 4.8), (1000, 5.0)] {
        for ranges in 1..=32 {
            for is_flat in [false, true] {
                let progress = SearchProgress { probes, is_flat, ..usual(ranges) };
                let speed = scheduled(progress, 1).1 as f64 / scheduled(progress, 8).1 as f64;
                assert!(speed >= least, "{speed} for {progress:?}");
            }
        }
    }
}

#[test]
fn probes_come_early_unless_all_is_flat_and_some_come_last() {
    let probes = |steps: &[(ScheduleStep, SearchProgress)]| {
        steps.iter().filter(|(step, _)| *step == ScheduleStep::Probe).count()
    };
    let (steps, _) = scheduled(usual(6), 1);
    assert!(probes(&steps[..50]) >= 40);
    assert!(steps[10..30].iter().all(|(_, progress)| progress.outstanding <= 2));
    assert_eq!(probes(&steps[steps.len() - 40..]), 40);
    let (steps, _) = scheduled(SearchProgress { is_flat: true, ..usual(6) }, 1);
    assert_eq!(probes(&steps[steps.len() - 200..]), 200);
}

#[test]
fn batches_grow_with_the_trials_done() {
    for is_flat in [false, true] {
        let (steps, _) = scheduled(SearchProgress { draws: 1_000_000, is_flat, ..usual(3) }, 8);
        assert!(steps.len() < 500, "{}", steps.len());
        let named =
            |progress: &SearchProgress| progress.named_probes + progress.named_draws + progress.named_corners;
        assert!(steps.iter().all(|(_, progress)| progress.outstanding <= 10 + named(progress) / 4));
    }
}

/// Stored records are replayed through the schedule, so this must not change.
#[test]
fn the_schedule_is_pinned() {
    let letter = |(step, progress): &(ScheduleStep, SearchProgress)| match step {
        ScheduleStep::Draws(count) => format!("{count}D"),
        ScheduleStep::Corners(count) => format!("{count}C"),
        _ => format!("p{}", progress.outstanding),
    };
    let (steps, _) = scheduled(SearchProgress { probes: 30, draws: 20, ..usual(3) }, 1);
    let pinned = "1D 1D 1D p1 p1 p2 p2 p2 p2 p2 p2 p3 p3 p3 p3 p4 p4 1C p5 p5 1C 1D p6 p7 1D p7 p8 \
                  1C p8 p8 1D p8 p8 3D 3C 4D 4D 2C 3D p8 p8 p8 p8 p8 p8";
    assert_eq!(steps.iter().map(letter).collect::<Vec<_>>().join(" "), pinned);
}
