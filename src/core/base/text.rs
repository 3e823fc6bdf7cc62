//! Turning bytes into text, and keeping other people's text from acting as markup.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::limits::ID_BYTES;

/// Bytes as text. A byte that is not UTF-8 is written out as `\xNN`.
pub fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = std::str::from_utf8(bytes) {
        return Cow::Borrowed(text);
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02x}");
        }
    }
    Cow::Owned(text)
}

/// A saved file as text: a byte order mark picks the encoding, and every line ends in `\n`.
pub fn decode(bytes: &[u8]) -> String {
    let text = match encoding_rs::Encoding::for_bom(bytes) {
        Some((encoding, mark)) if encoding == encoding_rs::UTF_8 => lossy(&bytes[mark..]),
        Some((encoding, _)) => encoding.decode(bytes).0,
        None => lossy(bytes),
    };
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() }
}

/// Text as one inert line: line breaks, escape codes and direction overrides are spelled out.
pub fn literal(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for c in text.chars() {
        let _ = match c {
            '\n' => line.write_str("\\n"),
            '\r' => line.write_str("\\r"),
            '\t' => line.write_str("\\t"),
            '\0'..='\x1f' | '\x7f' => write!(line, "\\x{:02x}", u32::from(c)),
            '\u{80}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                write!(line, "{}", c.escape_unicode())
            }
            _ => line.write_char(c),
        };
    }
    line
}

/// JSON escapes the ASCII controls only. A terminal acts on the others too.
pub fn inert_json(json: &str) -> String {
    let mut inert = String::with_capacity(json.len());
    for c in json.chars() {
        match c {
            '\u{7f}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                inert += &format!("\\u{:04x}", u32::from(c))
            }
            _ => inert.push(c),
        }
    }
    inert
}

/// Text that Markdown shows as it is, also inside a table.
pub fn markdown(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in literal(text).chars() {
        match c {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// `x` to `digits` significant digits.
pub fn round(x: f64, digits: usize) -> f64 {
    format!("{x:.*e}", digits.saturating_sub(1)).parse().ok().filter(|x: &f64| x.is_finite()).unwrap_or(x)
}

/// Text that a spreadsheet does not take for a formula.
pub fn cell(text: &str) -> String {
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("{guard}{}", literal(text))
}

/// At most `limit` bytes of `text`, and an ellipsis if there was more.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return Cow::Borrowed(text);
    }
    Cow::Owned(format!("{}…", &text[..text.floor_char_boundary(limit)]))
}

/// The start and the end of `text`, about `limit` bytes in all.
pub fn ends(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return Cow::Borrowed(text);
    }
    let head = text.floor_char_boundary(limit / 2);
    let tail = text.ceil_char_boundary(text.len() - limit / 2);
    Cow::Owned(format!("{}\n[{} bytes left out]\n{}", &text[..head], tail - head, &text[tail..]))
}

/// Whether `text` begins as the keys of well-known services do.
pub fn begins_like_a_key(text: &str) -> bool {
    const STARTS: [&str; 11] =
        ["sk-", "sk_", "gsk_", "xai-", "ghp_", "github_pat_", "glpat-", "hf_", "xox", "AKIA", "AIza"];
    STARTS.iter().any(|start| text.starts_with(start))
}

/// JSON's escapes are TOML's too, and keep a string on one line.
pub fn toml_string(text: &str) -> String {
    serde_json::json!(text).to_string().replace('\x7f', "\\u007f")
}

pub fn toml_key(name: &str) -> String {
    if is_plain_name(name) { name.to_owned() } else { toml_string(name) }
}

/// Whether `name` is 1 to 64 letters, digits, `_` and `-`.
pub fn is_plain_name(name: &str) -> bool {
    (1..=ID_BYTES).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

/// "1 trial", "2 trials".
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A number to six significant digits, with an exponent only when it is very large or small.
pub fn number(value: f64) -> String {
    exact(round(value, 6))
}

/// A number with every digit that it has.
pub fn exact(value: f64) -> String {
    if value == 0.0 || (1e-4..1e9).contains(&value.abs()) { format!("{value}") } else { format!("{value:e}") }
}

/// Like [`number`], but never taken for a round number that it is not. Bounds are mostly round.
pub fn measurement(value: f64) -> String {
    let short = round(value, 4);
    exact((6..=17).map(|digits| round(value, digits)).find(|near| *near != short).unwrap_or(value))
}

/// A program's output without its colours, which would only be clutter once they are spelled out.
pub fn without_colours(bytes: &[u8]) -> Cow<'_, [u8]> {
    static COLOURS: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\x1b\[[0-9;:]*[mK]").ok());
    COLOURS.as_ref().map_or(bytes.into(), |colours| colours.replace_all(bytes, b""))
}

/// A command line that a shell would split back into the same words.
pub fn command_line<S: AsRef<str>>(words: &[S]) -> String {
    let quoted = words.iter().map(|word| shlex::try_quote(word.as_ref()).unwrap_or(Cow::Borrowed("''")));
    quoted.collect::<Vec<_>>().join(" ")
}

/// How alike two words are spelled, from 0 to 1.
pub fn likeness(word: &str, candidate: &str) -> f64 {
    strsim::jaro_winkler(&clip(word, 100).to_lowercase(), &candidate.to_lowercase())
}

/// The candidate that is spelled most like `word`.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    candidates.into_iter().max_by(|a, b| likeness(word, a).total_cmp(&likeness(word, b)))
}

/// Declares a field-less enum whose variants each have one name in JSON, in contracts and on screen.
#[macro_export]
macro_rules! named_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $text:literal),+ $(,)? }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        $(#[$meta])*
        pub enum $name {
            $($(#[$variant_meta])* #[serde(rename = $text)] $variant),+
        }

        impl $name {
            /// The name in the record.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text),+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }
    };
}
pub use named_enum;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn saved_files_decode_alike() {
        let utf16: Vec<u8> = "\u{feff}é\r\nb".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(decode(&utf16), "é\nb");
        assert_eq!(decode("\u{feff}é\r\nb".as_bytes()), "é\nb");
        assert_eq!(decode(b"a\xffb"), "a\\xffb");
    }

    #[test]
    fn hostile_text_stays_text() {
        assert_eq!(literal("a\n\x1b[31m[red]\u{202e}"), "a\\n\\x1b[31m[red]\\u{202e}");
        assert_eq!(markdown("<script>|[a](b)"), "&lt;script&gt;\\|\\[a\\](b)");
        assert_eq!(cell("=1+1"), "'=1+1");
    }

    #[test]
    fn numbers_have_six_digits() {
        assert_eq!(
            [number(9.063741e-8), number(0.02528219), number(64.0)],
            ["9.06374e-8", "0.0252822", "64"]
        );
    }
}
