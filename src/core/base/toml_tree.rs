//! Reading TOML straight into a [`DocumentTree`]. The crate `toml` takes over a kilobyte for each small table.
//!
//! A text that is plainly sound, or has an error of syntax, is judged here. That crate judges any other.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::mem::{replace, take};

use serde_json::Value;
use toml_parser::decoder::ScalarKind;
use toml_parser::parser::{Event, EventKind, RecursionGuard, ValidateWhitespace, parse_document};
use toml_parser::{Expected, ParseError, Raw, Source};

use super::tree::{DocumentTree, TreeContent, exactly};

/// The most brackets inside one another, as in that crate.
const DEPTH: u32 = 80;
/// The most parts of a key that are read here.
const KEY_PARTS: usize = 8;

/// An error of syntax, in that crate's words.
#[derive(Debug, PartialEq)]
pub struct TomlSyntaxError {
    pub offset: usize,
    pub message: String,
}

impl From<ParseError> for TomlSyntaxError {
    fn from(error: ParseError) -> Self {
        let name = |expected: &Expected| match expected {
            Expected::Literal("\n") => "newline".to_owned(),
            Expected::Literal(text) if text.contains(char::is_control) => {
                format!("`{}`", text.escape_debug())
            }
            Expected::Literal(text) => format!("`{text}`"),
            Expected::Description(text) => (*text).to_owned(),
            _ => "etc".to_owned(),
        };
        let expected = match error.expected() {
            None => String::new(),
            Some([]) => ", expected nothing".to_owned(),
            Some(all) => format!(", expected {}", Vec::from_iter(all.iter().map(name)).join(", ")),
        };
        let offset = error.unexpected().map_or(0, |span| span.start());
        Self { offset, message: format!("{}{expected}", error.description()) }
    }
}

/// How a table came to be, which decides what may still add to it.
#[derive(Clone, Copy, Default, PartialEq)]
enum TableOrigin {
    #[default]
    Declared,
    /// It lies on the way to a header's table, and may yet get a header of its own.
    Implied,
    DottedKey,
}

#[derive(Default)]
struct OpenTable {
    offset: usize,
    origin: TableOrigin,
    entries: BTreeMap<Box<str>, OpenValue>,
}

enum OpenValue {
    Closed(DocumentTree),
    Table(OpenTable),
    /// Of the tables under `[[key]]`, only the last can still gain keys.
    Tables(Vec<DocumentTree>, OpenTable),
}

/// The parts of a key, each with its offset.
type KeyPath = Vec<(Box<str>, usize)>;

enum OpenBracket {
    List(usize, Vec<DocumentTree>),
    Table(OpenTable),
}

impl OpenValue {
    fn close(self) -> DocumentTree {
        match self {
            Self::Closed(tree) => tree,
            Self::Table(table) => table.close(),
            Self::Tables(mut tables, last) => {
                tables.push(last.close());
                let offset = tables.first().map_or(0, |first| first.offset);
                DocumentTree { offset, content: TreeContent::List(tables.into()) }
            }
        }
    }
}

impl OpenTable {
    fn new(offset: usize, origin: TableOrigin) -> Self {
        Self { offset, origin, entries: BTreeMap::new() }
    }

    fn close(self) -> DocumentTree {
        let entries = self.entries.into_iter().map(|(key, value)| (key, value.close()));
        DocumentTree { offset: self.offset, content: TreeContent::Table(exactly(entries)) }
    }

    /// The table at `path`. Those that are missing on the way are made with `origin`.
    fn descend(&mut self, path: &[(Box<str>, usize)], origin: TableOrigin) -> Option<&mut Self> {
        let is_header = origin != TableOrigin::DottedKey;
        path.iter().try_fold(self, |table, (key, offset)| {
            match table.entries.entry(key.clone()).or_insert(OpenValue::Table(Self::new(*offset, origin))) {
                OpenValue::Table(inner) if is_header || inner.origin == origin => Some(inner),
                OpenValue::Tables(_, last) if is_header => Some(last),
                _ => None,
            }
        })
    }

    fn insert(&mut self, mut path: KeyPath, value: DocumentTree) -> Option<()> {
        let (key, _) = path.pop()?;
        let earlier =
            self.descend(&path, TableOrigin::DottedKey)?.entries.insert(key, OpenValue::Closed(value));
        earlier.is_none().then_some(())
    }

