//! Reading TOML and JSON into types, with errors that give the line and the nearest valid key.

use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::de::{self, DeserializeOwned, DeserializeSeed, IgnoredAny};
use serde_json::Value;

use super::error::{Context, Error, ErrorKind, Result, refuse};
use super::limits::DOCUMENT_BYTES;
use super::path::folder_of;
use super::phrase::Phrase;
use super::tree::DocumentTree;
use super::units::Size;
use super::{json, long_integer, text, toml_tree};

/// How an error names a document that came on stdin.
const STDIN: &str = "<contract>";

/// An error in one value of a document, named by its dotted key.
#[derive(Debug)]
pub struct Flaw {
    pub key: String,
    pub error: Error,
}

impl Flaw {
    pub fn new(key: impl Into<String>, message: impl Into<Phrase>, hint: impl Into<Phrase>) -> Self {
        Self { key: key.into(), error: Error::input(message, hint) }
    }

    /// Places any error at `key`.
    pub fn at(key: impl Into<String>) -> impl FnOnce(Error) -> Self {
        |error| Self { key: key.into(), error }
    }

    pub fn under(mut self, parent: &str) -> Self {
        self.key = format!("{parent}.{}", self.key);
        self
    }
}

impl From<Flaw> for Error {
    fn from(flaw: Flaw) -> Self {
        flaw.error
    }
}

/// Returns a [`Flaw`] at a key, with a cause and a hint that are both format strings. The hint may be a
/// list, as that of `refuse!` may.
#[macro_export]
macro_rules! flaw {
    ($key:expr, $message:expr, [$($part:expr),+ $(,)?] $(,)?) => {
        return Err($crate::base::document::Flaw::new($key, format!($message), $crate::phrase![$($part),+]))
    };
    ($key:expr, $message:expr, $hint:expr $(,)?) => {
        return Err($crate::base::document::Flaw::new($key, format!($message), format!($hint)))
    };
}
pub use flaw;

/// The bytes of a file that a person wrote.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    read_from(std::fs::File::open(path), path)
}

fn read_from(opened: std::io::Result<impl Read>, path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    opened
        .and_then(|file| file.take(DOCUMENT_BYTES as u64 + 1).read_to_end(&mut bytes))
        .cannot("read", path)
        .map_err(|error| error.with_kind(ErrorKind::Input))?;
    if bytes.len() > DOCUMENT_BYTES {
        let path = path.display();
        let limit = Size(DOCUMENT_BYTES as u64);
        refuse!("{path} is larger than {limit}", "check that it is the right file; data belongs in `inputs`");
    }
    Ok(bytes)
}

/// A TOML or JSON file, kept so that later errors can point into it.
#[derive(Clone, Debug)]
pub struct Document {
    path: PathBuf,
    text: String,
}

