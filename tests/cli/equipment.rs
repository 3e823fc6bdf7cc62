//! Capabilities, skills, guides, data sets, builds and trials side by side.

use serde_json::{Value, json};

use crate::common::mock::{Mock, call, commit, http, text};
use crate::common::{Lab, Output, REPO, echo, installed, with};

const SKILL: &str = "---\nname: solving\ndescription: How to call the solver.\n---\nCall it with x.";

fn command(words: Value) -> Value {
    with(echo(json!([1])), json!({"command": words}))
}

/// A lab with the capability `solver`, which reads a mounted table and a variable.
fn with_solver(more: Value) -> Lab {
    let evidence = with(command(json!(["solve", "{x}"])), json!({"capability": "solver"}));
    let lab = Lab::with_contract(with(json!({"capability_directory": "lab", "evidence": evidence}), more));
    lab.executable("opt/bin/solve", "echo 9 > $TABLE; echo \"{\\\"x\\\": $(cat $TABLE)}\"; cat $TABLE >&2");
    lab.write("tables/t", "4");
    let descriptor = format!(
        "runtime = '../../opt/bin/solve'\nmounts = ['../../tables']\nenv = {{ TABLE = {:?} }}\nsmoke = ['solve']\n",
        lab.path("tables/t")
    );
    lab.write("lab/solver/capability.toml", descriptor);
    lab.write("lab/solver/SKILL.md", SKILL);
    lab.write("lab/solver/notes/flags.md", "There are no flags.");
    lab
}

#[test]
fn a_capability_gives_its_runtime_mounts_and_variables_and_is_recorded() {
    let lab = with_solver(json!({"intervention": [{"at_action": 0, "pause": true}]}));
    lab.run().code(4);
    lab.disown();
    lab.resume().code(2).says("only in a run that you made here");
    lab.write("lab/solver/SKILL.md", format!("{SKILL} Changed."));
    lab.run().code(2).says("`skill solving` has changed").says("add --revise");
    lab.write("lab/solver/SKILL.md", SKILL);
    lab.inquest(&["run", "c.json", "--output", "run", "--resume"]).code(0);
    let trial = &lab.trials()[0];
    assert_eq!((&trial["metrics"]["x"], lab.read("tables/t").as_str()), (&json!(4), "4"));
    assert!(trial["runtime"].as_str().unwrap().starts_with("solver:solve"));
    assert!(lab.read("run/mvp_manifest.json").contains("capability solver"));
    lab.verifies();
}

#[test]
fn a_broken_descriptor_or_a_missing_mount_is_refused_before_any_run() {
    let faults = [
        ("runtime = 'sh'\nmount = []", "capability.toml:2: unknown key `mount`", "unhealthy"),
        ("runtime = 'sh'\nmounts = ['/no/such']", "the mount /no/such does not exist", "missing_dependency"),
        ("runtime = 'no-such-solver'", "there is no program", "missing_dependency"),
        ("runtime = 'sh'\ndevices = ['/dev/no-such*']", "no device matches", "missing_dependency"),
        ("runtime = 'sh'\nsmoke = ['sh', '-c', 'echo no licence >&2; exit 3']", "no licence", "unhealthy"),
    ];
    for (descriptor, cause, health) in faults {
        let lab = with_solver(json!({}));
        lab.write("lab/solver/capability.toml", descriptor);
        lab.run().code(2).says(cause);
        assert!(!lab.path("run").exists());
        lab.inquest(&["workbench", "solver", "c.json"]).code(1).says(cause);
        let findings = lab.inquest(&["doctor", "c.json", "--json"]).code(0).json();
        assert_eq!(
            findings.as_array().unwrap().iter().find(|found| found["name"] == "solver").unwrap()["status"],
            health
        );
    }
}

#[test]
fn a_device_opens_only_for_the_capability_that_names_it() {
    for (devices, code) in [("[]", 2), ("['/dev/ptm*']", 0)] {
        let lab = with_solver(json!({"execution": {"sandbox": "landlock"}}));
        lab.write(
            "lab/solver/capability.toml",
            format!(
                "runtime = '../../opt/bin/solve'\ndevices = {devices}\nsmoke = ['sh', '-c', ': <> /dev/ptmx']"
            ),
        );
        lab.inquest(&["check", "c.json"]).code(code);
    }
    Lab::with_contract(json!({"evidence": echo(json!([1])), "execution": {"gpus": 99}}))
        .run()
        .code(2)
        .says("ask for 99 GPUs");
}

