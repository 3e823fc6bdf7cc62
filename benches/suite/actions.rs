//! The controller's own cost for each action of a scripted model, which writes a small file each time.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::measure::{Process, Result, inquest, median, report, seconds};
use crate::peer;

#[derive(Default)]
pub struct Course {
    /// The controller's processor time at each request, in milliseconds.
    cpu: Vec<f64>,
    first_bytes: usize,
    bytes: usize,
    repeated_bytes: usize,
    peak_mib: f64,
}

impl Course {
    pub fn total(&self) -> f64 {
        self.cpu.last().copied().unwrap_or(f64::NAN)
    }

    /// The mean cost of the actions from `first` to `last`.
    fn per_action(&self, first: usize, last: usize) -> f64 {
        (self.cpu[last] - self.cpu[first - 1]) / (last - first + 1) as f64
    }
}

/// Answers the requests of the controller that `start` makes from an address, and ends it after `actions`.
pub fn drive(
    actions: usize,
    start: impl FnOnce(&str) -> Result<Command>,
    reply: impl Fn(String, String) -> Value,
) -> Result<Course> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let controller =
        Process(start(&format!("http://{}/v1", listener.local_addr()?))?.stderr(Stdio::null()).spawn()?);
    let (mut course, mut previous) = (Course::default(), Vec::new());
    // A controller that has failed must not leave this waiting for good.
    nix::sys::socket::setsockopt(
        &listener,
        nix::sys::socket::sockopt::ReceiveTimeout,
        &nix::sys::time::TimeVal::new(120, 0),
    )?;
    while course.cpu.len() <= actions {
        let mut stream = BufReader::new(listener.accept()?.0);
        stream.get_ref().set_nodelay(true)?;
        while course.cpu.len() <= actions {
            let head =
                stream.by_ref().lines().map_while(std::io::Result::ok).take_while(|line| !line.is_empty());
            let Some(length) = head
                .filter_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok())
                .last()
            else {
                break;
            };
            let mut body = vec![0; length];
            stream.read_exact(&mut body)?;
            course.cpu.push(controller.cpu()?);
            course.first_bytes = if previous.is_empty() { length } else { course.first_bytes };
            course.bytes += length;
            course.repeated_bytes += body.iter().zip(&previous).take_while(|(new, old)| new == old).count();
            previous = body;
            let number = course.cpu.len();
            let message = reply(
                format!("note{}.txt", number % 20),
                format!("At step {number} the error was {}.", 1.0 / number as f64),
            );
            let usage = json!({"prompt_tokens": length / 4, "completion_tokens": 40, "total_tokens": length / 4 + 40});
            let answer = json!({"id": "1", "model": "model", "choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}).to_string();
            stream.get_ref().write_all(
                format!(
                    "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n{answer}",
                    answer.len()
                )
                .as_bytes(),
            )?;
        }
    }
    Ok(Course { peak_mib: controller.peak_mib()?, ..course })
}

fn synced_append(dir: &Path) -> Result<f64> {
    let mut file = std::fs::File::create(dir.join("floor"))?;
    let times =
        (0..200).map(|_| seconds(|| Ok(file.write_all(&[b'x'; 400]).and_then(|()| file.sync_data())?)));
    Ok(1000.0 * median(times.collect::<Result<_>>()?))
}

pub fn run(dir: &Path) -> Result<()> {
    let hypothesis = "--hypothesis=The error falls with every refinement.";
    let start = |url: &str| {
        let mut command = peer::simjecture(dir, &["mvp", hypothesis, "--output", "theirs"])?;
        command.env("ACS_MODEL_PROVIDER", "compshare").env("CP_API_KEY", "dummy").env("CP_API_BASE_URL", url);
        Ok(command)
    };
    // It refuses every other action until it has tried a search.
    let has_searched = std::cell::Cell::new(false);
    let theirs = drive(15, start, |path, content| {
        let action = match has_searched.replace(true) {
            true => {
                json!({"action": "write_file", "research_note": "Keep a note.", "path": path, "content": content})
            }
            false => {
                json!({"action": "search_literature", "research_note": "Look first.", "query": "grid refinement", "purpose": "find a benchmark"})
            }
        };
        json!({"role": "assistant", "content": action.to_string()})
    })?;
    if !dir.join("theirs/workspace/note10.txt").exists() {
        return Err("Simjecture refused the scripted actions".into());
    }
    let start = |url: &str| {
        Ok(inquest(
            dir,
            &[
                "run",
                "-q",
                hypothesis,
                "-o",
                "ours",
                "--model=model",
                "--max-iterations=20000",
                "--max-tokens=9000000000",
                "--base-url",
                url,
            ],
        ))
    };
    let ours = drive(10_500, start, |path, content| {
        let function =
            json!({"name": "write", "arguments": json!({"path": path, "content": content}).to_string()});
        json!({"content": null, "tool_calls": [{"id": "call", "type": "function", "function": function}]})
    })?;

    let (own, peer) = (ours.per_action(6, 15), theirs.per_action(6, 15));
    let measured = format!(
        "{own:.2} ms; Simjecture {peer:.0} ms; 1/{:.0} of it; a synced append takes {:.2} ms",
        peer / own,
        synced_append(dir)?
    );
    report("controller CPU per action, at action 10", &measured, "a fiftieth", peer / own >= 50.0);
    let (early, late) = (ours.per_action(501, 1500), ours.per_action(9501, 10_500));
    let measured = format!(
        "{early:.2} ms around action 1,000 and {late:.2} ms around 10,000, or {:.2} times; {:.1} MiB",
        late / early,
        ours.peak_mib
    );
    report(
        "controller CPU per action, later on",
        &measured,
        "at most 1.5 times; under 50 MiB",
        late / early <= 1.5 && ours.peak_mib < 50.0,
    );
    let share = 100.0 * ours.repeated_bytes as f64 / ours.bytes as f64;
    let measured = format!(
        "{} bytes; Simjecture {}; {share:.1}% of all request bytes repeat the previous request's prefix",
        ours.first_bytes, theirs.first_bytes
    );
    report("first request", &measured, "at most 12 KB; 90%", ours.first_bytes <= 12_000 && share >= 90.0);
    Ok(())
}
