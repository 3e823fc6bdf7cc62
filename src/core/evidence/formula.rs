//! The formula of a derived metric. `exmex` parses and evaluates it, once it is spelled as that crate needs.

use std::sync::LazyLock;

use exmex::{BinOp, Express, FlatEx, MakeOperators, Operator};
use regex::Regex;

use crate::base::limits::{FORMULA_BYTES, FORMULA_DEPTH};

type Function = fn(f64) -> f64;
type Operation = fn(f64, f64) -> f64;

/// These come from `libm`, so that `verify` gets the same digits on every machine.
const FUNCTIONS: [(&str, Function); 16] = [
    ("abs", f64::abs),
    ("sqrt", libm::sqrt),
    ("exp", libm::exp),
    ("ln", libm::log),
    ("log", libm::log),
    ("log2", libm::log2),
    ("log10", libm::log10),
    ("sin", libm::sin),
    ("cos", libm::cos),
    ("tan", libm::tan),
    ("atan", libm::atan),
    ("tanh", libm::tanh),
    ("erf", libm::erf),
    ("floor", libm::floor),
    ("ceil", libm::ceil),
    ("round", libm::round),
];

static TOKENS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?<name>\{[^{}]+\}|(?:[^\W0-9]|@)[\w@.]*)(?<call>\s*\()?|(?<number>[0-9.]+(?:[eE][-+]?[0-9]+)?)|\*\*|\S").ok()
});

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Operators;

