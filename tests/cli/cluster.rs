//! Trials on Slurm: a simulated one for its faults and its scale, and a real one.

use std::process::Command;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::common::mock::Mock;
use crate::common::steps;
use crate::common::{Lab, Output, REPO, Spawned, echo, until, with};

const RUN: [&str; 5] = ["run", "--quiet", "c.json", "--output", "run"];

fn simulated(site: Value, execution: Value, evidence: Value) -> Lab {
    let execution = with(json!({"backend": "slurm", "slurm": {"poll": "20ms"}}), execution);
    let lab = Lab::with_contract(json!({"seed": 3, "execution": execution, "evidence": evidence}));
    let python = Output::of(Command::new("python3").args(["-c", "import sys; print(sys.executable)"])).stdout;
    lab.write("draft", format!("#!{python}{}", include_str!("common/scheduler.py")));
    for name in ["sbatch", "squeue", "scancel", "scontrol"] {
        Output::of(Command::new("install").arg("-D").arg(lab.path("draft")).arg(lab.path("site").join(name)))
            .code(0);
    }
    lab.write("site/site.json", site.to_string());
    lab
}

fn on_site(lab: &Lab, words: &[&str]) -> Command {
    let mut command = lab.command(words);
    command.env("PATH", format!("{}:/usr/bin:/bin", lab.path("site").display())).env("SECRET_KEY", "x");
    command
}

fn outcomes(lab: &Lab, dir: &str) -> Vec<Value> {
    let trials = lab.inquest(&["trials", dir, "--json"]).code(0).json();
    trials
        .as_array()
        .unwrap()
        .iter()
        .map(|t| json!([t["index"], t["case"], t["seed"], t["outcome"], t["metrics"]]))
        .collect()
}

/// Two meshes with three cases each. Its stages need a secret, and its solver keeps a checkpoint.
fn with_stages(lab: &Lab, execution: Value, loads: Value) {
    let stages = json!([
        {"command": ["sh", "-c", "[ ${#SECRET_KEY} = 9 ] && mkdir m && echo {m} > m/mesh && ln -s m/mesh link"]},
        {"command": ["sh", "-c", "echo $(($(cat link) + {x})) > state"]},
    ]);
    let own = json!({"stages": stages, "command": ["sh", "-c", "echo x: $(cat state)"], "checkpoints": ["state"], "cases": {"m": [1, 4], "x": loads}});
    let execution = with(execution, json!({"backend": "slurm", "secrets": ["SECRET_KEY"]}));
    lab.write(
        "c.json",
        json!({"hypothesis": "h", "execution": execution, "evidence": with(echo(json!([])), own)})
            .to_string(),
    );
}

#[test]
fn stages_run_as_tasks_and_a_lost_one_runs_again() {
    let lab = simulated(json!({"fates": ["PREEMPTED"]}), json!({}), echo(json!([1])));
    let run = |loads| {
        with_stages(&lab, json!({"slurm": {"poll": "20ms"}}), loads);
        Output::of(on_site(&lab, &RUN).env("SECRET_KEY", "Zq81-77xk")).code(0)
    };
    run(json!([1, 2, 3])).says("6 of 6 cases pass");
    assert_eq!(lab.rows("setup").len(), 10);
    assert_eq!(
        Vec::from_iter(lab.trials().iter().map(|trial| &trial["metrics"]["x"])),
        [2, 3, 4, 5, 6, 7, 2]
    );
    run(json!([1, 2, 3, 4])).says("6 trials reused").says("10 of 12 stage runs reused");
    lab.verifies();
}

#[test]
fn a_search_through_commits_with_a_build_gets_the_local_answer() {
    let (local, hashes) = crate::commits::changing_at(19);
    local.run().code(0);
    let site = simulated(json!({"fates": ["PREEMPTED"]}), json!({}), echo(json!([1])));
    let on_slurm = json!({"execution": {"backend": "slurm", "slurm": {"poll": "20ms"}}});
    local.write(
        "slurm.json",
        with(serde_json::from_str(&local.read("c.json")).unwrap(), on_slurm).to_string(),
    );
    let contract = local.path("slurm.json").display().to_string();
    Output::of(&mut on_site(&site, &["run", &contract, "--output", "run"])).code(0);
    for lab in [&local, &site] {
        assert_eq!(lab.claim("root")["answer"], json!({"commit": hashes[19]}));
        lab.verifies();
    }
}

