//! Numbers as programs print them.

use serde_json::Number;

/// Every integer up to this has an exact float.
const EXACT: u128 = 1 << 53;

#[derive(Clone, Debug, PartialEq)]
pub struct Numeral {
    pub value: Number,
    /// What a float loses of it.
    pub loss: Option<Box<Loss>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Loss {
    /// The integer's digits, with no leading zero.
    Digits(String),
    /// It is too small to be told from zero.
    Underflow,
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The mantissa and the exponent. Fortran writes `D` for `E`, and leaves the letter out before three digits.
fn parts(text: &str) -> Option<(&str, &str)> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let end = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len());
    let (mantissa, rest) = unsigned.split_at(end);
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    if whole.len() + fraction.len() == 0 || fraction.contains('.') {
        return None;
    }
    let is_bare = rest.len() == 4 && rest.starts_with(['+', '-']) && whole.len() <= 1 && fraction.len() >= 3;
    let exponent = match rest.strip_prefix(['e', 'E', 'd', 'D']) {
        Some(exponent) => exponent,
        None if rest.is_empty() => return Some((mantissa, "")),
        None if is_bare => rest,
        None => return None,
    };
    is_digits(exponent.strip_prefix(['+', '-']).unwrap_or(exponent)).then_some((mantissa, exponent))
}

impl Numeral {
    /// A number too large for a float is none, unless it is an integer.
    pub fn parse(text: &str) -> Option<Self> {
        let (mantissa, exponent) = parts(text)?;
        let sign = if text.starts_with('-') { "-" } else { "" };
        let is_zero = !mantissa.contains(|c| matches!(c, '1'..='9'));
        if exponent.is_empty() && is_digits(mantissa) && !(is_zero && sign == "-") {
            return Self::integer(format!(
                "{sign}{}",
                if is_zero { "0" } else { mantissa.trim_start_matches('0') }
            ));
        }
        let exponent = if exponent.is_empty() { "0" } else { exponent };
        let float: f64 = format!("{sign}{mantissa}e{exponent}").parse().ok()?;
        let loss = (float == 0.0 && !is_zero).then(|| Box::new(Loss::Underflow));
        Some(Self { value: Number::from_f64(float)?, loss })
    }

    fn integer(digits: String) -> Option<Self> {
        let whole = digits.parse::<i128>().ok();
        let exact = whole.and_then(Number::from_i128);
        if let Some(value) =
            exact.clone().filter(|_| whole.is_some_and(|whole| whole.unsigned_abs() <= EXACT))
        {
            return Some(Self { value, loss: None });
        }
        let float: f64 = digits.parse().ok()?;
        let value = exact.or_else(|| Number::from_f64(float.clamp(f64::MIN, f64::MAX)))?;
        Some(Self { value, loss: (format!("{float:.0}") != digits).then(|| Box::new(Loss::Digits(digits))) })
    }

    pub fn float(&self) -> f64 {
        self.value.as_f64().unwrap_or(f64::NAN)
    }

    /// The digits of a whole number.
    pub fn digits(&self) -> Option<String> {
        match (self.loss.as_deref(), self.value.as_i128()) {
            (Some(Loss::Digits(digits)), _) => Some(digits.clone()),
            (Some(Loss::Underflow), _) => None,
            (None, Some(whole)) => Some(whole.to_string()),
            (None, None) => (self.float().fract() == 0.0).then(|| format!("{:.0}", self.float())),
        }
    }
}

/// Whether `text` is `value`, rounded to the digits that it shows.
pub fn is_rounded(text: &str, value: f64) -> bool {
    let (Some(shown), Some((mantissa, exponent))) = (Numeral::parse(text), parts(text)) else { return false };
    let decimals = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let last_place = libm::pow(10.0, exponent.parse::<f64>().unwrap_or(0.0) - decimals as f64);
    (shown.float() - value).abs() <= last_place * 0.500_001 + value.abs() * 1e-15
}

/// Whether `word` is what a program prints in place of a number that it does not have.
pub fn is_no_number(word: &str) -> bool {
    const WORDS: [&str; 10] =
        ["nan", "inf", "infinity", "na", "n/a", "none", "null", "nil", "undefined", "missing"];
    let word = word.trim_start_matches(['+', '-']);
    word.starts_with("***") || WORDS.iter().any(|known| known.eq_ignore_ascii_case(word))
}
