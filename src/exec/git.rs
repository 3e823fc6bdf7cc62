//! Reading a git repository through the `git` program. Nothing here writes to it, or to its working tree.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::base::error::{Error, Result, refuse};
use crate::base::path::RelPath;
use crate::base::text::{clip, lossy};

/// A hook or a script may have set these for another repository.
const OTHER_REPOSITORY: [&str; 3] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"];

/// The repository around a folder. Paths are relative to that folder, and lie inside it.
#[derive(Clone, Debug)]
pub struct Repository(PathBuf);

pub struct GitCommit {
    pub hash: String,
    /// The first line of its message.
    pub subject: String,
}

/// A file or a symbolic link in a commit.
pub struct TreeEntry {
    pub name: RelPath,
    pub blob: String,
    pub bytes: u64,
    pub is_executable: bool,
    pub is_link: bool,
}

fn cannot_start(error: std::io::Error) -> Error {
    Error::input(format!("`commits` needs git, which cannot be run: {error}"), "install git")
}

impl Repository {
    pub fn around(folder: &Path) -> Self {
        Self(folder.to_owned())
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command
            .arg("-C")
            .arg(&self.0)
            .args(["-c", "core.fsmonitor=false", "-c", "log.showSignature=false"])
            .args(arguments);
        command.stdin(Stdio::null()).env("GIT_OPTIONAL_LOCKS", "0").env("GIT_NO_LAZY_FETCH", "1");
        for name in OTHER_REPOSITORY {
            command.env_remove(name);
        }
        command
    }

    fn output(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        let output = self.command(arguments).output().map_err(cannot_start)?;
        if !output.status.success() {
            let said = lossy(&output.stderr);
            let said = clip(said.lines().next().unwrap_or("it failed").trim_start_matches("fatal: "), 300);
            refuse!("git says: {said}", "the contract must lie in a git repository that has these commits");
        }
        Ok(output.stdout)
    }

    fn log(&self, options: &[&str], revisions: &[String]) -> Result<Vec<GitCommit>> {
        let revisions = Vec::from_iter(revisions.iter().map(String::as_str));
        let arguments = [
            &["log", "--encoding=UTF-8", "--format=%H %s"],
            options,
            &["--end-of-options"],
            &revisions,
            &["--"],
        ]
        .concat();
        let commit = |line: &str| {
            let (hash, subject) = line.split_once(' ')?;
            Some(GitCommit { hash: hash.to_owned(), subject: subject.to_owned() })
        };
        Ok(lossy(&self.output(&arguments)?).lines().filter_map(commit).collect())
    }

    /// The one commit that a tag, a branch or a hash names.
    pub fn commit(&self, name: &str) -> Result<GitCommit> {
        let is_one = !name.contains("..") && !name.starts_with('^');
        let found = is_one.then(|| self.log(&["--no-walk"], &[format!("{name}^{{commit}}")])).transpose()?;
        let Some(commit) = found.into_iter().flatten().next() else {
            let name = clip(name, 80);
            refuse!("`{name}` is not one commit", "give a tag, a branch or a hash");
        };
        Ok(commit)
    }

    /// The newest `most` descendants of `first` on the line of first parents of `last`, from the oldest.
    pub fn commits_after(&self, first: &str, last: &str, most: usize) -> Result<Vec<GitCommit>> {
        let range = format!("{first}..{last}");
        let descendants = self.output(&["rev-list", "--ancestry-path", &range, "--"])?;
        let descendants = BTreeSet::from_iter(descendants.split(|byte| *byte == b'\n'));
        let mut line =
            self.log(&["--first-parent", "--reverse", &format!("--max-count={most}")], &[range])?;
        line.retain(|commit| descendants.contains(commit.hash.as_bytes()));
        Ok(line)
    }

    pub fn is_ancestor(&self, earlier: &GitCommit, later: &GitCommit) -> bool {
        self.output(&["merge-base", "--is-ancestor", &earlier.hash, &later.hash]).is_ok()
    }

    /// The files that the working tree has from git.
    pub fn tracked(&self) -> Result<BTreeSet<RelPath>> {
        let listed = self.output(&["ls-files", "--stage", "-z"])?;
        // Checking a commit out leaves the files of a submodule as they are.
        let entries = listed.split(|byte| *byte == 0).filter(|entry| !entry.starts_with(b"160000"));
        Ok(entries
            .filter_map(|entry| RelPath::try_from(lossy(entry).split_once('\t')?.1.to_owned()).ok())
            .collect())
    }

    pub fn tree(&self, commit: &str) -> Result<Vec<TreeEntry>> {
        let listed = self.output(&["ls-tree", "-r", "-l", "-z", "--end-of-options", commit])?;
        let entry = |line: &[u8]| {
            let (facts, name) = std::str::from_utf8(line).ok()?.split_once('\t')?;
            let [mode, "blob", blob, bytes] = Vec::from_iter(facts.split_whitespace())[..] else {
                return None;
            };
            Some(TreeEntry {
                name: RelPath::try_from(name.to_owned()).ok()?,
                blob: blob.to_owned(),
                bytes: bytes.parse().unwrap_or(0),
                is_executable: mode == "100755",
                is_link: mode == "120000",
            })
        };
        Ok(listed.split(|byte| *byte == 0).filter_map(entry).collect())
    }

    /// Gives `visit` each of `entries` with its content.
    pub fn read(
        &self,
        entries: &[&TreeEntry],
        mut visit: impl FnMut(&TreeEntry, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut wanted = tempfile::tempfile()?;
        wanted.write_all(
            String::from_iter(entries.iter().map(|entry| format!("{}\n", entry.blob))).as_bytes(),
        )?;
        wanted.rewind()?;
        let mut command = self.command(&["cat-file", "--batch"]);
        let mut git = command
            .stdin(wanted)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .map_err(cannot_start)?;
        let read_all = |output| {
            let mut output = BufReader::new(output);
            entries.iter().try_for_each(|entry| {
                let mut header = String::new();
                output.read_line(&mut header)?;
                if header != format!("{} blob {}\n", entry.blob, entry.bytes) {
                    let name = &entry.name;
                    refuse!(
                        "the repository lacks the content of `{name}` at this commit",
                        "use a full clone"
                    );
                }
                let mut content = vec![0; entry.bytes as usize + 1];
                output.read_exact(&mut content)?;
                visit(entry, &content[..entry.bytes as usize])
            })
        };
        let read = git.stdout.take().map_or(Ok(()), read_all);
        git.wait()?;
        read
    }
}
