//! The dashboard, driven by keys in a terminal.

use std::collections::BTreeSet;
use std::io::Read;
use std::os::fd::AsFd;
use std::process::{Command, Stdio};
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::common::mock::{Mock, call, commit, http, text};
use crate::common::terminal::{self, Terminal};
use crate::common::{INQUEST, Lab, Output, Spawned, echo, until, with};

const ESC: &str = "\x1b";
const CTRL_C: &str = "\x03";
const CTRL_P: &str = "\x10";
const CTRL_T: &str = "\x14";

/// A line without what differs between runs: clock times, row numbers, measured durations and hashes.
fn steady(line: &str) -> String {
    let is_time =
        |word: &str| word.len() == 8 && word.split(':').filter_map(|n| n.parse::<u8>().ok()).count() == 3;
    let line = match line.trim_start().split_once(' ') {
        Some((time, rest)) if is_time(time) => {
            format!(" hh:mm:ss    #{}", rest.trim_start().trim_start_matches(|c: char| c.is_ascii_digit()))
        }
        _ => line.to_owned(),
    };
    let (mut words, mut is_timed) = (Vec::<String>::new(), false);
    for word in line.split(' ') {
        let bare = word.trim_matches(|c: char| !c.is_alphanumeric());
        if matches!(bare, "ms" | "s") && words.pop_if(|last| last.parse::<f64>().is_ok()).is_some() {
            is_timed = true;
            words.push(word.replace(bare, "[time]"));
        } else if bare.len() >= 12 && bare.chars().all(|c| c.is_ascii_hexdigit()) {
            words.push(word.replace(bare, "[hash]"));
        } else {
            words.push(word.to_owned());
        }
    }
    // How much of a line fits beside a duration depends on the duration's width.
    words.join(" ").chars().take(if is_timed { 74 } else { 80 }).collect::<String>().trim_end().to_owned()
}

#[track_caller]
fn snapshot(name: &str, screen: String) {
    let screen = screen.lines().map(steady).collect::<Vec<_>>().join("\n");
    insta::with_settings!({ omit_expression => true }, { insta::assert_snapshot!(name, screen) });
}

/// A contract whose record has the same rows on any machine and under any load.
fn fixed(more: Value) -> Lab {
    Lab::with_contract(with(json!({"seed": 1, "execution": {"sandbox": "none", "heartbeat": "1h"}}), more))
}

/// A falsified root with a repair, and an instrument that failed and has a successor.
fn planned() -> Lab {
    let claim = |id, statement, relation, parent, values| json!({"id": id, "statement": statement, "relation": relation, "parent": parent, "evidence": echo(values)});
    let claims = [
        claim("meter", "The meter reads true.", "instrument_of", "root", json!([20])),
        claim("meter2", "The mended meter reads true.", "succeeds", "meter", json!([1])),
        claim("small", "Up to 8, x stays under 10.", "repairs", "root", json!([2, 8])),
    ];
    let lab = fixed(json!({"completion": "repair", "evidence": echo(json!([2, 5, 8, 14])), "claim": claims}));
    lab.run().code(0);
    lab
}

/// A model that meets an outage, makes a mistake and supports the root, which a reviewer upholds.
fn modelled() -> Lab {
    let model = Mock::of(vec![
        http(503, "retry-after: 0\r\n", "busy"),
        commit("nothing", echo(json!([1]))),
        commit("root", with(echo(json!([1, 3])), json!({"control": {"x": 12}}))),
        call("finish", json!({"summary": "It holds."})),
    ]);
    let answer = json!({"answer": "yes", "citations": ["contract"], "reason": "It is sound."});
    let reviewer = Mock::with(move |_, _| text(&answer.to_string()));
    let route = |mock: &Mock| with(mock.route(), json!({"name": "m"}));
    let lab = fixed(json!({"model": route(&model), "reviewer": route(&reviewer)}));
    lab.start().code();
    lab
}

fn opened(lab: &Lab) -> Terminal {
    let terminal = Terminal::open(lab, &["tui", "run"]);
    terminal.shows("Hypotheses");
    terminal
}

