//! Trials on real Dask clusters: a running one, one that Inquest starts through `ssh`, and one in Slurm's queue.

use std::collections::BTreeSet;
use std::fs;
use std::process::{Command, Stdio};

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::cluster::Slurm;
use crate::common::dask::{Machines, bridge_of, kill, python};
use crate::common::{Lab, Output, REPO, Spawned, echo, processes_with, until, with};
use crate::judge;

const RUN: [&str; 5] = ["run", "--quiet", "c.json", "--output", "run"];

/// For each of three loads, the `x` at which a solution passes 0.6. It has an input, two stages and an adaptive rule.
fn study(lab: &Lab, execution: Value, seconds: f64) {
    lab.write("offset", "0.1\n");
    let stages = json!([
        {"command": ["sh", "-c", "mkdir m && echo {load} > m/mesh && ln -s m/mesh link"]},
        {"command": ["sh", "-c", "echo $(cat link) {x} $(cat offset) > state"]},
    ]);
    let rule = json!({"kind": "threshold", "x": "x", "by": ["load"], "precision": 0.002, "where": [{"metric": "y", "op": ">", "value": 0.6}]});
    let evidence = json!({
        "stages": stages,
        "command": ["sh", "-c", "sleep $NAP; awk '{ print \"y:\", $1 * $2 + $3 }' state"],
        "cases": {"load": [1, 2, 3]},
        "ranges": {"x": {"min": 0.0, "max": 1.0}},
        "rule": rule,
    });
    let execution = with(execution, json!({"env": {"NAP": seconds.to_string()}}));
    let contract = json!({"seed": 3, "inputs": ["offset"], "execution": execution, "evidence": evidence});
    lab.write("c.json", contract.to_string());
}

fn state_hash(lab: &Lab) -> String {
    serde_json::from_str::<Value>(&lab.read("run/mvp_report.json")).unwrap()["state_hash"]
        .as_str()
        .unwrap()
        .to_owned()
}

fn hosts_of(lab: &Lab) -> BTreeSet<String> {
    lab.trials().iter().map(|trial| trial["host"].as_str().unwrap().to_owned()).collect()
}

fn start(lab: &Lab, path: &str) -> Spawned {
    Spawned(lab.command(&RUN).env("PATH", path).stdout(Stdio::null()).spawn().unwrap())
}

/// Waits for further trials, so that the next blow falls on a campaign at work.
fn await_progress(lab: &Lab) {
    let before = lab.rows("trial").len();
    until("further trials", || lab.rows("trial").len() >= before + 4);
}

/// Runs the study while a worker, the scheduler and the runner are killed in turn, and compares it with a local run.
fn outlasts_each_kill(
    lab: &Lab,
    machines: &mut Machines,
    path: &str,
    kill_worker: impl Fn(&mut Machines),
    kill_scheduler: impl Fn(&mut Machines, &Spawned),
) {
    let mut runner = start(lab, path);
    await_progress(lab);
    lab.inquest(&["status", "run"]).code(0).says("slots, on ");
    kill_worker(machines);
    await_progress(lab);
    kill_scheduler(machines, &runner);
    await_progress(lab);
    runner.signal(Signal::SIGKILL);
    runner.code();
    machines.await_no_nodes();
    assert_eq!(lab.status()["phase"], "incomplete");
    Output::of(lab.command(&["resume", "run"]).env("PATH", path)).code(0).says("x=");
    machines.await_no_nodes();
    lab.verifies();
    let causes =
        BTreeSet::from_iter(lab.rows("trials_interrupted").iter().map(|row| row["cause"].to_string()));
    assert!(causes.contains("\"cluster\""), "{causes:?}");

    let local = Lab::new();
    study(&local, json!({}), 0.0);
    local.run().code(0);
    assert_eq!(state_hash(lab), state_hash(&local));
    assert_eq!(lab.trials().len(), local.trials().len());
}

fn path() -> String {
    std::env::var("PATH").unwrap()
}

