//! The signs by which a program that exits with 0 shows that it has failed. `docs/results.md` lists them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use regex::bytes::{Captures, Regex};

use super::node::Node;
use super::pattern::{self, Pattern};
use super::place::Stream;
use super::screen::{CleanedOutput, ascii_regex};
use crate::base::json::unquoted;
use crate::base::limits::ERROR_QUOTE_BYTES;
use crate::base::text::clip;
use crate::evidence::contract::Evidence;
use crate::evidence::criteria::Criteria;

/// A process has died. Nothing that is printed later makes up for that.
const DEATH: &str = r"^(?:\S+: (?:line )?\d+: +(?:\d+ )?)?(?:Killed|Aborted|Bus error|Illegal instruction|Floating point exception)(?:\.? *$|: \d|  | \()|Segmentation fault|Killed process \d|^FATAL(?: ERROR)?: |: command not found$|^\S+: \d+: \S+: not found$|core dumped|^Exception in thread |^Process [\w-]+:$|^thread '.*panicked at|^panic: |^Execution halted|^terminate called|^Fortran runtime error|^ERROR STOP|^ERROR: LoadError|^Node\.js v\d|^Program received signal|MPI_ABORT was invoked|exited on signal|^slurmstepd: error|^make(?:\[\d+\])?: \*\*\* ";
/// An error, which a program may get over.
const ERROR: &str = r#"^Traceback \(most recent call last\):|(?:^[ *!]*(?:[\w.]*(?:Error|Exception)(?: in [^:\n]*)?|error|Fatal error):|\b(?:ERROR|FATAL|CRITICAL)(?::(?:\w+:)?|\]| -)) *(?<word>[A-Za-z'"\[][\w/]*)"#;
const UNCONVERGED: &str = r"(?i)(?:\b(?:not|never|cannot|no|without|fail(?:ed|s|ure) to|unable to)|n't)[ _](?:(?:yet|been|fully|reach|achieve) )*converg(?:e|ed|ence|ing)\b|not making good progress|\bconvergence (?:(?:was|has|is) )?(?:not|fail)|ConvergenceWarning|^\W*(?:the )?(?:solver|simulation|run|job|training|optimi[sz]ation|calculation) (?:has )?failed\b|maximum number of \w+ (?:\w+ ){0,3}exceeded|\b(?:un|non-?)converged\b|\bdiverged\b";
/// The same words as a count of none, as a field that is false, or with what the program does about it.
const HARMLESS: &str = r#"(?i)(?:^|[^\w.] |[(\[]|\b(?:with|and) )(?:0|no|none|zero) (?:\w+ ){0,3}(?:not |un|non-?)?(?:con|di)verge|\b(?:not|never) diverged|verged?["']? *[:=] *(?:0|0\.0|false|no|none|\[\])(?:[^\w.]|$)|[,;:.-] *(?:retrying|restarting|falling back|switching to|halving)|no convergence (?:problem|issue|warning|fail|error)"#;
const CONVERGED: &str = r#"(?i)\bconverged\b(?:["']? *[:=] *(?<value>\w+))?|\bconvergence (?:(?:was|has been|is) )?(?:achieved|reached)"#;
const FIELD: &str = r#"(?i)\b(status|state|success|ok|converged|failed|error|exception)["']?[ \t]*[:=][ \t]*["']?(\w+(?: [a-z]+\b(?: |$|["',]))?)"#;
/// The last lines of a test suite, whose tests may print anything.
const TESTS: &str = r"(?<failed>\b[1-9]\d* (?:failed|errors?)\b.* in [\d.]+s)|\b\d+ (?:passed|xfailed|skipped)\b.* in [\d.]+s|^Ran \d+ tests? in|^test result: |% tests passed";
const FINISHED: &str = r"(?i)\b(?:done|finished|completed?|ended|success(?:ful(?:ly)?)?)\b";
/// The program was never able to do its work.
const NO_START: &str = r"^(?:ModuleNotFound|Import|Syntax|Indentation)Error: |can't open file|cannot open file '|No such file or directory|is not installed|not enough slots available|there is no package called|Cannot find module|Could not find or load main class|error while loading shared libraries|: (?:command )?not found$";

