//! What `[improve]` will do, for the operator before a launch and for a driver.

use crate::base::limits::FINALISTS;
use crate::base::text::{clip, command_line, count, number, round};
use crate::evidence::contract::Evidence;
use crate::evidence::improve::Improve;
use crate::evidence::objective::Objective;
use crate::evidence::race::FINAL_TRIALS;
use crate::evidence::race::RaceStage;
use crate::evidence::{cases, check, ranges};
use crate::ledger::race_terms;
use crate::ledger::state::State;
use crate::rules::deciders::race;
use crate::rules::stats;
use crate::view::campaign::search::ImproveView;
use crate::view::words::evidence;

/// The most that a driver is told in one line of facts.
const LINE_BYTES: usize = 800;

/// With fewer units than this, the final test confirms only a gain that is large beside their spread.
const FEW_UNITS: u64 = 5;

fn aim(improve: &Improve) -> String {
    let aim = |one: Objective| format!("{} {}", if one.maximizes { "raise" } else { "lower" }, one.metric);
    let margin = (improve.margin > 0.0).then(|| format!(", by more than {}", number(improve.margin)));
    Vec::from_iter(improve.objectives().into_iter().map(aim)).join(" and ") + &margin.unwrap_or_default()
}

/// How the candidates of `improve` are tried on so many `cases`.
fn search(improve: &Improve, cases: u64, varies: bool, has_driver: bool) -> String {
    let candidates = count(improve.candidates, "candidate");
    let is_alone = !has_driver || improve.metrics().count() > 1 || cases > 1 && !varies;
    if !is_alone {
        let longest = count(race::max_trials(RaceStage::Candidate, cases, varies), "trial");
        return format!("up to {candidates}, each raced against the best in at most {longest}");
    }
    let ladder = improve.ladder().filter(|_| !has_driver).map(|ladder| {
        let rungs = Vec::from_iter(ladder.rungs().iter().map(ToString::to_string)).join(", ");
        format!(", with {} rising through {rungs} for about a third each time", ladder.name)
    });
    format!("up to {candidates}, each measured on {}{}", count(cases, "case"), ladder.unwrap_or_default())
}

fn editable(improve: &Improve) -> Option<String> {
    let names: Vec<&str> = improve.editable.iter().map(|name| name.as_str()).collect();
    (!names.is_empty()).then(|| clip(&names.join(", "), 600).into_owned())
}

/// The root as labelled facts. `has_seed` says whether the program is given one, and `level` is the final test's.
pub fn preview(
    improve: &Improve,
    root: &Evidence,
    has_seed: bool,
    has_driver: bool,
    level: f64,
) -> Vec<(&'static str, String)> {
    let varies = race_terms::varies(improve, has_seed);
    let mut facts = vec![("improve", aim(improve))];
    facts.extend(evidence::describe(root).into_iter().filter(|(key, _)| *key != "rule"));
    // Which cases are held out turns on the campaign's seed, and how many does not.
    let parted = improve.with_cases_held_out(root, 0);
    let (improve, root) = parted.as_ref().map_or((improve, root), |(improve, root)| (improve, root));
    facts.extend(editable(improve).map(|names| ("editable", names)));
    if !improve.ranges.is_empty() {
        facts.extend([
            ("ranges", ranges::describe(&improve.ranges)),
            ("start", cases::describe(&improve.start)),
        ]);
    }
    let has_driver = has_driver || improve.ranges.is_empty();
    facts.push(("search", search(improve, root.cases.count().max(1), varies, has_driver)));
    if improve.metrics().count() > 1 {
        facts.push((
            "front",
            format!("up to {FINALISTS} of its members are measured afresh, and one is the best"),
        ));
    }
    let exact_trials = improve.exact_trials(root, varies);
    let cases = improve.final_cases(root).count();
    let [fewest, trials] = [FINAL_TRIALS.start(), FINAL_TRIALS.end()]
        .map(|size| exact_trials.unwrap_or(improve.final_trials(root, varies, *size)));
    let fewer = if fewest < trials {
        format!("; as few as {fewest} if they would take over a third of `wall`")
    } else {
        String::new()
    };
    let held = if improve.is_held_out(root) { "held out" } else { "not held out" };
    let is_exact = cases == 1 && !varies || exact_trials.is_some();
    let exact = if is_exact { "; it is exact, and stops, once 3 repeats agree" } else { "" };
    facts.push((
        "final",
        format!(
            "{trials} trials of the best and the start on {}, {held}{fewer}{exact}",
            count(cases, "case")
        ),
    ));
    let (units, noun) = if cases > 1 { (cases, "cases") } else { (trials, "trials") };
    if !is_exact {
        let reach =
            number(round(stats::t_quantile(level / 2.0, units as f64 - 1.0) / (units as f64).sqrt(), 2));
        let key = if units < FEW_UNITS { "warning" } else { "decides" };
        facts.push((
            key,
            format!(
                "with {units} {noun}, it confirms a gain of {reach} times the deviation between them, or more"
            ),
        ));
    }
    if !improve.is_pinned(root) {
        let doubt = "a candidate computes its own score, so no gain is graded pinned; add a `judge`";
        facts.push(("warning", doubt.to_owned()));
    }
    facts
}

