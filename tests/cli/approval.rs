//! Retractions, approvals and disputes.

use inquest::{Campaign, Setup};
use serde_json::{Value, json};

use crate::common::lines::{Lines, connect, tool};
use crate::common::mock::{Mock, text};
use crate::common::steps::*;
use crate::common::terminal::Terminal;
use crate::common::{Lab, until, with};

/// The hypothesis holds for these cases. The bound of 1 is a slip, and falsifies it.
fn mistyped() -> Value {
    commit("root", under(1, json!([0, 5])))
}

fn right() -> Value {
    commit("root", under(10, json!([0, 5])))
}

fn notify() -> Value {
    json!({"command": ["sh", "-c", "cat >> told.json; echo >> count"]})
}

fn approve(lab: &Lab, more: &[&str]) {
    lab.inquest(&[&["approve", "run"], more].concat()).code(0);
}

/// A model commits a mistyped bound in the background, works, waits, reads its trials and retracts.
fn waiting_for_the_operator() -> (Lab, Mock) {
    let slip = with(holding(5, under(1, json!([0, 5]))), json!({"keep": ["x.txt"]}));
    let steps = [
        in_background(commit("root", slip.clone())),
        json!({"action": "note", "text": "The bound should be 10."}),
        until_begun(),
        run("touch $LAB/open"),
        json!({"action": "wait", "job": 1}),
        json!({"action": "trials", "claim": "root"}),
        run("cut -d, -f3,5 trials/root/trials.csv; cat trials/root/1/4/x.txt"),
        retract("root"),
        commit("root", with(slip, json!({"expect": under(10, json!([]))["expect"]}))),
        finish(),
    ];
    let (lab, model) = driven(json!({"notify": notify()}), &steps);
    lab.run().code(4).says("paused by approval").says("expected x < 1").says("I mistyped the bound.");
    has(lab.told_after("trials"), &["falsified", "case x=5: violation, x=5"]);
    has(lab.told_after("run"), &["case,violation", "\n5"]);
    (lab, model)
}

fn every_view_shows(lab: &Lab, words: &str) {
    for command in ["status run", "explain run", "report run --html -", "runs list run"] {
        lab.inquest(&command.split(' ').collect::<Vec<_>>()).code(0).says(words);
    }
    has(lab.read("run/summary.md"), &[words]);
    has(&lab.status()["headline"], &[words]);
}

#[test]
fn a_retraction_waits_for_the_operator_and_once_granted_leads_to_the_right_verdict() {
    let (lab, model) = waiting_for_the_operator();
    let status = lab.status();
    assert_eq!([&status["paused_by"], &status["approval"]["subject"]], ["approval", "retraction"]);
    assert_eq!(status["verdict"], "falsified");
    has(lab.read("told.json"), &["\"paused_by\": \"approval\"", "I mistyped the bound."]);
    has(Terminal::open(&lab, &["tui", "run"]).shows("paused by approval"), &["inquest approve"]);
    // Neither cron nor `resume` gets past it, and nobody is told twice.
    lab.inquest(&["run", "c.json", "-o", "run", "--quiet"]).code(4).silent();
    lab.resume().code(4);
    assert_eq!((model.requests().len(), lab.read("count")), (8, "\n".to_owned()));

    approve(&lab, &["Yes, that is a typo."]);
    assert_eq!(lab.status()["verdict"], "open");
    lab.inquest(&["approve", "run"]).code(2).says("nothing waits");
    lab.run().code(0).says("root supported (unreviewed) · retraction granted").says("4 trials reused");
    has(&model.requests()[8].raw, &["granted the retraction", "Yes, that is a typo."]);
    every_view_shows(&lab, "retraction granted");
    lab.verifies();
}

#[test]
fn a_denied_retraction_leaves_the_verdict_and_shows_beside_it() {
    let (lab, _model) = waiting_for_the_operator();
    approve(&lab, &["--deny", "\x1b[31m<b>No."]);
    let output = lab.resume().code(0).says("root falsified (unreviewed) · retraction denied");
    assert!(
        !output.stdout.contains('\x1b')
            && !lab.inquest(&["report", "run", "--html", "-"]).stdout.contains("<b>No")
    );
    has(lab.told_after("commit"), &["refused", "is falsified"]);
    assert_eq!(lab.claim("root")["retractions"][0]["state"], "denied");
    assert_eq!(lab.status()["disputed"], false);
    every_view_shows(&lab, "retraction denied");
    lab.verifies();
}

