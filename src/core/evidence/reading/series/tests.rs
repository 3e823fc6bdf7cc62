//! Samples side by side in every form, and what `reduce` makes of them.

use serde_json::json;

use crate::evidence::reading::place::Obscurity::*;
use crate::evidence::reading::tests::{all_doubted, all_read, evidence, reading};

/// Each prints the sample N with the value V.
const FORMS: [&str; 10] = [
    "rank: N, loss: V\n",
    "loss=V seed=N\n",
    "{\"fold\": N, \"loss\": V}\n",
    "{\n  \"loss\": V,\n  \"config\": {\"seed\": N}\n}\n",
    "[rank N] {'loss': V}\n",
    "--- Fold N/3 ---\nloss: V\n",
    "fold: N\nloss: V\n",
    "loss: V\nfold: N\n",
    "fold=N epoch=1 loss=7\nfold=N epoch=2 loss=V\n",
    "model: mN, loss: V\n",
];

fn printed(form: &str, values: [&str; 3]) -> String {
    values
        .iter()
        .zip(1..)
        .map(|(value, number)| form.replace('N', &number.to_string()).replace('V', value))
        .collect()
}

#[test]
fn samples_are_invalid_until_they_are_reduced() {
    let in_lines = FORMS.map(|form| (json!({}), "", form));
    let by_pattern = ["rank N has a loss of V\n", "[1,N]<stdout>:loss of V\n", "Run N\nthe loss of V\n"]
        .map(|form| (json!({"patterns": {"loss": r"loss of (\S+)"}}), "", form));
    let in_a_table = [("rank,loss\n", "N,V\n"), ("seed,step,loss\n", "N,1,7\nN,2,V\n")]
        .map(|(header, form)| (json!({"output": "o"}), header, form));
    for (more, header, form) in in_lines.into_iter().chain(by_pattern).chain(in_a_table) {
        let text = header.to_owned() + &printed(form, ["0.25", "2.0", "0.75"]);
        let kind = reading(&evidence(more.clone()), &text).doubt.map(|doubt| doubt.kind);
        assert!(matches!(kind, Some(Apart | Unordered | Rivals)), "{text} {kind:?}");
        all_read(&evidence(more.clone()), 0.5, &[&(header.to_owned() + &printed(form, ["0.5"; 3]))]);
        for (how, wanted) in [("max", 2.0), ("min", 0.25), ("mean", 1.0), ("sum", 3.0), ("last", 0.75)] {
            let mut more = more.clone();
            more["reduce"] = json!({"loss": how});
            all_read(&evidence(more), wanted, &[&text]);
        }
    }
}

#[test]
fn steps_and_a_summary_give_their_last() {
    all_read(
        &evidence(json!({})),
        0.25,
        &[
            "seed: 7\nepoch: 1, loss: 9\nepoch: 2, loss: 0.25\n",
            "rank=0 step=1 loss=9\nrank=0 step=2 loss=0.25\n",
            "step=1 worker=4 loss=9\nstep=2 worker=1 loss=0.25\n",
            "fold: 1, loss: 9\nfold: 2, loss: 8\nloss: 0.25\n",
            "Fold 1\nloss: 9\nFold 2\nloss: 8\nOverall\nloss: 0.25\n",
            "Fold 1\nloss: 9\nFold 2\nloss: 8\n{\"loss\": 0.25}\n",
            "{\"seed\": 1, \"fold\": 1, \"loss\": 9}\n{\"seed\": 1, \"loss\": 0.25}\n",
            "reading sample 100\nloss: 9\nreading sample 200\nloss: 0.25\n",
        ],
    );
}

#[test]
fn a_reduction_leaves_no_value_out_and_counts_none_twice() {
    let summed = evidence(json!({"reduce": {"loss": "sum"}}));
    all_read(
        &summed,
        3.0,
        &[
            "seed: 7\nloss: 1\nloss: 2\n",
            "{\"loss\": [1, 2]}",
            "[{\"loss\": 1}, {\"loss\": 2}]",
            "rank: 0, loss: 1\nrank: 1, loss: 2\nloss: 3\n",
            "rank: 0, loss: 1\nrank: 1, loss: 2\ntotal loss: 3\n",
            "loss: 1 ms\nloss: 2 ms\n",
        ],
    );
    all_doubted(
        &summed,
        &[
            ("rank: 0, loss: nan\nrank: 1, loss: 2\n", Some(Unreadable)),
            ("rank: 0, loss: 1rank: 1, loss: 2\nrank: 2, loss: 3\n", Some(Stray)),
            ("{\"loss\": 1\n{\"loss\": 2}\n", Some(Broken)),
            ("loss: 1 s\nloss: 2 ms\n", Some(Units)),
            ("rank: 0, loss: 1\nrank: 1, loss: 2\nrank: 0, loss: 3\n", Some(Twice)),
            ("rank: 0, loss: 1, status: failed\nrank: 1, loss: 2, status: failed\nrank: 2, loss: 2\n", None),
            (&"loss: 1\n".repeat(crate::base::limits::RECORDS + 1), Some(Countless)),
        ],
    );
}

#[test]
fn a_last_row_or_number_that_may_be_data_is_not_passed_over() {
    let file = evidence(json!({"output": "o"}));
    all_read(
        &file,
        0.25,
        &["n,loss\n1,0.25\n# done, at last\n", "n,loss\n#1,9\n2,0.25\n", "n,loss\n1,0.75\n2,0.25"],
    );
    all_doubted(
        &file,
        &[
            ("id,loss\n1,0.5\n#2,9\n", Some(Commented)),
            ("n,loss\n1,9.5e-01\n2,9.1", Some(Cut)),
            ("n,loss\n1,0.", Some(Cut)),
        ],
    );
    all_read(&evidence(json!({})), 0.25, &["loss: 0.25", "n: 3\nloss: 0.25"]);
    let by_pattern = evidence(json!({"patterns": {"loss": r"at (\S+)"}}));
    all_doubted(
        &by_pattern,
        &[("at 0.375\nat 0.1", Some(Cut)), (&format!("{}\nat 0.1", "x".repeat(4089)), Some(Cut))],
    );
}