struct Forms {
    death: Regex,
    error: Regex,
    unconverged: Regex,
    harmless: Regex,
    converged: Regex,
    field: Regex,
    tests: Regex,
    finished: Regex,
    no_start: Regex,
}

static FORMS: LazyLock<Option<Forms>> = LazyLock::new(|| {
    Some(Forms {
        death: ascii_regex(DEATH)?,
        error: ascii_regex(ERROR)?,
        unconverged: ascii_regex(UNCONVERGED)?,
        harmless: ascii_regex(HARMLESS)?,
        converged: ascii_regex(CONVERGED)?,
        field: ascii_regex(FIELD)?,
        tests: ascii_regex(TESTS)?,
        finished: ascii_regex(FINISHED)?,
        no_start: ascii_regex(NO_START)?,
    })
});

#[derive(Clone, Debug, PartialEq)]
pub struct Sign {
    pub line: String,
    /// The part of it that tells of the failure.
    pub words: String,
}

/// One stream of a program, with what is known of the result in it.
pub struct Text {
    pub screen: CleanedOutput,
    /// Where the last checked value is.
    pub result: Option<usize>,
    /// What comes before this belongs to an earlier step of a series.
    pub last_step: usize,
    /// Whether the result is a step of a run that could have gone on.
    pub is_a_step: bool,
    /// A table's earlier rows are data.
    pub is_a_table: bool,
    /// The records that gave a checked value: where each is, and its names and values.
    pub records: Vec<(usize, String)>,
}

impl Text {
    pub fn new(screen: CleanedOutput) -> Self {
        Self { screen, result: None, last_step: 0, is_a_step: false, is_a_table: false, records: Vec::new() }
    }

    /// Goes on with another form of the same lines.
    pub fn move_to(&mut self, screen: CleanedOutput) {
        let start_of =
            |line: u64| screen.text.split_inclusive('\n').take(line as usize - 1).map(str::len).sum();
        self.result = self.result.map(|at| start_of(self.screen.place(at).line));
        self.last_step = start_of(self.screen.place(self.last_step).line);
        self.screen = screen;
    }

    fn bytes(&self) -> &[u8] {
        self.screen.text.as_bytes()
    }

    fn line(&self, at: usize) -> &str {
        &self.screen.text[self.screen.line_at(at)]
    }

    /// The first match in each line that has one.
    fn matches<'a>(&'a self, form: &'a Regex, from: usize) -> impl Iterator<Item = Captures<'a>> {
        let first = form.captures_at(self.bytes(), from).filter(|_| !self.is_a_table);
        std::iter::successors(first, |found| {
            form.captures_at(self.bytes(), self.screen.line_at(found.get_match().start()).end)
        })
    }
}

fn text_of(found: &Captures, group: usize) -> String {
    String::from_utf8_lossy(found.get(group).map_or(&[], |part| part.as_bytes())).into_owned()
}

/// Whether a field with this name and value says that the run failed.
fn reports_failure(name: &str, value: &str) -> bool {
    const FAILED: [&str; 12] = [
        "fail",
        "error",
        "crash",
        "abort",
        "killed",
        "diverge",
        "timeout",
        "timed",
        "oom",
        "not converged",
        "not_converged",
        "unconverged",
    ];
    let value = value.to_lowercase();
    let word = value.split([' ', '"', '\'', ',']).next().unwrap_or_default();
    match &*name.to_lowercase() {
        "status" | "state" => FAILED.iter().any(|start| value.starts_with(start)),
        "converged" => ["false", "no", "f", "0"].contains(&word),
        "success" | "ok" => word == "false",
        "failed" => word == "true",
        _ => false,
    }
}

/// Whether a field after these words is about the whole run, as `Solver status` is and `test_3 status` is not.
fn is_the_runs(before: &str) -> bool {
    let word = before.strip_suffix(' ').and_then(|before| before.rsplit(' ').next()).unwrap_or_default();
    let is_a_name =
        !word.contains([':', '=', ',', ']']) && word.contains(|c: char| c == '_' || c.is_ascii_digit());
    !is_a_name && !["not", "num", "n"].contains(&&*word.to_lowercase())
}

