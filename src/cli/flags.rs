//! A launch contract from flags, or flags laid over a contract.

use std::path::{Path, PathBuf};

use clap::builder::{PathBufValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint};
use serde_json::{Value, json};

use super::invocation::CONTRACT;
use crate::base::document::{self, Document, typed};
use crate::base::error::{Error, Result, refuse};
use crate::base::phrase::{Mention, phrase};
use crate::base::text;
use crate::contract::Contract;
use crate::ledger::proposal::validate_text;
use crate::ops::settings::{
    self, AGENT, BASE_URL, ContractSetting, HYPOTHESIS, INSTRUCTION, JOBS, KeyValue, MODEL, SANDBOX, SEED,
    Syntax, WALL,
};
use crate::ops::source::Source;

/// The settings whose text may come from a file, each with the flag for that, in the order of `Source::originals`.
const TEXT_FILES: [(ContractSetting, &str); 2] =
    [(HYPOTHESIS, "hypothesis-file"), (INSTRUCTION, "instruction-file")];

/// The flags that `-h` shows. `--help` shows them all.
const COMMON: [&str; 6] = [JOBS.flag, WALL.flag, SEED.flag, MODEL.flag, BASE_URL.flag, AGENT.flag];

/// A flag for each setting of a contract.
#[derive(Clone, Default)]
pub struct Flags {
    given: Vec<KeyValue>,
    text_files: [Option<PathBuf>; 2],
}

/// Only the flags that say what a campaign runs with.
pub struct Equipping(Vec<KeyValue>);

/// Only the flags that say who drives and within which budget, for a command that sets the question itself.
pub struct DriverFlags(Flags);

fn of_a_driver() -> impl Iterator<Item = &'static ContractSetting> {
    let conduct = settings::CONDUCT.iter().filter(|setting| setting.key != "guided_commission");
    [&INSTRUCTION].into_iter().chain(settings::EQUIPMENT).chain(conduct)
}

/// Gives `arg` the name and the help of `setting`.
pub fn described(arg: Arg, setting: &ContractSetting) -> Arg {
    arg.long(setting.flag).short(setting.short_flag).value_name(setting.value_name).help(setting.help)
}

/// The key of the contract that the flag `long` sets.
pub fn key_of(long: &str) -> Option<&'static str> {
    let of_file = TEXT_FILES.iter().find(|(_, flag)| *flag == long).map(|(setting, _)| setting.key);
    of_file.or_else(|| settings::all().find(|setting| setting.flag == long).map(|setting| setting.key))
}

fn with_setting(command: Command, setting: &ContractSetting) -> Command {
    let arg = described(Arg::new(setting.flag), setting);
    let arg = arg.hide_short_help(!COMMON.contains(&setting.flag));
    let syntax = setting.syntax;
    let arg = match syntax {
        Syntax::OneOf(words) => arg.value_parser(PossibleValuesParser::new(words).map(Value::from)),
        Syntax::Path => arg
            .value_hint(ValueHint::AnyPath)
            .value_parser(PathBufValueParser::new().map(|path| settings::absolute(&path))),
        _ => arg.value_parser(move |text: &str| syntax.parse(text)),
    };
    let arg = arg.action(if syntax == Syntax::Words { ArgAction::Append } else { ArgAction::Set });
    match TEXT_FILES.iter().find(|(own, _)| own.key == setting.key) {
        Some((_, flag)) => {
            let file = Arg::new(flag)
                .hide_short_help(true)
                .long(flag)
                .value_name("FILE")
                .value_parser(PathBufValueParser::new());
            command
                .arg(arg.conflicts_with(flag))
                .arg(file.help(format!("A file that holds the {}", setting.key)))
        }
        None if setting.key == AGENT.key => command.arg(arg.conflicts_with(MODEL.flag)),
        None => command.arg(arg),
    }
}

fn given<'a>(matches: &ArgMatches, offered: impl Iterator<Item = &'a ContractSetting>) -> Vec<KeyValue> {
    let value_of = |setting: &ContractSetting| {
        let mut values = matches.get_many::<Value>(setting.flag)?.cloned();
        let value = if setting.syntax == Syntax::Words { values.collect() } else { values.next()? };
        (!value.is_null()).then_some((setting.key, value))
    };
    offered.filter_map(value_of).collect()
}