impl MakeOperators<f64> for Operators {
    fn make<'a>() -> Vec<Operator<'a, f64>> {
        let operations: [(&str, i64, Operation); 9] = [
            ("<", 0, |a, b| if a < b || a.is_nan() { a } else { b }),
            (">", 0, |a, b| if a > b || a.is_nan() { a } else { b }),
            ("+", 1, |a, b| a + b),
            ("-", 1, |a, b| a - b),
            ("*", 2, |a, b| a * b),
            ("/", 2, |a, b| a / b),
            // In `exmex` a sign binds closer than a power, which would make `-x^2` positive. So `-x` is spelled `0~x`.
            ("~", 3, |_, b| -b),
            ("^", 4, libm::pow),
            ("!", 5, |_, b| -b),
        ];
        let binary = operations.map(|(sign, prio, apply)| {
            Operator::make_bin(sign, BinOp { apply, prio, is_commutative: false })
        });
        binary.into_iter().chain(FUNCTIONS.map(|(name, apply)| Operator::make_unary(name, apply))).collect()
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BadFormula {
    #[error("it is longer than {FORMULA_BYTES} bytes")]
    Long,
    #[error("it has more than {FORMULA_DEPTH} levels of brackets")]
    Deep,
    #[error("there is no function `{0}`")]
    Function(String),
    #[error("`{0}` cannot stand where it does")]
    Misplaced(String),
    #[error("a power of a power can be read in two ways")]
    Powers,
    #[error("it is unfinished, or its brackets do not match")]
    Unfinished,
}

impl BadFormula {
    pub fn remedy(&self) -> String {
        match self {
            Self::Long | Self::Deep => "give a part of it a name of its own".to_owned(),
            Self::Function(_) => format!("use one of {}", functions()),
            Self::Powers => "put one of them in brackets".to_owned(),
            Self::Misplaced(_) | Self::Unfinished => {
                "use numbers, names and + - * / ^, with a name like {peak time} in braces".to_owned()
            }
        }
    }
}

/// "abs, sqrt, ...".
fn functions() -> String {
    FUNCTIONS.iter().map(|(name, _)| *name).chain(["min", "max"]).collect::<Vec<_>>().join(", ")
}

fn unbraced(name: &str) -> &str {
    name.trim_matches(['{', '}'])
}

/// The metrics and parameters that `source` names, in order and with any repeats.
pub fn names(source: &str) -> impl Iterator<Item = &str> {
    let tokens = TOKENS.iter().flat_map(move |tokens| tokens.captures_iter(source));
    let names = tokens.filter(|token| token.name("call").is_none()).filter_map(|token| token.name("name"));
    names.map(|name| name.as_str()).filter(|name| *name != "pi").map(unbraced)
}

/// What is known inside one pair of brackets.
#[derive(Default)]
struct Brackets {
    /// What a comma stands for: the operator of `min` or of `max`.
    comma: Option<&'static str>,
    /// Whether the latest operator is a power.
    is_in_a_power: bool,
}

/// Puts each name in braces, so that none is taken for an operator, and each number in plain decimals.
fn spelled(source: &str) -> Result<String, BadFormula> {
    let mut text = String::new();
    let mut outer = Vec::new();
    let mut inner = Brackets::default();
    let mut last = String::from("(");
    for token in TOKENS.iter().flat_map(|tokens| tokens.captures_iter(source)) {
        let misplaced = || BadFormula::Misplaced(token[0].to_owned());
        let name = token.name("name").map(|name| name.as_str());
        let follows_a_value = last.ends_with(|c: char| c.is_ascii_digit() || "})".contains(c));
        last = match (&token[0], name) {
            ("+" | "-" | "*" | "/", _) if follows_a_value => {
                inner.is_in_a_power = false;
                token[0].to_owned()
            }
            ("^" | "**", _) if inner.is_in_a_power => return Err(BadFormula::Powers),
            ("^" | "**", _) if follows_a_value => {
                inner.is_in_a_power = true;
                "^".to_owned()
            }
            (",", _) if follows_a_value => {
                inner.is_in_a_power = false;
                inner.comma.ok_or_else(misplaced)?.to_owned()
            }
            (")", _) if follows_a_value => {
                inner = outer.pop().ok_or(BadFormula::Unfinished)?;
                ")".to_owned()
            }
            _ if follows_a_value => return Err(misplaced()),
            ("-", _) if last == "^" => "0!".to_owned(),
            ("-", _) if !last.ends_with(['~', '!']) => "0~".to_owned(),
            (word, _) if word.ends_with('(') => {
                let comma = [("min", "<"), ("max", ">")].into_iter().find(|(own, _)| name == Some(own));
                let function = name.filter(|_| comma.is_none()).unwrap_or_default();
                if !function.is_empty() && FUNCTIONS.iter().all(|(own, _)| *own != function) {
                    return Err(BadFormula::Function(function.to_owned()));
                }
                outer.push(std::mem::take(&mut inner));
                inner.comma = comma.map(|(_, operator)| operator);
                format!("{function}(")
            }
            ("pi", _) => std::f64::consts::PI.to_string(),
            (_, Some(name)) => format!("{{{}}}", unbraced(name)),
            (word, None) => {
                word.parse().ok().filter(|n: &f64| n.is_finite()).ok_or_else(misplaced)?.to_string()
            }
        };
        if outer.len() > FORMULA_DEPTH {
            return Err(BadFormula::Deep);
        }
        text += &last;
    }
    Ok(text)
}

pub struct Formula(FlatEx<f64, Operators>);

impl Formula {
    pub fn parse(source: &str) -> Result<Self, BadFormula> {
        if source.len() > FORMULA_BYTES {
            return Err(BadFormula::Long);
        }
        FlatEx::parse(&spelled(source)?).map(Self).map_err(|_| BadFormula::Unfinished)
    }

    /// Its value, if each of its names has one.
    pub fn value(&self, number: impl Fn(&str) -> Option<f64>) -> Option<f64> {
        let numbers: Option<Vec<f64>> = self.0.var_names().iter().map(|name| number(name)).collect();
        self.0.eval(&numbers?).ok()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn value(source: &str) -> f64 {
        let known = [("x", 3.0), ("max_error", 2.0), ("old.@seconds", 8.0), ("peak time", 5.0), ("e", 7.0)];
        let number = |name: &str| Some(known.iter().find(|(own, _)| *own == name)?.1);
        Formula::parse(source).unwrap().value(number).unwrap()
    }

    #[test]
    fn a_formula_means_what_it_does_in_arithmetic() {
        for (source, wanted) in [
            ("-x^2", -9.0),
            ("2^-x * 8", 1.0),
            ("18 / -x**2", -2.0),
            ("12 / x * 2 - 1 - 1 + 4", 10.0),
            ("x - -x", 6.0),
            ("max(1, min(x, 9, max_error) * 2, -5) + 1", 5.0),
            ("old.@seconds / max_error + {peak time} + e", 16.0),
            ("abs(1 - x) * 1e-3 + .5", 0.502),
            ("tanh(0) + tan(0) + erf(0) + 4 * atan(1) / pi", 1.0),
            ("log10(100) + round(pi)", 5.0),
        ] {
            assert_eq!(value(source), wanted, "{source}");
        }
        assert!(value("max(sqrt(-x), 0)").is_nan() && value("min(0, sqrt(-x))").is_nan());
    }

    #[test]
    fn what_is_unclear_is_refused() {
        let misplaced = |word: &str| BadFormula::Misplaced(word.to_owned());
        for (source, wanted) in [
            ("x^2^3", BadFormula::Powers),
            ("2 x", misplaced("x")),
            ("x < 1", misplaced("<")),
            ("abs(x, 1)", misplaced(",")),
            ("gamma(x)", BadFormula::Function("gamma".to_owned())),
            ("(x", BadFormula::Unfinished),
            ("x +", BadFormula::Unfinished),
            ("", BadFormula::Unfinished),
            (&"(".repeat(FORMULA_DEPTH + 1), BadFormula::Deep),
            (&"x+".repeat(FORMULA_BYTES), BadFormula::Long),
        ] {
            assert_eq!(Formula::parse(source).err(), Some(wanted), "{source}");
        }
    }

    /// A formula with only the brackets that it needs, its value at x = 3, and how closely it binds.
    fn formulas() -> impl Strategy<Value = (String, f64, u8)> {
        let leaves = prop::sample::select(vec![("x", 3.0), ("0.7", 0.7), ("2", 2.0), ("e", 7.0)]);
        leaves.prop_map(|(text, value)| (text.to_owned(), value, 9)).prop_recursive(5, 40, 2, |inner| {
            (inner.clone(), inner, 0..8).prop_map(|(a, b, form)| {
                let within = |(text, _, binds): &(String, f64, u8), least: u8| {
                    if *binds < least { format!("({text})") } else { text.clone() }
                };
                match form {
                    0 => (format!("{} + {}", within(&a, 1), within(&b, 2)), a.1 + b.1, 1),
                    1 => (format!("{} - {}", within(&a, 1), within(&b, 2)), a.1 - b.1, 1),
                    2 => (format!("{} * {}", within(&a, 2), within(&b, 3)), a.1 * b.1, 2),
                    3 => (format!("{} / {}", within(&a, 2), within(&b, 3)), a.1 / b.1, 2),
                    4 => (format!("-{}", within(&a, 4)), -a.1, 3),
                    5 => (format!("{}^{}", within(&a, 9), within(&b, 9)), libm::pow(a.1, b.1), 4),
                    6 => (format!("sin({})", a.0), libm::sin(a.1), 9),
                    _ => (
                        format!("max({}, {})", a.0, b.0),
                        if a.1 > b.1 || a.1.is_nan() { a.1 } else { b.1 },
                        9,
                    ),
                }
            })
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 5000, failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_formula_has_the_value_of_its_tree((source, wanted, _) in formulas()) {
            let found = value(&source);
            prop_assert!(found == wanted || found.is_nan() && wanted.is_nan(), "{source} = {found}");
        }

        #[test]
        fn no_text_makes_the_parser_panic(source in r"(x|é|2|\.|e|abs\(|max\(|[-+*/^(){},@ ~!]){0,12}") {
            let found = Formula::parse(&source).ok().map(|formula| formula.value(|_| Some(1.0)));
            prop_assert_ne!(found, Some(None));
        }
    }
}
