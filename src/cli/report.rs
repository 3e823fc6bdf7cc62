//! `report`: writes a campaign's page, or its claims as test cases.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::exit::ExitStatus;
use super::invocation::RunDirectory;
use super::output;
use crate::audit::verify::verify;
use crate::base::error::{Context, ErrorKind, Result, refuse};
use crate::base::text::decode;
use crate::store::disk::folder_of;
use crate::store::record::Record;
use crate::view::page;
use crate::view::runs::history;

/// Write one self-contained HTML page about a campaign, or JUnit XML for a CI system
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  inquest report artifacts/study --html study.html\n  inquest report artifacts/study --junit study.xml",
    group = clap::ArgGroup::new("form").required(true).multiple(true)
)]
pub struct Args {
    #[command(flatten)]
    dir: RunDirectory,
    /// The page to write; - is stdout
    #[arg(long, value_name = "FILE", group = "form")]
    html: Option<PathBuf>,
    /// The XML to write, with a test case for each claim; - is stdout
    #[arg(long, value_name = "FILE", group = "form")]
    junit: Option<PathBuf>,
}

/// A kind of report, and how a file of that kind is known.
struct ReportKind {
    flag: &'static str,
    noun: &'static str,
    ending: &'static str,
    marks: [&'static str; 2],
}

const HTML: ReportKind =
    ReportKind { flag: "--html", noun: "HTML page", ending: "html", marks: ["<!doctype html", "<html"] };
const JUNIT: ReportKind = ReportKind {
    flag: "--junit",
    noun: "JUnit report",
    ending: "xml",
    marks: ["<testsuites", "<testsuite "],
};

impl ReportKind {
    /// Whether nothing but a report would be lost. A device or a pipe holds nothing.
    fn may_replace(&self, path: &Path) -> bool {
        let mut start = Vec::new();
        if path.is_file() && File::open(path).and_then(|file| file.take(256).read_to_end(&mut start)).is_err()
        {
            return false;
        }
        let start = decode(&start).trim_start().to_lowercase();
        let root = start
            .strip_prefix("<?xml")
            .and_then(|rest| rest.split_once("?>"))
            .map_or(start.as_str(), |(_, rest)| rest.trim_start());
        start.is_empty() || self.marks.iter().any(|mark| root.starts_with(mark))
    }

    fn write(&self, path: &Path, text: String) -> Result<()> {
        if path.as_os_str() == "-" {
            return output::say(text);
        }
        let Self { flag, noun, ending, .. } = self;
        let name = output::path(path);
        let is_in_a_run = path.canonicalize().is_ok_and(|file| file.ancestors().any(history::is_campaign));
        if is_in_a_run && path.extension().is_none_or(|own| own != *ending) {
            refuse!("{name} belongs to a campaign's record", "give {flag} another file");
        }
        if !self.may_replace(path) {
            refuse!("{name} exists, and is no {noun}", "give {flag} a new file, or remove that one");
        }
        let written = std::fs::create_dir_all(folder_of(path)).and_then(|()| std::fs::write(path, text));
        written.cannot("write", path).map_err(|error| error.with_kind(ErrorKind::Input))?;
        output::say(format!("wrote {name}"))
    }
}

/// Nobody reads a test that passes, so the record is verified first. One of Simjecture's cannot be.
fn problems(dir: &Path) -> Vec<String> {
    let Ok(record) = Record::open(dir) else { return Vec::new() };
    verify(&record, None).map_or_else(|error| vec![error.to_string()], |found| found.problems)
}

pub fn main(Args { dir, html, junit }: &Args) -> Result<ExitStatus> {
    let dir = &dir.find()?;
    if let Some(path) = html {
        HTML.write(path, page::report(dir, jiff::Timestamp::now())?)?;
    }
    if let Some(path) = junit {
        JUNIT.write(path, page::junit(dir, &problems(dir))?)?;
    }
    Ok(ExitStatus::Success)
}