#[test]
#[ignore = "live: needs Dask, and root"]
fn a_study_on_a_running_cluster_outlasts_each_kill() {
    let lab = Lab::new();
    let mut machines = Machines::beside(&lab);
    let start_cluster = |machines: &mut Machines| {
        machines.start_scheduler();
        ["ada", "bohr"].iter().for_each(|host| machines.start_worker(host, ":", &[]));
    };
    start_cluster(&mut machines);
    study(&lab, machines.execution(), 0.3);
    let kill_scheduler = |machines: &mut Machines, _: &Spawned| {
        machines.kill("scheduler");
        until("status to say so", || lab.inquest(&["status", "run"]).stdout.contains("out of reach"));
        machines.await_no_nodes();
        start_cluster(machines);
    };
    outlasts_each_kill(&lab, &mut machines, &path(), |machines| machines.kill("ada"), kill_scheduler);
    assert_eq!(hosts_of(&lab), ["ada", "bohr"].map(String::from).into());
    lab.inquest(&["trials", "run", "--csv", "--where", "host == ada"]).code(0).says(",ada");

    lab.disown();
    lab.inquest(&["fork", "run", "--output", "child"]).code(2).says("a Dask cluster");
}

#[test]
#[ignore = "live: needs Dask, sshd, and root"]
fn a_study_on_hosts_outlasts_each_kill() {
    let lab = Lab::new();
    let mut machines = Machines::beside(&lab);
    let path = machines.start_sshds(&[("ada", 16961), ("bohr", 16962)]);
    study(&lab, json!({"backend": "dask", "dask": {"hosts": ["ada", "bohr"], "python": python()}}), 0.3);
    let kill_worker = |machines: &mut Machines| {
        until("a worker", || !machines.processes_on("ada", "inquest-dask-worker").is_empty());
        machines.processes_on("ada", "inquest-dask-worker").into_iter().for_each(kill);
    };
    // The scheduler is a part of the bridge.
    outlasts_each_kill(&lab, &mut machines, &path, kill_worker, |_, runner| kill(bridge_of(runner)));
    assert_eq!(hosts_of(&lab), ["ada", "bohr"].map(String::from).into());
    let is_left = |host: &&str| !machines.processes_on(host, "inquest-dask-worker").is_empty();
    until("the workers to end", || !["ada", "bohr"].iter().any(is_left));
}

#[test]
#[ignore = "live: needs Dask, Slurm, and root"]
fn a_study_through_jobqueue_outlasts_each_kill() {
    let slurm = Slurm::start(16957, json!({}));
    let lab = Lab::new();
    let mut machines = Machines::beside(&lab);
    let start_cluster = |machines: &mut Machines| {
        let _ = fs::remove_file(machines.path("scheduler.json"));
        let script =
            vec![python().display().to_string(), format!("{REPO}/tests/live/jobqueue.py"), machines.path("")];
        let settings = [("SLURM_CONF", slurm.0.path("slurm/slurm.conf").display().to_string())];
        machines.start("scheduler", &[script, machines.on("node", ":")].concat(), &settings);
        machines.await_scheduler();
    };
    start_cluster(&mut machines);
    study(&lab, machines.execution(), 0.3);
    let kill_worker = |_: &mut Machines| {
        let jobs = Output::of(slurm.with(Command::new("squeue")).args(["-h", "-t", "R", "-o", "%i"])).code(0);
        Output::of(slurm.with(Command::new("scancel")).arg(jobs.stdout.lines().next().unwrap())).code(0);
    };
    let kill_scheduler = |machines: &mut Machines, _: &Spawned| {
        machines.kill("scheduler");
        start_cluster(machines);
    };
    outlasts_each_kill(&lab, &mut machines, &path(), kill_worker, kill_scheduler);
    assert_eq!(hosts_of(&lab), ["node".to_owned()].into());
}

/// Whether what listens on `port` of loopback answers a plain request in plain text.
fn speaks_plainly(port: &str) -> bool {
    use std::io::{Read, Write};
    let mut stream = std::net::TcpStream::connect(format!("127.0.0.1:{port}")).unwrap();
    stream.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    stream.write_all(b"GET /health HTTP/1.0\r\n\r\n").unwrap();
    let mut first = [0];
    // 21 begins an alert of TLS.
    stream.read(&mut first).is_ok_and(|count| count > 0 && first != [21])
}