/// A Python traceback that begins at `start`: its last line, and its outermost frame.
fn traceback(text: &Text, start: usize) -> (Range<usize>, &str) {
    let mut line = text.screen.line_at(start);
    let frame = text.line(line.end + 1);
    while line.end < text.bytes().len() {
        line = text.screen.line_at(line.end + 1);
        if !text.screen.text[line.clone()].starts_with(' ') {
            break;
        }
    }
    (line, frame)
}

/// Looks through what one program wrote.
pub struct SignSearch<'a> {
    forms: &'static Forms,
    command: &'a [String],
    texts: &'a [Text],
    /// The last part of each name that the checks read, in small letters.
    checked: Vec<String>,
    ignored: Vec<Arc<Pattern>>,
}

impl<'a> SignSearch<'a> {
    pub fn new(
        criteria: &Criteria,
        wanted: &[&str],
        command: &'a [String],
        texts: &'a [Text],
    ) -> Option<Self> {
        let checked =
            wanted.iter().map(|name| name.rsplit('.').next().unwrap_or(name).to_lowercase()).collect();
        let ignored = criteria.evidence.ignore_lines.iter().filter_map(|source| pattern::plain(source).ok());
        Some(Self { forms: FORMS.as_ref()?, command, texts, checked, ignored: ignored.collect() })
    }

    fn sign(&self, line: &str, words: String) -> Option<Sign> {
        let sign = Sign { line: clip(line.trim(), ERROR_QUOTE_BYTES).into_owned(), words };
        (!self.ignored.iter().any(|pattern| pattern.is_match(line))).then_some(sign)
    }

    fn deaths(&self, text: &Text) -> impl Iterator<Item = Sign> {
        let all = text.matches(&self.forms.death, 0);
        all.filter_map(|found| self.sign(text.line(found.get_match().start()), text_of(&found, 0)))
    }

    fn death(&self, text: &Text) -> Option<Sign> {
        self.deaths(text).next()
    }

    /// Whether a traceback from `frame` may have ended its process. That of the command's own script has not, since
    /// the command exited with 0.
    fn may_be_uncaught(&self, frame: &str) -> bool {
        let leaf = |path: &'_ str| path.rsplit('/').next().unwrap_or_default().to_owned();
        let file = leaf(frame.split('"').nth(1).unwrap_or_default());
        let words: Vec<String> = self.command.iter().take(4).map(|word| leaf(word)).collect();
        let is_python =
            words.first().is_some_and(|program| program.starts_with("python") || *program == file);
        let is_own =
            is_python && words.iter().any(|word| *word == file || word == "-c" && file == "<string>");
        frame.ends_with("in _run_module_as_main") || frame.ends_with("in <module>") && !is_own
    }

    /// Whether nothing shows that the program got to its end.
    fn may_be_unfinished(&self, own: &Text) -> bool {
        let mut results = self.texts.iter().filter_map(|text| Some((text, text.result?))).peekable();
        if results.peek().is_none() {
            return self.texts.iter().all(|text| std::ptr::eq(text, own) || text.bytes().is_empty());
        }
        results.any(|(text, at)| {
            text.is_a_step && self.forms.finished.find_at(text.bytes(), text.screen.line_at(at).end).is_none()
        })
    }