impl clap::Args for Flags {
    fn augment_args(command: Command) -> Command {
        let command = command.next_help_heading("In place of a contract, or over it");
        settings::all().fold(command, with_setting)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Flags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let text_files = TEXT_FILES.map(|(_, flag)| matches.get_one(flag).cloned());
        Ok(Self { given: given(matches, settings::all()), text_files })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}

impl clap::Args for Equipping {
    fn augment_args(command: Command) -> Command {
        settings::EQUIPMENT.iter().fold(command, with_setting)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Equipping {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(given(matches, settings::EQUIPMENT.iter())))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}

impl clap::Args for DriverFlags {
    fn augment_args(command: Command) -> Command {
        of_a_driver().fold(command.next_help_heading("The driver and its budget"), with_setting)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for DriverFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let text_files = [None, matches.get_one(TEXT_FILES[1].1).cloned()];
        Ok(Self(Flags { given: given(matches, of_a_driver()), text_files }))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}

impl DriverFlags {
    pub fn over(&self, base: Source) -> Result<Source> {
        self.0.over(Some(base))
    }
}

impl Equipping {
    pub fn with_sandbox(sandbox: Option<String>) -> Self {
        Self(Vec::from_iter(sandbox.map(|name| (SANDBOX.key, name.into()))))
    }

    /// The contract at `path`, or an empty one, with these flags over it.
    pub fn source(&self, path: Option<&Path>) -> Result<Source> {
        let mut given = self.0.clone();
        given.extend(path.is_none().then(|| (HYPOTHESIS.key, "".into())));
        Flags { given, ..Flags::default() }.source(path)
    }
}

impl Flags {
    /// The contract at `path`, if there is one, with these flags over it.
    pub fn source(&self, path: Option<&Path>) -> Result<Source> {
        let load = |path: &Path| match path.as_os_str() == "-" {
            true => Source::read(Document::from_stdin()?, path),
            false => Source::load(path),
        };
        let states_one =
            self.text_files[0].is_some() || self.given.iter().any(|(key, _)| *key == HYPOTHESIS.key);
        let at_hand = Some(Path::new(CONTRACT)).filter(|path| !states_one && path.exists());
        self.over(path.or(at_hand).map(load).transpose()?)
    }

    /// Like `source`, and with something that would test the hypothesis.
    pub fn runnable(&self, path: Option<&Path>) -> Result<Source> {
        let source = self.source(path)?;
        source.require_a_test(phrase![
            "add an [evidence] table, a [model] or an [agent], or ",
            Mention::GiveDriver
        ])?;
        Ok(source)
    }

    /// `base`, or an empty contract, with these flags over it.
    pub fn over(&self, base: Option<Source>) -> Result<Source> {
        // No flag reaches the evidence, whose cases would be large as JSON.
        let outline = |source: &Source| json!(source.contract.clone().with_evidence_of(&Contract::about("")));
        let mut value = base.as_ref().map_or(json!({}), outline);
        let laid = settings::lay_over(&mut value, &self.given);
        let mut originals = base.as_ref().map(|source| source.originals.clone()).unwrap_or_default();
        for (((setting, _), path), original) in TEXT_FILES.iter().zip(&self.text_files).zip(&mut originals) {
            let Some(path) = path else { continue };
            let bytes = document::read(path)?;
            let text = text::decode(&bytes);
            if setting.key == HYPOTHESIS.key {
                validate_text(setting.key, &text)
                    .map_err(|flaw| Error::from(flaw).at(format!("{}:1", path.display())))?;
            }
            value[setting.key] = text.trim().into();
            *original = Some(bytes);
        }
        if value[HYPOTHESIS.key].is_null() {
            refuse!(
                "there is no hypothesis",
                "give a contract or --hypothesis-file; `inquest init` writes a contract to start from"
            );
        }
        laid.map_err(|model| model.refusal("give both --model and --base-url"))?;
        if self.given.iter().any(|(key, _)| *key == SEED.key) && value["agent"].is_object() {
            refuse!(
                "an agent could read --seed from the list of processes",
                "put `seed` in the contract, or leave it out"
            );
        }
        let contract: Contract = typed(&value)?;
        Ok(match base {
            Some(base) => Source { contract: contract.with_evidence_of(&base.contract), originals, ..base },
            None => Source { originals, ..Source::new(contract, Path::new(".")) },
        })
    }
}
