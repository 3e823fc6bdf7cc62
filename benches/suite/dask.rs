//! Trials on a Dask cluster of this machine: their cost beside bare tasks, how busy 64 slots stay, and the bytes sent.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};

use crate::measure::{Process, Result, command, expect, inquest, installed, median, report, rows, seconds};

const PEER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/dask_peer.py");
const TASKS: u32 = 2000;
const ROUNDS: u32 = 3;
const INPUT_BYTES: u32 = 200_000_000;

/// A scheduler, and workers that each have a cache of their own, as on different machines.
fn cluster(dir: &Path, workers: u32, threads: u32) -> Result<Vec<Process>> {
    let _ = std::fs::remove_file(dir.join("scheduler.json"));
    let dask = |verb: &str, own: &[&str]| -> Result<Process> {
        let shared =
            "--host=127.0.0.1 --no-dashboard --dashboard-address=127.0.0.1:0 --scheduler-file=scheduler.json";
        let mut server = command(installed("venv/bin/dask")?, dir, &[verb]);
        let log = std::fs::File::options().create(true).append(true).open(dir.join("dask.log"))?;
        Ok(Process(server.args(shared.split(' ')).args(own).stderr(log).spawn()?))
    };
    std::fs::write(dir.join("dask.log"), "")?;
    let mut processes = vec![dask("scheduler", &["--port=0"])?];
    for number in 0..workers {
        let disk = format!("--local-directory={}/disk{number}", dir.display());
        processes.push(dask("worker", &["--no-nanny", &format!("--nthreads={threads}"), &disk])?);
    }
    for _ in 0..600 {
        if std::fs::read_to_string(dir.join("dask.log"))?.matches("Registered to").count() == workers as usize
        {
            return Ok(processes);
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    Err("the workers have not joined".into())
}

/// Runs `command` for each of so many cases, and returns the seconds of the whole launch and the trials.
fn campaign(
    dir: &Path,
    name: &str,
    command: Value,
    cases: u32,
    inputs: &[&str],
) -> Result<(f64, Vec<Value>)> {
    let dask = json!({"scheduler_file": "scheduler.json", "python": installed("venv/bin/python")?});
    let evidence = json!({"command": command, "cases": {"x": Vec::from_iter(0..cases)}, "expect": [{"metric": "x", "op": ">=", "value": 0}]});
    let contract = json!({"hypothesis": "It counts.", "inputs": inputs, "execution": {"backend": "dask", "dask": dask}, "evidence": evidence});
    std::fs::write(dir.join("c.json"), contract.to_string())?;
    let whole = seconds(|| expect(&mut inquest(dir, &["run", "-q", "c.json", "-o", name]), 0))?;
    Ok((whole, rows(&dir.join(name), "trial")?))
}

fn cost(dir: &Path) -> Result<()> {
    let _cluster = cluster(dir, 1, 2)?;
    let echo = || json!(["echo", "x:", "{x}"]);
    let (first, _) = campaign(dir, "first", echo(), 1, &[])?;
    let mut times: [Vec<f64>; 4] = Default::default();
    for round in 0..ROUNDS {
        let mut peer =
            command(installed("venv/bin/python")?, dir, &[PEER, "scheduler.json", &TASKS.to_string(), "2"]);
        let printed = String::from_utf8(peer.stdout(Stdio::piped()).output()?.stdout)?;
        let (batch, single) = printed.trim().split_once(' ').ok_or("the bare tasks have failed")?;
        times[0].push(batch.parse()?);
        times[1].push(single.parse()?);
        times[2].push(campaign(dir, &format!("many{round}"), echo(), TASKS, &[])?.0);
        times[3].push(campaign(dir, &format!("one{round}"), echo(), 1, &[])?.0);
    }
    let [batch, single, many, one] = times.map(median);
    let [batch, single, own] = [batch, single, many - one].map(|all| all * 1000.0 / f64::from(TASKS));
    let measured = format!(
        "{own:.2} ms, or {:.2} times a bare task's {batch:.2} ms in a batch; {single:.2} ms one by one; \
         a campaign of one trial takes {one:.1} s, and {first:.1} s on a new worker",
        own / batch
    );
    report(
        "trivial trials on Dask, two at a time",
        &measured,
        "twice a bare task",
        own <= 2.0 * batch.min(single),
    );
    Ok(())
}

fn busy_slots(dir: &Path) -> Result<()> {
    let _cluster = cluster(dir, 4, 16)?;
    let (_, mut trials) = campaign(dir, "busy", json!(["sh", "-c", "sleep 1; echo x: {x}"]), 64 * 30, &[])?;
    // The repeat runs alone, after all the rest.
    trials.retain(|row| row["role"] == "case");
    let number = |row: &Value, key: &str| row[key].as_f64().unwrap_or(f64::NAN);
    let began = trials
        .iter()
        .map(|row| number(row, "active_ms") - number(row, "duration_ms"))
        .fold(f64::MAX, f64::min);
    let ended = trials.iter().map(|row| number(row, "active_ms")).fold(0.0, f64::max);
    let busy = 1000.0 * trials.len() as f64 / (64.0 * (ended - began));
    let measured =
        format!("asleep for {:.1}% of the time from the first start to the last result", 100.0 * busy);
    report("1,920 trials that sleep for a second, on 64 slots", &measured, "90%", busy >= 0.9);
    Ok(())
}

/// All that has passed loopback. The benchmarks have a network of their own.
fn bytes_on_the_network() -> Result<f64> {
    let table = std::fs::read_to_string("/proc/net/dev")?;
    let line =
        table.lines().find_map(|line| line.trim().strip_prefix("lo:")).ok_or("there is no loopback")?;
    Ok(line.split_whitespace().next().unwrap_or_default().parse()?)
}

fn large_input(dir: &Path) -> Result<()> {
    const WORKERS: u32 = 2;
    let _cluster = cluster(dir, WORKERS, 4)?;
    let mut random = command("head", dir, &["-c", &INPUT_BYTES.to_string(), "/dev/urandom"]);
    expect(random.stdout(std::fs::File::create(dir.join("large"))?), 0)?;
    let reads = || json!(["sh", "-c", "sleep 0.1; echo x: $(tail -c {x} large | wc -c)"]);
    let mut found = Vec::new();
    for name in ["cold", "warm"] {
        let before = bytes_on_the_network()?;
        let (whole, _) = campaign(dir, name, reads(), 200, &["large"])?;
        // Each byte passes twice: to the scheduler, and from there to a worker.
        found.push(((bytes_on_the_network()? - before) / f64::from(2 * WORKERS * INPUT_BYTES), whole));
    }
    let [(cold, first), (warm, second)] = found[..] else { return Err("a campaign is missing".into()) };
    let measured = format!(
        "{cold:.2} times its size to each worker in {first:.1} s, and {warm:.2} in the next campaign's {second:.1} s"
    );
    report("200 trials with an input of 200 MB, on 2 workers", &measured, "once", cold < 1.1 && warm < 0.1);
    Ok(())
}

pub fn run(dir: &Path) -> Result<()> {
    cost(dir)?;
    busy_slots(dir)?;
    large_input(dir)
}
