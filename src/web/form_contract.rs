//! The contract that the launch form stands for, whether it starts from the fields, an example or a file.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::bounds::{self, Endpoint};
use super::state::ServerState;
use super::{contract_text, form};
use crate::base::document::{Document, typed};
use crate::base::error::{Context, Result, refuse};
use crate::base::path::RelPath;
use crate::contract::Contract;
use crate::ops::check::check;
use crate::ops::examples::{Example, NAMES};
use crate::ops::rehearse::for_one_trial;
use crate::ops::source::Source;
use crate::view::page::served::fields::Fields;
use crate::view::planned::preview::Preview;

/// A contract that has passed the server's bounds.
pub struct FormContract {
    pub source: Source,
    pub text: String,
    /// The file that holds exactly this text, if one does.
    pub file: Option<PathBuf>,
    /// An example's files, which go with it.
    example: Option<tempfile::TempDir>,
}

/// What the field `from` names, before the settings go over it.
struct BaseContract {
    value: Value,
    folder: PathBuf,
    file: Option<(PathBuf, Document)>,
    /// The contract in that file.
    base: Option<Contract>,
    example: Option<tempfile::TempDir>,
}

pub fn examples() -> impl Iterator<Item = &'static str> {
    NAMES.into_iter().filter(|name| *name != "suite")
}

impl BaseContract {
    fn of_file(path: PathBuf, example: Option<tempfile::TempDir>) -> Result<Self> {
        let document = Document::open(&path)?;
        Ok(Self {
            base: Some(document.parse()?),
            value: document.parse()?,
            folder: document.folder().to_owned(),
            file: Some((path, document)),
            example,
        })
    }

    fn of(root: &Path, fields: &Fields) -> Result<Self> {
        match fields.text("from").split_once(':') {
            None => Ok(Self {
                value: form::contract(root, fields)?,
                folder: root.to_owned(),
                file: None,
                base: None,
                example: None,
            }),
            Some(("example", name)) if examples().any(|known| known == name) => {
                let Example { text, inputs, .. } = Example::named(name)?;
                let folder = tempfile::Builder::new().prefix("inquest-example-").tempdir()?;
                let contract = format!("{name}.toml");
                for (name, text) in inputs.into_iter().chain([(contract.clone(), text)]) {
                    std::fs::write(folder.path().join(name), text).cannot("write to", folder.path())?;
                }
                Self::of_file(folder.path().join(contract), Some(folder))
            }
            Some(("file", name)) if let Ok(inner) = RelPath::try_from(name.to_owned()) => {
                let path = root.join(inner.as_str());
                bounds::require_inside(root, &path, name)?;
                if !path.is_file() {
                    refuse!("there is no contract `{name}`", "load the page again for those that are there");
                }
                Self::of_file(path, None)
            }
            Some(_) => refuse!(
                "there is no such example, or contract in the served folder",
                "choose one from the list"
            ),
        }
    }
}

impl FormContract {
    pub fn of(state: &ServerState, fields: &Fields) -> Result<Self> {
        let root = &state.site.root;
        let BaseContract { mut value, folder, file, base, example } = BaseContract::of(root, fields)?;
        let is_changed = form::lay_over(&mut value, fields)?;
        let own_file = file.as_ref().map(|(path, _)| path.clone());
        let file = file.filter(|_| !is_changed);
        let text = file
            .as_ref()
            .map_or_else(|| contract_text::written(&value), |(_, document)| document.text().to_owned());
        let contract: Contract = match &base {
            Some(base) if !is_changed => base.clone(),
            // It is read from its text, so that what is checked is what is shown.
            _ => typed(&Document::new(Path::new("the form"), text.clone()).parse()?)?,
        };

        let bound = example.as_ref().map_or(root.as_path(), |example| example.path());
        bounds::require_sandbox(&contract)?;
        bounds::require_paths_inside(bound, &folder, &contract, &state.services.environment)?;
        contract.routes().try_for_each(|(_, route)| route.validate())?;
        Endpoint::all_of(&contract)
            .iter()
            .try_for_each(|endpoint| bounds::require_named(root, base.as_ref(), endpoint))?;

        let source = match &file {
            Some((path, document)) => Source::read(document.clone(), path)?,
            None => Source { own_files: Vec::from_iter(own_file), ..Source::new(contract, &folder) }
                .filled_in()?,
        };
        Ok(Self { source, text, file: file.map(|(path, _)| path), example })
    }

    /// What `inquest check` finds.
    pub fn check(&self, state: &ServerState) -> Result<Preview> {
        self.source.require_a_test("give a command and its checks, or a model")?;
        self.examine(state, &self.source)
    }

    /// The same for one trial, which needs no checks yet.
    pub fn check_one_trial(&self, state: &ServerState) -> Result<()> {
        self.examine(state, &Source { contract: for_one_trial(&self.source.contract), ..self.source.clone() })
            .map(drop)
    }

    /// Only a check finds where the links in an input folder or a data set lead.
    fn examine(&self, state: &ServerState, source: &Source) -> Result<Preview> {
        let preview = check(source, &state.services)?;
        let bound = self.example.as_ref().map_or(state.site.root.as_path(), |example| example.path());
        let inputs = preview.inputs.keys().map(|name| source.folder.join(name.as_str()));
        for path in inputs.chain(preview.mounts.iter().cloned()) {
            bounds::require_inside(bound, &path, &path.display().to_string())?;
        }
        Ok(preview)
    }
}