impl Document {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self::new(path, text::decode(&read(path)?)))
    }

    /// What comes on stdin. Its paths are relative to the working directory.
    pub fn from_stdin() -> Result<Self> {
        Ok(Self::new(Path::new(STDIN), text::decode(&read_from(Ok(std::io::stdin()), Path::new(STDIN))?)))
    }

    /// Its text, if it came on stdin, and so cannot be read again.
    pub fn piped(&self) -> Option<&str> {
        (self.path == Path::new(STDIN)).then_some(&self.text)
    }

    pub fn new(path: &Path, text: String) -> Self {
        Self { path: path.to_owned(), text }
    }

    /// The folder that the document's paths are relative to.
    pub fn folder(&self) -> &Path {
        folder_of(&self.path)
    }

    fn is_json(&self) -> bool {
        self.text.trim_start().starts_with('{') || self.path.extension().is_some_and(|e| e == "json")
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        let syntax = |line, message: &str, format: &str| {
            let written = self.text.lines().nth(usize::saturating_sub(line, 1)).unwrap_or_default();
            let hint = if written.contains('\u{a0}') {
                "that line holds a no-break space (U+00A0); type a plain one".to_owned()
            } else if format == "JSON" && written.trim_start().starts_with(['/', '#']) {
                "JSON has no comments; remove it, or write the file as TOML".to_owned()
            } else {
                format!("mend the {format} syntax on that line")
            };
            Error::input(message.trim(), hint).at(self.place(line))
        };
        let tree = if self.is_json() {
            self.refuse_long_integers()?;
            serde_json::from_str(&self.text).map_err(|e| match json::too_deep(self.text.as_bytes()) {
                Some(error) => error.at(self.place(e.line())),
                None => syntax(e.line(), &e.to_string(), "JSON"),
            })?
        } else if let Some(read) = toml_tree::read(&self.text) {
            read.map_err(|error| syntax(self.line_at(error.offset), &error.message, "TOML"))?
        } else {
            let table =
                self.text.parse().map_err(|e: toml::de::Error| syntax(self.line(&e), e.message(), "TOML"))?;
            DocumentTree::plain(from_toml(toml::Value::Table(table)))
        };
        let read = serde_path_to_error::deserialize(&tree);
        // Locating a flaw parses the text again.
        drop(tree);
        read.map_err(|error| self.locate(flaw_of(&error)))
    }

    fn refuse_long_integers(&self) -> Result<()> {
        let Some(number) = long_integer::find(self.text.as_bytes()).next() else { return Ok(()) };
        let line = 1 + self.text[..number.start].matches('\n').count();
        Err(long_integer::refusal().at(self.place(line)))
    }

    /// Puts the file and the line in front of a flaw. A key that is absent points at its table.
    pub fn locate(&self, flaw: Flaw) -> Error {
        let keys: Vec<&str> = flaw.key.split('.').filter(|key| !key.is_empty()).collect();
        let tree = if self.is_json() { None } else { toml_tree::read(&self.text).and_then(Result::ok) };
        let line = (1..=keys.len()).rev().find_map(|depth| match &tree {
            Some(tree) => tree.offset_of(&keys[..depth]).map(|offset| self.line_at(offset)),
            None => self.find(&keys[..depth]),
        });
        flaw.error.at(self.place(line.unwrap_or(1)))
    }

    fn find(&self, keys: &[&str]) -> Option<usize> {
        if self.is_json() {
            Seek(keys)
                .deserialize(&mut serde_json::Deserializer::from_str(&self.text))
                .err()
                .map(|e| e.line())
        } else {
            Seek(keys).deserialize(toml::Deserializer::parse(&self.text).ok()?).err().map(|e| self.line(&e))
        }
    }

    fn line(&self, error: &toml::de::Error) -> usize {
        self.line_at(error.span().map_or(0, |span| span.start))
    }

    fn line_at(&self, offset: usize) -> usize {
        1 + self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
    }

    fn place(&self, line: usize) -> String {
        format!("{}:{line}", self.path.display())
    }
}

fn from_toml(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => number.into(),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(from_toml).collect(),
        toml::Value::Table(table) => table.into_iter().map(|(key, value)| (key, from_toml(value))).collect(),
    }
}

/// The least likeness at which an unknown key is taken for a slip. A key that is less alike means something else.
const MISSPELLED: f64 = 0.8;

/// A name that starts with `_` is one that only Inquest writes.
fn one_of(names: &[&str]) -> String {
    let offered: Vec<&str> = names.iter().copied().filter(|name| !name.starts_with('_')).collect();
    format!("use one of `{}`", offered.join("`, `"))
}

/// Reads a JSON value as `T`. The types' own messages are "cause; remedy".
pub fn typed<T: DeserializeOwned>(value: &Value) -> Result<T, Flaw> {
    serde_path_to_error::deserialize(value).map_err(|error| flaw_of(&error))
}

