//! All that a release offered to programs is still there. `tests/surface/released.txt` only ever gains lines.
//!
//! At a release, `INQUEST_PIN_SURFACE=1 cargo test surface` adds what is new to that file.

use std::collections::BTreeSet;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};
use std::time::Duration;

use inquest::{
    Actor, Campaign, Completion, Control, Driver, Error, ErrorKind, Executor, Exit, Invocation, Limit,
    Observation, Outcome, Result, Setup,
};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::common::lines::Lines;
use crate::common::mock::{Mock, commit, text};
use crate::common::steps::finish;
use crate::common::{Lab, REPO, echo, with};
use crate::improve::{driven, submit, write};

#[derive(Default)]
struct Surface(BTreeSet<String>);

impl Surface {
    /// The path and the type of each value. A null says nothing of its type.
    fn json(&mut self, place: &str, value: &Value) {
        let kind = match value {
            Value::Null => return self.0.extend([format!("json {place}")]),
            Value::Bool(_) => "boolean",
            Value::Number(_) => "number",
            Value::String(_) => "string",
            Value::Array(items) => {
                items.iter().for_each(|item| self.json(&format!("{place}[]"), item));
                "list"
            }
            Value::Object(table) => {
                table.iter().for_each(|(key, inner)| self.json(&format!("{place}.{key}"), inner));
                "object"
            }
        };
        self.0.extend([format!("json {place}"), format!("json {place}: {kind}")]);
    }

    /// Each key and each named value that a schema allows.
    fn schema(&mut self, place: &str, schema: &Value, whole: &Value) {
        if let Some(pointer) = schema["$ref"].as_str() {
            self.schema(place, whole.pointer(&pointer[1..]).unwrap(), whole);
        }
        for (key, inner) in schema["properties"].as_object().into_iter().flatten() {
            self.0.insert(format!("{place}.{key}"));
            self.schema(&format!("{place}.{key}"), inner, whole);
        }
        let choices = ["anyOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
        for inner in choices.chain([&schema["items"], &schema["additionalProperties"]]) {
            if inner.is_object() {
                self.schema(place, inner, whole);
            }
        }
        let names = schema["enum"].as_array().into_iter().flatten().chain(schema.get("const"));
        self.0.extend(names.map(|name| format!("{place} = {name}")));
    }

    fn command(&mut self, lab: &Lab, words: &[&str]) {
        let help = lab.inquest(&[words, &["--help"]].concat()).code(0).stdout;
        let name = [&["inquest"], words].concat().join(" ");
        self.0.insert(format!("command {name}"));
        for line in help.lines().map(str::trim_start).filter(|line| line.starts_with('-')) {
            let flags = line.split([' ', ',']).filter(|word| !word.is_empty());
            self.0.extend(
                flags.take_while(|word| word.starts_with('-')).map(|flag| format!("flag {name} {flag}")),
            );
        }
        let listed =
            help.split_once("Commands:\n").map_or("", |(_, rest)| rest.split("\n\n").next().unwrap());
        for verb in listed.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next()) {
            if !["", "help"].contains(&verb) {
                self.command(lab, &[words, &[verb]].concat());
            }
        }
    }

