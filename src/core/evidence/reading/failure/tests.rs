//! Outputs that show a failure, beside healthy ones that look much like them.

use serde_json::{Value, json};

use crate::evidence::measured::Measured;
use crate::evidence::outcome::classify;
use crate::evidence::reading::tests::evidence;
use crate::evidence::reading::{Written, read};
use crate::evidence::trial::{Exit, Outcome};

const AT_THE_TOP: &str = "Traceback (most recent call last):\n  File \"/w/fit.py\", line 9, in <module>\n    main()\nOverflowError: too large\n";
const IN_A_FUNCTION: &str = "Traceback (most recent call last):\n  File \"/w/fit.py\", line 3, in load\n    open(p)\nOSError: no cache\n";
const STEPS: &str = "step: 1, loss: 0.75\nstep: 2, loss: 0.25\n";

/// The line that is quoted, if the trial is invalid.
fn sign(more: &Value, stdout: &str, stderr: &str) -> Option<String> {
    let evidence = evidence(more.clone());
    let written = Written {
        stdout: stdout.as_bytes(),
        stderr: stderr.as_bytes(),
        output: b"n,loss\n1,0.5\n",
        ..Written::default()
    };
    let reading =
        read(&evidence.criteria(), written, &Measured::new(0, Default::default(), Default::default()));
    let outcome = classify(&evidence.criteria(), Exit::default(), reading.metrics.as_ref()).outcome();
    assert_eq!(outcome == Outcome::Invalid, reading.sign.is_some(), "{stdout:?} {stderr:?} {reading:?}");
    reading.sign.map(|(_, sign)| sign.line)
}

fn sources() -> [Value; 3] {
    [json!({}), json!({"patterns": {"loss": r"loss: (\S+)"}}), json!({"output": "o.csv"})]
}

#[test]
fn a_death_or_a_lack_of_convergence_counts_in_any_place() {
    for line in [
        "Killed",
        "job.sh: line 3:  4242 Killed                  ./solve",
        "Segmentation fault (core dumped)",
        "thread 'main' panicked at src/main.rs:2:5:",
        "Exception in thread Thread-1:",
        "Execution halted",
        "job.sh: line 2: ./mesher: command not found",
        "Solver failed",
        "SCF NOT CONVERGED after 50 cycles",
        "pcg stopped at iteration 4 without converging to the desired tolerance",
        "RuntimeWarning: The iteration is not making good progress, as measured by the",
        "Warning: the solver didn't converge; try restarting it",
        "fit.py:7: ConvergenceWarning: lbfgs failed to converge (status=1):",
        "convergence NOT achieved",
        "the run diverged at t = 3",
        "status: FAILED",
        "Solver status: error",
        "converged = False",
    ] {
        for more in sources() {
            let line = format!("{line}\n");
            for (stdout, stderr) in [
                (format!("{line}\nloss: 0.5\n"), ""),
                (format!("loss: 0.5\n{line}"), ""),
                ("loss: 0.5\n".to_owned(), &line),
            ] {
                assert_eq!(sign(&more, &stdout, stderr).as_deref(), Some(line.trim()), "{more} {stdout:?}");
            }
        }
    }
}

#[test]
fn a_healthy_program_may_use_the_same_words() {
    for line in [
        "0 errors, 0 warnings",
        "Killed 12 of 12 mutants",
        "converged",
        "error: 0.01",
        "Error: 1e-9",
        "RMS ERROR: 3.2",
        "error: none",
        "iteration 1: not converged\niteration 2: converged",
        "not converged: 0",
        "0 of 10 runs diverged",
        "diverged: false",
        "no convergence problems",
        "Newton did not converge, halving the step",
        "status: failed\nstatus: ok",
        "failed: 0",
        "test_a status: failed",
    ] {
        for more in sources() {
            let line = format!("{line}\n");
            for (stdout, stderr) in [
                (format!("{line}loss: 0.5\n"), ""),
                (format!("loss: 0.5\n{line}"), ""),
                (STEPS.to_owned(), &line),
            ] {
                assert_eq!(sign(&more, &stdout, stderr), None, "{more} {stdout:?} {stderr:?}");
            }
        }
    }
    let went_on = "step 1 did not converge\nstep: 1, loss: 0.9\nstep: 2, loss: 0.5\n";
    assert_eq!(sign(&json!({}), went_on, ""), None);
}

