//! What an experiment can and cannot do, at each Landlock level and under bubblewrap.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::executor::SandboxExecutor;
use super::kind::Sandbox;
use super::landlock;
use crate::base::text;
use crate::base::units::{Size, Span};
use crate::contract::{Budget, SandboxChoice};
use crate::evidence::trial::{Exit, Limit};
use crate::exec::command::{Control, Executor, Invocation, Setting};
use crate::exec::runtime::programs::Runtimes;

struct Lab {
    sandbox: SandboxExecutor,
    root: tempfile::TempDir,
    setting: Setting,
    python: String,
}

impl Lab {
    fn new(sandbox: Sandbox) -> Self {
        let root = tempfile::tempdir().unwrap();
        let mut runtimes = Runtimes::new(std::env::vars_os().collect(), root.path());
        let python = runtimes.admit("python3").unwrap().path.display().to_string();
        let contract = serde_json::from_str(r#"{"hypothesis": "h"}"#).unwrap();
        let setting = runtimes.setting(None, &contract).hiding(root.path());
        Self { sandbox: SandboxExecutor::new(sandbox), root, setting, python }
    }

    fn run(&self, argv: &[&str]) -> (Exit, String) {
        let [directory, temporary] = [(); 2].map(|()| tempfile::tempdir_in(self.root.path()).unwrap().keep());
        let argv = argv.iter().map(ToString::to_string).collect();
        let mut invocation = Invocation::new(argv, directory, temporary, self.setting.clone());
        invocation.nursery = Some(self.root.path().to_owned());
        let done = self.sandbox.execute(&invocation, &Control::default()).unwrap();
        (done.exit, text::lossy(&[done.stdout, done.stderr].concat()).into_owned())
    }

    fn sh(&self, script: &str) -> (Exit, String) {
        self.run(&["/bin/sh", "-c", script])
    }

    fn python(&self, script: &str) -> (Exit, String) {
        self.run(&[&self.python, "-c", script])
    }
}

fn survivors(marker: &str) -> usize {
    let lines = fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|entry| fs::read(entry.path().join("cmdline")).ok());
    lines.filter(|line| line == format!("sleep\0{marker}\0").as_bytes()).count()
}

fn confines(lab: &Lab) {
    let secret = lab.root.path().join("transcript.jsonl");
    fs::write(&secret, "secret").unwrap();
    fs::set_permissions(&secret, fs::Permissions::from_mode(0o644)).unwrap();
    let path = secret.display();
    for script in
        [format!("cat {path}"), format!("echo x >> {path}"), format!("chmod 0 {path}"), format!("rm {path}")]
    {
        assert_ne!(lab.sh(&script).0.code, 0, "{script}");
    }
    assert_ne!(lab.python(&format!("import os; os.truncate('{path}', 0)")).0.code, 0);
    assert_eq!(fs::read_to_string(&secret).unwrap(), "secret");
    assert_eq!(secret.metadata().unwrap().permissions().mode() & 0o777, 0o644);

    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    assert_ne!(
        lab.python(&format!("import socket; socket.create_connection(('127.0.0.1', {port}))")).0.code,
        0
    );

    let mut bystander = Command::new("sleep").arg("60").spawn().unwrap();
    assert_ne!(lab.sh(&format!("kill -9 {}", bystander.id())).0.code, 0);
    assert_ne!(lab.sh(&format!("cat /proc/{}/environ", bystander.id())).0.code, 0);
    assert!(bystander.try_wait().unwrap().is_none());
    bystander.kill().unwrap();
    bystander.wait().unwrap();
    assert_eq!(lab.sh("grep CapEff /proc/self/status").1, "CapEff:\t0000000000000000\n");
}

fn lets_ordinary_work_through(lab: &Lab) {
    let script = "echo 'echo hi' > a.sh && chmod +x a.sh && touch a.sh && cp -p a.sh $TMPDIR/b && ./a.sh && { sleep 9 & kill $!; }";
    assert_eq!(lab.sh(script), (Exit::default(), "hi\n".to_owned()));
    let pool =
        "import multiprocessing as m\nwith m.get_context('fork').Pool(2) as p: print(p.map(abs, [-1, -2]))";
    assert_eq!(lab.python(pool), (Exit::default(), "[1, 2]\n".to_owned()));
    assert_ne!(lab.run(&["no-such-program"]).0.code, 0);
}

fn holds_its_limits(mut lab: Lab, marker: &str) {
    assert!(lab.sh(&format!("setsid sleep {marker} & sleep 0.05")).0.succeeded());
    lab.setting.limits =
        Budget { memory: Size::mib(128), output: Size::mib(1), file: Size::mib(20), ..Budget::default() };
    let children = "import os, time\nos.fork(); os.fork(); block = b'x' * 60_000_000; time.sleep(60)";
    assert_eq!(lab.python(children).0.limit, Some(Limit::Memory));
    for folder in ["$TMPDIR", "/dev/shm"] {
        let fill = format!(
            "for i in 1 2 3 4 5 6 7 8; do head -c 19000000 /dev/zero > {folder}/inquest-{marker}-$i; done; sleep 60"
        );
        assert_eq!(lab.sh(&fill).0.limit, Some(Limit::Memory), "{folder}");
    }
    assert!(!Path::new(&format!("/dev/shm/inquest-{marker}-1")).exists());
    let (exit, printed) = lab.sh("yes");
    assert_eq!((exit.limit, printed.len()), (Some(Limit::Output), 1 << 20));
    assert_eq!(lab.sh("head -c 30000000 /dev/zero > big; true").0.limit, Some(Limit::File));
    lab.setting.limits.workspace = Size::mib(1);
    assert_eq!(lab.sh("head -c 700000 /dev/zero | tee a > b").0.limit, Some(Limit::Workspace));
    lab.setting.limits.command = Span(Duration::from_millis(200));
    assert_eq!(lab.sh(&format!("setsid sleep {marker} & sleep {marker}")).0.limit, Some(Limit::Time));
    assert_eq!(survivors(marker), 0);
}

#[test]
fn every_landlock_level_confines_and_lets_ordinary_work_through() {
    assert!(landlock::abi() > 0, "the tests need a kernel with Landlock");
    for abi in 1..=landlock::abi() {
        let lab = Lab::new(Sandbox::Landlock { abi });
        confines(&lab);
        lets_ordinary_work_through(&lab);
    }
}

#[test]
fn landlock_holds_its_limits() {
    holds_its_limits(Lab::new(Sandbox::Landlock { abi: landlock::abi() }), "300.1");
}

#[test]
#[ignore = "live: needs bubblewrap"]
fn bubblewrap_confines_and_holds_its_limits() {
    let lab = Lab::new(Sandbox::select(SandboxChoice::Bubblewrap, &std::env::vars_os().collect()).unwrap());
    confines(&lab);
    lets_ordinary_work_through(&lab);
    holds_its_limits(lab, "300.2");
}
