//! The grammar as tables of outputs, and the promise that no earlier value stands in for a later one.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::evidence::contract::Evidence;
use crate::evidence::outcome::classify;
use crate::evidence::reading::place::Obscurity::{self, *};
use crate::evidence::reading::{Reading, Written, read};
use crate::evidence::trial::{Exit, Outcome};

pub fn evidence(more: Value) -> Evidence {
    let mut base = json!({"command": ["x"], "expect": [{"metric": "loss", "op": "<", "value": 1}]});
    crate::base::json::lay_over(&mut base, &more);
    serde_json::from_value(base).unwrap()
}

pub fn reading(evidence: &Evidence, text: &str) -> Reading {
    let bytes = text.as_bytes();
    read(
        &evidence.criteria(),
        Written { stdout: bytes, output: bytes, ..Written::default() },
        &Default::default(),
    )
}

fn outcome(evidence: &Evidence, text: &str) -> Outcome {
    classify(&evidence.criteria(), Exit::default(), reading(evidence, text).metrics.as_ref()).outcome()
}

/// The first checked metric, unless the trial is invalid.
fn value(evidence: &Evidence, text: &str) -> Option<f64> {
    let found = reading(evidence, text).metrics.filter(|_| outcome(evidence, text) != Outcome::Invalid)?;
    evidence.checked(&found)[&evidence.expect[0].metric].as_f64()
}