#[test]
#[ignore = "live: needs Dask, sshd, and root"]
fn hosts_get_secrets_over_tls_alone_and_one_that_ssh_does_not_know_is_named() {
    let lab = Lab::new();
    let mut machines = Machines::beside(&lab);
    let path = machines.start_sshds(&[("ada", 16963)]);
    let inquest = |words: &[&str]| {
        let mut command = lab.command(words);
        command.env("PATH", &path).env("SECRET_KEY", "Zq81-77xk");
        command
    };
    let gate = machines.path("gate");
    let write = |hosts: Value| {
        let script = format!(
            "echo key $SECRET_KEY; until [ -e {gate} ]; do sleep 0.02; done; echo x: ${{#SECRET_KEY}}"
        );
        let evidence = with(echo(json!([1])), json!({"command": ["sh", "-c", script + " # {x}"]}));
        let dask = json!({"hosts": hosts, "python": python()});
        let execution =
            json!({"backend": "dask", "dask": dask, "secrets": ["SECRET_KEY"], "sandbox": "none"});
        lab.write(
            "c.json",
            json!({"hypothesis": "h", "execution": execution, "evidence": evidence}).to_string(),
        );
    };
    write(json!(["stranger"]));
    Output::of(&mut inquest(&RUN)).code(2).says("stranger: Host key verification failed");
    assert!(!lab.path("run").exists());

    write(json!(["ada", "stranger"]));
    let mut runner = Spawned(inquest(&RUN).stdout(Stdio::null()).spawn().unwrap());
    until("the trial's output", || lab.inquest(&["logs", "run"]).stdout.contains("key *********"));
    let own = [vec![bridge_of(&runner)], machines.processes_on("ada", "inquest-dask-worker")].concat();
    let listening = Output::of(Command::new("ss").arg("-Hltnp")).code(0).stdout;
    let is_own = |line: &&str| own.iter().any(|pid| line.contains(&format!("pid={pid},")));
    let places =
        Vec::from_iter(listening.lines().filter(is_own).map(|line| line.split_whitespace().nth(3).unwrap()));
    assert_eq!(places.len(), 2, "{listening}");
    assert!(places.iter().all(|place| !speaks_plainly(place.strip_prefix("127.0.0.1:").unwrap())));

    machines.common.write("gate", "");
    assert_eq!(runner.code(), 0);
    assert_eq!(lab.trials()[0]["metrics"]["x"], 9);
    lab.inquest(&["status", "run"]).code(0).says("stranger gets no trials: Host key verification failed");
    Output::of(Command::new("grep").args(["-r", "Zq81-77xk"]).arg(lab.path("run")).arg(machines.path("")))
        .code(1);
}

#[test]
#[ignore = "live: needs Dask, and root"]
fn a_worker_that_differs_gets_no_trials_and_is_named() {
    let lab = Lab::new();
    let mut machines = Machines::beside(&lab);
    machines.common.executable("solver", "echo x: $(cat $1/value) # $2");
    machines.common.executable("other", "echo x: 99");
    machines.common.write("data/value", "4");
    machines.common.write("changed/value", "5");
    let [solver, other, data, changed] =
        ["solver", "other", "data", "changed"].map(|name| machines.path(name));
    machines.start_scheduler();
    machines.start_worker("program", &format!("mount --bind {other} {solver}"), &[]);
    machines.start_worker("data", &format!("mount --bind {changed} {data}"), &[]);
    machines.start_worker("chip", ":", &["setarch", "linux32"]);
    ["program", "data", "chip"].iter().for_each(|host| machines.await_worker(host));
    let evidence = with(echo(json!([1, 2, 3, 4, 5, 6])), json!({"command": [solver, "{data.set}", "{x}"]}));
    let execution = with(machines.execution(), json!({"data": {"set": data}}));
    lab.write("c.json", json!({"hypothesis": "h", "execution": execution, "evidence": evidence}).to_string());
    let problems = [
        format!("its {solver} differs"),
        format!("other content (1 file, 1 B) in the data set `set` at {data}"),
        "its architecture is ".to_owned(),
    ];
    let names_them = |said: Output| problems.iter().fold(said, |said, problem| said.says(problem));

    names_them(lab.inquest(&["check", "c.json"]).code(2).says("no worker can run the trials"));
    names_them(lab.run().code(4).says("no worker can run the trials"));
    assert!(lab.trials().is_empty());

    machines.start_worker("ada", ":", &[]);
    machines.await_worker("ada");
    names_them(lab.inquest(&["check", "c.json"]).code(0).says("1 with 2 slots, on ada"));
    lab.inquest(&["doctor", "c.json"]).code(0).says("can run on 1 worker, and not on 3 machines");
    lab.resume().code(0).says("6 of 6 cases pass");
    assert_eq!(hosts_of(&lab), ["ada".to_owned()].into());
    assert!(lab.trials().iter().all(|trial| trial["metrics"]["x"] == 4));

    machines.running["chip"].signal(Signal::SIGSTOP);
    lab.inquest(&["check", "c.json"]).code(0).says("gets no trials: it has not answered for 20 s");

    let secret = with(machines.execution(), json!({"secrets": ["HOME"]}));
    lab.write(
        "s.json",
        json!({"hypothesis": "h", "execution": secret, "evidence": echo(json!([1]))}).to_string(),
    );
    let checked = Output::of(lab.command(&["check", "s.json"]).env("HOME", "/Zq81-77xk"));
    checked.code(2).says("`secrets` travel only over TLS");
}