#[test]
fn home_lists_campaigns_and_its_menus_lead_to_them() {
    let lab = planned();
    lab.write("d.json", json!({"hypothesis": "1 is small.", "evidence": echo(json!([1]))}).to_string());
    lab.inquest(&["run", "d.json", "--output", "later"]).code(0);
    let terminal = Terminal::open(&lab, &["tui", "."]);
    snapshot("home", terminal.shows("1 is small."));
    snapshot("help", terminal.press("?").shows("Help"));
    terminal.press(ESC).shows("Campaigns");
    snapshot("jump", terminal.press("jg").shows("Go to"));
    terminal.press("r").shows("Validation of root");
    snapshot("palette", terminal.press("v").press(CTRL_P).shows("Palette"));
    terminal.press("mended\r").shows("Claim meter2");
    terminal.press(CTRL_P).press("later\r").shows("inquest · later");
}

#[test]
fn a_run_shows_its_trees_its_ledger_and_a_plot() {
    let lab = planned();
    let terminal = opened(&lab);
    snapshot("run", terminal.text());
    terminal.press("\tj").shows("The mended meter reads true.");
    let repair = terminal.press("\tj").shows("Up to 8");
    assert!(!repair.contains("Validation of"), "{repair}");
    snapshot("ledger", terminal.press("v").shows("Ledger"));
    snapshot("claim_with_plot", terminal.press("\r").shows("Plot 1 of 1"));
    terminal.press(ESC).shows("Ledger");
}

#[test]
fn a_models_campaign_shows_its_case_card_and_its_calls() {
    let lab = modelled();
    let terminal = opened(&lab);
    snapshot("run_with_model", terminal.text());
    terminal.press("\r").shows("Plot 1 of 1");
    snapshot("claim_with_case_card", terminal.press("jjj").shows("sound. [contract]"));
    for (key, tab) in
        [("i", "Timeline"), ("\t", "Model calls"), ("\t", "Errors"), ("\t", "Log"), ("\t", "Transcript")]
    {
        let screen = terminal.press(key).shows(&format!("[{tab}]"));
        snapshot(&format!("inspector_{}", tab.to_lowercase().replace(' ', "_")), screen);
    }
}

#[test]
fn the_form_is_reviewed_before_anything_is_launched() {
    let lab = fixed(json!({"evidence": echo(json!([1, 2]))}));
    let terminal = Terminal::open(&lab, &["tui"]);
    snapshot("home_without_campaigns", terminal.shows("There is no campaign"));
    snapshot("form", terminal.press("n").shows("Installed capabilities: c, python"));
    terminal.press("\r").shows("fill in a hypothesis");
    snapshot("form_refused", terminal.press("x\r").shows("Refused"));
    terminal.press(ESC).shows("New campaign");
    terminal.press("\x7f");
    snapshot(
        "review",
        terminal.press("--quick q? x is small.\tBe brief.\tc.json\r").shows("Review the contract"),
    );
    terminal.press(ESC).shows("New campaign");
    terminal.shows("--quick q? x is small.");
    terminal.paste(&"x".repeat(70_000)).shows("nothing was pasted");
    assert!(!lab.path("artifacts").exists());
}

#[test]
fn a_cancel_waits_for_a_yes() {
    let lab = Lab::gated(json!({}));
    let _runner = lab.held();
    lab.pause_and_open();
    let terminal = Terminal::open(&lab, &["tui", "."]);
    terminal.shows("paused");
    snapshot("cancel_question", terminal.press("c").shows("y cancel it"));
    terminal.press("n?").shows("Help");
    assert_eq!(lab.status()["phase"], "paused");
    terminal.press("cy");
    lab.reaches("cancelled");
    terminal.press("gh").shows("cancelled");
}

#[test]
fn themes_change_the_colours_and_not_the_words() {
    let lab = planned();
    let terminal = opened(&lab);
    let (words, mut colours) = (terminal.text(), BTreeSet::new());
    for name in ["light", "high contrast", "dark"] {
        let screen = terminal.press(CTRL_T).shows(&format!("theme: {name}"));
        assert!(screen.lines().take(23).eq(words.lines().take(23)), "{screen}");
        let cell = terminal.seen().frame.cell(0, 1).unwrap().clone();
        colours.insert(format!("{:?} on {:?}", cell.fgcolor(), cell.bgcolor()));
    }
    assert_eq!(colours.len(), 3, "{colours:?}");
}