#[track_caller]
pub fn all_read(evidence: &Evidence, wanted: f64, texts: &[&str]) {
    let wrong: Vec<_> = texts
        .iter()
        .filter(|text| value(evidence, text) != Some(wanted))
        .map(|text| (text, reading(evidence, text)))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[track_caller]
pub fn all_doubted(evidence: &Evidence, texts: &[(&str, Option<Obscurity>)]) {
    let is_right = |text: &str, kind| {
        outcome(evidence, text) == Outcome::Invalid
            && reading(evidence, text).doubt.map(|doubt| doubt.kind) == kind
    };
    let wrong: Vec<_> = texts
        .iter()
        .filter(|(text, kind)| !is_right(text, *kind))
        .map(|(text, _)| (text, reading(evidence, text)))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn the_last_record_is_read_in_every_form() {
    all_read(
        &evidence(json!({})),
        0.25,
        &[
            "{\"loss\": 9}\r\n{\"loss\": 0.25}\r\n[3]\ndone\n",
            "{\"loss\": 9}\n{\n  \"loss\": 0.25,\n  \"folds\": [\n    {\"loss\": 7},\n    {\"loss\": 8}\n  ]\n}\ndone\n",
            "{\"loss\": 9}\n\rstep 1/3\rstep 3/3{\"loss\": 0.25}\n",
            "{\"loss\": 9}\n100%|####| 3/3 [00:01<00:00, 2.1it/s]{\"loss\": 0.25}",
            "{\"loss\": 9}\n{'loss': np.float64(0.25), 'ok': True, 'x': None, 'shape': (3,), 'name': \"it's\"}\n",
            "{'loss': tensor(0.2500, device='cuda:0', grad_fn=<NllLossBackward0>)}\n",
            "{ loss: 0.25, name: 'a', deep: [Object], n: 10n }\n",
            "Result(t=np.float64(1.0), loss=np.float64(0.25))\n",
            "{\"loss\": [0.25], \"other\": NA} \n",
            "[{\"loss\": 0.25}]\n",
            "[1] \"{\\\"loss\\\":0.25}\"\n",
            "[1] \"loss: 0.25\"\n",
            "\x1b[32m{\"loss\": \x1b[1m0.25\x1b[0m}\x1b[0m\n",
            "\u{feff}{\"loss\": \"0.25\"}",
            "{\"loss\": 2.5D-1}",
            "{\"loss\": 0.\n{\"loss\": 0.25}\n",
            "{\"loss\": 9}{\"loss\": 0.25}\n\n",
            "Epoch 1: {\"loss\": 9}\nEpoch 2: {\"loss\": 0.25}\n",
            "{\"loss\": 9}\nFinal: {\"loss\": 0.25}\n",
            "loss: 9\nsome prose\nloss = 0.25\nn = 3\n",
            "epoch=1 loss=9\nepoch=2 loss=0.25\n",
            "epoch: 2, loss: .25, time: 3\n",
            "loss                =  2.500000e-01 at=  5.0e-03\n",
            "loss: 9\nResults:\n  loss: 0.25\n",
            "loss: 0.25\ntrain_loss: 9\nval/loss: 8\ntrain loss: 7\nloss_std: 6\n",
            "loss: 9\rloss: 0.25",
            "{\"lr\": 1}\nloss: 0.25\n",
            "use {a, b}\nloss: 0.25\n",
        ],
    );
}

#[test]
fn what_follows_a_json_result_leaves_it_standing_if_it_says_nothing_else() {
    let after = [
        "The loss is 3 times smaller now.",
        "Saving loss: results/loss.png",
        "loss: 0.2537",
        "Final loss = 0.25.",
        "loss: 25.4%",
        "loss: 2.5e-01 (+/- 0.1)",
        "best loss: 0.1",
        "loss < 0.3: good",
        "elapsed: 3 s",
        "Saved {\"loss\": 0.2537} to out.json",
        "config: {\"lr\": 1}",
        "[1, 2]",
        "{a, b}",
        "{\"level\": \"INFO\", \"message\": \"done\"}",
        "{\"level\": 30, \"pid\": 1, \"hostname\": \"h\", \"msg\": \"bye\"}",
    ];
    let texts = after.map(|line| format!("{{\"loss\": 0.2537}}\n{line}\n"));
    all_read(&evidence(json!({})), 0.2537, &texts.each_ref().map(String::as_str));
}

#[test]
fn an_earlier_value_never_stands_in() {
    let after = [
        ("{\"loss\": NA}", Unreadable),
        ("{\"loss\": NaN}", Unreadable),
        ("{\"loss\": 0.9", Broken),
        ("{\"lo", Broken),
        ("{", Broken),
        ("{\"loss\": 0,9}", Broken),
        ("{\n  \"loss\": ?,\n  \"folds\": [\n    {\"loss\": 0.1}\n  ]\n}", Broken),
        ("  \"folds\": [\n    {\"loss\": 0.1}\n  ]\n}", Broken),
        ("{\"status\": \"diverged\"}", Afterword),
        ("{\"level\": \"warning\", \"msg\": \"diverged\"}", Afterword),
        ("{\"level\": \"info\"}", Afterword),
        ("{\"level\": 30, \"msg\": \"diverged\"}", Afterword),
        ("{\"level\": \"info\", \"msg\": \"loss: 9\"}", Disagrees),
        ("loss: 0.9", Disagrees),
        ("Final Loss = 0.9", Disagrees),
        ("loss: diverged", Disagrees),
        ("loss 0.9", Disagrees),
        ("step 3/3loss: 9", Disagrees),
        ("Dict(\"loss\" => 0.9)", Disagrees),
        ("\"loss\": 0.9}", Disagrees),
        ("[{\"loss\": 1}, {\"loss\": 2}]", Several),
        ("best: {\"loss\": 0.1}", Rivals),
        ("{\"loss\": 1, \"loss\": 2}", Twice),
    ];
    let texts = after.map(|(line, kind)| (format!("{{\"loss\": 0.5}}\n{line}"), Some(kind)));
    all_doubted(&evidence(json!({})), &texts.each_ref().map(|(text, kind)| (text.as_str(), *kind)));
    all_doubted(
        &evidence(json!({})),
        &[
            ("loss: 0.5\nEpoch 3 loss: 0.9\n", Some(Disagrees)),
            ("loss: 0.5\nThe final loss is 0.9\n", Some(Disagrees)),
            ("loss: 0.5\nloss: 0.0", Some(Cut)),
            ("loss: 0.5\nlo", Some(Cut)),
            ("W = 1, loss = 0.5\nt = 54, loss < 2.2e-16\n", Some(Disagrees)),
            ("loss: 0.5\n  n loss\n1 3  0.9\n", Some(Disagrees)),
            ("loss: 0.5\n$loss\n[1] 0.9\n", Some(Disagrees)),
            ("loss = 0.5\n meas tran loss when v(out)=0.9 failed!\n", Some(Disagrees)),
            ("loss: 0.5\nloss:\n", Some(Unreadable)),
            ("loss: 0.5\nloss: *******\n", Some(Unreadable)),
            ("loss: 95%\n", Some(Unreadable)),
            ("loss: 3 widgets\n", Some(Unreadable)),
            ("loss: 1,234\n", Some(Unreadable)),
            ("loss: 1.5-100\n", Some(Unreadable)),
            ("epoch=1 loss=0.5\nepoch=2 status=diverged\n", Some(Unfinished)),
            ("train:\n  loss: 0.1\ntest:\n  loss: 0.9\n", Some(Rivals)),
            ("split=train loss=0.1\nsplit=test loss=0.9\n", Some(Rivals)),
            ("Test loss: 0.5\n", Some(Elsewhere)),
            ("train_loss: 0.5\n", None),
            ("", None),
        ],
    );
}

#[test]
fn metrics_of_two_records_are_never_mixed() {
    let both = evidence(json!({"given": [{"metric": "n", "op": ">", "value": 0}]}));
    all_read(&both, 0.25, &["loss: 9\nn: 1\nloss: 0.25\n\nn: 2\n"]);
    let texts =
        ["loss: 9\nn: 1\nloss: 0.25\n", "n: 1\nprose\nloss: 0.25\n", "{\"n\": 1}\n{\"loss\": 0.25}\n"];
    all_doubted(&both, &texts.map(|text| (text, Some(Elsewhere))));
}

#[test]
fn a_name_may_be_a_path_or_have_a_dot() {
    let dotted = evidence(json!({"expect": [{"metric": "eval.top.1", "op": "<", "value": 1}]}));
    all_read(
        &dotted,
        0.25,
        &[
            "{\"eval\": {\"top.1\": 0.25}}",
            "{\"eval\": {\"top\": [9, 0.25]}}",
            "{\"eval.top\": {\"1\": 0.25}}",
            "eval.top.1 = 0.25\n",
        ],
    );
}

#[test]
fn each_value_has_its_place() {
    let place = |text| reading(&evidence(json!({})), text).places["loss"].to_string();
    assert_eq!(place("a\r\nb\rc\nloss: 0.5\nn: 1\n"), "stdout:3");
    assert_eq!(place("start\n{\n  \"f\": {\n    \"loss\": 9\n  },\n  \"loss\": 0.5\n}\n"), "stdout:6");
}

#[test]
fn long_integers_are_exact_or_invalid() {
    let pair = |op: &str, a: &str, b: &str| {
        outcome(
            &evidence(json!({"expect": [{"metric": "a", "op": op, "other": "b"}]})),
            &format!("{{\"a\": {a}, \"b\": {b}}}"),
        )
    };
    let [big, next] = ["15511210043330985984000000", "15511210043330985984000001"];
    assert_eq!(pair("==", next, big), Outcome::Violation);
    assert_eq!(pair("==", big, big), Outcome::Pass);
    assert_eq!(pair(">", next, big), Outcome::Invalid);
    assert_eq!(pair(">", big, "1e20"), Outcome::Pass);
    assert_eq!(pair("==", "9007199254740993", "9007199254740992.0"), Outcome::Violation);
    assert_eq!(pair("==", &"9".repeat(400), &"9".repeat(401)), Outcome::Violation);
    assert_eq!(pair(">", "1e-400", "0"), Outcome::Invalid);
    let as_text = evidence(json!({"expect": [{"metric": "a", "op": "==", "value": next}]}));
    assert_eq!(
        [next, big].map(|digits| outcome(&as_text, &format!("{{\"a\": {digits}}}"))),
        [Outcome::Pass, Outcome::Violation]
    );
}

#[test]
fn a_table_gives_its_last_step_or_says_what_is_ambiguous() {
    let file = evidence(json!({"output": "m.csv"}));
    all_read(
        &file,
        0.25,
        &[
            "n,loss\n1,9\n2,0.25",
            "title\n# t;loss\n0;9\n1;0,25\n# end\n",
            "\"\",\"loss\"\r\n\"1\",0.25\r\n",
            "loss\n9\n0,25\n\n",
            "n,loss\n1,0.25\n,\n",
            "epoch,step,train,loss\n0,9,,0.4\n0,9,0.5,\n1,19,,0.25\n1,19,0.04,\n",
            "step,loss\n5,9\nstep,loss\n1,0.25\n",
            "step,state,loss\n1,running,9\n2,over,0.25\n",
            "at,loss\n2026-01-01,9\n2026-01-02,0.25\n",
            "loss: 0.25\n",
            "{\"loss\": 9}\n{\"loss\": 0.25}\n",
        ],
    );
    assert_eq!(value(&file, "n,loss\n 10, 0.1234-101\n"), Some(0.1234e-101));
    all_doubted(
        &file,
        &[
            ("loss,loss\n0.1,9\n", Some(Twice)),
            ("model,time,loss\na,1,9\nb,2,0.1\n", Some(Unordered)),
            ("n,loss,\n1,0,5\n", Some(Ragged)),
            (",loss\n1,9\n0,0.1\n", Some(Unordered)),
            ("n,loss\n1,9\nloss,n\n0.1,2\n", Some(Twice)),
            ("model,loss\na,9\nb,0.1\n", Some(Unordered)),
            ("fold,loss\n1,9\n2,0.1\n", Some(Unordered)),
            ("epoch,loss\n1,9\n2,8\nstd,0.5\n", Some(Unordered)),
            ("epoch,loss\n2,9\n1,0.1\n", Some(Unordered)),
            ("epoch,phase,loss\n1,val,9\n1,train,0.1\n", Some(Unordered)),
            ("step,loss\n1,0.1\n2,\n", Some(Blank)),
            ("step,loss\n1,0.1\n1,\n", Some(Blank)),
            ("loss\n0.1\n\"\"\n", Some(Blank)),
            ("loss,acc\n0.1,0.9\n,\n", Some(Blank)),
            ("loss\n0.1\n#N/A\n", Some(Unreadable)),
            ("n,loss,x\n1,0.1,2\n2,0.", Some(Ragged)),
            ("n,loss\n1,0,5\n", Some(Ragged)),
            ("n,loss\n1,\"0.1", Some(Ragged)),
            ("loss\n1,234\n", Some(Comma)),
            ("metric,value\nloss,0.5\nacc,0.9\n", Some(Elsewhere)),
            ("{\"loss\": 0.1}\n{\"loss\": 9", Some(Broken)),
        ],
    );
}

#[test]
fn a_pattern_gives_its_last_match_whole() {
    let with = |pattern: &str| evidence(json!({"patterns": {"loss": pattern}}));
    all_read(
        &with(r"peak\s+(\S+)"),
        0.25,
        &[
            "peak 9\n\x1b[1mpeak\x1b[0m 0.25, done\n",
            &format!("{}peak 0.25\n{}", "peak 9\n".repeat(5000), "x\n".repeat(5000)),
        ],
    );
    all_read(&with(r"peak ([\d.]+)$"), 0.25, &["peak 0.25\r\npeak memory\npeak 3 MB\n"]);
    all_read(&with(r"(\d+) passed"), 125.0, &["3 passed\n125 passed in 1s\n"]);
    all_doubted(
        &with(r"peak ([\d.]+)"),
        &[
            ("peak 0.5\npeak nan\n", Some(Unmatched)),
            ("peak 0.5\npeak -3\n", Some(Unmatched)),
            ("peak 0.5\npeak < 1e-9\n", Some(Unmatched)),
            ("peak 1.5e-07\n", Some(Partial)),
            ("none\n", None),
        ],
    );
    all_doubted(&with(r".*(\d+\.\d+)"), &[("x = 12.5\n", Some(Partial)), ("x = -2.5\n", Some(Partial))]);
    let on_stderr = read(
        &with(r"peak (\S+)").criteria(),
        Written { stderr: b"\npeak 2", ..Written::default() },
        &Default::default(),
    );
    assert_eq!(on_stderr.places["loss"].to_string(), "stderr:2");
}

#[test]
fn a_unit_is_kept_and_no_other_word_is() {
    let by_pattern = evidence(json!({"patterns": {"loss": r"peak ([\d.]+)"}}));
    for (evidence, text, unit) in [
        (&evidence(json!({})), "loss: 4.5 s\n", Some("s")),
        (&evidence(json!({})), "n: 3 kg, loss = 4.5ms, m: 2\n", Some("ms")),
        (&evidence(json!({})), "t=1 loss=4.5 s=2\n", None),
        (&evidence(json!({})), "{\"loss\": \"4.5 days\"}", Some("days")),
        (&evidence(json!({})), "{\"loss\": 4.5, \"unit\": \"MB\"}", Some("MB")),
        (&evidence(json!({})), "{\"loss\": 4.5, \"loss@unit\": \"s\", \"@failure\": 1}", None),
        (&evidence(json!({"output": "o"})), "n,loss\n1,4.5 GiB\n", Some("GiB")),
        (&by_pattern, "peak 4.5 µs after two cycles\n", Some("µs")),
        (&by_pattern, "peak 4.5 after two cycles\n", None),
        (&by_pattern, "peak 4.5%\n", Some("%")),
    ] {
        let mut wanted = json!({"loss": 4.5});
        unit.into_iter().for_each(|unit| wanted["loss@unit"] = unit.into());
        assert_eq!(
            Value::from(evidence.checked(&reading(evidence, text).metrics.unwrap())),
            wanted,
            "{text}"
        );
    }
    all_doubted(&by_pattern, &[("peak 1 min 30 s\n", Some(Partial))]);
    let compared = evidence(json!({"expect": [{"metric": "a", "op": "<", "other": "b"}]}));
    let outcomes = ["a: 2 s\nb: 900 ms\n", "a: 2 ms\nb: 900 ms\n"].map(|text| outcome(&compared, text));
    assert_eq!(outcomes, [Outcome::Invalid, Outcome::Pass]);
}

#[test]
fn a_boolean_is_1_or_0_where_a_number_is_needed() {
    all_read(&evidence(json!({})), 0.0, &["loss: False\n", "{\"loss\": false}"]);
    let both = evidence(json!({"given": [{"metric": "loss", "op": "==", "value": true}]}));
    assert_eq!(
        ["loss: TRUE\n", "loss: false\n"].map(|text| outcome(&both, text)),
        [Outcome::Violation, Outcome::Ineligible]
    );
}

#[test]
fn stored_rows_are_read_as_they_were() {
    let evidence = evidence(json!({}));
    let criteria = crate::evidence::criteria::Criteria { is_earlier: true, ..evidence.criteria() };
    for (text, wanted) in [
        ("rank: 0, loss: 9\nrank: 1, loss: 0.5\nKilled\n", json!({"rank": 1, "loss": 0.5})),
        ("loss: 3 ms\nn: 2 kg\n", json!({"loss": "3 ms"})),
        ("loss: True\n", json!({"loss": true})),
    ] {
        let written = Written { stdout: text.as_bytes(), ..Written::default() };
        assert_eq!(json!(read(&criteria, written, &Default::default()).metrics), wanted);
    }
}

#[test]
fn a_program_cannot_print_a_measured_metric() {
    let timed = evidence(json!({"given": [{"metric": "@seconds", "op": "<", "value": 1}]}));
    assert_eq!(outcome(&timed, "{\"loss\": 0.5, \"@seconds\": 0}"), Outcome::Invalid);
}

/// With quadratic time, any of these would take hours.
#[test]
fn hostile_output_is_read_to_its_end() {
    let readers =
        [json!({}), json!({"output": "o"}), json!({"patterns": {"loss": r"(a)(?s:.*z)?"}})].map(evidence);
    for unit in [
        "{",
        "[",
        "{\"a\":",
        "{}",
        "[{",
        "{\"a\"\n ",
        "loss ",
        "loss=1 ",
        "loss:1\n",
        "a:",
        "a",
        "\x1b]",
        "{ ",
        "[1] \"",
        "step,loss\n1,\n",
        "{\"loss\": 1, \"status\": \"failed\"}",
        "Traceback (most recent call last):\n ",
        "not converged ",
    ] {
        let text = unit.repeat((1 << 20) / unit.len());
        readers.iter().for_each(|evidence| assert!(reading(evidence, &text).places.len() <= 1));
    }
}

/// Each form prints a step and a value. The last two are read from a file.
const FORMS: [&str; 13] = [
    "{\"epoch\": S, \"loss\": V}\n",
    "{\n  \"loss\": V,\n  \"folds\": [\n    {\"loss\": 77}\n  ]\n}\n",
    "{'epoch': S, 'loss': np.float64(V)}\n",
    "{ epoch: S, loss: V }\n",
    "\r 50%|#| S/9{\"loss\": V}\n",
    "[1] \"{\\\"loss\\\":[V]}\"\n",
    "\x1b[32m{\"loss\": \"V\"}\x1b[0m\r\n",
    "loss: V\n",
    "epoch=S loss=V\n",
    "\x1b[1mloss\x1b[0m = V\n",
    "[1] \"loss: V\"\n",
    "S,V,end\n",
    "{\"loss\": V}\n",
];
const NOISE: [&str; 6] = [
    "",
    "loading data\n",
    "\r10%|#  | 1/9\r",
    "{\"level\": \"info\", \"msg\": \"tick\"}\n",
    "\x1b[33mwarning: slow\x1b[0m\n",
    "train_loss: 55\n",
];

fn spelled(value: f64, style: usize) -> String {
    [format!("{value:?}"), format!("{value:e}"), format!("{value:E}").replace('E', "D")][style].clone()
}

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(12), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_reader_gives_the_final_value_or_none(
        form in 0..FORMS.len(),
        earlier in prop::collection::vec((1000.0..2000.0, 0..NOISE.len()), 1..5),
        last in -9.0..9.0f64,
        style in 0..3usize,
        after in 0..NOISE.len(),
        place in any::<prop::sample::Index>(),
        splinter in prop::sample::select(vec!["?", "\u{fffd}", "\0", "#"]),
    ) {
        let is_table = form == 11;
        let evidence = evidence(if form >= 11 { json!({"output": "o"}) } else { json!({}) });
        let noise = |at: usize| if is_table { "" } else { NOISE[at] };
        let print = |step: usize, value| FORMS[form].replace('S', &step.to_string()).replace('V', &spelled(value, style));
        let mut before = if is_table { "step,loss,mark\n" } else { "" }.to_owned();
        for (step, (value, at)) in earlier.iter().enumerate() {
            before += &(print(step, *value) + noise(*at));
        }
        let record = print(9, last);
        prop_assert_eq!(value(&evidence, &format!("{before}{record}{}", noise(after))), Some(last));
        // A cut must leave a trace of the record, and damage must leave its name and its separator.
        let start = record.find("loss").map_or(0, |at| if record.contains('{') { record.find('{').unwrap() } else { at });
        let cut = &record[..start + 1 + place.index(record.len() - start)];
        let figure = record.find(&spelled(last, style)).unwrap();
        let at = figure + place.index(spelled(last, style).len());
        for broken in [cut.to_owned(), format!("{}{splinter}{}", &record[..at], &record[at + 1..])] {
            let text = format!("{before}{broken}");
            prop_assert!([None, Some(last)].contains(&value(&evidence, &text)), "{text:?}");
        }
    }
}
