//! How a case reaches a program: words, lists, templates, variables, stdin, and files of cases.

use serde_json::{Value, json};

use crate::common::{Lab, with};

fn lab(inputs: &[&str], more: Value) -> Lab {
    let evidence = json!({"expect": [{"metric": "@exit_code", "op": "==", "value": 0}]});
    Lab::with_contract(json!({"inputs": inputs, "evidence": with(evidence, more)}))
}

fn printed(lab: &Lab, trial: u64) -> String {
    lab.inquest(&["logs", "run", &trial.to_string()]).code(0).stdout
}

#[test]
fn a_value_is_one_word_and_a_list_is_several() {
    let cases = json!([{"a": "x; echo $HOME *", "more": ["-v", 2]}, {"a": -0.000001, "more": []}, {"a": 1e-7, "more": "one two"}]);
    let lab = lab(&[], json!({"command": ["printf", "<%s>", "{a}", "{more}", "{print}"], "cases": cases}));
    lab.run().code(0);
    assert_eq!(
        [1, 2, 3].map(|trial| printed(&lab, trial)),
        ["<x; echo $HOME *><-v><2><{print}>", "<-0.000001><{print}>", "<0.0000001><one two><{print}>"]
    );
    self::lab(&[], json!({"command": ["echo", "--x={more}"], "cases": cases}))
        .run()
        .code(2)
        .says("must be a whole word");
}

#[test]
fn a_template_keeps_its_own_braces_and_bytes() {
    for sandbox in ["auto", "landlock"] {
        let command = ["sh", "-c", "cat - decks/in; echo $SIZE"];
        let lab = lab(
            &["decks"],
            json!({"command": command, "templates": ["decks/in"], "stdin": "decks/in", "env": {"SIZE": "n{T}"}, "cases": {"T": [3, 4]}}),
        );
        lab.write("decks/in", b"T={T} ${T} {2*R} {\"T\": {T}} \xb5\r\n");
        // So many inputs are shared between trials, and not copied.
        (0..500).for_each(|number| lab.write(&format!("decks/{number}"), ""));
        lab.inquest(&["run", "c.json", "-o", "run", "--sandbox", sandbox]).code(0);
        assert_eq!(printed(&lab, 2), "T=4 ${T} {2*R} {\"T\": 4} \\xb5\r\n".repeat(2) + "n4\n");
        assert_eq!(lab.status()["warnings"], json!([]));
        lab.verifies();
        lab.inquest(&["replay", "run"]).code(0);
    }
}

#[test]
fn a_near_miss_is_warned_of_and_a_missing_file_is_refused() {
    let near = lab(
        &["deck"],
        json!({"command": ["awk", "{print}", "deck", "n={Seed}"], "templates": ["deck"], "cases": {"temperature": [1]}}),
    );
    near.write("deck", "{temperatur}");
    let said = near
        .inquest(&["check", "c.json"])
        .code(0)
        .says("did you mean `{temperature}`?")
        .says("did you mean `{seed}`?");
    assert!(!said.stdout.contains("`{print}`"));
    near.run().says("warning: root: `{temperatur}` names no parameter");
    for more in [json!({"templates": ["gone"]}), json!({"stdin": "gone"})] {
        let lab = lab(&[], with(json!({"command": ["true"]}), more));
        lab.run().code(2).says("c.json:1").says("`gone`");
        assert!(!lab.path("run").exists());
    }
}