fn flaw_of(error: &serde_path_to_error::Error<serde_json::Error>) -> Flaw {
    let key = error.path().to_string().replace('[', ".").replace(']', "").trim_matches('.').to_owned();
    let message = error.inner().to_string();
    let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    let within = |table: &str| if table.is_empty() { String::new() } else { format!(" in [{table}]") };
    match quoted.split_first() {
        Some((word, valid)) if message.starts_with("unknown field") => {
            let table = key.strip_suffix(word).unwrap_or(&key).trim_end_matches('.');
            let hint = match text::nearest(word, valid.iter().copied()) {
                Some(near) if text::likeness(word, near) >= MISSPELLED => {
                    format!("did you mean `{near}`?")
                }
                Some(_) => format!("remove it, or {}", one_of(valid)),
                None => "remove it".to_owned(),
            };
            Flaw::new(format!("{table}.{word}"), format!("unknown key `{word}`{}", within(table)), hint)
        }
        Some((word, valid)) if message.starts_with("unknown variant") => {
            Flaw::new(&key, format!("`{key}` cannot be `{word}`"), one_of(valid))
        }
        Some((word, _)) if message.starts_with("missing field") => {
            Flaw::new(&key, format!("missing key `{word}`{}", within(&key)), format!("add `{word}`"))
        }
        _ if let Some(line) = command_in_a_text(&key, &message) => {
            let is_for_a_shell = line.contains(|c| ";&|<>$*`(\n".contains(c))
                || line.split(' ').next().is_some_and(|first| first.contains('='));
            let words = shlex::split(&line).filter(|_| !is_for_a_shell);
            let words = words.unwrap_or_else(|| vec!["sh".to_owned(), "-c".to_owned(), line]);
            let words: Vec<String> = words.into_iter().map(|word| Value::from(word).to_string()).collect();
            let name = key.rsplit('.').next().unwrap_or_default();
            let cause = format!("`{key}`: found one text, expected a list of a program and its arguments");
            Flaw::new(
                &key,
                cause,
                format!("with its words in brackets, write {name} = [{}]", words.join(", ")),
            )
        }
        _ => {
            // Serde's own messages quote the value, which may hold a semicolon.
            let (cause, hint) =
                match message.rsplit_once("; ").filter(|_| !message.starts_with("invalid type")) {
                    Some((cause, hint)) => (cause.to_owned(), hint),
                    None => wrong_type(&message),
                };
            let place = if key.is_empty() { String::new() } else { format!("`{key}`: ") };
            Flaw::new(&key, format!("{place}{cause}"), hint)
        }
    }
}

/// The text that stands at `key`, if that is a command's and `message` says that a list was expected.
fn command_in_a_text(key: &str, message: &str) -> Option<String> {
    let quoted = message.strip_prefix("invalid type: string ")?.rsplit_once(", expected a sequence")?.0;
    let is_a_command = ["command", "setup", "judge", "analysis"].contains(&key.rsplit('.').next()?);
    serde_json::from_str(quoted).ok().filter(|_| is_a_command)
}

/// Serde's message without Rust's names for types, and how to write a value of the type.
fn wrong_type(message: &str) -> (String, &'static str) {
    const OTHER: &str = "give it a value of that type";
    let Some((found, expected)) = message.rsplit_once(", expected ") else {
        return (message.to_owned(), OTHER);
    };
    let (expected, hint) = match expected {
        "a sequence" => ("a list", "put its items in brackets, with commas between them"),
        "u16" | "u32" | "u64" | "usize" => {
            ("a whole number", "give one that is not negative, without quotes")
        }
        "f64" => ("a number", "write it without quotes or a unit"),
        "a string" => ("a text", "put it in quotes"),
        _ if expected == "a map" || expected.starts_with("struct ") => {
            ("a table", "give its keys and values in braces")
        }
        _ => (expected, OTHER),
    };
    (format!("{found}, expected {expected}"), hint)
}

/// Walks to a key and fails there, which makes either parser report that key's position.
struct Seek<'a>(&'a [&'a str]);

impl<'de> DeserializeSeed<'de> for Seek<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> de::Visitor<'de> for Seek<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a table or a list")
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let (wanted, rest) = self.0.split_first().ok_or_else(|| de::Error::custom("found"))?;
        while let Some(key) = map.next_key::<String>()? {
            if key == *wanted {
                map.next_value_seed(Seek(rest))?;
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let (wanted, rest) = self.0.split_first().ok_or_else(|| de::Error::custom("found"))?;
        let mut before = wanted.parse::<usize>().map_err(|_| de::Error::custom("found"))?;
        while before > 0 && items.next_element::<IgnoredAny>()?.is_some() {
            before -= 1;
        }
        items.next_element_seed(Seek(rest))?;
        while items.next_element::<IgnoredAny>()?.is_some() {}
        Ok(())
    }
}
