//! Telling a setting, which may be recorded, from what may be a secret.

use crate::base::text::begins_like_a_key;

const SECRET_WORDS: [&str; 9] = ["auth", "cookie", "dsn", "keys", "pass", "pat", "pin", "private", "pw"];
const SECRET_ENDINGS: [&str; 3] = ["key", "token", "pwd"];
const SECRET_PARTS: [&str; 4] = ["secret", "passw", "passphrase", "credential"];

pub fn is_secret_name(name: &str) -> bool {
    name.to_lowercase().split(|c: char| !c.is_alphabetic()).any(|word| {
        SECRET_WORDS.contains(&word)
            || SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending))
            || SECRET_PARTS.iter().any(|part| word.contains(part))
    })
}

/// Whether a variable is a secret beyond doubt, and so no setting that a result could depend on.
pub fn is_surely_secret(name: &str, value: &str) -> bool {
    let lower = name.to_lowercase();
    SECRET_PARTS.iter().any(|part| lower.contains(part)) || is_secret_name(name) && !is_plain(value)
}

/// Whether a value that a contract gives to a variable is a key, a token or a password, by its look or by its name.
pub fn looks_like_a_key(name: &str, value: &str) -> bool {
    let is_one_word = !value.contains([' ', '{']) && !value.starts_with(['/', '.', '~']);
    let has_a_known_start = value.len() >= 20 && begins_like_a_key(value);
    let login = value.split_once("://").and_then(|(_, rest)| rest.split('/').next()?.split_once('@'));
    let is_scrambled = |piece: &str| piece.len() >= 12 && !is_plain(piece);
    let may_be_a_path = value.contains(['.', '/']) && !value.split(['.', '/', '_', '-']).any(is_scrambled);
    let is_named_so = value.len() >= 8 && is_secret_name(name) && !is_plain(value) && !may_be_a_path;
    is_one_word
        && (has_a_known_start && !is_plain(value)
            || is_named_so
            || login.is_some_and(|(user, _)| user.contains(':')))
        || value.contains("PRIVATE KEY-----")
}

/// Whether `value` is made of a few words and numbers, as a key or an address with a password is not.
pub fn is_plain(value: &str) -> bool {
    let is_word = |piece: &str| {
        let letters = piece.trim_end_matches(['8', '1', '6', '3', '2', '4']);
        let is_one_case =
            letters.chars().skip(1).all(char::is_lowercase) || letters.chars().all(char::is_uppercase);
        let size = &piece[letters.len()..];
        is_one_case && letters.len() <= 16 && ["", "8", "16", "32", "64"].contains(&size)
    };
    let is_number = |piece: &str| piece.len() <= 17 && piece.parse::<f64>().is_ok();
    let pieces: Vec<&str> =
        value.split(|c: char| !c.is_alphanumeric()).filter(|piece| !piece.is_empty()).collect();
    pieces.len() <= 24
        && !value.contains(['@', '\n'])
        && !value.contains("://")
        && pieces.iter().all(|piece| piece.len() <= 5 || is_word(piece) || is_number(piece))
}

/// The names that the `name = value` and `name: value` lines of `text` set.
pub fn names_set_in(text: &str) -> impl Iterator<Item = &str> {
    let settings =
        text.lines().filter(|line| !line.trim_start().starts_with('#')).flat_map(|line| line.split(','));
    settings.filter_map(|setting| setting.split_once(['=', ':'])?.0.split_whitespace().next_back())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_are_told_from_secrets() {
        for value in ["fast", "1e-6", "-O2 -march=native", "Europe/Berlin", "rk45", "float64", "0.25,0.5", ""]
        {
            assert!(is_plain(value), "{value}");
        }
        for value in ["sk-9fQx27LmA0", "hunter2", "postgres://a:b@db/x", "d41d8cd98f00b204e9800998ecf8427e"] {
            assert!(!is_plain(value), "{value}");
        }
        for (name, value, is_a_key) in [
            ("API_TOKEN", "9fQx27LmA0zz81", true),
            ("API_TOKEN", "tk9Zq4mX7vLp2Rw8/Yb+3", true),
            ("API_TOKEN", "eyJhbGciOiJIUzI1NiJ9.e30.ZRrHA1JJJW8opsbCGfG", true),
            ("X", "sk-proj-9fQx27LmA09fQx27LmA0", true),
            ("X", "gsk_9fQx27LmA09fQx27LmA0", true),
            ("DB", "postgres://me:pw@db/x", true),
            ("DB", "postgres://db:5432/x", false),
            ("SORT_KEY", "pressure_max", false),
            ("KEY", "{key}", false),
            ("TOKEN_FILE", "data/tokens_v2b.json", false),
            ("COMMIT", "d41d8cd98f00b204e9800998ecf8427e", false),
        ] {
            assert_eq!(looks_like_a_key(name, value), is_a_key, "{value}");
        }
        for (name, is_secret) in [
            ("HF_TOKEN", true),
            ("PGPASSWORD", true),
            ("apiKey", true),
            ("MAX_TOKENS", false),
            ("SOLVER", false),
        ] {
            assert_eq!(is_secret_name(name), is_secret, "{name}");
        }
    }
}
