//! Lines for `[evidence]` that mend an invalid trial. Each is whole, so it replaces the one with the same key.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::json;

use crate::base::text::command_line;
use crate::base::text::toml_key;
use crate::evidence::check::Check;
use crate::evidence::complaint::Complaint;
use crate::evidence::contract::Evidence;
use crate::evidence::criteria::Criteria;
use crate::evidence::reading::failure::Sign;
use crate::evidence::reading::place::Doubt;
use crate::evidence::reading::{Numeral, pattern};
use crate::evidence::units;

/// Seeds up to this fit into 16 bits with a sign.
const SMALL_SEED: u32 = 32_767;

/// A longer command is not repeated in a trial's reason.
const QUOTED_COMMAND_BYTES: usize = 500;

static ABOUT_A_SEED: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let bound = r"(range|between|large|big|max|exceed|must|illegal|invalid|overflow|at most|from \d|<)";
    Regex::new(&format!("(?i)seed.*{bound}|{bound}.*seed")).ok()
});

/// A regex as TOML writes it.
fn quoted(source: &str) -> String {
    if source.contains(['\'', '\n']) { json!(source).to_string() } else { format!("'{source}'") }
}

/// `key = { ... }`, whose values are in TOML already.
fn table<'a>(key: &str, entries: impl Iterator<Item = (&'a str, String)>) -> String {
    let entry = |(name, value): (&str, String)| format!("{} = {value}", toml_key(name));
    let entries: BTreeMap<&str, String> = entries.collect();
    format!("{key} = {{ {} }}", entries.into_iter().map(entry).collect::<Vec<_>>().join(", "))
}

/// R prints an extreme p-value as a bound, and the others with an equals sign.
const ANY_SIGN: &str = r"[=<>]+[ \t]*";

/// The quoted line up to the metric's value as a regex, from at most two words before its name.
fn regex_for(metric: &str, quote: &str, is_text: bool) -> Option<String> {
    let leaf = metric.rsplit('.').next().unwrap_or(metric);
    let at = quote.to_ascii_lowercase().rfind(&leaf.to_ascii_lowercase())?;
    let (before, rest) = quote.split_at(at);
    let words = before
        .split(' ')
        .rev()
        .skip(1)
        .take_while(|word| !word.is_empty() && word.chars().all(char::is_alphabetic));
    let lead: usize = words.take(if before.ends_with(' ') { 2 } else { 0 }).map(|word| word.len() + 1).sum();
    let after_name = rest[leaf.len()..].trim_start();
    let is_a_bound = after_name.starts_with(['<', '>']);
    let separators = ['"', '\'', ' ', '\t', ':', '=', ',', '>'];
    let value = if is_a_bound { after_name } else { after_name.trim_start_matches(separators) };
    let value = ["is ", "was ", "of "].iter().find_map(|verb| value.strip_prefix(verb)).unwrap_or(value);
    let name = regex::escape(quote[at - lead..quote.len() - value.len()].trim_end()).replace('\'', ".");
    let is_in_a_list =
        value.split(' ').next().is_some_and(|word| word.contains([',', '}', ')', ';', ']', '"']));
    let spaced = name.split_whitespace().collect::<Vec<_>>().join(r"\s+");
    let sign = if value.starts_with(['<', '>']) { ANY_SIGN } else { "" };
    let group = match (is_text, is_in_a_list) {
        (true, _) => r#"([^,;|"}\r\n]+)"#,
        (false, true) => r#"([^\s,;")}\]]+)"#,
        (false, false) => r"(\S+)",
    };
    Some(format!(r"\b{spaced}[ \t]*{sign}{group}"))
}

/// `patterns` with one that reads the quoted line, if there is such.
pub fn patterns(criteria: &Criteria, doubt: &Doubt) -> Option<String> {
    let name = criteria.bare(&doubt.metric);
    let is_text = criteria.is_text(name);
    let source = regex_for(name, &doubt.quote, is_text)?;
    let span = pattern::Pattern::compile(&source).ok()?.find(&doubt.quote).ok()??;
    let sign = doubt.quote[..span.start].trim_end().trim_end_matches('=').chars().next_back();
    let word = doubt.quote[span].trim_end_matches(['.', ',', ';']);
    // A bound can stand for the value only where all that lies beyond it fares alike.
    let is_clear_of_it = |check: &Check| {
        let distance = check.threshold().zip(word.parse::<f64>().ok()).map(|(own, bound)| own - bound);
        distance.is_some_and(|distance| if sign == Some('<') { distance > 0.0 } else { distance < 0.0 })
    };
    let mut checks = criteria.checks().filter(|check| check.metric == doubt.metric).peekable();
    if source.contains(ANY_SIGN) && !(checks.peek().is_some() && checks.all(is_clear_of_it)) {
        return None;
    }
    let is_a_truth = word.to_ascii_lowercase().parse::<bool>().is_ok();
    let is_usable = is_text || is_a_truth || Numeral::parse(word).is_some() || units::split(word).is_some();
    let others = criteria.patterns.iter().map(|(name, source)| (name.as_str(), quoted(source)));
    is_usable.then(|| table("patterns", others.chain([(name, quoted(&source))])))
}