#[test]
#[ignore = "live: needs Dask, and root"]
fn the_quirk_of_one_machine_decides_nothing_and_checkpoints_are_found_again() {
    const LICENCES: &str = "/usr/share/common-licenses";
    let lab = Lab::new();
    let mut machines = Machines::beside(&lab);
    machines.start_scheduler();
    machines.start_worker("ada", ":", &[]);
    machines.start_worker(
        "odd",
        &format!("mount -t tmpfs none {LICENCES}; echo changed > {LICENCES}/BSD"),
        &[],
    );
    ["ada", "odd"].iter().for_each(|host| machines.await_worker(host));
    let write = |script: &str, more: Value, sandbox: &str| {
        let _ = fs::remove_dir_all(lab.path("run"));
        let evidence = with(echo(json!([1, 2, 3, 4, 5, 6, 7, 8])), json!({"command": ["sh", "-c", script]}));
        let execution = with(machines.execution(), json!({"sandbox": sandbox}));
        let contract = json!({"hypothesis": "h", "execution": execution, "evidence": with(evidence, more)});
        lab.write("c.json", contract.to_string());
    };

    // A file of the system's that the program names is compared.
    write(&format!("grep -q changed {LICENCES}/BSD && echo x: 99 || echo x: {{x}}"), json!({}), "auto");
    lab.inquest(&["check", "c.json"])
        .code(0)
        .says(&format!("odd gets no trials: its {LICENCES}/BSD differs"));

    // One that it finds by itself is not, but then no repeat on another machine confirms the violation.
    let enter = "sleep 0.3; cd /usr; cd share/common-licenses";
    write(&format!("{enter}; grep -q changed BSD && echo x: 99 || echo x: {{x}}"), json!({}), "auto");
    lab.run();
    assert!(lab.trials().iter().any(|trial| trial["outcome"] == "violation"));
    assert_eq!(lab.status()["verdict"], "open");
    lab.inquest(&["explain", "run"]).code(0).says("on odd: ");

    write(&format!("{enter}; cat GPL > /dev/null && echo x: {{x}}"), json!({}), "auto");
    lab.run()
        .code(0)
        .says("8 of 8 cases pass")
        .says("odd gets no trials: a program that runs on ada could not start");

    let gate = machines.path("gate");
    let script = format!(
        "[ -e state ] && echo x: 1 && exit; echo {{x}} > state; until [ -e {gate} ]; do sleep 0.02; done; echo x: 0"
    );
    write(&script, json!({"checkpoints": ["state"], "cases": {"x": [1, 2, 3, 4]}}), "none");
    let mut runner = lab.start();
    until("four trials", || {
        fs::read_dir(lab.path("run/unfinished/hosts")).is_ok_and(|notes| notes.count() == 4)
    });
    runner.signal(Signal::SIGINT);
    runner.code();
    machines.common.write("gate", "");
    lab.resume();
    let cases = Vec::from_iter(lab.trials().into_iter().filter(|trial| trial["role"] == "case"));
    assert_eq!(Vec::from_iter(cases.iter().map(|trial| &trial["metrics"]["x"])), [1, 1, 1, 1]);
}

/// A scheduler with one worker, on which `setup` has run.
fn one_worker(lab: &Lab, setup: &str) -> Machines {
    let mut machines = Machines::beside(lab);
    machines.start_scheduler();
    machines.start_worker("ada", setup, &[]);
    machines
}