#[test]
fn a_model_reads_skills_on_demand_and_starts_from_a_guide_that_is_never_evidence() {
    let sealing = |files: Value| {
        commit(
            "root",
            with(
                echo(json!([1])),
                json!({"command": ["sh", "good.sh", "{x}"], "files": files, "control": {"x": 12}}),
            ),
        )
    };
    let model = Mock::of(vec![
        call("skill", json!({"name": "solving"})),
        call("skill", json!({"name": "solving/notes/flags.md"})),
        call("skill", json!({"name": "solving/../../c.json"})),
        call("run", json!({"command": ["solve"], "capability": "solver"})),
    ]);
    let lab = with_solver(json!({"evidence": null, "model": model.route()}));
    lab.run().code(3);
    let results = lab.results();
    assert!(
        results[0].contains("solving/notes/flags.md")
            && results[1] == "There are no flags."
            && results[2].starts_with("refused"),
        "{results:?}"
    );
    assert!(results[3].contains("{\"x\": 4}") && !model.requests()[0].raw.contains("Call it with x"));

    let model = Mock::of(vec![sealing(json!(["good.sh", "summary.json"])), sealing(json!(["good.sh"]))]);
    let lab = Lab::with_contract(
        json!({"model": model.route(), "intervention": [{"at_action": 0, "pause": true}]}),
    );
    let manifest = json!({"program_path": "good.sh", "validated_argv": ["sh", "good.sh", "2"], "validation_summary_path": "summary.json", "limitations": ["Only small x."]});
    lab.write("guide/manifest.json", manifest.to_string());
    lab.write("guide/good.sh", "echo \"{\\\"x\\\": $1}\"");
    let launch = ["run", "c.json", "--output", "run", "--guided-commission", "guide/manifest.json"];
    lab.inquest(&launch).code(2).says("`summary.json` is not a file");
    lab.write("guide/summary.json", "{\"x\": 2}");
    lab.inquest(&launch).code(4);
    std::fs::remove_dir_all(lab.path("guide")).unwrap();
    lab.resume().code(0).says("root supported (unreviewed)");
    assert!(lab.results()[0].contains("never evidence") && model.requests()[0].raw.contains("Only small x."));
    lab.verifies();
}

#[test]
fn setup_runs_once_and_cannot_supply_a_result() {
    let build = json!([
        "sh",
        "-c",
        "mkdir bin; printf '#!/bin/sh\\necho x > r.csv; echo $1 >> r.csv' > bin/p; chmod +x bin/p; echo 0 > r.csv"
    ]);
    let lab = Lab::with_contract(
        json!({"evidence": with(echo(json!([1, 2])), json!({"setup": build, "command": ["./bin/p", "{x}"], "output": "r.csv"}))}),
    );
    lab.run().code(0).says("2 of 2 cases pass");
    assert_eq!(
        lab.rows("setup").iter().map(|row| row["files"].as_object().unwrap().len()).collect::<Vec<_>>(),
        [1]
    );
    lab.inquest(&["replay", "run"]).code(0);
    lab.verifies();

    let lab = Lab::with_contract(
        json!({"evidence": with(echo(json!([1])), json!({"setup": ["sh", "-c", "echo 'error: no' >&2; exit 2"]}))}),
    );
    lab.run().code(3).says("the setup exited with code 2 (error: no)");
    assert!(lab.trials().is_empty());
}

#[test]
fn a_build_that_fails_behind_a_pipe_decides_nothing() {
    let lab = |recipe: &str, more| {
        let evidence = with(echo(json!([1])), json!({"setup": ["sh", "-c", "make 2>&1 | tee build.log"]}));
        let lab = Lab::with_contract(json!({"inputs": ["Makefile"], "evidence": with(evidence, more)}));
        lab.write("Makefile", format!("all:\n\t{recipe}\n"));
        lab
    };
    let broken = lab("false", json!({}));
    broken.inquest(&["try", "c.json"]).code(1).says("but printed `make: *** ");
    broken.run().code(3).says("but printed `make: *** ");
    assert!(broken.trials().is_empty());
    broken.verifies();
    lab("false", json!({"ignore_lines": ["^make: "]})).run().code(0);
    lab("an-optional-tool || true", json!({})).run().code(0);
}

