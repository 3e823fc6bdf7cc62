//! The units that programs print after a number. Any other word there is prose.

use std::sync::LazyLock;

use regex::Regex;

use super::reading::number::Numeral;

/// Each kind of quantity with the spellings of its units. Two units of one kind must not meet in a formula.
const KINDS: [(&str, &str); 13] = [
    (
        "time",
        "[fpnµμum]?s|(nano|micro|milli|[nµμum])?sec(ond)?s?|min(ute)?s?|h|hrs?|hours?|d|days?|weeks?|months?|yr|years?",
    ),
    ("size", "[kKMGTP]i?[Bb]|B|(kilo|mega|giga|[kKMG])?([Bb]ytes?|bits?)|[kKMG]?bps"),
    (
        "length",
        "[pnµμumck]?m|(nano|micro|milli|centi|kilo)?met(er|re)s?|Å|angstroms?|bohr|ft|feet|inch(es)?|miles?",
    ),
    ("mass", "[nµμumk]?g|(milli|kilo)?grams?|tonnes?|lbs?|k?Da"),
    ("energy", "[pnµμumkMG]?J|[mkMGT]?eV|[mkMG]?Wh|k?cal|Ha|[Hh]artrees?|Ry|joules?"),
    ("power", "[nµμumkMG]?W|watts?|dBm?"),
    ("frequency", "[mkMGT]?Hz|rpm|fps|qps|[kKMGT]?(FLOPS|FLOPs?|flops?|ops)"),
    ("voltage", "[nµμumk]?V|volts?"),
    ("current", "[pnµμumk]?A|amps?"),
    ("pressure", "[hkMG]?Pa|[mk]?bar|atm|psi|Torr"),
    ("angle or temperature", "°[CF]?|m?K|m?rad|deg(ree)?s?"),
    ("count", "%|ppm|ppb|percent|[kMG]|thousand|million|billion"),
    ("other", "[mkM]?N|[pnµμum][FH]|[mkM]?(Ω|[Oo]hms?)|[µμum]?[lL]|[nµμumk]?mol|[nµμum]M"),
];

static KNOWN: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let kinds = KINDS.map(|(_, spellings)| format!("({spellings})"));
    Regex::new(&format!(r"^(?:{})(?:\^-?[0-9]|[23²³])?$", kinds.join("|"))).ok()
});

/// No unit is longer.
const UNIT_BYTES: usize = 32;

fn simple_kind(word: &str) -> Option<&'static str> {
    let found = KNOWN.as_ref()?.captures(word)?;
    // The groups inside a kind's spellings come after its own, so its position is found by counting them.
    let mut group = 1;
    KINDS.iter().find_map(|(kind, spellings)| {
        let own = group;
        group += 1 + spellings.matches('(').count();
        found.get(own).map(|_| *kind)
    })
}

/// What `unit` measures, if it is one. A rate such as `rows/s` needs only one part that is known.
pub fn kind(unit: &str) -> Option<String> {
    let kinds: Vec<_> = unit.split(['/', '·', '*']).map(simple_kind).collect();
    let is_known = kinds.iter().any(Option::is_some) && !unit.starts_with(|c: char| c.is_ascii_digit());
    is_known.then(|| kinds.iter().map(|kind| kind.unwrap_or("count")).collect::<Vec<_>>().join("/"))
}

/// The unit with which `text` begins, with the spaces before it.
pub fn leading(text: &str) -> Option<&str> {
    let start = text.trim_start_matches([' ', '\t']);
    let is_part = |c: char| c.is_alphanumeric() || "/·*^%°-_'".contains(c);
    let length = start.find(|c| !is_part(c)).unwrap_or(start.len());
    let is_a_name = start[length..].trim_start_matches(' ').starts_with([':', '=']);
    let is_a_unit = (1..=UNIT_BYTES).contains(&length) && !is_a_name && kind(&start[..length]).is_some();
    is_a_unit.then(|| &text[..text.len() - start.len() + length])
}

/// The number and the unit of `3 ms` or `3ms`. One `day` has the same unit as two `days`.
pub fn split(text: &str) -> Option<(Numeral, String)> {
    let text = text.trim().trim_end_matches(['.', ',', ';']);
    let figure = text.find(|c: char| !c.is_ascii_digit() && !"+-.eE".contains(c))?;
    // In `3eV` the `e` is the unit's.
    let (number, rest) = text.split_at(text[..figure].trim_end_matches(['e', 'E']).len());
    let number = Numeral::parse(number)?;
    let unit = leading(rest).filter(|unit| unit.len() == rest.len())?.trim();
    let plural = format!("{unit}s");
    let is_a_word = unit.len() > 2 && unit != "min" && kind(&plural) == kind(unit) && !unit.contains('/');
    Some((number, if is_a_word { plural } else { unit.replace("mins", "min") }))
}

/// Whether `text` begins with two units of time, as the rest of `1 min 30 s` does.
pub fn goes_on(text: &str) -> bool {
    let Some(first) = leading(text) else { return false };
    let rest = text[first.len()..].trim_start_matches([' ', ',']);
    let after = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let is_large = ["h", "d", "m", "min"].contains(&first.trim())
        || ["minute", "hour", "hr", "day"].iter().any(|word| first.trim().starts_with(word));
    let is_smaller =
        |second: &str| second.trim() != first.trim() && simple_kind(second.trim()) == Some("time");
    is_large && after.len() < rest.len() && leading(after).is_some_and(is_smaller)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_known_unit_is_split_from_its_number_and_no_other_word_is() {
        for (text, number, unit, measures) in [
            ("4.00 s", 4.0, "s", "time"),
            ("1e3ms", 1000.0, "ms", "time"),
            ("1 day.", 1.0, "days", "time"),
            ("-3eV", -3.0, "eV", "energy"),
            ("2 GiB", 2.0, "GiB", "size"),
            ("9.8 m/s^2", 9.8, "m/s^2", "length/time"),
            ("12 rows/s", 12.0, "rows/s", "count/time"),
            ("5 kΩ", 5.0, "kΩ", "other"),
        ] {
            let (found, own) = split(text).unwrap();
            assert_eq!((found.float(), &*own, &*kind(&own).unwrap()), (number, unit, measures));
        }
        for text in
            ["4.7 after", "4.7 in", "4.7 as", "4.7 at", "4.7 a", "3 ms later", "3/4", "4", "ms", "1,5 s"]
        {
            assert_eq!(split(text), None, "{text}");
        }
        assert_eq!([" s=4", " min 30 s", " ms 4 ms"].map(goes_on), [false, true, false]);
    }
}