    /// Makes the table that a header names.
    fn declare(&mut self, path: &KeyPath, offset: usize, is_list: bool) -> Option<()> {
        let ((key, _), above) = path.split_last()?;
        let new = Self::new(offset, TableOrigin::Declared);
        match self.descend(above, TableOrigin::Implied)?.entries.entry(key.clone()) {
            Entry::Vacant(place) if is_list => _ = place.insert(OpenValue::Tables(Vec::new(), new)),
            Entry::Vacant(place) => _ = place.insert(OpenValue::Table(new)),
            Entry::Occupied(place) => match place.into_mut() {
                OpenValue::Tables(earlier, last) if is_list => earlier.push(replace(last, new).close()),
                OpenValue::Table(table) if !is_list && table.origin == TableOrigin::Implied => {
                    *table = Self { entries: take(&mut table.entries), ..new }
                }
                _ => return None,
            },
        }
        Some(())
    }
}

#[derive(Default)]
struct TreeBuilder {
    root: OpenTable,
    /// The latest header, and its table, which is out of `root` until the next one.
    header: KeyPath,
    header_offset: usize,
    section: OpenTable,
    /// The key that is being read, or that the next value belongs to.
    key: KeyPath,
    /// Each with the key that it belongs to.
    brackets: Vec<(KeyPath, OpenBracket)>,
    /// What is wrong with the key or the plain value at which the reading has stopped.
    misspelling: Option<ParseError>,
}

impl TreeBuilder {
    /// Takes the section's table out of the root, or puts it back.
    fn swap_section(&mut self) -> Option<()> {
        std::mem::swap(self.root.descend(&self.header, TableOrigin::Implied)?, &mut self.section);
        Some(())
    }

    fn add(&mut self, value: DocumentTree) -> Option<()> {
        match self.brackets.last_mut() {
            Some((_, OpenBracket::List(_, items))) => items.push(value),
            Some((_, OpenBracket::Table(table))) => table.insert(take(&mut self.key), value)?,
            None => self.section.insert(take(&mut self.key), value)?,
        }
        Some(())
    }

    fn take_event(&mut self, event: Event, source: Source) -> Option<()> {
        let offset = event.span().start();
        match event.kind() {
            EventKind::StdTableOpen | EventKind::ArrayTableOpen => self.header_offset = offset,
            kind @ (EventKind::StdTableClose | EventKind::ArrayTableClose) => {
                self.swap_section()?;
                self.header = take(&mut self.key);
                self.root.declare(&self.header, self.header_offset, kind == EventKind::ArrayTableClose)?;
                self.swap_section()?;
            }
            EventKind::SimpleKey if self.key.len() < KEY_PARTS => {
                self.key.push((key(source.get(event)?, &mut self.misspelling)?, offset))
            }
            EventKind::Scalar => {
                let value = scalar(source.get(event)?, &mut self.misspelling)?;
                self.add(DocumentTree { offset, content: TreeContent::Plain(value) })?
            }
            EventKind::ArrayOpen => {
                self.brackets.push((take(&mut self.key), OpenBracket::List(offset, Vec::new())))
            }
            EventKind::InlineTableOpen => {
                let table = OpenTable::new(offset, TableOrigin::Declared);
                self.brackets.push((take(&mut self.key), OpenBracket::Table(table)));
            }
            EventKind::ArrayClose | EventKind::InlineTableClose => {
                let (key, bracket) = self.brackets.pop()?;
                self.key = key;
                self.add(match bracket {
                    OpenBracket::List(offset, items) => {
                        DocumentTree { offset, content: TreeContent::List(items.into()) }
                    }
                    OpenBracket::Table(table) => table.close(),
                })?;
            }
            EventKind::SimpleKey | EventKind::Error => return None,
            EventKind::KeySep
            | EventKind::KeyValSep
            | EventKind::ValueSep
            | EventKind::Whitespace
            | EventKind::Comment
            | EventKind::Newline => {}
        }
        Some(())
    }
}

fn key(raw: Raw, error: &mut Option<ParseError>) -> Option<Box<str>> {
    let mut text = String::new();
    raw.decode_key(&mut text, error);
    error.is_none().then(|| text.into())
}

