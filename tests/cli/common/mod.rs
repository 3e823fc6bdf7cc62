//! A scratch folder in which to run the program with a cleared environment.

pub mod browser;
mod chromium;
pub mod dask;
pub mod engine;
mod firefox;
pub mod lines;
pub mod llama;
pub mod mock;
pub mod site;
pub mod steps;
pub mod terminal;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub const INQUEST: &str = env!("CARGO_BIN_EXE_inquest");
pub const REPO: &str = env!("CARGO_MANIFEST_DIR");

pub struct Lab(pub tempfile::TempDir);

#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code().unwrap_or(-1), stdout, stderr }
    }
}

impl Output {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn silent(self) {
        assert_eq!((&*self.stdout, &*self.stderr), ("", ""));
    }

    #[track_caller]
    pub fn code(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// A process that is killed when the test ends, however it ends.
pub struct Spawned(pub Child);

impl Spawned {
    pub fn signal(&self, signal: nix::sys::signal::Signal) {
        nix::sys::signal::kill(nix::unistd::Pid::from_raw(self.0.id() as i32), signal).unwrap();
    }

    #[track_caller]
    pub fn code(&mut self) -> i32 {
        until("the process to exit", || self.0.try_wait().unwrap().is_some());
        self.0.wait().unwrap().code().unwrap_or(-1)
    }
}

impl Drop for Spawned {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[track_caller]
pub fn until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// How many processes have `marker` as one of their arguments.
pub fn processes_with(marker: &str) -> usize {
    let lines = fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|entry| fs::read(entry.path().join("cmdline")).ok());
    lines.filter(|line| line.split(|byte| *byte == 0).any(|word| word == marker.as_bytes())).count()
}

/// Something that `tests/live/install.sh` installs.
pub fn installed(path: &str) -> PathBuf {
    let default = || Path::new(&std::env::var_os("HOME").unwrap()).join(".cache/inquest-live");
    let path = std::env::var_os("INQUEST_LIVE").map_or_else(default, PathBuf::from).join(path);
    assert!(path.exists(), "{} is missing; run tests/live/install.sh", path.display());
    path
}

/// An evidence contract whose program prints `x`, for each of `values`, and expects it under 10.
pub fn echo(values: Value) -> Value {
    json!({
        "command": ["sh", "-c", "echo '{\"x\": {x}}'"],
        "cases": {"x": values},
        "expect": [{"metric": "x", "op": "<", "value": 10}],
    })
}

/// `base` with the keys of `more` laid over it.
pub fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

impl Lab {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A lab whose `c.json` is `contract`, with a hypothesis if it has none.
    pub fn with_contract(contract: Value) -> Self {
        let lab = Self::new();
        lab.write("c.json", with(json!({"hypothesis": "x stays under 10."}), contract).to_string());
        lab
    }

    /// A lab with three cases, whose trials each wait until the file `open` exists.
    pub fn gated(more: Value) -> Self {
        let lab = Self::new();
        let script = "echo {x} >> $LAB/began; while [ -d $LAB ] && [ ! -e $LAB/open ]; do sleep 0.02; done; \
                      echo '{\"x\": {x}}'";
        let contract = json!({
            "hypothesis": "x stays under 10.",
            "execution": {"sandbox": "none", "heartbeat": "100ms", "env": {"LAB": lab.0.path()}},
            "evidence": with(echo(json!([1, 2, 3])), json!({"command": ["sh", "-c", script]})),
        });
        lab.write("c.json", with(contract, more).to_string());
        lab
    }

    /// Waits until `count` trials of a gated lab have begun.
    #[track_caller]
    pub fn began(&self, count: usize) {
        until("a trial to begin", || {
            fs::read_to_string(self.path("began")).is_ok_and(|text| text.lines().count() >= count)
        });
    }

    /// A runner that is in the first trial of a gated lab.
    #[track_caller]
    pub fn held(&self) -> Spawned {
        let runner = self.start();
        self.began(1);
        runner
    }

    /// Pauses a gated lab's runner during its first trial, and leaves the gate open.
    #[track_caller]
    pub fn pause_and_open(&self) {
        self.inquest(&["pause", "run"]).code(0);
        self.write("open", "");
        self.reaches("paused");
    }

    /// Waits for `phase`, and for the runner to leave.
    #[track_caller]
    pub fn reaches(&self, phase: &str) {
        until(phase, || {
            let status = self.status();
            status["phase"] == phase && status["runner"]["state"] == "dead"
        });
    }

    pub fn resume(&self) -> Output {
        self.inquest(&["resume", "run"])
    }

    /// Makes `run` a stranger's.
    pub fn disown(&self) {
        std::fs::remove_file(self.path("run/operator_input/seal.txt")).unwrap();
    }

    pub fn executable(&self, name: &str, script: &str) {
        self.write("draft", format!("#!/bin/sh\n{script}\n"));
        // Were the file written here, a child of another test could hold it open and make it busy.
        let mut install = Command::new("install");
        assert!(install.arg("-D").arg(self.path("draft")).arg(self.path(name)).status().unwrap().success());
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn copy(&self, from: impl AsRef<Path>, to: &str) {
        assert!(
            Command::new("cp")
                .arg("-r")
                .arg(self.0.path().join(from))
                .arg(self.path(to))
                .status()
                .unwrap()
                .success()
        );
    }

    /// Whatever starts Inquest goes through this, since a campaign takes variables such as `OPENBLAS_*` from its shell.
    pub fn program(&self, name: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(name);
        command.current_dir(self.0.path()).env_clear().stdin(Stdio::null());
        command.envs(["PATH", "HOME"].into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        // Where Slurm is installed, `doctor` would otherwise ask the machine's own scheduler.
        command.env("SLURM_CONF", "/dev/null");
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(INQUEST);
        command.args(arguments);
        command
    }

    pub fn inquest(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().unwrap().into()
    }

    pub fn spawn(&self, arguments: &[&str]) -> Spawned {
        Spawned(self.command(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }

    /// Runs `c.json` into the directory `run`.
    pub fn run(&self) -> Output {
        self.inquest(&["run", "c.json", "--output", "run"])
    }

    pub fn start(&self) -> Spawned {
        self.spawn(&["run", "c.json", "--output", "run"])
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        self.inquest(&["status", "run", "--json"]).code(0).json()
    }

    #[track_caller]
    pub fn claim(&self, id: &str) -> Value {
        self.status()["claims"].as_array().unwrap().iter().find(|claim| claim["id"] == id).unwrap().clone()
    }

    pub fn trials(&self) -> Vec<Value> {
        self.inquest(&["trials", "run", "--json"]).code(0).json().as_array().unwrap().clone()
    }

    /// The whole rows of `kind` that the transcript holds now.
    pub fn rows(&self, kind: &str) -> Vec<Value> {
        let text = fs::read_to_string(self.path("run/transcript.jsonl")).unwrap_or_default();
        text.lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok())
            .filter(|row| row["kind"] == kind)
            .collect()
    }

    /// What the driver was told after each action.
    pub fn results(&self) -> Vec<String> {
        self.rows("result").iter().map(|row| row["text"].as_str().unwrap().to_owned()).collect()
    }

    #[track_caller]
    pub fn verifies(&self) {
        self.inquest(&["verify", "run"]).code(0);
    }
}