#[test]
fn an_answer_that_the_driver_gives_up_on_is_disputed_in_a_fork_too() {
    let (lab, _model) = driven(json!({}), &[mistyped()]);
    lab.inquest(&["run", "c.json", "-o", "run", "--quiet", "--expect", "falsified"]).code(0).says("disputed");
    assert_eq!(lab.status()["disputed"], true);
    every_view_shows(&lab, "disputed");
    let verdict = lab.rows("verdict")[0]["seq"].to_string();
    lab.inquest(&["fork", "run", "-o", "early", "--no-run", "--at", &verdict]).code(0);
    lab.inquest(&["fork", "run", "-o", "late", "--no-run"]).code(0);
    for child in ["early", "late"] {
        lab.inquest(&["status", child]).says("disputed");
    }
}

#[test]
fn under_approval_each_verdict_waits_and_a_denied_one_binds_nothing() {
    let (lab, _model) =
        driven(json!({"approval": true, "notify": notify()}), &[mistyped(), right(), finish()]);
    lab.run().code(4).says("root open · a verdict awaits approval").says("has falsified `root`");
    approve(&lab, &["--deny", "The bound is 10."]);
    lab.inquest(&["explain", "run"]).says("The bound is 10.");
    lab.run().code(4).says("has supported `root`");
    approve(&lab, &[]);
    lab.run().code(0).says("root supported (approved)");
    assert_eq!(lab.read("count").lines().count(), 3);
    lab.verifies();

    let lab = Lab::with_contract(json!({"approval": true, "evidence": under(10, json!([1]))}));
    lab.run().code(0).says("root supported (pinned)");
}

#[test]
fn the_operator_is_told_and_can_answer_while_a_job_still_runs() {
    let steps = [mistyped(), in_background(run(HOLD)), until_begun(), retract("root"), right(), finish()];
    let (lab, _model) = driven(json!({"notify": notify()}), &steps);
    let mut runner = lab.start();
    until("the notification", || lab.path("count").exists());
    lab.inquest(&["status", "run"]).says("running").says("waiting for `inquest approve`");
    approve(&lab, &[]);
    assert_eq!((runner.code(), lab.rows("paused").len()), (0, 0));
    assert_eq!(lab.status()["verdict"], "supported");
}

#[test]
fn verdicts_that_rest_on_a_retracted_one_reopen_and_still_bind() {
    let steps = [
        propose("meter", "instrument_of", "root"),
        commit("meter", under(10, json!([1]))),
        mistyped(),
        propose("fix", "repairs", "root"),
        commit("fix", under(10, json!([1]))),
        retract("meter"),
        commit("fix", under(10, json!([1]))),
        commit("meter", under(20, json!([1]))),
        right(),
        mistyped(),
        commit("fix", under(10, json!([1]))),
        finish(),
    ];
    let (lab, _model) = driven(json!({"completion": "repair"}), &steps);
    lab.run().code(4).says("it would also reopen 2 verdicts: `root`, `fix`");
    approve(&lab, &[]);
    assert_eq!(["meter", "root", "fix"].map(|id| lab.claim(id)["status"].take()), ["open"; 3]);
    lab.resume().code(0).says("root falsified (unreviewed) · repair supported · retraction granted");
    has(&lab.results()[6], &["refused: only a falsified claim can be repaired"]);
    has(&lab.results()[8], &["refused", "fixed `expect`"]);
    lab.verifies();
}

#[test]
fn a_pinned_verdict_that_reopens_runs_again_with_its_own_seeds() {
    let seeded = with(under(10, json!([1])), json!({"command": ["sh", "-c", "echo 'x: {x}' # {seed}"]}));
    let fix = json!({"id": "fix", "statement": "Fixed.", "parent": "root", "relation": "repairs", "evidence": seeded});
    let (lab, _model) =
        driven(json!({"claim": [fix]}), &[mistyped(), retract("fix"), retract("root"), mistyped(), finish()]);
    lab.run().code(4);
    has(&lab.results()[3], &["refused: the operator pinned"]);
    approve(&lab, &[]);
    lab.resume().code(0).says("repair supported");
    let seeds = |attempt: u64| -> Vec<Value> {
        let own =
            lab.trials().into_iter().filter(|trial| trial["claim"] == "fix" && trial["attempt"] == attempt);
        own.map(|trial| trial["seed"].clone()).collect()
    };
    assert!(seeds(1).len() == 4 && seeds(1) == seeds(2));
    lab.verifies();
}