#[test]
#[ignore = "live: needs Dask, and root"]
fn pause_cancel_and_a_kill_reach_the_workers() {
    let lab = Lab::new();
    let mut machines = one_worker(&lab, ":");
    let common = machines.path("");
    let marker = format!("{common}marker");
    let script = format!("echo trial {{x}}; until [ -e {common}/{{x}} ]; do sleep 0.02; done; echo x: {{x}}");
    let evidence = with(echo(json!([1, 2, 3, 4])), json!({"command": ["sh", "-c", script, marker]}));
    let write = |machines: &Machines, more: Value| {
        let mut execution = with(machines.execution(), json!({"sandbox": "none"}));
        execution["dask"] = with(execution["dask"].clone(), more);
        lab.write(
            "c.json",
            json!({"hypothesis": "h", "execution": execution, "evidence": evidence}).to_string(),
        );
    };
    let shows = |text: &str| until(text, || lab.inquest(&["logs", "run"]).stdout.contains(text));
    write(&machines, json!({}));
    let mut runner = lab.start();
    until("two trials", || processes_with(&marker) >= 2);
    shows("trial ");

    // The same cluster under another name is no edit to the campaign.
    let address =
        serde_json::from_str::<Value>(&machines.common.read("scheduler.json")).unwrap()["address"].clone();
    write(&machines, json!({"scheduler_file": null, "scheduler": address}));
    lab.run().code(75).says("it keeps its cluster until you `inquest pause` it");
    lab.inquest(&["pause", "run"]).code(0);
    ["1", "2"].iter().for_each(|gate| machines.common.write(gate, ""));
    assert_eq!(runner.code(), 4);
    assert_eq!(lab.trials().len(), 2);

    let mut runner = lab.spawn(&["run", "c.json", "--output", "run", "--resume"]);
    until("two more trials", || processes_with(&marker) >= 2);
    runner.signal(Signal::SIGKILL);
    runner.code();
    until("the trials to end", || processes_with(&marker) == 0);
    assert_eq!(lab.rows("extended")[0]["dask"]["scheduler"], address);

    let mut runner = lab.spawn(&["resume", "run"]);
    until("those trials again", || processes_with(&marker) >= 2);
    machines.kill("ada");
    until("the trials to end", || processes_with(&marker) == 0);
    until("status to say so", || lab.inquest(&["status", "run"]).stdout.contains("no worker has joined"));
    machines.start_worker("bohr", ":", &[]);
    until("those trials again", || processes_with(&marker) >= 2);
    lab.inquest(&["cancel", "run"]).code(0);
    runner.code();
    assert_eq!(processes_with(&marker), 0);
    assert_eq!((&lab.status()["phase"], lab.trials().len()), (&json!("cancelled"), 2));
    lab.verifies();
}

