//! The words of a line that may name a file, and what the line seems to do with each.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::path::{base_name, is_script};

/// What stands for a part of a name that the program fills in as it runs.
pub const BLANK: char = '\u{1}';
const QUOTES: [char; 3] = ['"', '\'', '`'];
/// So many words before a name may be the verb that acts on it.
const VERB_REACH: usize = 3;

const READING: [&str; 17] = [
    "read",
    "load",
    "open",
    "fopen",
    "ifstream",
    "exists",
    "isfile",
    "isdir",
    "source",
    "include",
    "require",
    "parse",
    "genfromtxt",
    "fromfile",
    "fread",
    "csvread",
    "dlmread",
];
const LISTING: [&str; 8] = ["glob", "iglob", "rglob", "listdir", "iterdir", "scandir", "walk", "wildcard"];
const READING_COMMANDS: [&str; 8] = ["cat", ".", "-f", "-e", "-r", "-s", "-d", "in"];
const LISTING_COMMANDS: [&str; 3] = ["ls", "find", "list.files"];
const WRITING: [&str; 13] = [
    "write",
    "save",
    "dump",
    "export",
    "output",
    "outfile",
    "ofstream",
    "remove",
    "unlink",
    "mkdir",
    "makedirs",
    "rmtree",
    "filehandler",
];
const WRITING_COMMANDS: [&str; 7] = ["-o", "--out", "out", "tee", "rm", "touch", "log"];
static WORD: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?:\$\(\w+\)|\$?\{[\w.:\[\]]*\}|[\w./~*%$+-])+").ok());
static FILLED_IN: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\$\(\w+\)|\$?\{[^}]*\}|\$\w+|%[0-9.]*[a-z]|%").ok());
static WRITTEN_AFTER: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(
        r#"^["']?\)*(\s*,\s*(mode\s*=\s*)?["'][wax][bt+]*["']|\.(write|touch|unlink|mkdir|open\(["'][wax]))"#,
    )
    .ok()
});
static READ_AFTER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"^["']?\)*\.(read|exists|is_file|is_dir|open)"#).ok());
static LISTED_AFTER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"^["']?\)*\.(r?glob|iterdir)"#).ok());

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    Read,
    /// It reads what a folder holds.
    List,
    Write,
    Unknown,
}

#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub text: &'a str,
    pub before: &'a str,
    after: &'a str,
}

pub fn words(line: &str) -> impl Iterator<Item = Word<'_>> {
    let found = WORD.iter().flat_map(move |word| word.find_iter(line));
    found.map(|found| Word {
        text: found.as_str(),
        before: &line[..found.start()],
        after: &line[found.end()..],
    })
}

fn use_by(verb: &str) -> Option<Use> {
    let lower = verb.to_lowercase();
    let has = |verbs: &[&str]| {
        lower.split(['.', '_', '-']).any(|piece| verbs.iter().any(|known| piece.starts_with(known)))
    };
    if WRITING_COMMANDS.contains(&verb) || lower.contains(".to_") || has(&WRITING) {
        Some(Use::Write)
    } else if LISTING_COMMANDS.contains(&verb) || has(&LISTING) {
        Some(Use::List)
    } else {
        (READING_COMMANDS.contains(&verb) || has(&READING)).then_some(Use::Read)
    }
}

impl<'a> Word<'a> {
    pub fn is_quoted(&self) -> bool {
        self.before.ends_with(QUOTES)
    }

    /// The word as a path, with [`BLANK`] for what the program fills in. A first folder that it fills in is left off.
    pub fn path(&self) -> String {
        let in_home = ["$HOME/", "${HOME}/"].iter().find_map(|home| self.text.strip_prefix(home));
        let text = in_home.map_or_else(|| self.text.to_owned(), |rest| format!("~/{rest}"));
        let blank = BLANK.to_string();
        let path = FILLED_IN.iter().fold(text, |text, filled| filled.replace_all(&text, &blank).into_owned());
        path.trim_start_matches(&format!("{BLANK}/")).trim_start_matches("./").to_owned()
    }

    /// The variable that this word is put into, in a line such as `path = "a.txt"`.
    pub fn assigned_to(&self) -> Option<&'a str> {
        let (target, _) = self.before.split_once('=').or_else(|| self.before.split_once("<-"))?;
        let name = target.trim_end_matches([':', '?', ' ']).rsplit([' ', '*', '\t']).next()?;
        name.chars().all(|c| c.is_alphanumeric() || c == '_').then_some(name).filter(|name| !name.is_empty())
    }

    /// The variable that this word would be, or call a method of.
    pub fn variable(&self) -> &'a str {
        self.text.trim_start_matches(['$', '(', '{']).split(['.', ')', '}']).next().unwrap_or_default()
    }

    /// What the line does with the file whose name is in that variable.
    pub fn usage_as_variable(&self) -> Use {
        let method = self.text.find('.').map_or("", |at| &self.text[at..]);
        let after = format!("{method}{}", head(self.after));
        Word { after: &after, ..*self }.usage()
    }

    /// Whether it stands before the colon of a rule in a makefile.
    pub fn is_target(&self) -> bool {
        let is_rule = self
            .after
            .split_once(':')
            .is_some_and(|(more, rest)| !more.contains('=') && !rest.starts_with('='));
        is_rule && !self.before.starts_with('\t') && !self.before.contains([':', '='])
    }

    pub fn usage(&self) -> Use {
        let matches =
            |pattern: &Option<Regex>| pattern.as_ref().is_some_and(|found| found.is_match(self.after));
        let lead = self.before.trim_end_matches(QUOTES).trim_end();
        if matches(&WRITTEN_AFTER) || lead.ends_with('>') && !lead.ends_with("=>") {
            return Use::Write;
        }
        if matches(&LISTED_AFTER) {
            return Use::List;
        }
        if matches(&READ_AFTER) || lead.ends_with('<') {
            return Use::Read;
        }
        let statement = tail(self.before).rsplit([';', '|', '&']).next().unwrap_or_default();
        let earlier: Vec<Word> = words(statement).collect();
        // A script's name is no verb, whatever it says.
        let near = earlier.iter().rev().take(VERB_REACH).take_while(|word| !is_script(base_name(word.text)));
        near.filter(|word| !word.is_quoted() || word.text.starts_with('-'))
            .find_map(|word| use_by(word.text))
            .unwrap_or(Use::Unknown)
    }
}

/// Only what lies near a word says anything about it.
const NEAR_BYTES: usize = 100;

fn head(text: &str) -> &str {
    &text[..text.floor_char_boundary(NEAR_BYTES)]
}

fn tail(text: &str) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(NEAR_BYTES))..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_shows_what_it_does_with_a_file() {
        for (line, wanted) in [
            ("rows = np.loadtxt('a.txt')", Use::Read),
            ("if Path(\"a.txt\").exists():", Use::Read),
            ("[ -f a.txt ] && . ./b.sh", Use::Read),
            ("./solve < a.txt > b.txt", Use::Read),
            ("./solve < b.txt > a.txt", Use::Write),
            ("json.dump(run(open('b.txt')), open(join('out', 'a.txt'), 'w'))", Use::Write),
            ("frame.to_csv(\"a.txt\")", Use::Write),
            ("cc -o a.txt main.c", Use::Write),
            ("python3 load_all.py a.txt", Use::Unknown),
        ] {
            assert_eq!(words(line).find(|word| word.text == "a.txt").unwrap().usage(), wanted, "{line}");
        }
    }
}
