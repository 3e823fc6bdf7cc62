//! Skills: advice that a driver reads on demand, each a `SKILL.md` in the Agent Skills convention.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::base::digest::Digest;
use crate::base::document;
use crate::base::error::{Context, Error, Result, refuse};
use crate::base::limits::{CATALOG_ENTRIES, GUIDE_BYTES};
use crate::base::path::RelPath;
use crate::base::text::{clip, decode};
use crate::base::units::Size;

pub const FILE: &str = "SKILL.md";

const BUILT_IN: [&str; 9] = [
    include_str!("../../skills/improving/SKILL.md"),
    include_str!("../../skills/experiment-design/SKILL.md"),
    include_str!("../../skills/finding-answers/SKILL.md"),
    include_str!("../../skills/programs-as-they-are/SKILL.md"),
    include_str!("../../skills/across-runs/SKILL.md"),
    include_str!("../../skills/analysis/SKILL.md"),
    include_str!("../../skills/mistakes/SKILL.md"),
    include_str!("../../skills/python-experiments/SKILL.md"),
    include_str!("../../skills/c-experiments/SKILL.md"),
];

#[derive(Clone, Debug)]
pub struct Skill {
    pub name: String,
    pub description: String,
    pub body: String,
    /// Where its other files are, with their digests. A built-in one has none.
    pub folder: Option<PathBuf>,
    files: BTreeMap<RelPath, Digest>,
    pub hash: Digest,
}

impl Skill {
    pub fn parse(text: &str) -> Result<Self> {
        let Some((front, body)) =
            text.trim_start().strip_prefix("---").and_then(|rest| rest.split_once("\n---"))
        else {
            refuse!(
                "it has no front matter",
                "start it with `name:` and `description:` between two lines of `---`"
            );
        };
        let field = |key: &str| {
            let mut lines = front.lines();
            let first = lines.find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?.trim();
            let first = if first.starts_with(['"', '\'']) && key != "name" {
                first
            } else {
                first.split(" #").next().unwrap_or(first)
            };
            // A value may go on in indented lines, with or without a block indicator.
            let more = lines.take_while(|line| line.starts_with([' ', '\t']) || line.is_empty());
            let words = [first.trim_start_matches(['>', '|', '-'])]
                .into_iter()
                .chain(more)
                .flat_map(str::split_whitespace);
            Some(words.collect::<Vec<_>>().join(" ").trim_matches(['"', '\'']).to_owned())
                .filter(|value| !value.is_empty())
        };
        let (Some(name), Some(description)) = (field("name"), field("description")) else {
            refuse!("its front matter lacks `name` or `description`", "give both");
        };
        Ok(Self {
            name,
            description,
            body: body.trim().to_owned(),
            folder: None,
            files: BTreeMap::new(),
            hash: Digest::of(text),
        })
    }

    fn load(folder: &Path) -> Result<Self> {
        let mut folders = vec![folder.to_owned()];
        let mut files = BTreeMap::new();
        let mut bytes = 0;
        while let Some(inner) = folders.pop() {
            for path in super::folder::entries(&inner)? {
                // A venv beside a capability's skill is no part of the skill.
                if path.is_dir()
                    && !path.is_symlink()
                    && !path.join("pyvenv.cfg").exists()
                    && !path.ends_with("__pycache__")
                {
                    folders.push(path);
                } else if path.is_file()
                    && let Some(name) = RelPath::below(folder, &path)
                {
                    bytes += path.metadata().cannot("read", &path)?.len();
                    if bytes > GUIDE_BYTES || files.len() >= CATALOG_ENTRIES {
                        let folder = folder.display();
                        let most = Size(GUIDE_BYTES);
                        refuse!(
                            "the skill in {folder} passes {CATALOG_ENTRIES} files or {most}",
                            "give it a folder of its own"
                        );
                    }
                    files.insert(name, Digest::of_file(&path).cannot("read", &path)?.0);
                }
            }
        }
        let path = folder.join(FILE);
        let skill =
            Self::parse(&decode(&document::read(&path)?)).map_err(|error| error.at(path.display()))?;
        Ok(Self { folder: Some(folder.to_owned()), hash: Digest::of_json(&files), files, ..skill })
    }
}

#[derive(Clone, Debug)]
pub struct Skills(BTreeMap<String, Skill>);

impl Skills {
    pub fn built_in() -> Result<Self> {
        let skills =
            BUILT_IN.into_iter().map(|text| Skill::parse(text).map(|skill| (skill.name.clone(), skill)));
        skills.collect::<Result<_>>().map(Self)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Skill> {
        self.0.values()
    }

    /// Adds the skill in `folder`, and returns its name.
    pub fn add(&mut self, folder: &Path) -> Result<String> {
        let skill = Skill::load(folder)?;
        let name = skill.name.clone();
        if self
            .0
            .insert(name.clone(), skill)
            .and_then(|earlier| earlier.folder)
            .is_some_and(|earlier| earlier.canonicalize().ok() != folder.canonicalize().ok())
        {
            refuse!("two skills have the name `{name}`", "rename one");
        }
        Ok(name)
    }

    /// Adds the skills in the folders below `folder`, or the one that it is.
    pub fn add_folder(&mut self, folder: &Path) -> Result<()> {
        let mut folders = super::folder::entries(folder)?
            .into_iter()
            .chain([folder.to_owned()])
            .filter(|inner| inner.join(FILE).is_file())
            .peekable();
        if folders.peek().is_none() {
            let folder = folder.display();
            refuse!("{folder} holds no skill", "put each skill in a folder of its own there, with a {FILE}");
        }
        folders.try_for_each(|inner| self.add(&inner).map(drop))
    }

    /// The text of the skill `NAME`, or of its file `NAME/PATH`.
    pub fn read(&self, wanted: &str) -> Result<String> {
        let (name, inner) = wanted.split_once('/').unwrap_or((wanted, FILE));
        let names =
            || clip(&self.0.keys().map(String::as_str).collect::<Vec<_>>().join(", "), 2000).into_owned();
        let skill = self.0.get(name).ok_or_else(|| {
            Error::input(format!("there is no skill `{}`", clip(name, 80)), format!("use one of {}", names()))
        })?;
        let others: Vec<String> = skill
            .files
            .keys()
            .filter(|path| path.as_str() != FILE)
            .take(50)
            .map(|path| format!("{name}/{path}"))
            .collect();
        let others = if others.is_empty() {
            String::new()
        } else {
            format!("\n\nIts files, which `skill` also reads: {}", others.join(", "))
        };
        if inner == FILE {
            return Ok(skill.body.clone() + &others);
        }
        let Some(((path, digest), folder)) =
            skill.files.iter().find(|(path, _)| path.as_str() == inner).zip(skill.folder.as_ref())
        else {
            refuse!("the skill `{name}` has no such file", "read the skill itself, which lists its files");
        };
        match document::read(&folder.join(path.as_str()))? {
            bytes if Digest::of(&bytes) == *digest => Ok(decode(&bytes)),
            _ => refuse!("`{wanted}` has changed since the launch", "go on without it"),
        }
    }
}