#[test]
fn a_parameter_that_the_program_never_gets_is_refused_unless_it_labels_or_counts() {
    let check =
        |more: Value| lab(&[], with(json!({"command": ["echo", "{n}"]}), more)).inquest(&["check", "c.json"]);
    let forgotten = [
        json!({"cases": {"n": [1, 2, 3], "dt": [0.1, 0.9]}}),
        json!({"cases": {"n": [1], "dt": [1, 2, 3]}}),
        json!({"cases": {"n": [1], "dt": [1, 2, 4]}, "env": {"SEED": "{seed}"}}),
        json!({"cases": [{"n": 1, "dt": 0.1, "label": "a"}, {"n": 1, "dt": 0.9, "label": "b"}]}),
        json!({"cases": {"n": [1]}, "ranges": {"dt": {"min": 0, "max": 1}}}),
        json!({"cases": {"n": [1]}, "arms": {"a": {"dt": 1}, "b": {"dt": 2}}, "expect": [{"metric": "a.@exit_code", "op": "==", "other": "b.@exit_code"}]}),
    ];
    for more in forgotten {
        check(more).code(2).says("the command has no `{dt}`, so every value");
    }
    let harmless = [
        json!({"cases": {"n": [1, 2], "dt": [0.1]}}),
        json!({"cases": {"n": [1, 2], "repeat": [1, 2, 3]}}),
        json!({"cases": {"n": [1, 2], "k": Vec::from_iter(0..10)}}),
        json!({"cases": {"n": [1, 2], "k": [1, 2, 3]}, "env": {"SEED": "{seed}"}}),
        json!({"cases": [{"n": 1, "label": "a"}, {"n": 2, "label": "b"}, {"n": 2, "label": "c"}]}),
        json!({"cases": {"n": [1], "dt": [0.1, 0.9]}, "env": {"DT": "{dt}"}}),
    ];
    for more in harmless {
        check(more).code(0);
    }
}

#[test]
fn a_value_that_no_case_can_have_is_named() {
    for (cases, place) in [(json!({"a": [1, null]}), "`a[1]`"), (json!([{"a": 1}, {"a": {}}]), "`[1].a`")] {
        lab(&[], json!({"command": ["echo", "{a}"], "cases": cases})).run().code(2).says(place);
    }
}

fn with_cases(bytes: &[u8]) -> Lab {
    let lab = lab(
        &[],
        json!({"command": ["echo", "{id}", "{x}", "{on}"], "cases": "cases.csv", "derived": {"twice": "2 * x"}}),
    );
    lab.write("cases.csv", bytes);
    lab
}

#[test]
fn a_file_of_cases_reads_alike_however_it_was_saved() {
    let utf16: Vec<u8> = "\u{feff}id\tx\ton\r\n007\t0.5\tTRUE\r\né\t0.00001\tFALSE\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for bytes in [
        "id,x,on\n007,0.5,true\né,1e-5,false".as_bytes(),
        "\u{feff}id,x,on,,\r\n007,0.50,TRUE,,\r\n\r\né,1.00E-05,FALSE,,\r\n,,,,\r\n".as_bytes(),
        "sep=;\nid;x;on\n007;0,5;True\né;0,00001;False\n".as_bytes(),
        "\"\",\"id\", x ,on\r1,\"007\", 0.5,true\r2,é,1e-05,false\r".as_bytes(),
        "Runs of May;;\n\nid;x;on\n007;0,5;true\n# the small one\né;0,00001;false\n".as_bytes(),
        "# id,x,on\n007,0.5,true\n#note\né,1e-5,false\n".as_bytes(),
        "id,x,on\n007,0.5,true\n\u{feff}ID,X,ON\né,1e-5,false\n".as_bytes(),
        &utf16,
    ] {
        let lab = with_cases(bytes);
        lab.run().code(0);
        let numbers = lab.trials().into_iter().take(2).map(|trial| trial["metrics"]["twice"].clone());
        assert_eq!(numbers.collect::<Vec<_>>(), [1.0, 0.00002]);
        assert!(
            printed(&lab, 1).to_lowercase().starts_with("007 0.5")
                && printed(&lab, 2).to_lowercase().ends_with(" false\n")
        );
    }
}

