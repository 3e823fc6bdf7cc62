//! Real Dask clusters on loopback, whose workers see neither the runner's folder nor its program.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::{INQUEST, Lab, Output, REPO, Spawned, installed, until};

pub fn python() -> PathBuf {
    installed("venv/bin/python")
}

/// The processes that have `word` as an argument, and their parents.
fn processes(word: &str) -> Vec<(i32, i32)> {
    let found = |entry: fs::DirEntry| {
        let line = fs::read(entry.path().join("cmdline")).ok()?;
        line.split(|byte| *byte == 0).any(|own| own == word.as_bytes()).then_some(())?;
        let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
        let parent = stat.rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok()?;
        Some((entry.file_name().to_str()?.parse().ok()?, parent))
    };
    fs::read_dir("/proc").unwrap().flatten().filter_map(found).collect()
}

/// The bridge that `runner` has started.
pub fn bridge_of(runner: &Spawned) -> i32 {
    let own =
        processes("inquest-dask-bridge").into_iter().find(|(_, parent)| *parent == runner.0.id() as i32);
    own.unwrap().0
}

pub fn kill(pid: i32) {
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid), nix::sys::signal::Signal::SIGKILL).unwrap();
}

/// Machines beside the one of a runner.
pub struct Machines {
    /// What is running, by a name. It is ended before the folder goes.
    pub running: BTreeMap<String, Spawned>,
    /// The one folder that every machine sees.
    pub common: Lab,
    hidden: String,
}

impl Machines {
    pub fn beside(lab: &Lab) -> Self {
        let hidden = format!("{}:{}", lab.0.path().display(), Path::new(INQUEST).parent().unwrap().display());
        Self { running: BTreeMap::new(), common: Lab::new(), hidden }
    }

    pub fn path(&self, name: &str) -> String {
        self.common.path(name).display().to_string()
    }

    /// The words that run those after them on the machine `host`, once the script `setup` has.
    pub fn on(&self, host: &str, setup: &str) -> Vec<String> {
        vec![format!("{REPO}/tests/live/machine.sh"), host.to_owned(), self.hidden.clone(), setup.to_owned()]
    }

    pub fn start(&mut self, name: &str, words: &[String], variables: &[(&str, String)]) {
        let log = fs::File::create(self.common.path(&format!("{name}.log"))).unwrap();
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).env_clear().env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
        command.envs(variables.iter().cloned()).env("DASK_TEMPORARY_DIRECTORY", self.path("disk"));
        command.current_dir("/").stdin(Stdio::null()).stdout(Stdio::null()).stderr(log);
        self.running.insert(name.to_owned(), Spawned(command.spawn().unwrap()));
    }

    pub fn kill(&mut self, name: &str) {
        self.running.remove(name).unwrap();
    }

    fn dask(&self, verb: &str) -> Vec<String> {
        let words = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0 --scheduler-file";
        let program = installed("venv/bin/dask").display().to_string();
        let words = [&*program, verb].into_iter().chain(words.split(' ')).map(String::from);
        words.chain([self.path("scheduler.json")]).collect()
    }

    pub fn start_scheduler(&mut self) {
        let _ = fs::remove_file(self.path("scheduler.json"));
        self.start("scheduler", &[self.dask("scheduler"), vec!["--port=0".to_owned()]].concat(), &[]);
        self.await_scheduler();
    }

    pub fn await_scheduler(&self) {
        let file = self.path("scheduler.json");
        until("the scheduler", || {
            fs::read(&file).is_ok_and(|bytes| serde_json::from_slice::<Value>(&bytes).is_ok())
        });
    }

    /// A worker with two threads. `prefix` are words such as `setarch i686`.
    pub fn start_worker(&mut self, host: &str, setup: &str, prefix: &[&str]) {
        let prefix = prefix.iter().map(|word| (*word).to_owned()).collect();
        let own = ["--nthreads=2", "--no-nanny", "--memory-limit=0"].map(String::from).to_vec();
        self.start(host, &[self.on(host, setup), prefix, self.dask("worker"), own].concat(), &[]);
    }

    pub fn await_worker(&self, host: &str) {
        until("a worker", || self.common.read(&format!("{host}.log")).contains("Registered to"));
    }

    /// The table `[execution]` for the scheduler.
    pub fn execution(&self) -> Value {
        json!({"backend": "dask", "dask": {"scheduler_file": self.path("scheduler.json"), "python": python()}})
    }

    /// Starts an sshd on each of `hosts`, and returns a PATH whose `ssh` knows them, and has no key for `stranger`.
    pub fn start_sshds(&mut self, hosts: &[(&str, u16)]) -> String {
        let [host_key, key, known] = ["host_key", "key", "known_hosts"].map(|name| self.path(name));
        for name in [&host_key, &key] {
            Output::of(Command::new("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f", name]))
                .code(0);
        }
        let mut config = String::new();
        let mut known_hosts = String::new();
        for (host, port) in hosts {
            let settings = format!(
                "ListenAddress 127.0.0.1:{port}\nHostKey {host_key}\nAuthorizedKeysFile {key}.pub\nPidFile none\n\
                 StrictModes no\nUsePAM yes\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n\
                 SetEnv DASK_TEMPORARY_DIRECTORY={}\n",
                self.path("disk")
            );
            self.common.write(&format!("{host}.conf"), settings);
            let sshd =
                ["/usr/sbin/sshd", "-D", "-e", "-f", &self.path(&format!("{host}.conf"))].map(String::from);
            let machine = self.on(host, "mount -t tmpfs none /run; mkdir /run/sshd");
            self.start(host, &[machine, sshd.to_vec()].concat(), &[]);
            until("an sshd", || self.common.read(&format!("{host}.log")).contains("Server listening"));
            config += &format!("Host {host}\nPort {port}\nHostKeyAlias {host}\n");
            known_hosts += &format!("{host} {}", self.common.read("host_key.pub"));
        }
        config += &format!("Host stranger\nPort {}\nHostKeyAlias stranger\n", hosts[0].1);
        config += &format!("Host *\nHostName 127.0.0.1\nIdentityFile {key}\nUserKnownHostsFile {known}\n");
        self.common.write("ssh_config", config);
        self.common.write("known_hosts", known_hosts);
        self.common
            .executable("bin/ssh", &format!("exec /usr/bin/ssh -F {} \"$@\"", self.path("ssh_config")));
        format!("{}:{}", self.path("bin"), std::env::var("PATH").unwrap())
    }

    /// The processes with the argument `word` on the machine `host`.
    pub fn processes_on(&self, host: &str, word: &str) -> Vec<i32> {
        let machine_of = |pid: i32| fs::read_link(format!("/proc/{pid}/ns/uts")).ok();
        let machine = machine_of(self.running[host].0.id() as i32);
        processes(word).into_iter().map(|(pid, _)| pid).filter(|pid| machine_of(*pid) == machine).collect()
    }

    /// The folder in which `host` keeps what it was sent.
    pub fn cache(&self, host: &str) -> PathBuf {
        self.common.path(&format!("disk/inquest-0-{host}"))
    }

    /// Waits until no `inquest` is left on any machine.
    pub fn await_no_nodes(&self) {
        let is_ours = |(pid, _): &(i32, i32)| {
            fs::read_link(format!("/proc/{pid}/cwd"))
                .is_ok_and(|folder| folder.starts_with(self.common.0.path()))
        };
        until("the nodes to end", || !processes("dask-worker").iter().any(is_ours));
    }
}
