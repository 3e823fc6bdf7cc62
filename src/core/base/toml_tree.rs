//! Reading TOML straight into a [`DocumentTree`]. The crate `toml` takes over a kilobyte for each small table.
//!
//! Only a text that is plainly sound is read here. That crate judges any other, and words its errors.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::mem::{replace, take};

use serde_json::Value;
use toml_parser::decoder::ScalarKind;
use toml_parser::parser::{Event, EventKind, RecursionGuard, ValidateWhitespace, parse_document};
use toml_parser::{ParseError, Raw, Source};

use super::tree::{DocumentTree, TreeContent, exactly};

/// The most brackets inside one another, and the most parts of a key, that are read here.
const DEPTH: usize = 8;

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
            EventKind::SimpleKey if self.key.len() < DEPTH => {
                self.key.push((key(source.get(event)?)?, offset))
            }
            EventKind::Scalar => {
                self.add(DocumentTree { offset, content: TreeContent::Plain(scalar(source.get(event)?)?) })?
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

fn key(raw: Raw) -> Option<Box<str>> {
    let mut text = String::new();
    let mut error: Option<ParseError> = None;
    raw.decode_key(&mut text, &mut error);
    error.is_none().then(|| text.into())
}

fn scalar(raw: Raw) -> Option<Value> {
    let mut text = String::new();
    let mut error: Option<ParseError> = None;
    Some(match raw.decode_scalar(&mut text, &mut error) {
        _ if error.is_some() => return None,
        ScalarKind::String => text.into(),
        ScalarKind::Boolean(flag) => flag.into(),
        ScalarKind::DateTime => text.parse::<toml::value::Datetime>().ok()?.to_string().into(),
        ScalarKind::Float => text.parse::<f64>().ok().filter(|number| number.is_finite())?.into(),
        ScalarKind::Integer(radix) => i64::from_str_radix(&text, radix.value()).ok()?.into(),
    })
}

/// The document, if it is plainly sound.
pub fn read(text: &str) -> Option<DocumentTree> {
    let source = Source::new(text);
    let tokens = source.lex().into_vec();
    let mut builder = TreeBuilder::default();
    let mut is_sound = true;
    let mut receive = |event: Event| is_sound = is_sound && builder.take_event(event, source).is_some();
    let mut checked = ValidateWhitespace::new(&mut receive, source);
    let mut error: Option<ParseError> = None;
    parse_document(&tokens, &mut RecursionGuard::new(&mut checked, DEPTH as u32), &mut error);
    if !is_sound || error.is_some() {
        return None;
    }
    builder.swap_section()?;
    Some(builder.root.close())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde::Deserialize;

    use super::*;

    fn own(text: &str) -> Option<Value> {
        read(text).map(|tree| Value::deserialize(&tree).unwrap())
    }

    fn theirs(text: &str) -> Option<Value> {
        text.parse::<toml::Table>().ok().map(|table| serde_json::to_value(table).unwrap())
    }

    #[test]
    fn what_contracts_are_written_in_is_read_here() {
        let text = "a = 0x1f # c\n'b'.\"c\\n\" = [1_000, -2.5e3, +1, true, '''\nx''', {d.e = [], d.f = {}},]\r\n\
                    [g.h]\n[g]\ni.j = 1\n[[k]]\nl = 1\n[k.m]\nn = 2\n[[k]]\n[[k.o]]\n[g.i.p]";
        assert!(own(text).is_some());
        assert_eq!(own(text), theirs(text));
        let line = |keys: &[&str]| {
            read(text).unwrap().offset_of(keys).map(|at| text[..at].matches('\n').count() + 1)
        };
        assert_eq!(
            [line(&["g"]), line(&["k", "0", "m", "n"]), line(&["k", "1"]), line(&["z"])],
            [Some(5), Some(10), Some(11), None]
        );
        assert_eq!(own("t = 1979-05-27 07:32:00Z").unwrap()["t"], "1979-05-27T07:32:00Z");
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
                prop_assert_eq!(Some(value), theirs(&text));
            }
        }
    }
}