    /// An error counts if it follows the result. In another stream their order is unknown, so there it counts if it
    /// may have ended a process, or is the last word of a program that may not have got to its end.
    fn error(&self, text: &Text) -> Option<Sign> {
        let from = text.result.map_or(0, |at| text.screen.line_at(at).end);
        let end = text.screen.text.trim_end().len();
        let mut done = 0;
        text.matches(&self.forms.error, from).find_map(|found| {
            let start = Some(found.get_match().start()).filter(|start| *start >= done)?;
            let word = found.name("word").map(|word| String::from_utf8_lossy(word.as_bytes()).to_lowercase());
            let (span, frame) =
                if word.is_some() { (text.screen.line_at(start), "") } else { traceback(text, start) };
            done = span.end;
            let line = &text.screen.text[span.clone()];
            let rest = line.rsplit(':').next().unwrap_or_default().trim().to_lowercase();
            let is_a_value = word.is_some_and(|word| {
                Node::plain(&word).is_some() && !rest.contains(' ')
                    || rest == "ok"
                    || rest.starts_with("no error")
            });
            let is_at_shutdown = text.line(start.saturating_sub(1)).starts_with("Exception ignored");
            let is_chained = ["During handling", "The above exception"]
                .iter()
                .any(|words| text.line(done + 2).starts_with(words));
            let is_uncaught = self.may_be_uncaught(frame);
            let is_optional = line.starts_with("ImportError") || line.starts_with("ModuleNotFoundError");
            let is_last = span.end >= end && !is_optional && self.may_be_unfinished(text);
            let counts = text.result.is_some() || is_uncaught || is_last;
            let words =
                if frame.is_empty() { text_of(&found, 0) } else { line.split(':').next()?.to_owned() };
            self.sign(text.line(start), String::new())?;
            self.sign(line, words).filter(|_| counts && !is_a_value && !is_at_shutdown && !is_chained)
        })
    }

    /// The last word on convergence in the last step.
    fn unconverged(&self, text: &Text) -> Option<Sign> {
        let Forms { unconverged, harmless, converged, .. } = self.forms;
        let is_true = |found: &Captures| !reports_failure("converged", &text_of(found, 1));
        let mut records = self.texts.iter().flat_map(|text| &text.records);
        let says_so = |record: &str| {
            converged
                .captures(record.as_bytes())
                .is_some_and(|found| found.get(1).is_some() && is_true(&found))
        };
        if self.checked.iter().any(|name| name.contains("verge"))
            || records.any(|(_, record)| says_so(record))
        {
            return None;
        }
        let signs = text.matches(unconverged, text.last_step).filter_map(|found| {
            let at = found.get_match().start();
            let sign = self.sign(text.line(at), text_of(&found, 0))?;
            (!harmless.is_match(text.line(at).as_bytes())).then_some((at, sign))
        });
        let (at, sign) = signs.last()?;
        let is_denied =
            |found: &Captures| unconverged.is_match(text.line(found.get_match().start()).as_bytes());
        let mut later = text.matches(converged, text.screen.line_at(at).end);
        (!later.any(|found| is_true(&found) && !is_denied(&found))).then_some(sign)
    }

    /// A field of the result, or else the last line that begins with such a field.
    fn field(&self, text: &Text) -> Option<Sign> {
        let name = |found: &Captures| text_of(found, 1).to_lowercase();
        let mut lines = BTreeMap::new();
        for found in text.matches(&self.forms.field, 0) {
            let at = found.get_match().start();
            let before = &text.screen.text[text.screen.line_at(at).start..at];
            let is_one_word =
                before.strip_suffix(' ').is_some_and(|word| word.chars().all(char::is_alphabetic));
            if (is_one_word || ["", "{\"", "{'"].contains(&before)) && is_the_runs(before) {
                lines.insert(name(&found), (at, found));
            }
        }
        let mut fields = Vec::new();
        for (at, record) in &text.records {
            for found in self
                .forms
                .field
                .captures_iter(record.as_bytes())
                .filter(|found| is_the_runs(&record[..found.get_match().start()]))
            {
                let has_a_message = ["error", "exception"].contains(&&*name(&found))
                    && found[0].contains(&b'"')
                    && found[2].contains(&b' ')
                    && !text_of(&found, 2).to_lowercase().starts_with("no ");
                if lines.get(&name(&found)).is_some_and(|(line, _)| line < at) {
                    lines.remove(&name(&found));
                }
                fields.push((*at, found, has_a_message));
            }
        }
        fields.extend(lines.into_values().map(|(at, found)| (at, found, false)));
        let mut ignored = 0..0;
        fields.into_iter().find_map(|(at, found, has_a_message)| {
            let has_failed = has_a_message || reports_failure(&name(&found), &text_of(&found, 2));
            if !has_failed || self.checked.contains(&name(&found)) || ignored.contains(&at) {
                return None;
            }
            // A record may spread over many lines, so the field is looked for as it was printed.
            let word = found[2].split(|byte| !byte.is_ascii_alphanumeric()).next().unwrap_or_default();
            let is_alike = |own: &Captures| own[1] == found[1] && own[2].starts_with(word);
            let from = |start: usize| {
                let all = self.forms.field.captures_iter(if text.is_a_table {
                    &[]
                } else {
                    &text.bytes()[start..]
                });
                all.filter(is_alike).map(move |own| (start + own.get_match().start(), text_of(&own, 0)))
            };
            let printed = from(at.min(text.bytes().len())).next().or_else(|| from(0).last());
            let (at, words) = printed.unwrap_or((at, text_of(&found, 2)));
            ignored = text.screen.line_at(at);
            self.sign(text.line(at), words)
        })
    }

