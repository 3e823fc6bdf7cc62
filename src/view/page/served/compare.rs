//! Two campaigns side by side.

use std::path::PathBuf;

use serde_json::json;

use super::fields::Fields;
use super::site::{ServedFolder, address};
use crate::base::error::Result;
use crate::store::changeover;
use crate::store::layout::REVISIONS;
use crate::view::runs::compare::Comparison;
use crate::view::runs::history;

const ROWS_SHOWN: usize = 2000;

/// The fields `a` and `b` are the campaigns' addresses.
pub fn page(site: &ServedFolder, query: &Fields) -> Result<String> {
    let mut all = history::find(&site.root);
    all.sort();
    let all: Vec<PathBuf> =
        all.into_iter().flat_map(|dir| [vec![dir.clone()], changeover::earlier(&dir)].concat()).collect();
    let named = |dir: &PathBuf| {
        let is_earlier = dir.parent().is_some_and(|folder| folder.ends_with(REVISIONS));
        json!({"name": history::name(&site.root, dir), "address": address(dir), "is_earlier": is_earlier})
    };
    let find = |key: &&str| all.iter().find(|dir| address(dir) == query.text(key)).cloned();
    let chosen: Vec<PathBuf> = ["a", "b"].iter().filter_map(find).collect();
    let table =
        (chosen.len() == 2).then(|| Comparison::of(&chosen)).transpose()?.map(|both| both.table(true).0);
    let rows = table.as_ref().and_then(|table| table.get(1..)).unwrap_or_default();
    let page = json!({
        "choices": Vec::from_iter(all.iter().map(named)),
        "chosen": Vec::from_iter(chosen.iter().map(named)),
        "rows": rows[..rows.len().min(ROWS_SHOWN)],
        "more": rows.len().saturating_sub(ROWS_SHOWN),
        "query": query,
    });
    site.render("compare.html", [page])
}
