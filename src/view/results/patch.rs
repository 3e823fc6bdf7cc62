//! The difference between two sets of editable files, as a patch that `git apply` takes.

use std::collections::BTreeSet;

use crate::base::error::Result;
use crate::base::limits::PAGE_SOURCE_BYTES;
use crate::base::path::RelPath;
use crate::base::text::lossy;
use crate::evidence::files::{FileRef, Files};
use crate::ledger::state::State;
use crate::store::record::Record;

/// Comparing more lines than this could take minutes, so such a file is replaced whole.
const COMPARED_LINES: usize = 20_000;

/// A file as it was and as it is.
pub struct FileChange<'a> {
    pub name: &'a RelPath,
    pub old: Option<&'a FileRef>,
    pub new: Option<&'a FileRef>,
}

pub fn changes<'a>(old: &'a Files, new: &'a Files) -> impl Iterator<Item = FileChange<'a>> {
    let names: BTreeSet<&RelPath> = old.keys().chain(new.keys()).collect();
    let all = names.into_iter().map(|name| FileChange { name, old: old.get(name), new: new.get(name) });
    all.filter(|change| change.old != change.new)
}

fn quoted(side: &str, name: &RelPath) -> String {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"\"\\".contains(&byte);
    let spelled =
        |byte: u8| if is_plain(byte) { char::from(byte).to_string() } else { format!("\\{byte:03o}") };
    let path: String = format!("{side}/{name}").bytes().map(spelled).collect();
    if path.contains('\\') { format!("\"{path}\"") } else { path }
}

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n')
}

fn hunks(old: &[u8], new: &[u8]) -> Vec<u8> {
    let [before, after] = [old, new].map(|bytes| lines(bytes).count());
    if before + after <= COMPARED_LINES {
        let patch = diffy::create_patch_bytes(old, new).to_bytes();
        return lines(&patch).skip(2).flatten().copied().collect();
    }
    let mut hunk = format!("@@ -{},{before} +{},{after} @@\n", before.min(1), after.min(1)).into_bytes();
    for (sign, bytes) in [(b'-', old), (b'+', new)] {
        hunk.extend(lines(bytes).flat_map(|line| std::iter::once(sign).chain(line.iter().copied())));
        if !bytes.is_empty() && !bytes.ends_with(b"\n") {
            hunk.extend(b"\n\\ No newline at end of file\n");
        }
    }
    hunk
}

impl FileChange<'_> {
    /// What only git's own header can say: a mode, or an empty file. Git takes a path in that from the top of the
    /// repository, and any other from the current folder. So these stand apart, after the contents of all files,
    /// and name the `folder` of the repository in which the patch is applied.
    pub fn git_header(&self, folder: Option<&RelPath>) -> Option<String> {
        let mode = |is_executable: bool| if is_executable { "100755" } else { "100644" };
        let was_executable = self.old.is_some_and(|old| old.executable);
        let said = match (self.old, self.new) {
            (None, Some(new)) if new.bytes == 0 => format!("new file mode {}", mode(new.executable)),
            (Some(old), None) if old.bytes == 0 => format!("deleted file mode {}", mode(old.executable)),
            (_, Some(new)) if new.executable != was_executable => {
                format!("old mode {}\nnew mode {}", mode(was_executable), mode(new.executable))
            }
            _ => return None,
        };
        let [old, new] = ["a", "b"].map(|side| {
            quoted(&folder.map_or(side.to_owned(), |folder| format!("{side}/{folder}")), self.name)
        });
        Some(format!("diff --git {old} {new}\n{said}\n"))
    }

    /// The change of its bytes, if there is one.
    pub fn content(&self, record: &Record) -> Result<Vec<u8>> {
        let read =
            |file: Option<&FileRef>| file.map_or(Ok(Vec::new()), |file| record.read_file(self.name, file));
        let hunks = hunks(&read(self.old)?, &read(self.new)?);
        let side =
            |file: Option<&FileRef>, side| file.map_or("/dev/null".to_owned(), |_| quoted(side, self.name));
        let names = format!("--- {}\n+++ {}\n", side(self.old, "a"), side(self.new, "b"));
        Ok(if hunks.is_empty() { hunks } else { [names.into_bytes(), hunks].concat() })
    }
}

/// What candidate `number` changed in the one that it raced.
pub fn of_candidate(record: &Record, state: &State, number: usize) -> Result<String> {
    let own = state.candidate(number);
    let Some(((_, new), (_, old))) = own.zip(own.and_then(|(own, _)| state.candidate(own.rival))) else {
        return Ok(String::new());
    };
    between(record, &old.files, &new.files)
}

/// The difference for people. Large and binary files are only named.
pub fn between(record: &Record, old: &Files, new: &Files) -> Result<String> {
    let mut text = String::new();
    for change in changes(old, new) {
        let is_small =
            [change.old, change.new].into_iter().flatten().all(|file| file.bytes <= PAGE_SOURCE_BYTES);
        let has_room = is_small && text.len() as u64 <= PAGE_SOURCE_BYTES;
        match has_room.then(|| change.content(record)).transpose()?.filter(|patch| !patch.contains(&0)) {
            Some(patch) => text += &lossy(&patch).replace("\r\n", "\n"),
            None => text += &format!("{} differs, and is not shown\n", change.name),
        }
        text.extend(change.git_header(None));
    }
    Ok(text)
}
