//! `watch`: the time from a row to its line, and the cost of waiting.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::measure::{Process, Result, inquest, median, report};
use crate::peer;

const ROWS: u64 = 40;
const IDLE: Duration = Duration::from_secs(20);

/// A viewer, and each line that it prints with the time of its arrival.
fn follow(mut command: Command) -> Result<(Process, Receiver<(Timestamp, String)>)> {
    let (mut process, (sender, lines)) = (Process(command.stdout(Stdio::piped()).spawn()?), channel());
    let output = BufReader::new(process.0.stdout.take().ok_or("no pipe")?);
    std::thread::spawn(move || {
        output
            .lines()
            .map_while(std::io::Result::ok)
            .try_for_each(|line| sender.send((Timestamp::now(), line)))
    });
    Ok((process, lines))
}

/// The share of a processor that a viewer takes while nothing happens, in percent, and its bytes a second.
fn idle((viewer, lines): &(Process, Receiver<(Timestamp, String)>)) -> Result<(f64, f64)> {
    std::thread::sleep(Duration::from_secs(1));
    lines.try_iter().for_each(drop);
    let before = viewer.cpu()?;
    std::thread::sleep(IDLE);
    let bytes: usize = lines.try_iter().map(|(_, line)| line.len() + 1).sum();
    Ok(((viewer.cpu()? - before) / 10.0 / IDLE.as_secs_f64(), bytes as f64 / IDLE.as_secs_f64()))
}

fn theirs(dir: &Path) -> Result<(f64, (f64, f64))> {
    peer::classic(&dir.join("classic"), 100)?;
    let (viewer, mut times) = (follow(peer::simjecture(dir, &["watch", "classic", "--jsonl"])?)?, Vec::new());
    let mut transcript = std::fs::File::options().append(true).open(dir.join("classic/transcript.jsonl"))?;
    viewer.1.recv()?;
    for turn in 51..51 + ROWS {
        // The waits are uneven, so that the rows fall anywhere between two polls.
        std::thread::sleep(Duration::from_millis(turn * 137 % 500));
        let start = Instant::now();
        transcript.write_all(
            format!("{}\n{}\n", peer::classic_row(2 * turn - 2), peer::classic_row(2 * turn - 1)).as_bytes(),
        )?;
        while !viewer.1.recv_timeout(IDLE)?.1.replace(' ', "").contains(&format!("\"iterations\":{turn}")) {}
        times.push(start.elapsed().as_secs_f64() * 1000.0);
    }
    Ok((median(times), idle(&viewer)?))
}

pub fn run(dir: &Path) -> Result<()> {
    let (peer, (peer_cpu, peer_bytes)) = theirs(dir)?;
    let (owner, answers) = follow({
        let mut serve = inquest(dir, &["serve"]);
        serve.stdin(Stdio::piped());
        serve
    })?;
    let ask = |request: Value| -> Result<()> {
        owner.0.stdin.as_ref().ok_or("no pipe")?.write_all(format!("{request}\n").as_bytes())?;
        Ok(answers.recv().map(drop)?)
    };
    ask(
        json!({"op": "create", "output": "run", "contract": {"hypothesis": "It holds.", "execution": {"heartbeat": "1h"}}}),
    )?;
    let (viewer, mut times) = (follow(inquest(dir, &["watch", "run", "--jsonl"]))?, Vec::new());
    viewer.1.recv()?;
    for _ in 0..ROWS {
        std::thread::sleep(Duration::from_millis(60));
        ask(json!({"op": "step", "action": {"action": "list"}}))?;
        for (arrival, line) in viewer.1.iter().take(2) {
            let recorded: Timestamp =
                serde_json::from_str::<Value>(&line)?["recorded_at"].as_str().ok_or("no time")?.parse()?;
            times.push(arrival.duration_since(recorded).as_secs_f64() * 1000.0);
        }
    }
    let (own, (cpu, bytes)) = (median(times), idle(&viewer)?);
    let measured = format!(
        "median {own:.2} ms; Simjecture {peer:.0} ms; {:.0} times as fast; idle {cpu:.3}% CPU and {bytes:.0} B/s; Simjecture {peer_cpu:.1}% and {peer_bytes:.0} B/s",
        peer / own
    );
    report(
        "watch, from append to print",
        &measured,
        "40 times as fast; silent and under 0.1% CPU when idle",
        peer / own >= 40.0 && cpu < 0.1 && bytes == 0.0,
    );
    Ok(())
}