#[test]
fn lost_tasks_run_again_and_the_sites_limits_are_kept() {
    let site = json!({"array": 4, "submit": 2, "fates": ["PREEMPTED", "COMPLETED", "NODE_FAIL"]});
    let slurm = json!({"poll": "20ms", "partition": "short", "account": "lab", "cpus": 2, "memory": "1GiB", "time": "90s"});
    let evidence = with(
        echo(json!([1, 2, 3, 4, 5, 6])),
        json!({"command": ["sh", "-c", "echo {x} > f; echo '{\"x\": {x}}'"], "keep": ["f"]}),
    );
    let lab = simulated(site, json!({"slurm": slurm, "gpus": 1}), evidence);
    Output::of(&mut on_site(&lab, &RUN)).code(0).says("6 of 6 cases pass").says("2 interrupted trials");
    lab.inquest(&["trials", "run", "--extract", "out"]).says("7 files");
    assert_eq!(lab.read("out/root/1/3/f"), "3\n");
    let calls = lab.read("site/calls");
    assert!(
        calls.contains("--time=2 --cpus-per-task=2 --partition=short --account=lab --mem=1024M --gres=gpu:1"),
        "{calls}"
    );
    assert!(!calls.contains("SECRET_KEY") && !lab.path("run/cluster").exists());
    lab.verifies();
}

#[test]
fn a_task_fills_templates_measures_its_trial_and_spares_a_reused_one() {
    let given = json!([{"metric": "@exit_code", "op": "==", "value": 3}]);
    let more = json!({"command": ["sh", "-c", "cat; echo threads: $OMP_NUM_THREADS$A; exit 3"], "templates": ["deck"], "stdin": "deck", "env": {"A": "{x}"}, "given": given});
    let lab = simulated(json!({}), json!({}), with(echo(json!([1, 2])), more));
    lab.write("deck", "x: {x}\n");
    lab.write(
        "c.json",
        with(serde_json::from_str(&lab.read("c.json")).unwrap(), json!({"inputs": ["deck"]})).to_string(),
    );
    Output::of(&mut on_site(&lab, &RUN)).code(0).says("2 of 2 cases pass");
    assert_eq!(lab.trials()[1]["metrics"], json!({"x": 2, "threads": 12, "@exit_code": 3}));
    lab.write(
        "c.json",
        lab.read("c.json").replace("[1,2]", "[1,2,3]").replace("\"==\",\"value\":3", "\">\",\"value\":2"),
    );
    Output::of(&mut on_site(&lab, &["run", "c.json", "-o", "wider", "--reuse", "run"]))
        .code(0)
        .says("2 trials reused");
    lab.write("c.json", lab.read("c.json").replace("@exit_code", "@memory_bytes").replace("exit 3", "true"));
    Output::of(&mut on_site(&lab, &["run", "c.json", "-o", "measured"])).code(0).says("root supported");
}

#[test]
fn a_timeout_or_a_memory_kill_makes_the_trial_invalid() {
    let lab = simulated(json!({"fates": ["TIMEOUT", "OUT_OF_MEMORY"]}), json!({}), echo(json!([1, 2, 3])));
    Output::of(&mut on_site(&lab, &RUN)).code(3);
    let found: Vec<Value> =
        lab.trials().iter().map(|trial| json!([trial["outcome"], trial["exit"]["limit"]])).collect();
    assert_eq!(found, [json!(["invalid", "time"]), json!(["invalid", "memory"]), json!(["pass", null])]);
    lab.verifies();
}

#[test]
fn a_refused_submission_gives_its_cause_and_loses_nothing() {
    let lab = simulated(json!({}), json!({"slurm": {"partition": "nowhere"}}), echo(json!([1])));
    Output::of(&mut on_site(&lab, &RUN)).code(2).says("invalid partition specified");
    assert!(!lab.path("run").exists());

    let lab = simulated(json!({"closed": true}), json!({}), echo(json!([1])));
    Output::of(&mut on_site(&lab, &RUN)).code(4).says("paused by equipment: Slurm refuses the jobs");
    lab.write("site/site.json", "{}");
    Output::of(&mut on_site(&lab, &["resume", "run"])).code(0).says("1 of 1 case passes\n");
}