#[test]
fn a_reviewer_answers_retractions_where_it_may_and_leaves_its_doubts_to_the_operator() {
    for (answer, code, headline) in
        [("yes", 0, "root supported"), ("no", 0, "retraction denied"), ("unclear", 4, "paused by approval")]
    {
        let reviewer = Mock::with(move |_, request| {
            let answer = if request.raw.contains("I mistyped the bound.") { answer } else { "yes" };
            text(&json!({"answer": answer, "citations": ["contract"], "reason": "So it is."}).to_string())
        });
        let more = json!({"reviewer": reviewer.route(), "retractions": "reviewer"});
        let (lab, model) = driven(more, &[mistyped(), retract("root"), right(), finish()]);
        lab.run().code(code).says(headline);
        assert_eq!(lab.status()["token_usage"]["calls"], model.requests().len() + reviewer.requests().len());
        lab.verifies();
    }
    let (lab, _model) = driven(json!({"retractions": "reviewer"}), &[]);
    lab.run().code(2).says("there is no [reviewer]");
}

#[test]
fn outside_drivers_go_on_once_the_operator_has_answered() {
    let lab = open_lab(json!({}));
    let mut client = connect(&lab);
    let mut call = |mut step: Value| {
        let name = step.as_object_mut().unwrap().remove("action").unwrap();
        client.send(tool(1, name.as_str().unwrap(), &step)).receive().to_string()
    };
    call(mistyped());
    has(call(retract("root")), &["is asked for"]);
    has(call(json!({"action": "approve"})), &["only the operator can give"]);
    approve(&lab, &[]);
    let told = call(right());
    assert!(told.find("granted the retraction").unwrap() < told.find("supported").unwrap(), "{told}");
    assert_eq!(client.close(), 0);

    let lab = open_lab(json!({}));
    let mut serve = Lines::start(&lab, &["serve"]);
    serve.op(json!({"op": "create", "contract": "c.json", "output": "run"}));
    serve.op(json!({"op": "step", "action": mistyped()}));
    assert_eq!(serve.op(json!({"op": "step", "action": retract("root")}))["phase"], "paused");
    assert_eq!(serve.op(json!({"op": "approve", "deny": true}))["phase"], "running");
    assert_eq!(serve.op(json!({"op": "step", "action": right()}))["verdict"], "falsified");

    let lab = open_lab(json!({"approval": true}));
    let mut campaign =
        Campaign::create(lab.path("c.json"), lab.path("run"), Setup::new(std::env::vars_os())).unwrap();
    has(campaign.actor().step(right()).unwrap().text, &["awaiting approval"]);
    assert!(campaign.actor().step(finish()).is_err());
    campaign.approve(true, None).unwrap();
    assert!(campaign.actor().step(finish()).unwrap().ok);
    assert_eq!(lab.claim("root")["grade"], "approved");
}

#[test]
fn a_client_that_has_left_hears_of_a_denial_before_the_campaign_ends() {
    let lab = open_lab(json!({}));
    let session = |steps: &[Value]| {
        let mut client = connect(&lab);
        for mut step in steps.iter().cloned() {
            let name = step.as_object_mut().unwrap().remove("action").unwrap();
            client.send(tool(1, name.as_str().unwrap(), &step)).receive();
        }
        client.close()
    };
    session(&[mistyped(), retract("root")]);
    approve(&lab, &["--deny"]);
    lab.resume().code(4).says("its driver is an MCP client");
    assert_eq!(session(&[with(finish(), json!({"give_up": true}))]), 0);
    lab.inquest(&["explain", "run"]).says("disputed the campaign's answer: That is the answer.");
}

#[test]
fn an_answer_says_who_must_go_on_where_the_driver_is_outside() {
    let lab = open_lab(json!({}));
    let mut serve = Lines::start(&lab, &["serve"]);
    serve.op(json!({"op": "create", "contract": "c.json", "output": "run"}));
    serve.op(json!({"op": "step", "action": mistyped()}));
    assert_eq!(serve.op(json!({"op": "step", "action": retract("root")}))["phase"], "paused");
    serve.close();
    lab.inquest(&["approve", "run"]).code(0).says("its driver must take it up again");
    lab.inquest(&["status", "run"]).says("its driver must take it up again");
    lab.resume().code(4);
}
