//! The list of campaigns, with those that need attention on top.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::fields::Fields;
use super::site::{ServedFolder, address, paging};
use super::stamp;
use crate::base::collections::Inserted;
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::sync::locked;
use crate::base::text::{clip, count};
use crate::view::campaign::claim_status::ClaimStatus;
use crate::view::campaign::reading;
use crate::view::campaign::standing::{self, Standing};
use crate::view::runs::history;

#[derive(Default, Serialize)]
struct ListRow {
    name: String,
    address: String,
    standing: Option<Standing>,
    attention: Option<String>,
    status: ClaimStatus,
    mark: &'static str,
    verdict: String,
    hypothesis: String,
    notes: Vec<String>,
    #[serde(skip)]
    created_at: Option<Timestamp>,
    /// What a search looks in, in small letters.
    #[serde(skip)]
    words: String,
}

impl ListRow {
    fn read(root: &Path, dir: &Path) -> Self {
        let name = history::name(root, dir);
        let address = address(dir);
        let run = match reading::snapshot(dir) {
            Ok(run) => run,
            Err(error) => {
                let words = format!("{name} unreadable").to_lowercase();
                return Self {
                    name,
                    address,
                    attention: Some(format!("it is unreadable: {error}")),
                    words,
                    ..Self::default()
                };
            }
        };
        let standing = Standing::of(&run, &name);
        let verdict = run.qualified_verdict();
        let is_judged = run.progress.is_none() && run.improve.is_none();
        let invalid: u64 = run.claims.iter().filter(|_| is_judged).map(|claim| claim.trials.invalid).sum();
        let notes = [
            run.created_at.map(|at| at.strftime("%F %R UTC").to_string()),
            Some(standing::progress(&run).unwrap_or_else(|| run.spending())),
            (invalid > 0).then(|| count(invalid, "invalid trial")),
            (!run.warnings.is_empty()).then(|| count(run.warnings.len() as u64, "warning")),
            run.imported.as_ref().map(|_| "imported, not recomputed".to_owned()),
        ];
        let notes: Vec<String> = notes.into_iter().flatten().collect();
        let words = format!(
            "{name} {} {} {} {verdict} {} {}",
            run.campaign_id,
            run.phase,
            standing.title,
            notes.join(" "),
            run.hypothesis
        );
        Self {
            name,
            address,
            standing: Some(standing),
            attention: standing::attention(&run).map(|reason| clip(&reason, 300).into_owned()),
            mark: run.verdict.mark(),
            verdict,
            hypothesis: clip(&run.hypothesis, 300).into_owned(),
            notes,
            created_at: run.created_at,
            words: words.to_lowercase(),
            status: run.verdict,
        }
    }
}

/// The rows that were last read, so that only a campaign which has changed is read again.
#[derive(Default)]
pub struct ListCache(Mutex<BTreeMap<PathBuf, (Digest, Arc<ListRow>)>>);

/// The campaigns below the served folder at one moment.
pub struct Listing(Vec<(PathBuf, Digest)>);

impl Listing {
    pub fn of(root: &Path) -> Self {
        Self(history::find(root).iter().map(|dir| (dir.clone(), stamp::of_state(dir))).collect())
    }

    pub fn stamp(&self) -> Digest {
        Digest::of_json(&Vec::from_iter(self.0.iter().map(|(dir, stamp)| (address(dir), stamp))))
    }

    pub fn page(self, site: &ServedFolder, cache: &ListCache, query: &Fields) -> Result<String> {
        let lock = || locked(&cache.0);
        let known = lock().clone();
        let read = |(dir, stamp): (PathBuf, Digest)| {
            let same = known.get(&dir).filter(|(then, _)| *then == stamp).map(|(_, row)| Arc::clone(row));
            let row = same.unwrap_or_else(|| Arc::new(ListRow::read(&site.root, &dir)));
            (dir, (stamp, row))
        };
        let all: BTreeMap<_, _> = self.0.into_iter().map(read).inserted();
        lock().clone_from(&all);

        let search = query.text("q").to_lowercase();
        let mut rows: Vec<&ListRow> = all.values().map(|(_, row)| &**row).collect();
        rows.retain(|row| search.split_whitespace().all(|word| row.words.contains(word)));
        rows.sort_by_key(|row| std::cmp::Reverse((row.attention.is_some(), row.created_at, &row.name)));
        let (shown, paging) = paging(query, rows.len());
        let needy = rows.iter().filter(|row| row.attention.is_some()).count();
        let folder = std::path::absolute(&site.root)?.display().to_string();
        let page = json!({
            "rows": rows[shown],
            "paging": paging,
            "needy": needy,
            "all": all.len(),
            "query": query,
            "folder": folder,
        });
        site.render("list.html", [page])
    }
}