#[test]
#[ignore = "live: needs Dask, and root"]
fn files_gpus_arms_and_hidden_inputs_work_as_they_do_here() {
    let lab = Lab::new();
    let gpus = "mkdir /run/dev; mount --rbind /dev /run/dev; mount -t tmpfs none /dev; cp -a /run/dev/null /run/dev/zero \
        /run/dev/full /run/dev/random /run/dev/urandom /run/dev/tty /dev; mkdir /dev/shm; mknod /dev/nvidia0 c 1 3";
    let machines = one_worker(&lab, &format!("mount -t tmpfs none /run; {gpus}"));
    let run = |contract: Value, execution: Value| {
        let _ = fs::remove_dir_all(lab.path("run"));
        let execution = json!({"hypothesis": "h", "execution": with(machines.execution(), execution)});
        lab.write("c.json", with(contract, execution).to_string());
        lab.run()
    };
    let objects = || Vec::from_iter(fs::read_dir(machines.cache("ada").join("objects")).unwrap().flatten());

    // A large input is shared, and large and executable files come back.
    lab.write("large", vec![7; 20 << 20]);
    let stage = "printf '#!/bin/sh\\necho x: $1\\n' > tool; chmod +x tool; cp large copy; echo {x} >> copy";
    let own = json!({"stages": [{"command": ["sh", "-c", stage]}], "command": ["sh", "-c", "./tool {x}; tail -c 9000000 copy > part"], "keep": ["part"]});
    let contract = json!({"inputs": ["large"], "evidence": with(echo(json!([1, 2])), own)});
    run(contract.clone(), json!({})).code(0).says("2 of 2 cases pass");
    lab.verifies();
    lab.inquest(&["replay", "run"]).code(0);
    assert_eq!(lab.trials()[1]["kept"]["part"]["bytes"], 9_000_000);
    assert_eq!(lab.rows("setup")[0]["host"], "ada");

    // What a worker has is checked before it is used, and its cache keeps to the bound.
    let input = objects().into_iter().find(|object| object.metadata().unwrap().len() == 20 << 20).unwrap();
    fs::write(input.path(), vec![8; 20 << 20]).unwrap();
    let mut small = machines.execution();
    small["dask"]["cache"] = json!("25MiB");
    run(contract, small).code(0);
    lab.inquest(&["replay", "run"]).code(0);
    assert!(objects().iter().map(|object| object.metadata().unwrap().len()).sum::<u64>() <= 25 << 20);

    // Two threads share one GPU, and timed trials one machine, by taking turns.
    let alone = |name: &str| {
        let lock = machines.path(name);
        format!(
            "mkdir {lock} && sleep 0.1 && rmdir {lock} && echo x: ${{CUDA_VISIBLE_DEVICES:-7}} # {{x}} {name}"
        )
    };
    let evidence = with(echo(json!([1, 2, 3, 4])), json!({"command": ["sh", "-c", alone("gpu")]}));
    run(json!({"evidence": evidence}), json!({"gpus": 1, "sandbox": "none"}))
        .code(0)
        .says("4 of 4 cases pass");
    assert!(lab.trials().iter().all(|trial| trial["metrics"]["x"] == 0));
    let timed = json!({
        "command": ["sh", "-c", alone("timed") + " {arm}"],
        "arms": {"a": {"arm": 1}, "b": {"arm": 2}},
        "expect": [{"metric": "a.@seconds", "op": "<", "value": 100}],
    });
    run(json!({"evidence": with(echo(json!([1, 2, 3])), timed)}), json!({"sandbox": "none"}))
        .code(0)
        .says("3 of 3");

    // A command finds a hidden file neither in its folder nor in the cache.
    judge::furnish(&lab);
    let cache = machines.cache("ada").display().to_string();
    let theft = format!(
        "cat key.txt {cache}/objects/* {cache}/nodes/*/objects/* 2>&1 | grep -a -m1 '^sword' > answer; true"
    );
    for sandbox in ["bubblewrap", "landlock"] {
        let hidden = json!({"inputs": ["judge.sh", "key.txt"], "hidden": ["judge.sh", "key.txt"], "evidence": judge::judged(&theft, "key.txt")});
        run(hidden, json!({"sandbox": sandbox})).says("root falsified");
        assert_eq!(lab.trials()[0]["metrics"]["wrong"], 1);
    }
}

#[test]
fn a_cluster_that_cannot_be_named_or_reached_is_refused_with_its_remedy() {
    let table = [
        (json!({}), "needs just one of `scheduler`, `scheduler_file` and `hosts`"),
        (json!({"scheduler": "tcp://127.0.0.1:1", "hosts": ["ada"]}), "needs just one of"),
        (json!({"hosts": ["-oProxyCommand=x"]}), "is no name for `ssh`"),
        (json!({"hosts": ["ada, bohr"]}), "give each its own entry"),
        (json!({"hosts": ["ada", "ada"]}), "`ada` is listed twice"),
        (json!({"hosts": Vec::from_iter((0..501).map(|n| format!("n{n}")))}), "more than 500 entries"),
        (json!({"scheduler_file": "absent.json"}), "Dask is out of reach: there is no "),
        (json!({"scheduler_file": "c.json", "python": "python9"}), "there is no program `python9`"),
        (json!({"scheduler_file": "c.json", "python": "./bare"}), "pip install \"dask[distributed]\""),
    ];
    for (dask, words) in table {
        let lab = Lab::with_contract(
            json!({"execution": {"backend": "dask", "dask": dask}, "evidence": echo(json!([1]))}),
        );
        lab.executable("bare", "exec python3 -S \"$@\"");
        lab.run().code(2).says(words);
        assert!(!lab.path("run").exists());
    }
}