fn scalar(raw: Raw, error: &mut Option<ParseError>) -> Option<Value> {
    let mut text = String::new();
    Some(match raw.decode_scalar(&mut text, error) {
        _ if error.is_some() => return None,
        ScalarKind::String => text.into(),
        ScalarKind::Boolean(flag) => flag.into(),
        ScalarKind::DateTime => text.parse::<toml::value::Datetime>().ok()?.to_string().into(),
        ScalarKind::Float => text.parse::<f64>().ok().filter(|number| number.is_finite())?.into(),
        ScalarKind::Integer(radix) => i64::from_str_radix(&text, radix.value()).ok()?.into(),
    })
}

/// The document or its error, unless that is left to the crate `toml`.
pub fn read(text: &str) -> Option<Result<DocumentTree, TomlSyntaxError>> {
    let source = Source::new(text);
    let tokens = source.lex().into_vec();
    let mut builder = TreeBuilder::default();
    let mut is_sound = true;
    let mut receive = |event: Event| is_sound = is_sound && builder.take_event(event, source).is_some();
    let mut checked = ValidateWhitespace::new(&mut receive, source);
    let mut error: Option<ParseError> = None;
    parse_document(&tokens, &mut RecursionGuard::new(&mut checked, DEPTH), &mut error);
    if let Some(error) = error.or(builder.misspelling.take()) {
        return Some(Err(error.into()));
    }
    if !is_sound {
        return None;
    }
    builder.swap_section()?;
    Some(Ok(builder.root.close()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde::Deserialize;

    use super::*;

    fn own(text: &str) -> Option<Result<Value, TomlSyntaxError>> {
        Some(read(text)?.map(|tree| Value::deserialize(&tree).unwrap()))
    }

    fn theirs(text: &str) -> Result<Value, TomlSyntaxError> {
        let table = text.parse::<toml::Table>().map_err(|error| TomlSyntaxError {
            offset: error.span().map_or(0, |span| span.start),
            message: error.message().to_owned(),
        });
        table.map(|table| serde_json::to_value(table).unwrap())
    }

    #[test]
    fn what_contracts_are_written_in_is_read_here() {
        let text = "a = 0x1f # c\n'b'.\"c\\n\" = [1_000, -2.5e3, +1, true, '''\nx''', {d.e = [], d.f = {}},]\r\n\
                    [g.h]\n[g]\ni.j = 1\n[[k]]\nl = 1\n[k.m]\nn = 2\n[[k]]\n[[k.o]]\n[g.i.p]";
        assert!(matches!(own(text), Some(Ok(_))));
        assert_eq!(own(text), Some(theirs(text)));
        let line = |keys: &[&str]| {
            read(text).unwrap().unwrap().offset_of(keys).map(|at| text[..at].matches('\n').count() + 1)
        };
        assert_eq!(
            [line(&["g"]), line(&["k", "0", "m", "n"]), line(&["k", "1"]), line(&["z"])],
            [Some(5), Some(10), Some(11), None]
        );
        assert_eq!(own("t = 1979-05-27 07:32:00Z").unwrap().unwrap()["t"], "1979-05-27T07:32:00Z");
    }

    fn line() -> impl Strategy<Value = String> {
        let key = "[ab](\\.[ab]){0,2}";
        let plain = "1|'s'|\\[\\]|\\{\\}|\\[\\{a=1\\}\\]|\\{[ab](\\.[ab])?=(1|\\{\\}),[ab](\\.[ab])?=1\\}";
        prop_oneof![
            4 => key.prop_map(|key| format!("[{key}]")),
            4 => key.prop_map(|key| format!("[[{key}]]")),
            8 => (key, plain).prop_map(|(key, value)| format!("{key} = {value}")),
            1 => "c = [-+0-9_.exo\"'\\[\\]{},=# a]{0,6}",
            1 => "[\\[\\]{}ab.,= 1\"]{0,6}",
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(20_000))]

        #[test]
        fn whatever_is_read_here_is_what_the_toml_crate_reads(lines in prop::collection::vec(line(), 1..6)) {
            let text = lines.join("\n");
            if let Some(value) = own(&text) {
                prop_assert_eq!(value, theirs(&text));
            }
        }
    }
}
