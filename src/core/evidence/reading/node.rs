//! A value as it was printed, before the checks say which type it must have.

use serde_json::Value;

use super::number::{Numeral, is_no_number};
use crate::base::limits::METRIC_DOTS;
use crate::evidence::metrics::not_finite;
use crate::evidence::units;

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    Null,
    Bool(bool),
    Number(Numeral),
    /// It stood in quotes.
    Text(String),
    /// It stood bare in a line or a cell, and may be of any type.
    Word(String),
    List(Vec<Node>),
    /// In the printed order. A key may come twice.
    Table(Vec<(String, Node)>),
}

impl Node {
    /// The number, the truth value or the gap that a bare word is.
    pub fn plain(word: &str) -> Option<Self> {
        Some(match (Numeral::parse(word), not_finite(word)) {
            (Some(number), _) => Self::Number(number),
            (None, Some(name)) => Self::Text(name.to_owned()),
            _ if word.eq_ignore_ascii_case("true") => Self::Bool(true),
            _ if word.eq_ignore_ascii_case("false") => Self::Bool(false),
            _ if word.is_empty() || is_no_number(word) && !word.starts_with('*') => Self::Null,
            _ => return None,
        })
    }

    /// Every value that `name` may mean, with a whole key before a path, and a later key before an earlier one.
    pub fn all_named<'a>(&'a self, name: &str) -> Vec<&'a Self> {
        let mut found = self.children(name);
        for (at, _) in name.match_indices('.').take(if name.matches('.').count() > METRIC_DOTS {
            1
        } else {
            METRIC_DOTS
        }) {
            if !found.is_empty() {
                break;
            }
            found = self
                .children(&name[..at])
                .into_iter()
                .flat_map(|inner| inner.all_named(&name[at + 1..]))
                .collect();
        }
        found
    }

    fn children(&self, key: &str) -> Vec<&Self> {
        match self {
            Self::Table(pairs) => {
                pairs.iter().rev().filter(|(name, _)| name == key).map(|(_, node)| node).collect()
            }
            Self::List(items) => Vec::from_iter(key.parse().ok().and_then(|index: usize| items.get(index))),
            _ => Vec::new(),
        }
    }

    pub fn named(&self, name: &str) -> Option<&Self> {
        self.all_named(name).first().map(|node| node.unboxed())
    }

    /// R prints every value as a list.
    pub fn unboxed(&self) -> &Self {
        match self {
            Self::List(items) if items.len() == 1 => items[0].unboxed(),
            _ => self,
        }
    }

    /// The number that it is or spells.
    pub fn number(&self) -> Option<Numeral> {
        match self {
            Self::Number(number) => Some(number.clone()),
            Self::Text(text) | Self::Word(text) => Numeral::parse(text.trim()),
            _ => None,
        }
    }

    /// The number that it is, spells or counts as, with any unit.
    pub fn amount(&self) -> Option<(Numeral, Option<String>)> {
        let with_unit = || units::split(self.text()?).map(|(number, unit)| (number, Some(unit)));
        let number = self.number().or_else(|| Numeral::parse(if self.truth()? { "1" } else { "0" }));
        number.map(|number| (number, None)).or_else(with_unit)
    }

    pub fn truth(&self) -> Option<bool> {
        match self {
            Self::Bool(truth) => Some(*truth),
            _ => self.text()?.trim().to_ascii_lowercase().parse().ok(),
        }
    }

    /// The items of a list, or else itself.
    pub fn items(&self) -> &[Self] {
        match self {
            Self::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// The plain values of a table and of the tables in it down to `depth`, as in `rank=2, status="ok", `.
    pub fn fields(&self, depth: usize) -> String {
        let Self::Table(pairs) = self else { return String::new() };
        let field = |(name, node): &(String, Self)| match node.unboxed() {
            Self::Table(_) if depth > 1 => node.fields(depth - 1),
            Self::Table(_) | Self::List(_) => String::new(),
            Self::Word(word) => format!("{name}={word}, "),
            plain => format!("{name}={}, ", plain.to_value()),
        };
        pairs.iter().map(field).collect()
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Word(text) => Some(text),
            _ => None,
        }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        match (self.number(), other.number()) {
            (Some(a), Some(b)) => a.float() == b.float() && a.loss == b.loss,
            _ => self == other,
        }
    }

    pub fn to_value(&self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Bool(truth) => (*truth).into(),
            Self::Number(number) => number.value.clone().into(),
            Self::Text(text) => text.as_str().into(),
            Self::Word(word) => {
                Self::plain(word).map_or_else(|| word.as_str().into(), |node| node.to_value())
            }
            Self::List(items) => items.iter().map(Self::to_value).collect(),
            Self::Table(pairs) => pairs.iter().map(|(name, node)| (name.clone(), node.to_value())).collect(),
        }
    }
}

/// What one text holds of a result.
#[derive(Debug)]
pub struct Extract {
    /// A table.
    pub node: Node,
    /// Where it begins, and where each checked metric is that lies elsewhere.
    pub at: usize,
    pub offsets: Vec<(String, usize)>,
}

impl Extract {
    pub fn offset(&self, name: &str) -> usize {
        self.offsets.iter().find(|(own, _)| own == name).map_or(self.at, |(_, at)| *at)
    }
}

/// What is looked for in a text.
#[derive(Clone, Copy, Default)]
pub struct Query<'a> {
    pub names: &'a [&'a str],
    /// Those of them that `reduce` names.
    pub reduced: &'a [&'a str],
    /// Whether it is read as rows of reading 2 were: with no units, and with every row after a `#` a comment.
    pub is_earlier: bool,
}

pub const STEPS: [&str; 13] = [
    "step",
    "steps",
    "global_step",
    "_step",
    "epoch",
    "iter",
    "iteration",
    "batch",
    "generation",
    "round",
    "cycle",
    "time",
    "t",
];

/// Whether a column or a pair of this name counts a program's progress.
pub fn is_step(name: &str) -> bool {
    STEPS.iter().any(|step| step.eq_ignore_ascii_case(name))
}

/// Whether a label says that what it marks is the outcome.
pub fn is_final(label: &str) -> bool {
    let mut words = label.split(|c: char| !c.is_alphabetic());
    words.any(|word| {
        ["final", "result", "results", "done"].iter().any(|known| known.eq_ignore_ascii_case(word))
    })
}
