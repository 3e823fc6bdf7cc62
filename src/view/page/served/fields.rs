//! The fields of a query or of a form.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde::Serialize;

use crate::base::collections::Inserted;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Fields(BTreeMap<String, String>);

impl Fields {
    pub fn parse(encoded: &[u8]) -> Self {
        let pairs = form_urlencoded::parse(encoded);
        Self(
            pairs
                .map(|(name, value)| (name.into_owned(), value.replace("\r\n", "\n").trim().to_owned()))
                .inserted(),
        )
    }

    /// Empty if it is not there.
    pub fn text(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    pub fn filled(&self, name: &str) -> Option<&str> {
        Some(self.text(name)).filter(|text| !text.is_empty())
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Option<T> {
        self.text(name).parse().ok()
    }

    /// A query of these fields with `changes`. An empty one is left out.
    pub fn link(&self, changes: &[(&str, &str)]) -> String {
        let mut all: BTreeMap<&str, &str> =
            self.0.iter().map(|(name, value)| (name.as_str(), value.as_str())).inserted();
        all.extend(changes.iter().copied());
        all.retain(|_, value| !value.is_empty());
        format!("?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(all).finish())
    }
}