#[test]
fn a_limit_that_passes_and_a_broken_connection_cost_nothing_for_good() {
    let mut refusals = vec!["Slurm temporarily unable to accept job, sleeping and retrying"];
    refusals.extend(["QOSMaxSubmitJobPerUserLimit"; 3]);
    refusals.push("Batch job submission failed: Zero Bytes were transmitted or received");
    let evidence = with(echo(Value::from_iter(-60..0)), json!({"command": ["echo", "{x}"]}));
    let lab = simulated(
        json!({"refusals": refusals, "instant": true, "seconds": 60}),
        json!({"jobs": 8}),
        evidence,
    );
    Output::of(&mut on_site(&lab, &RUN)).code(0).says("60 of 60 cases pass");
    let calls = lab.read("site/calls");
    let sizes =
        Vec::from_iter(calls.split("--array=0-").skip(1).map(|rest| rest[..1].parse::<u8>().unwrap() + 1));
    assert_eq!(sizes[..6], [8, 4, 2, 1, 1, 1]);
    assert!(sizes[6..].contains(&8), "{sizes:?}");
}

#[test]
fn a_barred_account_pauses_the_campaign_with_slurms_sentence() {
    let fate = "PENDING 7 Job's account not permitted to use this partition (gpu allows lab not guest)";
    let lab = simulated(json!({"fates": [fate]}), json!({}), echo(json!([1])));
    Output::of(&mut on_site(&lab, &RUN)).code(4).says("paused by equipment").says("gpu allows lab not guest");
}

#[test]
fn every_command_goes_to_the_cluster_that_is_named() {
    for (options, variable) in [(json!(["--clusters=gpu"]), ""), (json!([]), "gpu")] {
        let site = json!({"cluster": "gpu", "fates": ["RUNNING"]});
        let lab = simulated(site, json!({"slurm": {"poll": "20ms", "options": options}}), echo(json!([1])));
        let command = |words: &[&str]| {
            let mut command = on_site(&lab, words);
            command.envs((!variable.is_empty()).then_some(("SLURM_CLUSTERS", variable)));
            command
        };
        let mut runner = Spawned(command(&RUN).spawn().unwrap());
        until("some polls", || {
            std::fs::read_to_string(lab.path("site/calls"))
                .is_ok_and(|calls| calls.matches("squeue").count() > 5)
        });
        Output::of(&mut command(&["cancel", "run"])).code(0);
        assert_eq!(runner.code(), 130);
        let calls = lab.read("site/calls");
        assert_eq!(calls.lines().filter(|call| call.contains("--array=")).count(), 1, "{calls}");
        assert!(calls.contains("scancel") && calls.lines().all(|call| call.contains("gpu")), "{calls}");
    }
}

#[test]
fn jobs_that_vanish_unseen_count_as_losses() {
    let lab =
        simulated(json!({"cluster": "elsewhere", "fates": vec!["PENDING"; 50]}), json!({}), echo(json!([1])));
    Output::of(&mut on_site(&lab, &RUN)).code(4).says("paused by equipment").says("--clusters");
    assert_eq!(lab.read("site/calls").matches("--array=").count(), 3);
    assert!(lab.claim("root")["interrupted_trials"].as_u64() > Some(0) && lab.trials().is_empty());
}

#[test]
#[ignore = "live: records 100,000 trials"]
fn a_hundred_thousand_trials_take_little_memory_and_few_calls() {
    let cases = json!({"x": [1, 2, 3, 4, 5], "n": (0..20_000).collect::<Vec<_>>()});
    let lab = simulated(
        json!({"instant": true}),
        json!({"slurm": {"poll": "2s"}}),
        with(echo(json!([])), json!({"command": ["echo", "{n}", "{x}"], "cases": cases})),
    );
    let mut runner = Spawned(on_site(&lab, &RUN).stdout(std::process::Stdio::null()).spawn().unwrap());
    let mut peak = 0;
    while runner.0.try_wait().unwrap().is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", runner.0.id())).unwrap();
        peak = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok())
            .unwrap_or(peak);
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    let calls = lab.read("site/calls").lines().count();
    println!("peak memory {} MiB, {calls} scheduler calls", peak / 1024);
    assert_eq!((runner.code(), lab.claim("root")["trials"]["eligible"].take()), (0, json!(100_000)));
    assert!((1..200 * 1024).contains(&peak) && calls < 50, "{peak} KiB, {calls} calls");
}

/// A real Slurm with four CPUs and arrays of at most six tasks, which is stopped when the test ends.
pub struct Slurm(pub Lab);