/// `reduce`, with the worst value of `metric` for its checks, or else the mean.
pub fn reduce(criteria: &Criteria, metric: &str) -> String {
    let mut bounds = criteria.expect.iter().filter(|check| check.metric == metric && check.op.orders());
    let worst =
        bounds.next().map(|check| if check.op.accepts(std::cmp::Ordering::Less) { "max" } else { "min" });
    let others = criteria.reduce.iter().map(|(name, how)| (name.as_str(), format!("\"{how}\"")));
    table("reduce", others.chain([(criteria.bare(metric), format!("\"{}\"", worst.unwrap_or("mean")))]))
}

pub fn ignore_lines(evidence: &Evidence, sign: &Sign) -> String {
    let escaped = regex::escape(sign.words.trim());
    let parts: Vec<&str> = escaped.split(|c: char| c.is_ascii_digit()).collect();
    let own = parts.join(r"\d+").replace('\'', ".");
    let own = std::iter::successors(Some(own), |own| {
        own.contains(r"\d+\d+").then(|| own.replace(r"\d+\d+", r"\d+"))
    });
    let all: Vec<String> =
        evidence.ignore_lines.iter().cloned().chain(own.last()).map(|source| quoted(&source)).collect();
    format!("ignore_lines = [{}]", all.join(", "))
}

/// `command` in a shell that brings each seed into 1 to `most`.
fn with_smaller_seeds(command: &[String], most: u32) -> Vec<String> {
    let mut script = "exec".to_owned();
    let mut arguments = Vec::new();
    for word in command {
        let mut parts = Vec::new();
        for part in word.split("{seed}") {
            // A case's value must stay one word, so it reaches the shell as an argument.
            arguments.extend(part.contains('{').then(|| part.to_owned()));
            parts.push(match part {
                "" if !word.is_empty() => String::new(),
                _ if part.contains('{') => format!("\"${{{}}}\"", arguments.len()),
                _ => command_line(&[part]),
            });
        }
        script += &format!(" {}", parts.join(&format!("$(({{seed}} % {most} + 1))")));
    }
    let mut words = vec!["sh".to_owned(), "-c".to_owned(), script];
    words.extend((!arguments.is_empty()).then(|| "sh".to_owned()));
    words.extend(arguments);
    words
}

/// What gives the program smaller seeds, if it complains of `seed`.
pub fn smaller_seeds(evidence: &Evidence, seed: u32, complaint: &Complaint) -> Option<String> {
    let line = &complaint.line;
    let is_about_it = line.contains(&seed.to_string()) || ABOUT_A_SEED.as_ref()?.is_match(line);
    let numbers = line.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse::<u32>().ok());
    let most = numbers.filter(|number| (255..seed).contains(number)).max().unwrap_or(SMALL_SEED) - 1;
    if !is_about_it || seed <= most || evidence.has_parameter("seed") {
        return None;
    }
    let has_lists = evidence.values().any(|(_, value)| value.0.is_array());
    let command = json!(evidence.command).to_string();
    if command.contains("{seed}") && command.len() <= QUOTED_COMMAND_BYTES && !has_lists {
        let words: Vec<String> =
            with_smaller_seeds(&evidence.command, most).iter().map(|word| json!(word).to_string()).collect();
        return Some(format!("write command = [{}]", words.join(", ")));
    }
    if evidence.rule.race().is_some() || evidence.rule.is_across() {
        return Some(format!("let the program's script take `{{seed}}` modulo {most}"));
    }
    let others = evidence.ranges.iter().map(|(name, range)| {
        (name.as_str(), toml::Value::try_from(range).map(|range| range.to_string()).unwrap_or_default())
    });
    let own = ("small_seed", format!("{{ min = 1, max = {most}, integer = true }}"));
    Some(format!(
        "with `{{small_seed}}` in place of `{{seed}}`, write {}",
        table("ranges", others.chain([own]))
    ))
}
