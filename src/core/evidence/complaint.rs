//! The line in which a failed program says what went wrong. It is quoted to people, and decides nothing.

use std::sync::LazyLock;

use regex::RegexSet;

use super::reading::place::Stream;
use crate::base::limits::{ERROR_QUOTE_BYTES, ERROR_SEARCH_BYTES};
use crate::base::text::{clip, decode};

#[derive(Clone, Copy, PartialEq)]
enum Pick {
    /// Later errors follow from the first, as a compiler's do.
    First,
    /// A chain of exceptions ends in the one that was fatal.
    Last,
}

/// The forms of an error, the most telling first.
const FORMS: [(&str, Pick); 9] = [
    (r"^Caused by: \S", Pick::Last),
    (r#"^Exception in thread ""#, Pick::First),
    (r"^(E\s+|Uncaught )?([\w.]+\.)?\w*(Error|Exception|Interrupt)\w*( \[\w+\])?: \S", Pick::Last),
    (
        r"^(Error in |Error:|ERROR(:| on proc)|Fortran runtime error|panic: |thread '.*' .*panicked at)",
        Pick::First,
    ),
    (r"^([\w.]+\.)?\w+(Error|Exception)$|^E\s+assert ", Pick::Last),
    (r"(?i)(^|[\s:])(fatal )?error(\[\w+\])?( on line.*)?:", Pick::First),
    (r"error while loading shared libraries|command not found|: not found$", Pick::First),
    (r"Segmentation fault|Assertion .* failed|terminate called|what\(\):", Pick::Last),
    (r"^(FAILED|FATAL|Fatal)\b", Pick::First),
];
static KNOWN: LazyLock<Option<RegexSet>> = LazyLock::new(|| RegexSet::new(FORMS.map(|(form, _)| form)).ok());

#[derive(Clone, Debug, PartialEq)]
pub struct Complaint {
    pub stream: Stream,
    pub line: String,
}

fn lines(bytes: &[u8]) -> Vec<String> {
    let (head, tail) = bytes.split_at(bytes.len().saturating_sub(ERROR_SEARCH_BYTES));
    let text = decode(&[&head[..head.len().min(ERROR_SEARCH_BYTES)], tail].concat());
    let plain = text.lines().map(|line| anstream::adapter::strip_str(line).to_string());
    // A rule of dashes says nothing.
    plain.filter(|line| line.contains(char::is_alphanumeric)).collect()
}

/// The most telling line, with the next if it breaks off at a colon, as R's and Rust's do.
fn telling(lines: &[String]) -> Option<String> {
    let known = KNOWN.as_ref()?;
    let ranked = lines.iter().enumerate().filter_map(|(at, line)| {
        let form = known.matches(line.trim_end()).into_iter().next()?;
        Some((form, if FORMS[form].1 == Pick::Last { lines.len() - at } else { at }, at))
    });
    let (.., at) = ranked.min()?;
    let line = lines[at].trim();
    let next = lines.get(at + 1).filter(|_| line.ends_with(':'));
    Some(next.map_or_else(|| line.to_owned(), |next| format!("{line} {}", next.trim())))
}

/// A known form of error on either stream.
pub fn error(stdout: &[u8], stderr: &[u8]) -> Option<Complaint> {
    [(Stream::Stderr, stderr), (Stream::Stdout, stdout)].into_iter().find_map(|(stream, bytes)| {
        Some(Complaint { stream, line: clip(&telling(&lines(bytes))?, ERROR_QUOTE_BYTES).into_owned() })
    })
}

/// A known form of error, or else the last thing that the program said.
pub fn last_words(stdout: &[u8], stderr: &[u8]) -> Option<Complaint> {
    let last = |(stream, bytes)| {
        Some(Complaint { stream, line: clip(lines(bytes).last()?.trim(), ERROR_QUOTE_BYTES).into_owned() })
    };
    let said = last((Stream::Stderr, stderr));
    // An error on stdout may be an earlier one that the program got over, so it gives way to a plain one on stderr.
    let is_plain = said
        .as_ref()
        .is_some_and(|said| lines(stderr).len() == 1 && !said.line.to_lowercase().contains("warning"));
    error(if is_plain { &[] } else { stdout }, stderr).or(said).or_else(|| last((Stream::Stdout, stdout)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_language_has_its_real_error_found() {
        let chained = "Traceback (most recent call last):\n  File \"a.py\"\nKeyError: 'a'\n\nDuring handling:\n\nValueError: bad x\nnote\n";
        let java = "Exception in thread \"main\" java.lang.RuntimeException: wrap\n\tat A.main\nCaused by: java.io.IOException: gone\n\t... 1 more\n";
        let node = "/experiment/a.js:1\nthrow new TypeError('no')\n^\n\nTypeError: no\n    at Object\n\nNode.js v20.1.0\n";
        for (stdout, stderr, wanted) in [
            ("", chained, "ValueError: bad x"),
            (
                "",
                "Error in eval(predvars) : \n  object 'wtt' not found\nCalls: lm\nExecution halted\n",
                "Error in eval(predvars) : object 'wtt' not found",
            ),
            ("", java, "Caused by: java.io.IOException: gone"),
            ("", node, "TypeError: no"),
            (
                "",
                "A.java:1: error: ';' expected\n1 error\nerror: compilation failed\n",
                "A.java:1: error: ';' expected",
            ),
            (
                "LAMMPS\nERROR: Unknown command: rn 5\nLast command: rn 5\n",
                "-----\nMPI_ABORT was invoked\nby rank 0\n-----\n",
                "ERROR: Unknown command: rn 5",
            ),
            (
                "",
                "thread 'main' panicked at a.rs:2:5:\nboom\nnote: run with\n",
                "thread 'main' panicked at a.rs:2:5: boom",
            ),
            ("error: 0.5\n", "\x1b[31mout of range\x1b[0m\n", "out of range"),
            ("gave up\n", "", "gave up"),
        ] {
            assert_eq!(last_words(stdout.as_bytes(), stderr.as_bytes()).unwrap().line, wanted);
        }
    }
}