impl Slurm {
    fn script(&self, verb: &str, port: u16) -> Command {
        let mut command = Command::new("bash");
        command
            .arg(format!("{REPO}/tests/live/slurm.sh"))
            .arg(verb)
            .arg(self.0.path("slurm"))
            .env("PORT", port.to_string());
        command
    }

    pub fn start(port: u16, contract: Value) -> Self {
        let slurm = Self(Lab::with_contract(contract));
        // Munge refuses a socket in a folder that others cannot enter.
        Output::of(Command::new("chmod").arg("755").arg(slurm.0.path(""))).code(0);
        Output::of(&mut slurm.script("up", port)).code(0);
        slurm
    }

    pub fn with(&self, mut command: Command) -> Command {
        command.env("SLURM_CONF", self.0.path("slurm/slurm.conf")).current_dir(self.0.path(""));
        command
    }

    fn inquest(&self, words: &[&str]) -> Output {
        Output::of(&mut self.with(self.0.command(words)))
    }

    fn queue(&self) -> String {
        Output::of(self.with(Command::new("squeue")).args(["-h", "-r", "-o", "%j"])).code(0).stdout
    }

    /// A runner with tasks both queued and running.
    fn busy(&self) -> Spawned {
        let runner =
            Spawned(self.with(self.0.command(&RUN)).stdout(std::process::Stdio::null()).spawn().unwrap());
        until("queued and running tasks", || {
            self.0.rows("queue").last().is_some_and(|row| row["queued"] != 0 && row["running"] != 0)
        });
        runner
    }
}

impl Drop for Slurm {
    fn drop(&mut self) {
        let _ = self.script("down", 0).output();
    }
}

/// The first `slow` trials take `seconds`, and each says so in the file `ran` if it can.
fn contract(cases: u64, slow: u64, seconds: u64) -> Value {
    let script =
        format!("[ {{x}} -lt {slow} ] && sleep {seconds}; echo '{{\"x\": {{x}}, \"draw\": {{seed}}}}'");
    let evidence = json!({"command": ["sh", "-c", script], "cases": {"x": (0..cases).collect::<Vec<_>>()}, "expect": [{"metric": "x", "op": "!=", "value": 150}]});
    json!({"seed": 3, "evidence": evidence, "execution": {"backend": "slurm", "jobs": 8, "slurm": {"poll": "300ms"}}})
}

#[test]
#[ignore = "live: needs Slurm, and root"]
fn stages_with_checkpoints_and_a_secret_run_on_the_nodes() {
    let slurm = Slurm::start(16897, json!({}));
    let run = |loads| {
        with_stages(&slurm.0, json!({"slurm": {"poll": "300ms"}}), loads);
        Output::of(slurm.with(slurm.0.command(&RUN)).env("SECRET_KEY", "Zq81-77xk")).code(0)
    };
    run(json!([1, 2])).says("4 of 4 cases pass");
    run(json!([1, 2, 3])).says("4 trials reused").says("8 of 10 stage runs reused");
    slurm.0.verifies();
    Output::of(Command::new("grep").args(["-r", "Zq81-77xk"]).arg(slurm.0.path("run"))).code(1);
}

#[test]
#[ignore = "live: needs Slurm, and root"]
fn questions_across_runs_get_the_local_result() {
    let execution = json!({"backend": "slurm", "jobs": 8, "slurm": {"poll": "300ms"}});
    let slurm = Slurm::start(16857, with(crate::spanning::in_parts(), json!({"execution": execution})));
    slurm.inquest(&RUN).code(0).says("4 of 4 parts supported");
    slurm.0.verifies();
    let local = Lab::with_contract(crate::spanning::in_parts());
    local.run().code(0);
    let hash = |lab: &Lab| {
        serde_json::from_str::<Value>(&lab.read("run/mvp_report.json")).unwrap()["state_hash"].take()
    };
    assert_eq!(hash(&slurm.0), hash(&local));
}

#[test]
#[ignore = "live: needs Slurm, and root"]
fn a_noisy_threshold_gets_the_local_result() {
    let contract =
        json!({"seed": 1, "evidence": crate::answers::noisy_threshold(json!({"precision": 0.15}))});
    let execution = json!({"backend": "slurm", "jobs": 16, "slurm": {"poll": "300ms"}});
    let slurm = Slurm::start(16917, with(contract.clone(), json!({"execution": execution})));
    slurm.inquest(&RUN).code(0).says("root measured");
    slurm.0.verifies();
    let local = Lab::with_contract(contract);
    local.run().code(0);
    assert_eq!(slurm.0.claim("root")["estimate"], local.claim("root")["estimate"]);
}