#[test]
fn hostile_text_stays_text() {
    let hostile = "A\x1b]0;title\x07\x1b[5m\u{9b}5m\u{202e}Z";
    let lab = fixed(json!({"hypothesis": hostile, "evidence": echo(json!([1]))}));
    lab.run().code(0);
    lab.write("run/controller.log", format!("{hostile}\n"));
    lab.copy("run", hostile);
    let terminal = opened(&lab);
    let screens =
        [("v", "Ledger"), ("\r", "Plot 1"), ("i\t\t\t", "[Log]"), ("gh", "Campaigns"), ("c", "y cancel it")];
    for (keys, title) in screens {
        terminal.press(keys).shows(title);
        terminal.shows("]0;title");
    }
    terminal.press("n").press(CTRL_P).press("title").shows("▸ campaign");
    terminal.press("\r").shows("Hypotheses");
    terminal.press("n").paste(hostile).shows("New campaign");
    terminal.shows("]0;title");
    let sent = String::from_utf8_lossy(&terminal.seen().bytes).into_owned();
    for raw in ["\x1b]", "\x07", "\x1b[5m", "\u{9b}", "\u{202e}"] {
        assert!(!sent.contains(raw), "{raw:?} reached the terminal");
    }
}

#[test]
fn nothing_is_sent_while_nothing_changes() {
    let lab = planned();
    let terminal = Terminal::open(&lab, &["tui", "."]);
    terminal.shows("falsified");
    terminal.press("\r").shows("Hypotheses");
    let sent = terminal.seen().bytes.len();
    // An absence cannot be polled for. This spans two refreshes of the list, and load cannot fail it.
    std::thread::sleep(Duration::from_millis(2500));
    assert_eq!(terminal.seen().bytes.len(), sent);
}

#[test]
fn every_screen_survives_a_tiny_window() {
    let lab = planned();
    let mut terminal = opened(&lab);
    let screens = [
        ("", "Hypotheses"),
        ("\r", "Plot 1"),
        ("v", "Ledger"),
        ("i", "Inspector"),
        ("?", "Help"),
        ("g", "Go to"),
        ("h", "Campaigns"),
        ("c", "y cancel it"),
        ("nn", "New campaign"),
        (CTRL_P, "Palette"),
    ];
    for (keys, title) in screens {
        terminal.press(keys).shows(title);
        for (columns, rows) in [(1, 1), (3, 24), (80, 2), (12, 6), (30, 10), (80, 24)] {
            terminal.redraws(|| terminal.resize(columns, rows));
        }
        terminal.shows(title);
    }
    terminal.press(CTRL_C);
    assert_eq!(terminal.process.code(), 0);
}

#[test]
fn every_key_of_a_burst_is_read() {
    let lab = planned();
    let terminal = opened(&lab);
    terminal.press(&format!("{}v", "j".repeat(3000))).shows("Ledger");
}

#[test]
fn a_terminal_that_hangs_up_with_no_signal_ends_the_dashboard() {
    let lab = planned();
    let (mut keyboard, device) = terminal::pair();
    let end = || device.try_clone().unwrap();
    // It is not the controlling terminal of the new session, so closing it sends no SIGHUP.
    let mut command = lab.program("setsid");
    command.args([INQUEST, "tui", "run"]).env("TERM", "xterm-256color");
    let mut dashboard = Spawned(command.stdin(end()).stdout(end()).stderr(Stdio::null()).spawn().unwrap());
    keyboard.read_exact(&mut [0]).unwrap();
    // A write would fail and so end it, with the code 1. It is an idle dashboard that must notice.
    while poll(&mut [PollFd::new(keyboard.as_fd(), PollFlags::POLLIN)], 1000u16) == Ok(1) {
        assert!(keyboard.read(&mut [0; 4096]).unwrap() > 0);
    }
    drop(keyboard);
    assert!(matches!(dashboard.code(), 0 | 1));
}

#[test]
fn leaving_restores_the_terminal_and_signals_nothing() {
    let lab = Lab::gated(json!({}));
    let mut runner = lab.held();
    for keys in [Some("q"), Some(CTRL_C), None] {
        let mut terminal = opened(&lab);
        assert!(!terminal.is_restored());
        match keys {
            Some(keys) => _ = terminal.press(keys),
            None => terminal.process.signal(Signal::SIGTERM),
        }
        assert_eq!(terminal.process.code(), 0);
        until("the terminal to be restored", || terminal.is_restored());
    }
    lab.write("open", "");
    assert_eq!(runner.code(), 0);
    assert_eq!(lab.status()["phase"], "completed");
}

