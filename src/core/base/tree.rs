//! A parsed document in little memory. A `Value` takes over 600 bytes for each table, however small that is.

use std::fmt;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{Deserialize, Deserializer, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Error, Value};

pub struct DocumentTree {
    /// Where the value starts in a TOML text.
    pub offset: usize,
    pub content: TreeContent,
}

pub enum TreeContent {
    Plain(Value),
    List(Box<[DocumentTree]>),
    /// Its keys are in order, and each is there once.
    Table(Box<[(Box<str>, DocumentTree)]>),
}

impl DocumentTree {
    pub fn plain(value: impl Into<Value>) -> Self {
        Self { offset: 0, content: TreeContent::Plain(value.into()) }
    }

    /// The offset of the value at `keys`, or of the value on the way there that cannot hold the next key.
    pub fn offset_of(&self, keys: &[&str]) -> Option<usize> {
        let Some((key, rest)) = keys.split_first() else { return Some(self.offset) };
        match (&self.content, key.parse::<usize>()) {
            (TreeContent::Table(entries), _) => {
                entries.iter().find(|(own, _)| **own == **key)?.1.offset_of(rest)
            }
            (TreeContent::List(items), Ok(index)) => items.get(index)?.offset_of(rest),
            _ => Some(self.offset),
        }
    }
}

struct TreeVisitor;

impl<'de> Visitor<'de> for TreeVisitor {
    type Value = DocumentTree;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<DocumentTree, E> {
        Ok(DocumentTree::plain(()))
    }

    fn visit_bool<E>(self, flag: bool) -> Result<DocumentTree, E> {
        Ok(DocumentTree::plain(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<DocumentTree, E> {
        Ok(DocumentTree::plain(number))
    }

    fn visit_u64<E>(self, number: u64) -> Result<DocumentTree, E> {
        Ok(DocumentTree::plain(number))
    }

    fn visit_f64<E>(self, number: f64) -> Result<DocumentTree, E> {
        Ok(DocumentTree::plain(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<DocumentTree, E> {
        Ok(DocumentTree::plain(text))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<DocumentTree, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = access.next_element()? {
            items.push(item);
        }
        Ok(DocumentTree { offset: 0, content: TreeContent::List(items.into()) })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<DocumentTree, A::Error> {
        let mut entries = std::collections::BTreeMap::<Box<str>, DocumentTree>::new();
        while let Some((key, value)) = access.next_entry()? {
            entries.insert(key, value);
        }
        Ok(DocumentTree { offset: 0, content: TreeContent::Table(exactly(entries.into_iter())) })
    }
}

/// The items in a slice that never had room for more, since memory that is given back in bits is seldom used again.
pub fn exactly<T>(items: impl ExactSizeIterator<Item = T>) -> Box<[T]> {
    let mut all = Vec::with_capacity(items.len());
    all.extend(items);
    all.into()
}

impl<'de> Deserialize<'de> for DocumentTree {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TreeVisitor)
    }
}

impl<'de> IntoDeserializer<'de, Error> for &'de DocumentTree {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// It gives a type what the same document would give it as a `Value`.
impl<'de> Deserializer<'de> for &'de DocumentTree {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match &self.content {
            TreeContent::Plain(value) => value.deserialize_any(visitor),
            TreeContent::List(items) => SeqDeserializer::new(items.iter()).deserialize_any(visitor),
            TreeContent::Table(entries) => {
                let entries = entries.iter().map(|(key, value)| (Value::from(&**key), value));
                MapDeserializer::new(entries).deserialize_any(visitor)
            }
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.content {
            TreeContent::Plain(Value::Null) => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        Value::deserialize(self)?.deserialize_enum(name, variants, visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct seq tuple
        tuple_struct map struct identifier ignored_any
    }
}