#[test]
#[ignore = "live: needs Slurm, and root"]
fn an_improvement_campaign_gets_the_local_result_and_keeps_its_hidden_files() {
    use crate::judge::{furnish, hiding, keeps_the_secret, theft};
    let slurm = Slurm::start(16877, json!({}));
    let local = Lab::new();
    let on_slurm = json!({"backend": "slurm", "jobs": 8, "slurm": {"poll": "300ms"}});
    for (lab, execution) in [(&slurm.0, on_slurm), (&local, json!({}))] {
        let score = "cat {data.vault}/key.txt key.txt >&2; test ! -s candidate/answer && awk \"$0\"";
        let tuning = crate::improve::tuning(json!({"candidates": 3, "final": {"seeds": 6}}));
        let judge = json!(["sh", "-ec", score, tuning["evidence"]["command"][1]]);
        let evidence = json!({"command": ["sh", "-c", theft(lab)], "judge": judge});
        furnish(lab);
        let contract =
            with(with(tuning, hiding(evidence, execution)), json!({"hypothesis": "It can be lowered."}));
        lab.write("c.json", contract.to_string());
    }
    slurm.inquest(&RUN).code(0).says("loss lowered by");
    keeps_the_secret(&slurm.0);
    local.run().code(0);
    assert_eq!(slurm.0.status()["improve"], local.status()["improve"]);
}

#[test]
#[ignore = "live: needs Slurm, and root"]
fn a_killed_runner_finds_its_jobs_again_and_gets_the_local_result() {
    let slurm = Slurm::start(16817, contract(200, 8, 3));
    let mut runner = slurm.busy();
    runner.signal(Signal::SIGKILL);
    runner.code();
    assert_ne!(slurm.queue(), "");
    slurm.inquest(&["status", "run"]).says(" queued, ");
    slurm.inquest(&["resume", "--quiet", "run"]).code(0).says("1 of 200 cases violates x != 150\n");
    let lab = &slurm.0;
    lab.write(
        "local.json",
        with(contract(200, 8, 3), json!({"hypothesis": "x stays under 10.", "execution": {"jobs": 8}}))
            .to_string(),
    );
    lab.inquest(&["run", "--quiet", "local.json", "--output", "local"]).code(0);
    assert_eq!(outcomes(lab, "run").len(), 201);
    assert_eq!(outcomes(lab, "run"), outcomes(lab, "local"));
    let hash = |dir: &str| {
        serde_json::from_str::<Value>(&lab.read(&format!("{dir}/mvp_report.json"))).unwrap()["state_hash"]
            .take()
    };
    assert_eq!(hash("run"), hash("local"));
    let jobs = lab.read("slurm/jobcomp.txt").lines().count();
    assert!(jobs < 60, "{jobs} jobs were not packed");
    assert_ne!(lab.trials()[0]["sandbox"], "none");
    lab.verifies();
}

#[test]
#[ignore = "live: needs Slurm, and root"]
fn a_pause_lets_running_jobs_finish_and_a_cancel_leaves_only_other_jobs() {
    let slurm = Slurm::start(16827, contract(60, 60, 4));
    Output::of(slurm.with(Command::new("sbatch")).args([
        "--job-name=unrelated",
        "--output=/dev/null",
        "--wrap=sleep 300",
    ]))
    .code(0);
    let mut runner = slurm.busy();
    slurm.inquest(&["pause", "run", "--wait"]).code(0);
    assert_eq!(runner.code(), 4);
    until("the queue to empty", || slurm.queue() == "unrelated\n");
    assert!(!slurm.0.trials().is_empty() && slurm.0.trials().iter().all(|trial| trial["outcome"] == "pass"));
    assert_eq!(slurm.0.claim("root")["interrupted_trials"], 0);

    slurm.inquest(&["resume", "run", "--detach"]).code(0);
    until("new jobs", || slurm.queue().lines().count() > 4);
    slurm.inquest(&["cancel", "run"]).code(0);
    until("the queue to empty", || slurm.queue() == "unrelated\n");
    assert_eq!(slurm.0.status()["reason"], "the operator cancelled it");
    slurm.0.verifies();
}

