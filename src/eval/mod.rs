//! Scoring drivers on cases whose truth is known. Each case is an ordinary campaign, and each score follows from its record.

mod black_box;
pub mod board;
pub mod plan;
mod truth;

use std::path::Path;
use std::sync::Arc;

use self::board::{Board, Score};
use self::plan::{EvaluationPlan, Suite};
use crate::audit::verify::{Verification, verify};
use crate::base::digest::Digest;
use crate::base::error::{Context, Error, Result, refuse};
use crate::ledger::event::Pauser;
use crate::ops::check;
use crate::ops::resume::{Opening, Permit};
use crate::ops::run;
use crate::ops::source::Source;
use crate::runner::services::Services;
use crate::store::disk;
use crate::store::layout::{EVALUATION, REPORT};
use crate::store::lock::Lock;
use crate::store::record::Record;
use crate::view::campaign::reading;

/// Runs every campaign of `wanted` that has no score yet, and tells `progress` of each.
pub fn run(
    suite: &Suite,
    wanted: EvaluationPlan,
    dir: &Path,
    services: &Services,
    mut progress: impl FnMut(String),
) -> Result<Board> {
    let is_used = dir.read_dir().is_ok_and(|mut entries| {
        entries.any(|entry| entry.is_ok_and(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")))
    });
    if is_used && !dir.join(EVALUATION).exists() {
        let dir = dir.display();
        refuse!(
            "{dir} is not empty, and is not an evaluation",
            "choose a new or empty directory for --output"
        );
    }
    let source = |contract| Source::new(contract, &suite.folder);
    for contestant in &wanted.contestants {
        for case in &wanted.cases {
            let inputs = source(contestant.contract(case, 1)).inputs();
            inputs.map_err(|error| error.at(format!("the case `{}`", case.id)))?;
        }
    }
    for (contestant, case) in wanted.contestants.iter().zip(wanted.cases.iter().take(1).cycle()) {
        check::check(&source(contestant.contract(case, 1)), services)
            .map_err(|error| error.at(&contestant.name))?;
    }
    std::fs::create_dir_all(dir).cannot("make", dir)?;
    let _lock = Lock::on(&dir.join(".lock"), dir)?;
    let mut plan = wanted.after(EvaluationPlan::read(dir)?)?;
    let save =
        |plan: &EvaluationPlan| disk::replace(&*services.disk, &dir.join(EVALUATION), &disk::pretty(plan)?);
    save(&plan)?;
    let private = [dir.canonicalize()?, suite.path.canonicalize()?];
    let mut stuck = Vec::new();
    let planned = plan.clone();
    for entry in planned.entries().filter(|entry| wanted.contestants.contains(entry.contestant)) {
        let place = dir.join(entry.path());
        let is_settled = reading::snapshot(&place).is_ok_and(|run| {
            run.paused_by == Some(Pauser::Stall) || run.phase.has_ended() && place.join(REPORT).exists()
        });
        if is_settled || stuck.contains(&&entry.contestant.name) || services.interrupt.pending().is_some() {
            continue;
        }
        let inputs = plan
            .cases
            .iter()
            .flat_map(|case| &case.inputs)
            .filter_map(|name| suite.folder.join(name.as_str()).canonicalize().ok());
        let source =
            Source { private: private.iter().cloned().chain(inputs).collect(), ..source(entry.contract()) };
        let permit = Permit { lift_pause: true, runtime_change: false, revise: false };
        let mut opening = run::open(&source, &place, services.clone(), permit)?;
        if let (Opening::Ready(ready), Some(black_box)) = (&mut opening, &entry.case.black_box) {
            let toolchain = &mut ready.equipment.toolchain;
            let at_case = |error: Error| error.at(format!("the case `{}`", entry.case.id));
            let seed = plan.seed_of_box(&entry);
            let installed = black_box
                .install(&entry.case.inputs, &suite.folder, seed, dir, toolchain)
                .map_err(at_case)?;
            if plan.truth(&entry).is_none() {
                plan.truths.insert(entry.name(), installed.truth().map_err(at_case)?);
                save(&plan)?;
            }
            toolchain.launcher = Arc::new(toolchain.launcher.through(Arc::new(installed)));
        }
        if let Some(mut runner) = opening.into_runner()? {
            runner.run()?;
        }
        let snapshot = reading::snapshot(&place)?;
        progress(match Score::read(&plan, &entry, dir) {
            Some(score) => format!("{}: {}", entry.path(), score.result),
            None => format!("{}: {}: {}", entry.path(), snapshot.phase, snapshot.reason.unwrap_or_default()),
        });
        // What paused one campaign would pause this contestant's others too.
        if snapshot.paused_by.is_some_and(|by| by != Pauser::Stall) {
            stuck.push(&entry.contestant.name);
        }
    }
    let board = Board::read(&plan, dir);
    board
        .files()?
        .iter()
        .try_for_each(|(name, bytes)| disk::replace(&*services.disk, &dir.join(name), bytes))?;
    Ok(board)
}

/// Checks that every expected campaign is there, is the planned one and verifies, and that each file follows from them.
pub fn verify_all(dir: &Path) -> Result<Verification> {
    let Some(plan) = EvaluationPlan::read(dir)? else {
        refuse!("there is no evaluation", "give the folder that `inquest eval` wrote")
    };
    let mut all = Verification::default();
    for entry in plan.entries() {
        let check = |all: &mut Verification| -> Result<Vec<String>> {
            let record = Record::open(&dir.join(entry.path()))?;
            let mut found = verify(&record, None)?;
            all.rows += found.rows;
            all.objects += found.objects;
            all.verdicts += found.verdicts;
            all.head = Digest::of_json(&(all.head, found.head));
            let is_planned =
                record.launch()?.contract == entry.contract() && record.fold()?.state.lineage.is_empty();
            if !is_planned {
                found.problems.push("it is not the campaign that the evaluation planned".to_owned());
            }
            if Score::read(&plan, &entry, dir).is_none() {
                found.problems.push("it has no score yet".to_owned());
            }
            Ok(found.problems)
        };
        let problems = check(&mut all).unwrap_or_else(|error| vec![error.to_string()]);
        all.problems.extend(problems.iter().map(|problem| format!("{}: {problem}", entry.path())));
    }
    all.head = Digest::of_json(&(all.head, &plan));
    for (name, bytes) in Board::read(&plan, dir).files()? {
        if disk::read_optional(&dir.join(name))? != Some(bytes) {
            all.problems.push(format!("{name} is missing, or does not follow from the runs"));
        }
    }
    Ok(all)
}