#[test]
fn it_is_refused_without_a_terminal() {
    let output = Lab::new().inquest(&["tui"]).code(2).says("needs a terminal").says("ssh -t");
    assert_eq!(output.stdout, "");
}

/// A tmux server whose socket is in the lab, and which ends with the test.
struct Tmux<'a>(&'a Lab);

impl Tmux<'_> {
    fn command(&self) -> Command {
        let mut command = Command::new("tmux");
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.0.0.path());
        command.current_dir(self.0.0.path()).args(["-u", "-f", "/dev/null", "-S"]).arg(self.0.path("tmux"));
        command
    }

    /// Sends `keys`, and waits until the pane holds `wanted`.
    #[track_caller]
    fn press(&self, keys: &[&str], wanted: &str) {
        Output::of(self.command().arg("send-keys").args(keys)).code(0);
        until(wanted, || {
            Output::of(self.command().args(["capture-pane", "-p"])).code(0).stdout.contains(wanted)
        });
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        let _ = self.command().arg("kill-server").output();
    }
}

#[test]
#[ignore = "live: needs tmux"]
fn in_tmux_a_campaign_is_launched_paused_resumed_and_cancelled() {
    let lab = Lab::gated(json!({}));
    let tmux = Tmux(&lab);
    Output::of(tmux.command().args(["new-session", "-d", "-x", "80", "-y", "24", INQUEST, "tui", "runs"]))
        .code(0);
    tmux.press(&[""], "There is no campaign");
    tmux.press(&["n", "Typed in tmux.", "Tab", "Tab", "c.json", "Enter"], "Review the contract");
    tmux.press(&["Enter"], "heartbeat:");
    let dir = std::fs::read_dir(lab.path("runs")).unwrap().next().unwrap().unwrap().path();
    std::os::unix::fs::symlink(dir, lab.path("run")).unwrap();
    assert_eq!(lab.status()["hypothesis"], "Typed in tmux.");

    lab.began(1);
    tmux.press(&["p"], "pause requested");
    lab.write("open", "");
    lab.reaches("paused");
    tmux.press(&[""], "paused by");

    std::fs::remove_file(lab.path("open")).unwrap();
    tmux.press(&["r"], "running");
    lab.began(2);
    tmux.press(&["c"], "y cancel it");
    tmux.press(&["y"], "cancelled ·");
    lab.reaches("cancelled");
    lab.verifies();
}

#[test]
fn the_dashboard_approves_extends_and_steers_and_keeps_a_form_that_is_refused() {
    use crate::common::steps::{commit, driven, retract, under};
    let (lab, _model) = driven(json!({}), &[commit("root", under(1, json!([0, 5]))), retract("root")]);
    lab.run().code(4);
    let terminal = opened(&lab);
    terminal.press("e").shows("Extend the budget");
    terminal.press("2 eons\r").shows("is no amount of time");
    terminal.press(ESC).shows("2 eons▏");
    terminal.press("\x7f\x7f\x7f\x7fh\r").shows("the budget is now 8 h");
    terminal.press("s").shows("Advice");
    terminal.press("quick, again\r").shows("advice queued");
    terminal.press("a").shows("mistyped");
    terminal.press("\r").shows("type grant or deny");
    terminal.press(ESC).shows("Message");
    terminal.press("deny\tIt was right.\r").shows("denied:");
    assert_eq!(lab.rows("approval")[0]["message"], "It was right.");
    assert_eq!(lab.path("run/operator_input/advice").read_dir().unwrap().count(), 1);
}

#[test]
fn the_dashboard_follows_a_trials_output_and_steps_to_the_next() {
    let script = "until [ -e $LAB/open ]; do echo >> $LAB/began; [ $((n += 1)) -gt 5 ] || printf 'step %s\\033[2J\\n' $n; sleep 0.05; done; echo x: {x}";
    let lab =
        Lab::gated(json!({"evidence": with(echo(json!([1, 2])), json!({"command": ["sh", "-c", script]}))}));
    let mut runner = lab.held();
    let terminal = opened(&lab);
    terminal.press("o").shows("step 5\\x1b[2J");
    lab.write("open", "");
    terminal.shows("x: 1");
    assert_eq!(runner.code(), 0);
    terminal.press("\x1b[C").shows("x: 2");
}
