//! A classic run's transcript, or a minimal study's events, one line at a time.

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::files::{text, time};
use crate::base::limits::ROW_BYTES;
use crate::base::text::{clip, literal, lossy};
use crate::store::disk::open_plain;
use crate::store::foreign::{self, Foreign};
use crate::store::layout::TRANSCRIPT;

pub struct LogEntry {
    /// The line as it is in the file.
    pub raw: String,
    /// Inert text for people.
    pub line: String,
    pub kind: String,
}

pub struct Log {
    path: PathBuf,
    file: Option<BufReader<File>>,
    offset: u64,
    line: Vec<u8>,
}

/// The name of the action in a model's reply, which may be junk.
pub fn action(reply: &str) -> Option<String> {
    #[derive(serde::Deserialize)]
    struct Named<'a> {
        #[serde(borrow)]
        action: Cow<'a, str>,
    }
    let named: Named = serde_json::from_str(reply.get(reply.find('{')?..=reply.rfind('}')?)?).ok()?;
    Some(clip(&named.action, 60).into_owned())
}

/// Where the last `rows` whole lines of a file start.
fn tail_offset(path: &Path, mut rows: usize) -> std::io::Result<u64> {
    use std::os::unix::fs::FileExt;
    let file = open_plain(path)?;
    let mut block = vec![0; 64 * 1024];
    let mut end = file.metadata()?.len();
    while end > 0 {
        let start = end.saturating_sub(block.len() as u64);
        let block = &mut block[..(end - start) as usize];
        file.read_exact_at(block, start)?;
        for at in memchr::memrchr_iter(b'\n', block) {
            let Some(left) = rows.checked_sub(1) else { return Ok(start + at as u64 + 1) };
            rows = left;
        }
        end = start;
    }
    Ok(0)
}

fn describe(row: &Value) -> String {
    let word = |key: &str| text(&row[key]).unwrap_or_default();
    match word("kind").as_str() {
        "assistant" => format!("model: {}", action(&word("content")).unwrap_or("no action".to_owned())),
        "tool" => {
            let content: Value = serde_json::from_str(&word("content")).unwrap_or_default();
            let result = &content["tool_result"];
            let code = result["result"]["returncode"].as_i64().map(|code| format!("exited with code {code}"));
            format!("result: {}", text(&result["error"]).or(code).unwrap_or("ok".to_owned()))
        }
        "tool_heartbeat" => {
            format!("waiting for the command, {:.1} s", row["elapsed_wall_seconds"].as_f64().unwrap_or(0.0))
        }
        "adjudication" => format!("a model judged {}: {}", word("claim_id"), word("decision")),
        "control" => format!("{} {}{}", word("event").replace('_', " "), word("reason"), word("error")),
        other => other.replace('_', " "),
    }
}

impl Log {
    pub fn from_start(dir: &Path) -> Self {
        let name = if foreign::detect(dir) == Some(Foreign::Minimal) {
            "supervisor/events.jsonl"
        } else {
            TRANSCRIPT
        };
        Self { path: dir.join(name), file: None, offset: 0, line: Vec::new() }
    }

    /// A log that starts `tail` rows before its end.
    pub fn open(dir: &Path, tail: usize) -> Self {
        let log = Self::from_start(dir);
        Self { offset: tail_offset(&log.path, tail).unwrap_or(0), ..log }
    }

    /// The next whole line. After the last, it can be asked again for what has come since.
    pub fn next_line(&mut self) -> std::io::Result<Option<&[u8]>> {
        let mut file = match self.file.take() {
            Some(file) => file,
            None => {
                let mut file = open_plain(&self.path)?;
                file.seek(SeekFrom::Start(self.offset))?;
                BufReader::with_capacity(256 * 1024, file)
            }
        };
        self.line.clear();
        let length = (&mut file).take(ROW_BYTES as u64).read_until(b'\n', &mut self.line)?;
        if self.line.pop_if(|last| *last == b'\n').is_none() && length < ROW_BYTES {
            return Ok(None);
        }
        self.file = Some(file);
        self.offset += length as u64;
        Ok(Some(&self.line))
    }

    /// Whether the last read met a line without an end.
    pub fn is_torn(&self) -> bool {
        self.file.is_none() && !self.line.is_empty()
    }

    pub fn next_entry(&mut self) -> Option<LogEntry> {
        let raw = lossy(self.next_line().ok()??).into_owned();
        let row: Value = serde_json::from_str(&raw).unwrap_or_default();
        let at = time(&row["recorded_at"])
            .or(time(&row["time"]))
            .map_or("--:--:--".to_owned(), |at| at.strftime("%H:%M:%S").to_string());
        let turn = row["iteration"].as_u64().map(|turn| turn.to_string()).unwrap_or_default();
        let what = if row.is_object() { describe(&row) } else { "a damaged row".to_owned() };
        Some(LogEntry {
            line: format!("{at} {turn:>4}  {}", literal(&clip(what.trim_end(), 240))),
            kind: text(&row["kind"]).unwrap_or_default(),
            raw,
        })
    }
}
