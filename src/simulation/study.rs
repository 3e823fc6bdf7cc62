//! A campaign with a simulated program and a scripted model.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use super::order::{Shuffler, StillClock};
use crate::audit::verify::verify;
use crate::base::error::Result;
use crate::contract::Route;
use crate::exec::command::{Completion, Control, Executor, Invocation};
use crate::ledger::action::Request;
use crate::ledger::event::Call;
use crate::ledger::route::ProviderKind;
use crate::ledger::state::State;
use crate::ledger::usage::Usage;
use crate::ops::control;
use crate::ops::resume::Permit;
use crate::ops::run;
use crate::ops::source::Source;
use crate::process::environment::Environment;
use crate::provider::interface::{Entry, Outgoing};
use crate::provider::{Failure, Provider, Reply};
use crate::runner::services::Services;
use crate::store::disk::Disk;
use crate::store::record::Record;

/// Prints its argument plus the number in the file `offset`, if that was sealed, as the metric `x`. As a
/// stage, it adds the number in a script to the file `made`, which then counts too.
#[derive(Default)]
pub struct Adder {
    /// How often it was given a seed, and so ran as a trial.
    pub trials: AtomicU64,
}

impl Executor for Adder {
    fn name(&self) -> String {
        "simulated".to_owned()
    }

    fn execute(&self, invocation: &Invocation, _: &Control) -> Result<Completion> {
        let read = |name: &str| {
            std::fs::read_to_string(invocation.directory.join(name)).map_or(0.0, |text| text.parse().unwrap())
        };
        if let [_, verb, script, ..] = &invocation.argv[..]
            && verb == "emit"
        {
            std::fs::write(
                invocation.directory.join("made"),
                (read("made") * 2.0 + read(script)).to_string(),
            )?;
            return Ok(Completion::default());
        }
        let offset: f64 = read("offset") + read("made");
        let number = |at: usize| invocation.argv.get(at).and_then(|word| word.parse::<f64>().ok());
        self.trials.fetch_add(number(2).is_some().into(), Ordering::Relaxed);
        // An analysis counts the trials that it is given.
        let table = std::fs::read_to_string(invocation.directory.join("trials.csv"));
        let offset = offset + table.map_or(0.0, |table| table.lines().count() as f64 - 1.0);
        let x = number(1).or(number(2).map(|seed| seed % 100.0)).unwrap_or(f64::NAN) + offset;
        Ok(Completion { stdout: json!({"x": x}).to_string().into_bytes(), ..Completion::default() })
    }
}

pub fn evidence(values: &[u64]) -> Value {
    json!({"command": ["./program", "{x}", "{seed}"], "cases": {"x": values}, "expect": [{"metric": "x", "op": "<", "value": 100}], "control": {"x": 500}})
}

/// Takes its actions in order. It keeps its place by the results that it is shown, as a model must.
pub struct Script(pub Route, pub Vec<(&'static str, Value)>);

impl Provider for Script {
    fn route(&self) -> &Route {
        &self.0
    }

    fn encode(&self, request: &Outgoing) -> Result<Vec<u8>> {
        let calls = request.entries.iter().filter(|entry| matches!(entry, Entry::Neutral { .. })).count();
        let results = request
            .entries
            .iter()
            .filter_map(|entry| if let Entry::Tool { text, .. } = entry { Some(text) } else { None });
        assert_eq!(calls, results.clone().count(), "a call in the history has no result");
        Ok(vec![results.filter(|text| !text.starts_with("interrupted")).count() as u8])
    }

    fn send(&self, _: ProviderKind, body: &[u8]) -> Result<Reply, Failure> {
        let (action, arguments) = self.1[usize::from(body[0])].clone();
        let call = Call { id: Some(String::new()), request: Request::new(action.to_owned(), arguments) };
        Ok(Reply { calls: vec![call], usage: Some(Usage::default()), ..Reply::default() })
    }
}

/// A contract whose only input is `./program`, in a folder in memory.
pub struct Study {
    folder: tempfile::TempDir,
    pub program: Arc<Adder>,
    pub source: Source,
    pub services: Services,
}

impl Study {
    pub fn new(mut contract: Value, script: Vec<(&'static str, Value)>) -> Self {
        let folder = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
        let program = folder.path().join("program");
        std::fs::write(&program, "").unwrap();
        std::fs::set_permissions(&program, std::fs::Permissions::from_mode(0o755)).unwrap();
        contract["hypothesis"] = "x stays under 100.".into();
        contract["inputs"] = json!(["program"]);
        let program = Arc::new(Adder::default());
        let mut services = Services {
            executor: Some(program.clone()),
            clock: Arc::new(StillClock),
            ..Services::new(Environment::from_iter([("PATH", "/nowhere")]))
        };
        if !script.is_empty() {
            contract["model"] = json!({"base_url": "http://model.invalid", "name": "script"});
            services.provider =
                Some(Arc::new(Script(serde_json::from_value(contract["model"].clone()).unwrap(), script)));
        }
        Self {
            source: Source::new(serde_json::from_value(contract).unwrap(), folder.path())
                .filled_in()
                .unwrap(),
            folder,
            program,
            services,
        }
    }

    pub fn with_input(mut self, name: &str, content: &str) -> Self {
        std::fs::write(self.folder.path().join(name), content).unwrap();
        self.source.contract.inputs.push(serde_json::from_value(name.into()).unwrap());
        self
    }

    pub fn dir(&self) -> PathBuf {
        self.folder.path().join("run")
    }

    /// Makes the run directory, and takes no step.
    pub fn create(&self) {
        run::open(&self.source, &self.dir(), self.services.clone(), Permit::default()).unwrap();
    }

    /// Like `run`, with an operator who answers each request for approval in the same way.
    pub fn run_attended(&self, disk: Arc<dyn Disk>, order: u64, grants: bool) -> Result<()> {
        loop {
            self.run(disk.clone(), order)?;
            if !Record::open(&self.dir())?.fold()?.state.awaits_operator() {
                return Ok(());
            }
            control::approve(
                &self.dir(),
                grants,
                None,
                None,
                &Services { disk: disk.clone(), ..self.services.clone() },
            )?;
        }
    }

    /// Does what a repeated `inquest run --resume` does. The workers finish in the order that `order` seeds.
    pub fn run(&self, disk: Arc<dyn Disk>, order: u64) -> Result<()> {
        let services = Services { disk, scheduler: Arc::new(Shuffler::new(order)), ..self.services.clone() };
        let opening =
            run::open(&self.source, &self.dir(), services, Permit { lift_pause: true, ..Permit::default() })?;
        opening.into_runner()?.map_or(Ok(()), |mut runner| runner.run())
    }
}

/// The state of the run in `dir`, which must verify.
pub fn verified(dir: &Path) -> State {
    let record = Record::open(dir).unwrap();
    assert_eq!(verify(&record, None).unwrap().problems, [""; 0]);
    record.fold().unwrap().state
}
