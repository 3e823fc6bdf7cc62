//! A row of the transcript as one line.

use super::trial::{interruption, purpose, result};
use super::{action, route};
use crate::base::text::{clip, count, literal, number};
use crate::base::units::{Size, millis};
use crate::evidence::cases;
use crate::evidence::stages::CHECKOUT;
use crate::ledger::cluster::HostStanding;
use crate::ledger::event::{Decided, Event, Extended, Heartbeat, Lineage, Queue, Row};

pub fn line(row: &Row) -> String {
    // Several attempts may be in flight, and these rows' own words name none.
    let is_unnamed = matches!(
        row.event,
        Event::Seeded(_) | Event::Built(_) | Event::TrialsStarted(_) | Event::TrialsInterrupted(_)
    );
    let claim = row
        .attempt
        .as_ref()
        .filter(|_| is_unnamed)
        .map(|(claim, _)| format!("{claim}: "))
        .unwrap_or_default();
    format!("{} {:>4}  {claim}{}", row.recorded_at.strftime("%H:%M:%S"), row.seq, describe(&row.event))
}

/// Inert text, whatever the row holds.
pub fn describe(event: &Event) -> String {
    let text = match event {
        Event::FormatChanged(change) => format!("the record goes on in format {}", change.version),
        Event::Started(started) => format!("runner started, sandbox {}", started.sandbox),
        Event::Recovered(torn) => format!("a torn last line of {} was set aside", count(torn.bytes, "byte")),
        Event::Heartbeat(beat) => heartbeat(beat),
        Event::Advice(advice) => format!("advice: {}", advice.text),
        Event::Extended(Extended { budget: Some(budget), jobs, dask, .. }) => {
            let at_once = jobs
                .map(|jobs| format!(", with jobs = {}", serde_json::Value::from(jobs)))
                .unwrap_or_default();
            let each = budget.command.map(|time| format!(", and {time} a trial")).unwrap_or_default();
            let cluster = if dask.is_some() { ", on another Dask cluster" } else { "" };
            format!("the budget is now {}{each}{at_once}{cluster}", budget.wall)
        }
        Event::Extended(more) => {
            let amounts = [
                (more.wall_ms > 0, millis(more.wall_ms).to_string()),
                (more.actions > 0, count(more.actions, "action")),
                (more.tokens > 0, count(more.tokens, "token")),
                (more.cost > 0.0, format!("a cost of {}", number(more.cost))),
            ];
            let added: Vec<String> =
                amounts.into_iter().filter(|(is_added, _)| *is_added).map(|(_, words)| words).collect();
            let added =
                (!added.is_empty()).then(|| format!("the budget is extended by {}", added.join(", ")));
            let time = more.command.map(|time| format!("a trial now has {time}"));
            let memory = more.memory.map(|size| format!("a trial now has {size} of memory"));
            Vec::from_iter(added.into_iter().chain(time).chain(memory)).join("; ")
        }
        Event::Retry(retry) => {
            let next =
                retry.wait_ms.map(|wait| format!(", trying again in {}", millis(wait))).unwrap_or_default();
            format!("{} failed{next}: {}", retry.route, retry.error)
        }
        Event::TrialsInterrupted(cut) => {
            let what = if cut.count == 0 {
                "a setup or a stage".to_owned()
            } else {
                count(cut.count, "interrupted trial")
            };
            format!("{what} will run again: {}", interruption(cut.cause))
        }
        Event::Paused(paused) => format!("paused ({}): {}", paused.by, paused.reason),
        Event::Stopped(stopped) => format!("stopped: {}", stopped.reason),
        Event::RuntimeUsed(used) => format!("runtime {}", used.runtime.label()),
        Event::Briefed(briefing) => format!("model briefed, with the rows from {} on", briefing.from_seq),
        Event::Assistant(turn) => {
            let tokens = turn
                .exchange
                .usage
                .map_or("tokens unknown".to_owned(), |usage| count(usage.total(), "token"));
            let said = if turn.text.trim().is_empty() {
                String::new()
            } else {
                format!("; its words: {}", turn.text.trim())
            };
            format!(
                "model replied in {}, {tokens}, {}{said}",
                millis(turn.exchange.latency_ms),
                count(turn.calls.len() as u64, "action")
            )
        }
        Event::Notice(notice) => format!("model told: {}", notice.text),
        Event::ProtocolChanged(change) => {
            let route = change.route.as_deref().unwrap_or("model");
            format!("[{route}] now uses the protocol `{}`: {}", change.protocol, change.reason)
        }
        Event::Learned(learned) => {
            format!("[{}] now {}: {}", learned.route, route::lesson(learned.lesson).0, learned.reason)
        }
        Event::Intent(intent) => format!("{}: {}", intent.actor, action::describe(&intent.request)),
        Event::Acted(acted) => format!("result: {}", acted.text.lines().next().unwrap_or_default()),
        Event::JobStopped(stopped) => format!("{} is being stopped", stopped.job),
        Event::JobEnded(ended) => ended.text.lines().take(2).collect::<Vec<_>>().join(" "),
        Event::Approval(answer) => answer.text.clone(),
        Event::Committed(committed) => format!("sealed attempt {} on {}", committed.attempt, committed.claim),
        Event::Built(built) if let Some(run) = built.stage.as_ref().filter(|run| run.number == CHECKOUT) => {
            format!("{} has {}", cases::describe(&run.values), count(built.files.len() as u64, "input"))
        }
        Event::Built(built) => {
            let name = built.stage.as_ref().map_or("setup".to_owned(), |run| {
                let again = if run.draw.is_some() { "a repeat of " } else { "" };
                format!("{again}stage {} {}", run.number, cases::describe(&run.values)).trim_end().to_owned()
            });
            let files = count(built.files.len() as u64, "file");
            match built.reused_from {
                Some(_) => format!("{name} is reused, with {files}"),
                None => format!("{name} {}, and made {files}", built.exit),
            }
        }
        Event::SearchCut(cut) => {
            format!("the search ends, to leave {} for the final test", millis(cut.reserve_ms))
        }
        Event::Queue(tasks) => queue(tasks),
        Event::Hosts(found) => format!("workers: {}", hosts(&found.hosts).join("; ")),
        Event::AgentNews(news) => match news.usage {
            Some(usage) => format!("agent used {}", count(usage.total(), "token")),
            None => format!("agent {}: {}", news.event.name().replace('_', ", "), news.detail),
        },
        Event::Forked(forked) => lineage(&forked.lineage).next().unwrap_or_default(),
        Event::Seeded(_) => "seeds drawn".to_owned(),
        Event::Proposed(proposed) => {
            format!("trial {} will probe {}", proposed.index + 1, cases::describe(&proposed.case))
        }
        Event::Paced(paced) if paced.is_short => {
            format!(
                "optional trials wait, to leave {} for the rest; `extend` adds time",
                millis(paced.reserve_ms)
            )
        }
        Event::Paced(_) => "there is time for optional trials again".to_owned(),
        Event::TrialsStarted(started) => format!("trials started, up to number {}", started.through),
        Event::Trial(trial) => {
            let found = result(trial);
            let case = if trial.case.is_empty() {
                format!("with seed {}", trial.seed)
            } else {
                cases::describe(&trial.case)
            };
            format!("{} {} {case}: {}, {found}", trial.claim, purpose(trial), trial.outcome)
        }
        Event::Decided(decided) => decision(decided),
        Event::ReviewPlanned(planned) => {
            format!(
                "review planned, with {}",
                count(planned.plan.iter().map(|choice| choice.questions.len() as u64).sum(), "question")
            )
        }
        Event::Answered(said) => format!(
            "{} question {}: {}; its words: {}",
            said.skill,
            said.question + 1,
            said.answer,
            said.reason
        ),
        Event::Reviewed(reviewed) => format!("review: {}", reviewed.ruling),
        Event::Ended(ended) => format!("{}: {}", ended.phase, ended.reason),
    };
    literal(&clip(&text, if matches!(event, Event::Trial(_)) { 600 } else { 240 }))
}

