//! One `run --quiet` line, repeated as cron repeats it.

use std::process::{Command, Stdio};

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::common::mock::{Mock, http};
use crate::common::{INQUEST, Lab, Output, Spawned, echo, until, with};

fn tick(lab: &Lab, more: &[&str]) -> Output {
    Output::of(lab.command(&["run", "--quiet", "c.json", "--output", "run"]).args(more))
}

#[test]
fn a_repeated_line_continues_a_crash_and_is_silent_when_nothing_changed() {
    let lab = Lab::gated(json!({}));
    let mut line = lab.command(&["run", "--quiet", "c.json", "--output", "run"]);
    line.env_clear().stdin(Stdio::piped());
    let runner = Spawned(line.spawn().unwrap());
    lab.began(1);
    assert_eq!(Spawned(line.spawn().unwrap()).code(), 75);
    tick(&lab, &[]).code(75).silent();
    drop(runner);
    let mut runner = Spawned(line.stdout(Stdio::null()).spawn().unwrap());
    lab.began(2);
    lab.pause_and_open();
    assert_eq!(runner.code(), 4);
    let paused = lab.read("run/transcript.jsonl");
    tick(&lab, &[]).code(4).silent();
    lab.run().code(4).says("resume");
    assert_eq!(lab.read("run/transcript.jsonl"), paused);
    tick(&lab, &["--resume"]).code(0).says("root supported");
    tick(&lab, &[]).code(0).silent();
    lab.run().code(0).says("root supported");
    lab.verifies();
}

#[test]
fn a_dated_directory_and_an_expected_verdict_make_an_alarm() {
    let lab = Lab::with_contract(json!({"evidence": echo(json!([1]))}));
    let today = || jiff::Timestamp::now().strftime("%Y-%m-%d").to_string();
    let before = today();
    let night =
        |dir: &str, verdict: &str| lab.inquest(&["run", "-q", "c.json", "-o", dir, "--expect", verdict]);
    night("good/{date}", "supported").code(0).silent();
    night("bad/{date}", "falsified").code(5).says("root supported");
    night("bad/{date}", "falsified").code(5);
    assert!([before, today()].iter().any(|day| lab.path(&format!("good/{day}/mvp_report.json")).exists()));
}

#[test]
fn a_contract_or_input_that_differs_is_named_once_with_its_revision() {
    let contract = json!({"hypothesis": "h", "inputs": ["data.txt"], "evidence": echo(json!([1]))});
    let lab = Lab::with_contract(contract.clone());
    lab.write("data.txt", "one");
    lab.run().code(0);
    lab.write("c.json", format!("{contract:#}"));
    tick(&lab, &[]).code(0).silent();
    lab.write("data.txt", "two");
    tick(&lab, &[]).code(0).says("revision 2: the input `data.txt` has changed");
    lab.write("c.json", with(contract, json!({"hypothesis": "g", "alpha": 0.01})).to_string());
    tick(&lab, &[]).code(0).says("revision 3: `alpha` was 0.05 and is now 0.01; `hypothesis` was");
    tick(&lab, &[]).code(0).silent();
}

#[test]
fn notify_gets_the_status_once_for_a_pause_and_once_for_the_ending() {
    let mock = Mock::of(vec![http(401, "", "{}")]);
    let lab = Lab::new();
    let notify = json!({"command": ["sh", "-c", "cat >> \"$0\"", lab.path("told")]});
    lab.write("c.json", json!({"hypothesis": "h", "model": mock.route(), "notify": notify}).to_string());
    tick(&lab, &[]).code(4).says("401");
    tick(&lab, &[]).code(4).silent();
    tick(&lab, &["--resume"]).code(3);
    tick(&lab, &[]).code(3).silent();
    let told = lab.read("told");
    let statuses = serde_json::Deserializer::from_str(&told).into_iter::<Value>();
    assert_eq!(
        statuses.map(|status| status.unwrap()["phase"].clone()).collect::<Vec<_>>(),
        ["paused", "unresolved"]
    );
}

/// Starts a cron daemon that sees only the lab's crontab, as on a machine that has just booted.
fn boot(lab: &Lab) -> Spawned {
    let script = "for d in /run /var/spool/cron /etc/cron.d; do mount -t tmpfs -o mode=755 none $d; done
        [ ! -e /etc/crontab ] || mount --bind /dev/null /etc/crontab
        mkdir -m 700 /var/spool/cron/crontabs; crontab crontab; exec /usr/sbin/cron -f";
    let mut unshare = Command::new("unshare");
    Spawned(unshare.args(["--mount", "sh", "-ec", script]).current_dir(lab.0.path()).spawn().unwrap())
}

#[test]
#[ignore = "live: needs cron and root"]
fn real_cron_starts_a_campaign_and_continues_it_after_a_kill() {
    let lab = Lab::gated(json!({}));
    let dir = lab.0.path().display();
    let line = format!("cd {dir} && {INQUEST} run --quiet c.json --output run > mail 2>&1; echo $? >> codes");
    lab.write("crontab", format!("MAILTO=\"\"\n@reboot {line}\n"));
    lab.write("codes", "");
    let exits = |count: usize| until("cron's job", || lab.read("codes").lines().count() == count);
    let cron = boot(&lab);
    lab.began(1);
    let pid = lab.status()["runner"]["pid"].as_i64().unwrap();
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid as i32), Signal::SIGKILL).unwrap();
    exits(1);
    drop(cron);
    lab.write("open", "");
    for (count, speaks) in [(2, true), (3, false)] {
        let _cron = boot(&lab);
        exits(count);
        assert_eq!(!lab.read("mail").is_empty(), speaks);
    }
    assert_eq!((&*lab.read("codes"), &lab.status()["verdict"]), ("137\n0\n0\n", &json!("supported")));
    lab.verifies();
}
