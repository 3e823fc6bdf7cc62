//! What code reads in a statement, and when two are the same. Spacing and a full stop never matter, and capitals only in a unit.

use std::sync::LazyLock;

use regex::Regex;

use super::semantics::Semantics;

static NUMBER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?").ok());

const PREFIXES: &str = "f p n u µ μ m c d h k M G T P E Z Y Ki Mi Gi Ti Pi";
const UNITS: &str = "m g s A K mol cd Hz N Pa J W Wh Ah C V F Ω S Wb T H lm lx Bq Gy Sv l L M eV Da bar cal pc \
                     Jy G t h b B bit bps Bps dB dBm rad sr Torr ohm Ohm";

/// Whether its first or its last sentence ends in a question mark.
pub fn is_a_question(statement: &str) -> bool {
    let first = statement.split(". ").next().unwrap_or_default();
    statement.trim_end().ends_with(['?', '？'])
        || first.contains('？')
        || first.split_whitespace().any(|word| word.ends_with('?'))
}

pub fn numbers(statement: &str) -> impl Iterator<Item = f64> {
    let written = NUMBER.iter().flat_map(|number| number.find_iter(statement));
    let in_words = statement.split(|c: char| !c.is_alphabetic()).filter_map(|word| match word {
        "half" => Some(0.5),
        "twice" => Some(2.0),
        _ => None,
    });
    written.filter_map(|found| found.as_str().parse().ok()).chain(in_words)
}

/// Whether it holds the size of `value`, as it is or as a percentage.
pub fn has_number(statement: &str, value: f64) -> bool {
    let is_near = |number: f64| (number - value.abs()).abs() <= 1e-9 * number;
    numbers(statement).any(|number| is_near(number) || is_near(number / 100.0))
}

fn letters(statement: &str) -> impl Iterator<Item = char> {
    statement.trim().trim_end_matches('.').chars().filter(|c| !c.is_whitespace())
}

/// What all statements that could be the same have in common.
pub fn key(statement: &str) -> String {
    letters(statement).flat_map(char::to_uppercase).collect()
}

fn is_unit(word: &str) -> bool {
    let is_plain = |word: &str| UNITS.split(' ').any(|unit| unit == word);
    is_plain(word) || PREFIXES.split(' ').filter_map(|prefix| word.strip_prefix(prefix)).any(is_plain)
}

/// Each letter, and whether it is part of a unit after a number, as in "5 mW/cm2".
fn marked(statement: &str) -> Vec<(char, bool)> {
    let mut marks = Vec::new();
    let mut follows_number = false;
    for piece in statement.trim().trim_end_matches('.').split_inclusive(|c: char| !c.is_alphabetic()) {
        let word = piece.trim_end_matches(|c: char| !c.is_alphabetic());
        let in_unit = follows_number && is_unit(word);
        marks.extend(word.chars().map(|letter| (letter, in_unit)));
        let end = piece[word.len()..].chars().next();
        marks.extend(end.filter(|c| !c.is_whitespace()).map(|c| (c, false)));
        follows_number = match end {
            Some(c) if c.is_numeric() => true,
            Some(c) if c.is_whitespace() || c == '-' => follows_number && word.is_empty(),
            Some('/' | '·' | '*') => follows_number,
            _ => false,
        };
    }
    marks
}

pub fn same(semantics: Semantics, first: &str, second: &str) -> bool {
    if !semantics.knows_units() {
        let lowered = |statement| letters(statement).map(|c| c.to_ascii_lowercase());
        return lowered(first).eq(lowered(second));
    }
    if first == second {
        return true;
    }
    if key(first) != key(second) {
        return false;
    }
    let mut in_a_unit = false;
    let mut elsewhere = false;
    for ((a, a_is_unit), (b, b_is_unit)) in marked(first).into_iter().zip(marked(second)) {
        // The micro sign and the Greek letter are one prefix.
        let differs = a.is_uppercase() != b.is_uppercase();
        in_a_unit |= differs && (a_is_unit || b_is_unit);
        elsewhere |= differs && !a_is_unit && !b_is_unit;
    }
    // A copy all in capitals says nothing about its units.
    let is_shouted = |statement: &str| !statement.chars().any(char::is_lowercase);
    !in_a_unit || elsewhere && (is_shouted(first) || is_shouted(second))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn capitals_matter_in_a_unit_after_a_number_and_nowhere_else() {
        let table = [
            ("The laser gives 5 mW.", "The laser gives 5 MW.", false),
            ("The laser gives 5mW", "the laser gives 5 MW", false),
            ("P < 5 MW", "P < 5 mW", false),
            ("It sends 10 Mb/s.", "It sends 10 MB/s.", false),
            ("It needs 3 J/mm2.", "It needs 3 J/Mm2.", false),
            ("A 2-mV step suffices.", "A 2-MV step suffices.", false),
            ("The gap is 1.5e3 meV.", "The gap is 1.5e3 MeV.", false),
            ("The laser gives 5 mW.", "THE LASER GIVES 5 MW.", true),
            ("The laser gives 5 mW.", "the Laser gives 5mW", true),
            ("It holds in 5 trials.", "It holds in 5 Trials.", true),
            ("It holds for 5 as well.", "It holds for 5 As Well.", true),
            ("The gap is 1e3 eV.", "The gap is 1E3 eV.", true),
            ("The mW rating is 5.", "The MW rating is 5.", true),
            ("It is 5 µm wide.", "It is 5 μm wide.", true),
            ("Énergie décroît.", "énergie DÉCROÎT", true),
            ("It is 5 mW.", "It is 6 mW.", false),
        ];
        for (first, second, expected) in table {
            assert_eq!(same(Semantics::CURRENT, first, second), expected, "{first} and {second}");
            assert_eq!(same(Semantics::CURRENT, second, first), expected, "{second} and {first}");
        }
    }
}
