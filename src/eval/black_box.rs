//! A program that a contestant can run and cannot read.
//!
//! A contestant has only a stand-in. Where a command calls that, the real program runs in its place: in a folder of its
//! own, with nothing of the command but its arguments.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;
use crate::base::error::{Context, Error, Result, refuse};
use crate::base::path::RelPath;
use crate::base::text::{clip, lossy};
use crate::exec::command::{Completion, Control, Executor, Invocation, Setting};
use crate::exec::runtime::toolchain::Toolchain;
use crate::store::disk;
use crate::store::scratch::Scratch;

/// The file from which the real program draws its constants.
const SEED_FILE: &str = "seed.txt";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BlackBox {
    /// The script that contestants have, and call through its interpreter.
    pub stand_in: RelPath,
    /// What runs in its place, before the caller's arguments.
    pub command: Vec<String>,
    /// What prints the truth, as JSON.
    pub truth: Vec<String>,
}

/// One of its commands, ready to run.
struct Program {
    argv: Vec<String>,
    setting: Setting,
}

/// A black box with its constants.
pub struct Installed {
    stand_in: RelPath,
    command: Program,
    truth: Program,
    folder: PathBuf,
    inner: Arc<dyn Executor>,
    _scratch: Scratch,
}

impl Program {
    fn find(words: &[String], toolchain: &mut Toolchain) -> Result<Self> {
        let Some(name) = words.first() else {
            refuse!("a command of the black box is empty", "give its program")
        };
        let tooling = toolchain.tooling(None, Some(name))?;
        Ok(Self { argv: toolchain.argv(&tooling, words), setting: tooling.setting })
    }
}

impl BlackBox {
    /// Lays out its `files`, which lie in `suite`, in a new folder below `dir`.
    pub fn install(
        &self,
        files: &[RelPath],
        suite: &Path,
        seed: Digest,
        dir: &Path,
        toolchain: &mut Toolchain,
    ) -> Result<Installed> {
        let scratch = Scratch::within(dir, ".box-")?;
        let folder = scratch.0.canonicalize()?;
        for name in files {
            let [source, target] = [name.resolve(suite)?, folder.join(name.as_str())];
            fs::create_dir_all(disk::folder_of(&target))
                .and_then(|()| fs::copy(&source, &target))
                .cannot("copy", &source)?;
        }
        fs::write(folder.join(SEED_FILE), seed.to_string()).cannot("write", &folder)?;
        Ok(Installed {
            stand_in: self.stand_in.clone(),
            command: Program::find(&self.command, toolchain)?,
            truth: Program::find(&self.truth, toolchain)?,
            folder,
            inner: Arc::clone(&toolchain.launcher.executor),
            _scratch: scratch,
        })
    }
}

impl Installed {
    pub fn truth<T: serde::de::DeserializeOwned>(&self) -> Result<T> {
        let Program { argv, setting } = &self.truth;
        let invocation =
            Invocation::new(argv.clone(), self.folder.clone(), self.folder.clone(), setting.clone());
        let done = self.inner.execute(&invocation, &Control::default())?;
        serde_json::from_slice(&done.stdout).map_err(|error| {
            let said = clip(&lossy(&done.stderr), 300).into_owned();
            Error::input(
                format!("the `truth` of its black box printed none ({error}): {said}"),
                "let it print JSON such as {\"verdict\": \"supported\"}",
            )
        })
    }
}

impl Executor for Installed {
    fn name(&self) -> String {
        self.inner.name()
    }

    fn execute(&self, invocation: &Invocation, control: &Control) -> Result<Completion> {
        let is_the_stand_in =
            |word: &String| RelPath::try_from(word.clone()).is_ok_and(|name| name == self.stand_in);
        let arguments = match &invocation.argv[..] {
            [_, script, arguments @ ..] if is_the_stand_in(script) => arguments,
            _ => return self.inner.execute(invocation, control),
        };
        let Setting { limits, measures_memory, .. } = invocation.setting.clone();
        let setting = Setting { limits, measures_memory, ..self.command.setting.clone() };
        let argv = [&self.command.argv, arguments].concat();
        self.inner.execute(
            &Invocation::new(argv, self.folder.clone(), invocation.temporary.clone(), setting),
            control,
        )
    }
}