#[test]
fn an_ambiguous_file_of_cases_is_refused_with_its_line() {
    for (bytes, place, cause) in [
        (&b"id,x,on\na,1,b\n\nb,0,5,c\n"[..], ":4", "4 cells"),
        (b"id,x,on\na,\"1,000\",b\n", ":2", "ambiguous"),
        (b"id;x;on\na;0,5;b\nb;1.000;c\n", ":3", "ambiguous"),
        ("id,x,on\na,1,b\nb,−2,c\n".as_bytes(), ":3", "no plain number"),
        (b"id,x,x\na,1,2\n", ":1", "two columns"),
        (b"id,x,on\na,,b\n", ":2", "no value for `x`"),
        (b"id,x,on\n\xe9,1,b\n", ":2", "UTF-8"),
        (b"1,2,3\n4,5,6\n", ":1", "no name"),
        (b"id,x,on\n", ":1", "no case"),
        (b"id,x,on\n-,[mm],-\na,1,b\n", ":2", "row of units"),
        (b"id,x,on\na,1,b\nb,2,c\nsum,3,d\n", ":4", "a total"),
        (b"id,x,on\na,1,b\nx,id,on\n2,b,c\n", ":3", "second header"),
        (b"id,x,on\na,1,b\n#b,2,c\n", ":3", "a comment or a case"),
        (b"a,1,b\nid,x,on\nb,2,c\n", ":1", "above the header"),
        (b"ID,X,ON\na,1,b\n", "", "capitals matter"),
        (b"id,x\na,1\n", "", "no column is called `on`"),
    ] {
        let lab = with_cases(bytes);
        lab.run().code(2).says(&format!("cases.csv{place}")).says(cause);
        assert!(!lab.path("run").exists());
    }
}

#[test]
fn a_cell_reaches_the_program_as_typed_and_is_still_a_number() {
    let evidence = json!({
        "command": ["echo", "y: {h}"],
        "cases": "cases.csv",
        "rule": {"kind": "across"},
        "given": [{"metric": "h", "op": "<", "value": 100}],
        "quantities": {"s": {"kind": "slope", "x": "h", "y": "y"}, "r": {"kind": "ratio", "y": "y", "of": {"h": 45}, "to": {"h": 3.1}}},
        "analysis": ["python3", "-c", "import json; print('all:', sum(t['case']['h'] for t in json.load(open('trials.json'))))"],
        "expect": [{"metric": "s", "op": ">", "value": 0.99}, {"metric": "r", "op": ">", "value": 14}, {"metric": "all", "op": ">", "value": 50}],
    });
    let lab = lab(&[], evidence);
    lab.write("cases.csv", "h\n3.10\n45.000\n2e0\n1E3\n");
    lab.run().code(0).says("root supported");
    let trials = lab.trials();
    for (cell, outcome) in [("3.10", "pass"), ("45.000", "pass"), ("1E3", "ineligible")] {
        let position = trials.iter().position(|trial| trial["case"]["h"] == cell).unwrap();
        assert_eq!(
            (printed(&lab, position as u64 + 1), &trials[position]["outcome"]),
            (format!("y: {cell}\n"), &json!(outcome))
        );
    }
    lab.inquest(&["try", "c.json", "--case", "h=1E3"]).says("y: 1E3");
    lab.verifies();
}

#[test]
fn a_parameter_in_a_setup_is_refused() {
    let evidence = json!({"setup": ["sh", "-c", "echo ${n} {n} > size"], "command": ["echo", "{n}"], "cases": {"n": [1, 2]}});
    lab(&[], evidence).inquest(&["check", "c.json"]).code(2).says("`setup` runs once").says("`{n}`");
}

#[test]
fn the_whole_folder_is_taken_as_git_would() {
    let lab = lab(&["."], json!({"command": ["sh", "-c", "find . -type f | sort"]}));
    for name in
        ["a.py", "src/b.py", "src/b.log", "big/data", ".env", ".git/config", "v/pyvenv.cfg", "v/lib/x.py"]
    {
        lab.write(name, "");
    }
    lab.write("earlier.toml", "hypothesis = 'h'");
    lab.write(".gitignore", "*.log\n/big\n");
    lab.run().code(0);
    assert_eq!(printed(&lab, 1), "./.gitignore\n./a.py\n./src/b.py\n");
    lab.run().code(0);
}

#[test]
fn a_script_with_crlf_is_named_as_the_cause() {
    let lab = lab(&["run.sh"], json!({"command": ["./run.sh"]}));
    lab.executable("run.sh", "");
    lab.write("run.sh", "#!/bin/sh\r\ntrue\r\n");
    lab.inquest(&["check", "c.json"]).code(2).says("`run.sh` has CRLF");
    lab.run().code(2).says("dos2unix");
}