#[test]
fn a_traceback_counts_unless_the_program_went_on_to_its_result() {
    let direct = json!({"command": ["python3", "fit.py"]});
    let piped = json!({"command": ["sh", "-c", "python3 fit.py | tee log"]});
    let launcher = json!({"command": ["python3", "launch.py"]});
    let chained = format!(
        "{IN_A_FUNCTION}\nDuring handling of the above exception, another exception occurred:\n\n{AT_THE_TOP}"
    );
    for (more, stdout, stderr, has_failed) in [
        (&piped, format!("{STEPS}{AT_THE_TOP}all done\n"), "", true),
        (&piped, format!("{AT_THE_TOP}{STEPS}"), "", false),
        (&piped, "loss: 0.5\n".to_owned(), AT_THE_TOP, true),
        (&piped, "loss: 0.5\n".to_owned(), &chained, true),
        (&piped, "loss: 0.5\n".to_owned(), IN_A_FUNCTION, false),
        (&launcher, "loss: 0.5\n".to_owned(), AT_THE_TOP, true),
        (&direct, "loss: 0.5\n".to_owned(), AT_THE_TOP, false),
        (&direct, STEPS.to_owned(), IN_A_FUNCTION, true),
        (&direct, STEPS.to_owned(), &format!("{IN_A_FUNCTION}using no cache\n"), false),
        (&direct, format!("{STEPS}Finished.\n"), IN_A_FUNCTION, false),
        (&direct, format!("{STEPS}loss: 0.125\n"), IN_A_FUNCTION, false),
        (&direct, "epoch=1/2 loss=0.75\nepoch=2/2 loss=0.25\n".to_owned(), IN_A_FUNCTION, false),
        (&direct, format!("{STEPS}ERROR: Lost atoms\n"), "", true),
    ] {
        assert_eq!(sign(more, &stdout, stderr).is_some(), has_failed, "{more} {stdout:?} {stderr:?}");
    }
}

#[test]
fn a_field_of_the_result_counts_unless_a_check_names_it() {
    for (field, value, healthy) in [
        ("status", json!("error"), json!("ok")),
        ("success", json!(false), json!(true)),
        ("converged", json!(false), json!(true)),
        ("error", json!("cannot allocate"), json!("")),
    ] {
        let printed =
            |value: &Value| serde_json::to_string_pretty(&json!({"loss": 0.5, field: value})).unwrap();
        let quoted = sign(&json!({}), &printed(&value), "").unwrap();
        assert!(quoted.starts_with(&format!("\"{field}\": {value}")), "{quoted}");
        assert_eq!(sign(&json!({}), &printed(&healthy), ""), None);
        let checked = json!({"given": [{"metric": field, "op": "==", "value": healthy}]});
        assert_eq!(sign(&checked, &printed(&value), ""), None);
        assert_eq!(sign(&json!({"ignore_lines": [format!("(\")({field})")]}), &printed(&value), ""), None);
    }
    assert_eq!(sign(&json!({}), r#"{"loss": 0.5, "tests": [{"status": "failed"}]}"#, ""), None);
    assert!(sign(&json!({}), r#"{"loss": 0.5, "solver": {"success": false}}"#, "").is_some());
    assert!(sign(&json!({}), "n=3 loss=0.5 status=timeout\n", "").is_some());
}

#[test]
fn a_test_suite_is_judged_by_its_summary() {
    let by_code = json!({"expect": [{"metric": "@exit_code", "op": "==", "value": 0}]});
    assert_eq!(
        sign(&by_code, &format!("{AT_THE_TOP}did not converge\n=== 3 passed in 0.12s ===\n"), AT_THE_TOP),
        None
    );
    assert!(sign(&by_code, "=== 1 failed, 2 passed in 0.12s ===\n", "").is_some());
    assert!(sign(&by_code, "", AT_THE_TOP).is_some());
}