    /// The last lines of a test suite, with their sign of failure if no check can see it.
    fn tests(&self) -> Option<Option<Sign>> {
        let has_a_result = self.texts.iter().any(|text| text.result.is_some());
        self.texts.iter().find_map(|text| {
            let mut last = text.screen.text.lines().rev().filter(|line| !line.trim().is_empty()).take(5);
            last.find_map(|line| {
                let failed = self.forms.tests.captures(line.as_bytes())?.name("failed").is_some();
                Some(self.sign(line, "failed".to_owned()).filter(|_| failed && !has_a_result))
            })
        })
    }

    /// Whether a checked value itself tells of a failure, which is then the checks' to judge.
    pub fn is_checked_for(&self, name: &str, value: &Node) -> bool {
        let Forms { death, error, unconverged, .. } = self.forms;
        let value = value.to_value();
        let text = unquoted(&value);
        let is_a_sign = [death, error, unconverged].iter().any(|form| form.is_match(text.as_bytes()));
        is_a_sign
            || reports_failure("status", &text)
            || reports_failure(name.rsplit('.').next().unwrap_or(name), &text)
    }

    pub fn find(&self) -> Option<Sign> {
        let kinds = [Self::death, Self::error, Self::field, Self::unconverged];
        self.tests().unwrap_or_else(|| {
            kinds.iter().find_map(|kind| self.texts.iter().find_map(|text| kind(self, text)))
        })
    }
}

/// The line which shows that a process of a `setup` died, whatever its exit code. A build looks for tools that it can
/// do without, so a missing one is no sign.
pub fn death_in_setup(evidence: &Evidence, stdout: &[u8], stderr: &[u8]) -> Option<String> {
    let texts = [(Stream::Stdout, stdout), (Stream::Stderr, stderr)]
        .map(|(stream, bytes)| Text::new(CleanedOutput::new(stream, bytes)));
    let search = SignSearch::new(&evidence.criteria(), &[], &[], &texts)?;
    let mut signs = texts.iter().flat_map(|text| search.deaths(text));
    Some(signs.find(|sign| !could_not_start(sign.line.as_bytes()))?.line)
}

/// The line which shows that the `command` of a stage has failed, although it exited with 0.
pub fn sign_in_stage(
    evidence: &Evidence,
    command: &[String],
    stdout: &[u8],
    stderr: &[u8],
) -> Option<String> {
    let texts = [(Stream::Stdout, stdout), (Stream::Stderr, stderr)]
        .map(|(stream, bytes)| Text::new(CleanedOutput::new(stream, bytes)));
    let criteria = evidence.criteria();
    let checked = Vec::from_iter(criteria.names());
    Some(SignSearch::new(&criteria, &checked, command, &texts)?.find()?.line)
}

/// Whether what a program printed before it failed says that it lacks a file, a module or a library.
pub fn could_not_start(printed: &[u8]) -> bool {
    let last = &printed[printed.len().saturating_sub(16 * ERROR_QUOTE_BYTES)..];
    FORMS.as_ref().is_some_and(|forms| forms.no_start.is_match(last))
}

#[cfg(test)]
mod tests;