#[test]
#[ignore = "live: needs Slurm, and root"]
fn status_says_why_a_job_pends_and_one_that_never_starts_pauses_the_campaign() {
    let mut contract = contract(1, 0, 0);
    contract["execution"]["slurm"]["time"] = "1h".into();
    let slurm = Slurm::start(16837, contract);
    let partition = |setting: &str| {
        Output::of(slurm.with(Command::new("scontrol")).args(["update", "PartitionName=main", setting]))
            .code(0)
    };
    let others = ["--exclusive", "--job-name=other", "--output=/dev/null", "--wrap=sleep 300"];
    Output::of(slurm.with(Command::new("sbatch")).args(others)).code(0);
    let mut runner = Spawned(slurm.with(slurm.0.command(&RUN)).spawn().unwrap());
    until("the reason", || slurm.inquest(&["status", "run"]).stdout.contains("Resources"));
    partition("MaxTime=10");
    assert_eq!(runner.code(), 4);
    slurm.inquest(&["status", "run"]).says("paused by equipment").says("PartitionTimeLimit");
    until("the queue to empty", || slurm.queue() == "other\n");
    partition("MaxTime=UNLIMITED");
    Output::of(slurm.with(Command::new("scancel")).arg("--name=other")).code(0);
    slurm.inquest(&["resume", "run"]).code(0);
    slurm.0.verifies();
}

#[test]
#[ignore = "live: needs Slurm, and root"]
fn a_campaign_waits_for_a_partition_or_nodes_that_are_drained_or_down() {
    let slurm = Slurm::start(16937, contract(2, 0, 0));
    let set =
        |words: &[&str]| Output::of(slurm.with(Command::new("scontrol")).arg("update").args(words)).code(0);
    let waits_for =
        |reason: &str| until(reason, || slurm.inquest(&["status", "run"]).stdout.contains(reason));
    let node = format!("NodeName={}", Output::of(Command::new("hostname").arg("-s")).stdout.trim());
    slurm.0.write("wide.json", slurm.0.read("c.json").replace("\"poll\"", "\"cpus\":64,\"poll\""));
    slurm.inquest(&["check", "wide.json"]).code(2).says("Requested node configuration");
    set(&[&node, "State=DRAIN", "Reason=repair"]);
    slurm.inquest(&["check", "c.json"]).code(0);
    set(&[&node, "State=RESUME"]);

    set(&["PartitionName=main", "State=DRAIN"]);
    let mut runner = Spawned(slurm.with(slurm.0.command(&RUN)).spawn().unwrap());
    waits_for("inactive or drain");
    set(&["PartitionName=main", "State=DOWN"]);
    waits_for("PartitionDown");
    set(&["PartitionName=main", "State=UP"]);
    assert_eq!(runner.code(), 0);
    slurm.0.verifies();
}

#[test]
#[ignore = "live: needs Slurm, and root"]
fn a_stop_cancels_the_tasks_that_an_earlier_runner_left_and_keeps_their_results() {
    let mut contract = contract(4, 0, 0);
    let slow = json!({"command": ["sh", "-c", "[ {x} = 150 ] || exec sleep 300; echo 'x: {x}'"], "cases": {"x": [150, 1, 2, 3]}});
    let job = steps::in_background(steps::commit("root", with(contract["evidence"].take(), slow)));
    let model = Mock::taking(&[job, steps::wait(), steps::stop(1), steps::wait()]);
    let pause = json!([{"at_action": 4, "pause": true}]);
    let slurm = Slurm::start(16847, with(contract, json!({"model": model.route(), "intervention": pause})));
    let runner = Spawned(slurm.with(slurm.0.command(&RUN)).spawn().unwrap());
    until("running tasks", || slurm.0.rows("queue").last().is_some_and(|row| row["running"] != 0));
    slurm.0.is_in_a_wait();
    drop(runner);
    until("the quick task to end", || {
        slurm.0.path("slurm/jobcomp.txt").metadata().is_ok_and(|log| log.len() > 0)
    });
    slurm.inquest(&["steer", "run", "Stop that."]).code(0);
    slurm.inquest(&["resume", "run"]).code(4).says("0 pass, 1 violate, 3 invalid");
    until("the queue to empty", || slurm.queue().is_empty());
    slurm.0.verifies();
}