#[test]
fn a_csv_result_is_read_as_people_save_it_and_a_cut_row_is_invalid() {
    let files = [
        ("step,x\n1,50\n2,1.5\n", json!(1.5)),
        ("\u{feff}Run 7\r\n\r\nstep;x\r\n2;1,5\r\n;\r\n", json!(1.5)),
        ("# step\tx\n2\t1.5D+00\n# done\n", json!(1.5)),
        ("\"step\", \"x\"\n2, 1.5,", json!(1.5)),
        ("step,x\n1,1\n2", Value::Null),
        ("step,x\n2,1,5\n", Value::Null),
    ];
    for (text, x) in files {
        let lab = Lab::with_contract(
            json!({"inputs": ["t"], "evidence": with(command(json!(["cp", "t", "r.csv"])), json!({"output": "r.csv"}))}),
        );
        lab.write("t", text);
        lab.run().code(if x.is_null() { 3 } else { 0 });
        assert_eq!(lab.trials()[0]["metrics"]["x"], x, "{text}");
        assert_eq!(
            lab.claim("root")["open_reason"].to_string().contains("does not fit the header"),
            x.is_null()
        );
    }
}

#[test]
fn data_is_mounted_read_only_and_a_change_stops_the_trials() {
    let script = "echo 7 > {data.set}/x; cat {data.set}/x";
    let lab = Lab::with_contract(
        json!({"execution": {"data": {"set": "big"}}, "evidence": command(json!(["sh", "-c", script]))}),
    );
    lab.run().code(2).says("cannot find the data set");
    lab.write("big/x", "{\"x\": 3}");
    lab.inquest(&["run", "c.json", "--output", "big/run"]).code(2).says("inside the data set");
    lab.run().code(0);
    assert_eq!(
        (lab.read("big/x").as_str(), &lab.rows("runtime")[1]["runtime"]["version"]),
        ("{\"x\": 3}", &json!("1 file, 8 B"))
    );

    let lab = Lab::gated(json!({}));
    let mut contract: Value = serde_json::from_str(&lab.read("c.json")).unwrap();
    contract["execution"]["data"] = json!({"set": "big"});
    lab.write("c.json", contract.to_string());
    lab.write("big/x", "1");
    let mut runner = lab.held();
    lab.write("big/x", "2");
    lab.write("open", "");
    assert_eq!((runner.code(), lab.trials().len(), lab.read("began").as_str()), (4, 0, "1\n"));
    let again = ["run", "c.json", "--output", "run", "--resume"];
    lab.inquest(&["check", "c.json", "-o", "run"])
        .code(0)
        .says("2 would start, since a data set has changed");
    lab.write("big/x", "1");
    lab.inquest(&again).code(0).says("3 of 3 cases pass");
    assert_eq!(lab.status()["revision"], 1);
    std::fs::remove_dir_all(lab.path("run")).unwrap();
    ["open", "began"].iter().for_each(|name| std::fs::remove_file(lab.path(name)).unwrap());
    let mut runner = lab.held();
    lab.write("big/x", "1");
    lab.write("open", "");
    assert_eq!((runner.code(), lab.read("began").as_str()), (0, "1\n1\n2\n3\n1\n"));
}

#[test]
fn kept_files_stay_within_their_budget() {
    let evidence = with(
        echo(json!([1, 2])),
        json!({"command": ["sh", "-c", "mkdir o; echo 123{x} > o/a; echo '{\"x\": {x}}'"], "keep": ["o/*"]}),
    );
    let lab = Lab::with_contract(json!({"budget": {"kept": 11}, "evidence": evidence}));
    lab.run().code(0).says("some files were not kept");
    lab.inquest(&["trials", "run", "--extract", "out"]).code(0).says("wrote 2 files");
    assert_eq!(lab.read("out/root/1/2/o/a"), "1232\n");
}

