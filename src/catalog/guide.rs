//! Guided commissioning: a program that is known to work, as a driver's starting point. It is never evidence.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;
use crate::base::document::{Document, Flaw};
use crate::base::error::{Context, Error, Result, refuse};
use crate::base::limits::{CATALOG_ENTRIES, GUIDE_BYTES};
use crate::base::path::RelPath;
use crate::base::text::{clip, command_line};
use crate::base::units::Size;
use crate::evidence::files::Files;
use crate::evidence::validate::validate_command;
use crate::store::disk;
use crate::store::layout::GUIDED;
use crate::store::objects::describe_file;
use crate::store::record::Record;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct GuideManifest {
    schema_version: Option<serde_json::Value>,
    name: Option<String>,
    description: Option<String>,
    capability: Option<String>,
    program_path: RelPath,
    validated_argv: Vec<String>,
    validation_summary_path: RelPath,
    operator_validation: Option<String>,
    #[serde(default)]
    limitations: Vec<String>,
    #[serde(default)]
    files: Vec<RelPath>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Guide {
    manifest: GuideManifest,
    pub files: Files,
}

impl Guide {
    pub fn load(path: &Path) -> Result<Self> {
        let document = Document::open(path)?;
        let manifest: GuideManifest = document.parse()?;
        validate_command("validated_argv", &manifest.validated_argv).map_err(|flaw| document.locate(flaw))?;
        let named = [
            ("program_path", &manifest.program_path),
            ("validation_summary_path", &manifest.validation_summary_path),
        ];
        let mut files = Files::new();
        let mut bytes = 0;
        for (key, name) in named.into_iter().chain(manifest.files.iter().map(|name| ("files", name))) {
            let Some((source, found)) = name
                .resolve(document.folder())
                .ok()
                .and_then(|path| Some((path.clone(), path.metadata().ok().filter(|found| found.is_file())?)))
            else {
                return Err(document.locate(Flaw::new(
                    key,
                    format!("`{name}` is not a file in the manifest's folder"),
                    "paths are relative to the manifest; check the name",
                )));
            };
            bytes += found.len();
            if bytes > GUIDE_BYTES || files.len() >= CATALOG_ENTRIES {
                let most = Size(GUIDE_BYTES);
                refuse!(
                    "with `{name}` the guide passes {CATALOG_ENTRIES} files or {most}",
                    "give large files as `data`"
                );
            }
            files.insert(name.clone(), describe_file(&source).cannot("read", &source)?);
        }
        Ok(Self { manifest, files })
    }

    pub fn digest(&self) -> Digest {
        Digest::of_json(self)
    }

    pub fn capability(&self) -> Option<&str> {
        self.manifest.capability.as_deref()
    }

    /// The content of the summary, which no attempt may seal.
    pub fn summary(&self) -> Option<Digest> {
        self.files
            .get(&self.manifest.validation_summary_path)
            .filter(|file| file.bytes > 0)
            .map(|file| file.sha256)
    }

    /// Where the copy of `name` is in a run.
    pub fn place(&self, name: &RelPath) -> String {
        format!("{GUIDED}/{}/files/{name}", self.digest())
    }

    /// What launch writes: each place in the run, with its bytes from beside the manifest `path`.
    pub fn copies(&self, path: &Path) -> Result<BTreeMap<String, Vec<u8>>> {
        let mut copies =
            BTreeMap::from([(format!("{GUIDED}/{}/guide.json", self.digest()), serde_json::to_vec(self)?)]);
        for (name, file) in &self.files {
            let source = name.resolve(disk::folder_of(path))?;
            let bytes = std::fs::read(&source).cannot("read", &source)?;
            if Digest::of(&bytes) != file.sha256 {
                refuse!("`{name}` changed during the launch", "try again");
            }
            copies.insert(self.place(name), bytes);
        }
        Ok(copies)
    }

    /// The guide that the run in `record` holds.
    pub fn stored(record: &Record) -> Result<Option<Self>> {
        let read = |digest| {
            serde_json::from_slice(&record.operator_input(&format!("{GUIDED}/{digest}/guide.json"))?)
                .map_err(Error::from)
        };
        record.manifest.guided_commissioning.map(read).transpose()
    }

    pub fn briefing(&self) -> String {
        let GuideManifest { program_path, validation_summary_path, validated_argv, limitations, .. } =
            &self.manifest;
        let mut lines = vec![format!(
            "The operator put a working program in the workspace: `{program_path}`, validated as `{}`. Its summary, `{validation_summary_path}`, is no evidence: run fresh trials.",
            clip(&command_line(validated_argv), 600)
        )];
        lines.extend(self.capability().map(|name| format!("Its capability: {name}")));
        lines.extend(
            [&self.manifest.description, &self.manifest.operator_validation]
                .into_iter()
                .flatten()
                .map(|text| clip(text, 1000).into_owned()),
        );
        if !limitations.is_empty() {
            lines.push(format!("Its limits: {}", clip(&limitations.join("; "), 2000)));
        }
        lines.join("\n")
    }
}
