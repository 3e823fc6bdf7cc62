//! Finding a metric's name in text that is no record, and whether that text gives it another value.

use super::node::Node;
use super::number::{Numeral, is_no_number, is_rounded};

/// How far around a name its value and its line are looked for.
const NEAR: usize = 200;
/// After one of these words, a name is another quantity's.
const OTHERS: [&str; 22] = [
    "train",
    "training",
    "val",
    "valid",
    "validation",
    "best",
    "worst",
    "min",
    "minimum",
    "max",
    "maximum",
    "initial",
    "baseline",
    "target",
    "expected",
    "previous",
    "reference",
    "relative",
    "absolute",
    "standard",
    "std",
    "batch",
];

/// A whole name, in any capitals.
pub struct NameOccurrence<'a> {
    pub at: usize,
    /// What its line has before it and after it.
    pub before: &'a str,
    after: &'a str,
    next_line: &'a str,
}

fn is_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Whether `before` makes a longer name of what follows. A progress bar's last digit does not.
fn is_joined(before: &str) -> bool {
    let stem = before.strip_suffix(['.', '-', '/']).unwrap_or(before);
    stem.chars().rev().take_while(|c| is_name(*c)).any(|c| !c.is_ascii_digit())
}

/// Each mention of `name` from `start` on. `lowered` is `text` in small ASCII letters.
pub fn find<'a>(
    text: &'a str,
    lowered: &'a str,
    start: usize,
    name: &str,
) -> impl Iterator<Item = NameOccurrence<'a>> + use<'a> {
    let name = name.to_ascii_lowercase();
    let length = name.len();
    let found = memchr::memmem::find_iter(&lowered.as_bytes()[start..], name.as_bytes()).into_owned();
    found.filter_map(move |offset| {
        let at = start + offset;
        let before = text.get(text.ceil_char_boundary(at.saturating_sub(NEAR))..at)?;
        let after = text.get(at + length..text.floor_char_boundary(at + length + NEAR))?;
        (!after.starts_with(is_name) && !is_joined(before)).then(|| NameOccurrence {
            at,
            before: before.rsplit(['\n', '\r']).next().unwrap_or_default(),
            after: after.split(['\n', '\r']).next().unwrap_or_default(),
            next_line: after.split(['\n', '\r']).nth(1).unwrap_or_default(),
        })
    })
}

fn first_word(text: &str) -> &str {
    let text = text.trim_start_matches([' ', '\t', '"', '\'', '[', '(']);
    let word =
        &text[..text.find(|c: char| c.is_whitespace() || "\"')]};|".contains(c)).unwrap_or(text.len())];
    word.trim_end_matches(['.', ',', '!'])
}

/// The number at the start of `word`, without its unit or its grouping.
fn leading_number(word: &str) -> Option<String> {
    let word = word.replace(',', "");
    (1..=word.len().min(NEAR))
        .rev()
        .filter_map(|end| word.get(..end))
        .find(|start| Numeral::parse(start).is_some())
        .map(str::to_owned)
}

/// Whether `said` is `value`, perhaps rounded, with a unit or as a percentage.
fn agrees(said: &str, value: &Node) -> bool {
    let word = first_word(said);
    match (value.number(), value) {
        (Some(number), _) => leading_number(word).is_some_and(|shown| {
            let is_share = word.ends_with('%')
                || said.trim_start().strip_prefix(word).is_some_and(|rest| rest.starts_with(" %"));
            is_rounded(&shown, number.float()) || is_share && is_rounded(&shown, number.float() * 100.0)
        }),
        (None, Node::Bool(truth)) => {
            let words = if *truth { ["true", "yes", "1"] } else { ["false", "no", "0"] };
            words.iter().any(|known| known.eq_ignore_ascii_case(word))
        }
        _ => value.text().is_none_or(|text| text == word || text == said.trim()),
    }
}

impl NameOccurrence<'_> {
    /// The text after its `:`, `=` or `=>`.
    pub fn given(&self) -> Option<&str> {
        let rest = self
            .after
            .trim_start_matches(['"', '\'', '\\', ']', '*'])
            .trim_start()
            .strip_prefix([':', '='])?;
        Some(rest.trim_start_matches(['=', '>']))
    }

    /// The text after it in a sentence, as in "the loss is 0.5".
    fn told(&self) -> &str {
        let rest = self.after.trim_start_matches([' ', '\t', ',', '|']);
        ["is ", "was ", "of "].iter().find_map(|verb| rest.strip_prefix(verb)).unwrap_or(rest)
    }

    pub fn has_number(&self) -> bool {
        leading_number(first_word(self.given().unwrap_or(self.told()))).is_some() || self.is_bounded()
    }

    /// Whether a `:` or `=` gives it a number, or a word in place of one.
    pub fn gives_a_figure(&self) -> bool {
        let is_figure = self.given().is_some_and(|said| self.has_number() || is_no_number(first_word(said)));
        is_figure && !self.is_anothers()
    }

    fn is_anothers(&self) -> bool {
        let qualifier = self
            .before
            .strip_suffix(' ')
            .and_then(|before| before.rsplit(|c: char| !c.is_alphabetic()).next());
        qualifier.is_some_and(|word| OTHERS.iter().any(|other| other.eq_ignore_ascii_case(word)))
    }

    /// R gives a tiny value as a bound: `p-value < 2.2e-16`.
    fn is_bounded(&self) -> bool {
        let bound = self.after.trim_start().strip_prefix(['<', '>', '≈', '~', '≤', '≥']);
        bound.is_some_and(|rest| leading_number(first_word(rest.trim_start_matches('='))).is_some())
    }

    /// Whether it heads a row of numbers, as R prints a named value, and its own is not `value`.
    fn heads_another(&self, value: &Node) -> bool {
        let cells: Vec<&str> = self.next_line.split_whitespace().collect();
        let is_figure = |cell: &&str| Numeral::parse(cell).is_some() || is_no_number(cell);
        let is_a_row = cells.last().is_some_and(is_figure) && cells.iter().skip(1).all(is_figure);
        // A row may begin with its own name, so its cells are counted from the right.
        let own = cells.iter().rev().nth(self.after.split_whitespace().count());
        self.given().is_none() && is_a_row && own.is_some_and(|cell| !agrees(cell, value))
    }

    /// Whether its line says that it could not be found, as ngspice's does of a measurement.
    fn has_failed(&self) -> bool {
        self.given().is_none()
            && self.after.split_whitespace().last().is_some_and(|word| word.starts_with("failed"))
    }

    /// Whether it gives the metric another value than `value`. A sentence counts only with `heeds_prose`.
    pub fn disagrees(&self, value: &Node, heeds_prose: bool) -> bool {
        if self.is_anothers() {
            return false;
        }
        let starts_its_line = self.before.trim().is_empty();
        let is_alone = self.before.trim().trim_start_matches('$').is_empty() && self.after.trim().is_empty();
        if heeds_prose && (self.is_bounded() || self.has_failed())
            || (heeds_prose || is_alone) && self.heads_another(value)
        {
            return true;
        }
        let said = self.given().unwrap_or(self.told());
        let is_figure = self.has_number() && !self.is_bounded() || is_no_number(first_word(said));
        let is_value = match self.given() {
            Some(_) => {
                starts_its_line || is_figure || value.number().is_none() || self.before.ends_with(['"', '\''])
            }
            None => is_figure && (heeds_prose || starts_its_line && self.after.trim() == first_word(said)),
        };
        is_value && !agrees(said, value)
    }
}