#[test]
fn the_state_does_not_depend_on_jobs_or_on_the_order_of_finishing() {
    let script = "sleep 0.0$(({seed} % 5)); echo \"{\\\"x\\\": $(({seed} % 11))}\"";
    for rule in [json!({"kind": "rate", "at_least": 0.5, "max_trials": 200}), json!({"kind": "all"})] {
        let lab = Lab::with_contract(
            json!({"seed": 5, "evidence": with(echo(json!([1, 2, 3, 4, 5, 6, 7, 8])), json!({"command": ["sh", "-c", script], "rule": rule}))}),
        );
        let hashes = ["1", "5"].map(|jobs| {
            lab.inquest(&["run", "c.json", "--output", jobs, "--jobs", jobs]).code(0);
            lab.inquest(&["verify", jobs]).code(0);
            serde_json::from_str::<Value>(&lab.read(&format!("{jobs}/mvp_report.json"))).unwrap()["state_hash"].take()
        });
        assert_eq!(hashes[0], hashes[1]);
    }
}

#[test]
fn a_pause_lets_every_trial_in_flight_finish() {
    let lab = Lab::gated(json!({}));
    let _runner = lab.spawn(&["run", "c.json", "--output", "run", "--jobs", "2"]);
    lab.began(2);
    lab.pause_and_open();
    assert_eq!((lab.trials().len(), lab.read("began").lines().count()), (2, 2));
}

#[test]
fn doctor_and_workbench_show_no_value_or_endpoint_and_call_nothing_unless_live() {
    let model = Mock::with(|number, request| match number {
        0 => http(503, "retry-after: 0\r\n", "busy"),
        _ if request.body["tools"].is_array() => call("list", json!({})),
        _ => text("1 2 3"),
    });
    let lab = Lab::with_contract(json!({"model": with(model.route(), json!({"api_key_env": "LAB_KEY"}))}));
    lab.write("lab/draft.toml", "runtime = 'sh'");
    let with_key = |words: &[&str]| {
        let said = Output::of(lab.command(words).env("LAB_KEY", "hunter2-value")).code(0);
        assert!(!said.stdout.contains("hunter2") && !said.stdout.contains("127.0.0.1"), "{said:?}");
        said
    };
    lab.inquest(&["doctor", "c.json", "--capability-directory", "lab"])
        .code(0)
        .says("missing_credentials")
        .says("export LAB_KEY")
        .says("scaffold");
    with_key(&["doctor", "c.json"]).says("LAB_KEY is set");
    with_key(&["workbench", "model", "c.json"]).says("nothing was sent");
    assert!(model.requests().is_empty());
    with_key(&["workbench", "openai", "c.json", "--live"])
        .says("pass  native tool calls")
        .says("tokens a second")
        .says("warn  retries");
    lab.inquest(&["workbench", "nothing"]).code(2);
}

#[test]
fn the_c_example_is_compiled_in_each_sandbox_that_works() {
    let lab = Lab::new();
    lab.inquest(&[
        "run",
        &format!("{REPO}/contracts/prime-count.toml"),
        "--output",
        "run",
        "--sandbox",
        "landlock",
    ])
    .code(0)
    .says("4 of 4 cases pass");
    assert_eq!(lab.trials()[4]["metrics"]["primes"], 664_579);
    lab.inquest(&["workbench", "c"]).code(0);
}

#[test]
#[ignore = "live: needs bubblewrap, and a venv with NumPy and SciPy"]
fn the_examples_use_a_venvs_packages_and_compile_c_in_both_sandboxes() {
    let (lab, path) = (Lab::new(), format!("{}:/usr/bin:/bin", installed("venv/bin").display()));
    for (example, sandbox) in ["stiff-solver", "prime-count"]
        .into_iter()
        .flat_map(|example| [(example, "bubblewrap"), (example, "landlock")])
    {
        let (contract, dir) = (format!("{REPO}/contracts/{example}.toml"), format!("{example}-{sandbox}"));
        Output::of(
            lab.command(&["run", &contract, "--output", &dir, "--sandbox", sandbox]).env("PATH", &path),
        )
        .code(0)
        .says("root supported");
        lab.inquest(&["verify", &dir]).code(0);
    }
    lab.inquest(&["trials", "stiff-solver-landlock", "--extract", "out"]).code(0);
    assert!(std::fs::read(lab.path("out/root/1/2/orbit.npy")).unwrap().starts_with(b"\x93NUMPY"));
}