    /// What the commands print, and what the files hold, of a campaign with a bit of everything.
    fn outputs(&mut self) {
        let evidence = |more| with(with(echo(json!([1])), json!({"control": {"x": 50}})), more);
        let repair = evidence(json!({"rule": {"kind": "rate", "at_least": 0.2, "max_trials": 20}}));
        let model = Mock::of(vec![commit("fix", repair)]);
        let reviewer =
            Mock::with(|_, _| text(r#"{"answer": "yes", "citations": ["contract"], "reason": "Sound."}"#));
        let keeping =
            json!({"command": ["sh", "-c", "echo 1 > f; echo e >&2; echo '{\"x\": {x}}'"], "keep": ["f"]});
        let side = with(echo(json!([1, 20])), with(keeping, json!({"setup": ["true"]})));
        let claims = json!([
            {"id": "side", "statement": "Side.", "relation": "refines", "parent": "root", "evidence": side},
            {"id": "fix", "statement": "Fix.", "relation": "repairs", "parent": "root"},
        ]);
        let lab = Lab::with_contract(json!({
            "seed": 1, "completion": "repair", "evidence": echo(json!([1, 20])), "claim": claims,
            "model": model.route(), "reviewer": reviewer.route(), "intervention": [{"at_action": 1, "advice": "Go."}],
        }));
        lab.inquest(&["run", "c.json", "-o", "parent"]).code(0);
        lab.inquest(&["fork", "parent", "-o", "run"]).code(0);
        let commands = [
            "status run --json",
            "trials run --json",
            "explain run --json",
            "verify run --json",
            "runs list run --json",
            "runs compare run parent --format json",
            "doctor --json",
            "workbench python --json",
        ];
        for line in commands {
            self.json(line, &lab.inquest(&line.split(' ').collect::<Vec<_>>()).code(0).json());
        }
        for name in ["mvp_report.json", "hypothesis_ledger.json", "artifact_provenance.json"] {
            self.json(name, &serde_json::from_str(&lab.read(&format!("run/{name}"))).unwrap());
        }
        for line in lab.inquest(&["watch", "run", "--jsonl"]).code(0).stdout.lines() {
            let row: Value = serde_json::from_str(line).unwrap();
            if row["kind"] != "heartbeat" {
                self.json(&format!("row {}", row["kind"].as_str().unwrap()), &row);
            }
        }
        let table = lab.inquest(&["trials", "run", "--csv"]).code(0).stdout;
        let titles = table.lines().next().unwrap().split(',').enumerate();
        self.0.extend(titles.map(|(position, title)| format!("csv trials {position} {title}")));
        self.actions(&model);
    }

    /// The actions that `model` was offered, and their arguments.
    fn actions(&mut self, model: &Mock) {
        for tool in model.requests()[0].body["tools"].as_array().unwrap() {
            let place = format!("action {}", tool["function"]["name"].as_str().unwrap());
            self.schema(&place, &tool["function"]["parameters"], &Value::Null);
        }
    }

    /// What only an improvement campaign has.
    fn improvement(&mut self) {
        let (lab, model) = driven(json!({}), &[write("echo loss: 7\n"), submit("Seven."), finish()]);
        lab.run().code(0);
        self.actions(&model);
        self.json("mvp_report.json", &serde_json::from_str(&lab.read("run/mvp_report.json")).unwrap());
    }

    fn serve(&mut self) {
        let lab = Lab::new();
        let mut serve = Lines::start(&lab, &["serve"]);
        let requests = [
            json!({"op": "create", "contract": {"hypothesis": "It holds."}, "output": "run"}),
            json!({"op": "step", "action": {"action": "commit", "claim": "root", "evidence": echo(json!([1, 20]))}}),
            json!({"op": "observe", "id": 1}),
            json!({"op": "inspect"}),
            json!({"op": "trajectory", "from": 1, "limit": 1}),
            json!({"op": "snapshot"}),
            json!({"op": "state_hash", "at": 1}),
            json!({"op": "fork", "output": "child", "at": 1, "changes": {}}),
            json!({"op": "open", "dir": "child"}),
            json!({"op": "unknown"}),
        ];
        for request in requests {
            let reply = serve.send(&request).receive();
            self.json(&format!("serve {}", request["op"].as_str().unwrap()), &reply);
        }
    }
}

#[test]
fn every_released_command_flag_key_action_and_op_is_still_offered() {
    let (lab, mut surface) = (Lab::new(), Surface::default());
    surface.command(&lab, &[]);
    for name in ["contract", "status"] {
        let schema = lab.inquest(&["schema", name]).code(0).json();
        surface.schema(name, &schema, &schema);
    }
    surface.outputs();
    surface.improvement();
    surface.serve();
    let path = Path::new(REPO).join("tests/surface/released.txt");
    let released = std::fs::read_to_string(&path).unwrap();
    let gone: Vec<&str> = released.lines().filter(|line| !surface.0.contains(*line)).collect();
    assert_eq!(gone, [""; 0]);
    if std::env::var_os("INQUEST_PIN_SURFACE").is_some() {
        std::fs::write(path, surface.0.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
    } else {
        assert!(released.lines().count() > 1000);
    }
}

#[test]
fn every_released_exit_code_keeps_its_meaning() {
    let lab = Lab::with_contract(json!({"evidence": echo(json!([1]))}));
    lab.run().code(0);
    lab.inquest(&["run", "c.json", "-o", "run", "--expect", "falsified"]).code(5);
    lab.inquest(&["verify", "run", "--head", &"0".repeat(64)]).code(1);
    lab.inquest(&["status", "nowhere"]).code(2);
    Lab::with_contract(json!({"evidence": echo(json!(["text"]))})).run().code(3);
    let lab = Lab::gated(json!({}));
    let mut runner = lab.held();
    lab.resume().code(75);
    runner.signal(Signal::SIGTERM);
    assert_eq!(runner.code(), 4);
    let lab = Lab::gated(json!({}));
    let mut runner = lab.held();
    lab.inquest(&["cancel", "run"]).code(0);
    assert_eq!(runner.code(), 130);
}

/// Names each public item with its released type. The compiler does most of this test.
#[test]
fn every_released_rust_item_keeps_its_type() {
    struct Fixed;
    impl Executor for Fixed {
        fn name(&self) -> String {
            "fixed".to_owned()
        }

        fn execute(&self, invocation: &Invocation, control: &Control) -> Result<Completion> {
            let (_, directory, _): (&Vec<String>, &PathBuf, &PathBuf) =
                (&invocation.argv, &invocation.directory, &invocation.temporary);
            assert!(directory.is_dir() && !control.is_stopped());
            let mut done = Completion::default();
            (done.exit, done.duration) = (Exit { code: 0, limit: None }, Duration::ZERO);
            (done.stdout, done.stderr) = (b"{\"x\": 1}".to_vec(), Vec::new());
            Ok(done)
        }
    }
    impl Driver for Fixed {
        fn next_action(&mut self, seen: &Observation) -> Option<Value> {
            let _: [&String; 4] = [&seen.phase, &seen.verdict, &seen.instructions, &seen.situation];
            let _: (bool, &Vec<Value>, &Option<Outcome>) = (seen.done, &seen.claims, &seen.outcome);
            seen.outcome.as_ref().filter(|outcome| outcome.ok && outcome.text.is_empty()).map(|_| json!({}))
        }
    }
    fn plain<T: Clone + std::fmt::Debug + Send + Sync + UnwindSafe + RefUnwindSafe>() {}
    fn comparable<T: Eq>() {}
    fn stored<T: serde::Serialize + serde::de::DeserializeOwned + Copy + std::fmt::Display>() {}
    fn sent<T: Send>() {}
    plain::<(Error, ErrorKind, Exit, Limit, Outcome, Observation, Completion, Invocation)>();
    comparable::<(Error, ErrorKind, Exit, Limit, Outcome)>();
    stored::<Exit>();
    stored::<Limit>();
    sent::<(Campaign, Setup, Control)>();
    let limits = [Limit::Time, Limit::Memory, Limit::File, Limit::Workspace, Limit::Output, Limit::Processes];
    assert_eq!(limits.map(Limit::name).join(" "), "time memory file workspace output processes");
    let _ = [ErrorKind::Input, ErrorKind::Locked, ErrorKind::Damaged, ErrorKind::ClosedPipe];
    let error = Error::new(ErrorKind::Io, "cause");
    assert_eq!((error.kind(), error.hint(), error.to_string()), (ErrorKind::Io, None, "cause".to_owned()));
    let _: [Box<dyn std::error::Error>; 2] = [
        Box::new(Error::from(std::io::Error::other("cause"))),
        Box::new(Error::from(serde_json::from_str::<Value>("").unwrap_err())),
    ];
    let _: fn(&mut Campaign) -> Result<()> = Campaign::run;
    let _: fn(&mut Campaign) -> Result<Option<Outcome>> = Campaign::step;
    let _: [fn(&Campaign) -> Result<Value>; 2] = [Campaign::snapshot, Campaign::inspect];
    let _: fn(&Campaign, u64, usize) -> Result<Vec<Value>> = Campaign::trajectory;
    let _: fn(&Campaign, Option<u64>) -> Result<String> = Campaign::state_hash;
    let _: fn(&Campaign) -> &Path = Campaign::dir;

    let lab = Lab::with_contract(json!({"evidence": echo(json!([1]))}));
    let setup = Setup::new(std::env::vars_os()).with_executor(Fixed);
    let mut campaign = Campaign::create(lab.path("c.json"), lab.path("run"), setup.clone()).unwrap();
    campaign.drive(&mut Fixed).unwrap();
    campaign.fork(None, &Value::Null, lab.path("child")).unwrap();
    assert_eq!(campaign.dir(), lab.path("run").canonicalize().unwrap());
    assert_eq!(
        Campaign::open(lab.path("run"), setup.clone()).unwrap().snapshot().unwrap()["verdict"],
        "supported"
    );
    let mut other =
        Campaign::create_from_json(&json!({"hypothesis": "h"}), ".", lab.path("other"), setup).unwrap();
    let mut actor: Actor = other.actor();
    assert!(actor.step(json!({"action": "list"})).unwrap().ok && !actor.observe().unwrap().done);
}