pub fn decision(decided: &Decided) -> String {
    let ground = decided.grounds.as_ref().map(|grounds| grounds.code.as_str());
    let raced = ground.filter(|code| ["started", "kept", "discarded", "faulted"].contains(code));
    let word = raced.unwrap_or(decided.decision.name());
    format!("{} attempt {} {word}: {}", decided.claim, decided.attempt, decided.reason)
}

pub fn queue(tasks: &Queue) -> String {
    // A scheduler gives a code, such as `Priority`, or a sentence.
    let lead = |reason: &str| if reason.contains(' ') { "waiting:" } else { "waiting for the reason" };
    let reason = tasks.reason.as_ref().map(|reason| format!("; {} {}", lead(reason), literal(reason)));
    format!("cluster: {} queued, {} running{}", tasks.queued, tasks.running, reason.unwrap_or_default())
}

/// The workers that get trials, and then a line for each machine that gets none.
pub fn hosts(hosts: &[HostStanding]) -> Vec<String> {
    const NAMED: usize = 8;
    let fit = Vec::from_iter(hosts.iter().filter(|host| host.problem.is_none()));
    let sum = |part: fn(&HostStanding) -> u64| fit.iter().map(|host| part(host)).fold(0, u64::saturating_add);
    let mut names = Vec::from_iter(fit.iter().take(NAMED).map(|host| literal(&host.host)));
    names.extend((fit.len() > NAMED).then(|| format!("and {} more", fit.len() - NAMED)));
    let at_work = match fit.is_empty() {
        true if hosts.is_empty() => "none has joined".to_owned(),
        true => "none can take trials".to_owned(),
        false => {
            let slots = count(sum(|host| host.slots), "slot");
            format!("{} with {slots}, on {}", sum(|host| host.workers), names.join(", "))
        }
    };
    let unfit = Vec::from_iter(hosts.iter().filter_map(|host| Some((&host.host, host.problem.as_ref()?))));
    let named =
        unfit.iter().take(NAMED).map(|(host, problem)| literal(&format!("{host} gets no trials: {problem}")));
    let more = (unfit.len() > NAMED).then(|| format!("{} more get no trials", unfit.len() - NAMED));
    [at_work].into_iter().chain(named).chain(more).collect()
}

/// Where a fork came from, and what its parent went on to decide.
pub fn lineage(from: &Lineage) -> impl Iterator<Item = String> {
    let later = from.later_verdicts.iter().map(|verdict| format!("the parent went on to {verdict}"));
    [format!("forked from {} at row {}", from.parent_id, from.seq)].into_iter().chain(later)
}

pub fn heartbeat(beat: &Heartbeat) -> String {
    format!("waiting for the {}", awaited(beat))
}

/// "command, 3 s · output 1 KiB · cpu 2.9 s · memory 40 MiB".
pub fn awaited(beat: &Heartbeat) -> String {
    let waiting = format!("{}, {}", beat.waiting_for, millis((beat.elapsed_seconds * 1000.0) as u64));
    if beat.waiting_for != "command" {
        return literal(&waiting);
    }
    let output = Size(beat.stdout_bytes.saturating_add(beat.stderr_bytes));
    let memory = Size(beat.memory_bytes);
    format!("{waiting} · output {output} · cpu {:.1} s · memory {memory}", beat.cpu_seconds)
}