/// The latest candidates of earlier revisions, with their scores.
fn earlier_tries(state: &State) -> Option<String> {
    let earlier = state.charter.earlier_search.as_ref().filter(|earlier| !earlier.candidates.is_empty())?;
    let tried = earlier.candidates.iter().rev().take(LINE_BYTES).map(|one| {
        let scores =
            one.rungs.last().and_then(|(_, reading)| reading.as_ref()).map(|reading| &reading.scores);
        let scores = scores
            .map_or("failed".to_owned(), |all| Vec::from_iter(all.iter().map(|own| number(*own))).join("/"));
        format!("{} {}: {scores}", clip(&one.note, 80), cases::describe(&one.values)).trim_start().to_owned()
    });
    Some(format!("Tried in earlier revisions, the latest first: {}", Vec::from_iter(tried).join("; ")))
}

/// What a driver is told of its task. The final test's cases are no part of it.
pub fn task(state: &State) -> Option<String> {
    let (improve, root) = state.improvement()?;
    let mut lines =
        vec![format!("Aim: {}, within {}.", aim(improve), count(improve.candidates, "candidate"))];
    lines.extend(editable(improve).map(|names| format!("Editable, in the workspace: {names}")));
    lines.extend(
        (!improve.ranges.is_empty())
            .then(|| format!("Ranges, for `values`: {}", ranges::describe(&improve.ranges))),
    );
    lines.extend(
        root.setup.iter().map(|words| format!("Each candidate is built by: {}", command_line(words))),
    );
    lines.push(format!("Each trial runs: {}", command_line(&root.command)));
    lines.extend(root.judge.iter().map(|words| {
        format!(
            "A judge then scores the files that it wrote, and ignores what it printed: {}",
            command_line(words)
        )
    }));
    if !root.cases.names().is_empty() {
        let described = |index| clip(&cases::describe(&root.cases.get(index)), LINE_BYTES).into_owned();
        let listed: Vec<String> = (0..root.cases.count()).map(described).collect();
        lines.push(format!("Cases: {}", listed.join("; ")));
    }
    lines.extend(earlier_tries(state));
    lines.extend(
        (!root.expect.is_empty())
            .then(|| format!("Every trial must meet: {}", check::describe(&root.expect))),
    );
    Some(lines.iter().map(|line| clip(line, LINE_BYTES)).collect::<Vec<_>>().join("\n"))
}

/// What has been tried, in about `room` bytes. The latest and those that were kept are told in full.
pub fn history(state: &State, room: usize) -> Option<String> {
    const LATEST: usize = 3;
    let view = ImproveView::of(state).filter(|view| !view.history.is_empty())?;
    let mut order: Vec<_> = view.history.iter().rev().enumerate().collect();
    order.sort_by_key(|(age, one)| (*age >= LATEST && !one.is_kept() && one.candidate > 0, *age));
    let mut lines = Vec::new();
    let mut used = 0;
    for (age, one) in order {
        let score = one.score.map_or("failed".to_owned(), number);
        let line = match age < LATEST || one.is_kept() && used < room / 3 || one.candidate == 0 {
            true => one.line(),
            false => format!("{}, {}, {score}: {}", one.candidate, one.standing, clip(&one.change(), 100)),
        };
        used += line.len() + 3;
        lines.extend((used <= room || lines.is_empty()).then_some((one.candidate, line)));
    }
    lines.sort();
    let left_out = view.history.len() - lines.len();
    let rest = (left_out > 0).then(|| format!("and {left_out} more, which `trials` on `root` lists"));
    let lines: String =
        lines.into_iter().map(|(_, line)| line).chain(rest).map(|line| format!("\n- {line}")).collect();
    Some(format!("So far {}:{lines}", view.tally))
}
