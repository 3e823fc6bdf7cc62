//! What `status` says of a campaign's spending, and of a plan that ends with no answer.

use serde_json::json;

use crate::common::mock::Mock;
use crate::common::{Lab, echo, with};

#[test]
fn a_model_that_was_never_called_has_used_no_tokens() {
    let model = Mock::of(Vec::new());
    let evidence = echo(json!([1]));
    Lab::with_contract(json!({"evidence": evidence})).run().code(0).says("· no model");
    Lab::with_contract(json!({"evidence": evidence, "model": model.route()}))
        .run()
        .code(0)
        .says("· 0 tokens");
}

#[test]
fn a_borrowed_trial_is_counted_once() {
    let evidence = json!({"trials_of": "root", "expect": [{"metric": "x", "op": ">", "value": 0}]});
    let claim = json!({"id": "above", "statement": "x is positive.", "parent": "root", "relation": "refines", "evidence": evidence});
    let lab = Lab::with_contract(json!({"evidence": echo(json!([1, 2, 3])), "claim": [claim]}));
    // Three cases run, and each claim repeats one of them.
    lab.run().code(0).says("· 5 trials ·");
    assert_eq!(lab.claim("above")["evidence_count"], 4);
}

#[test]
fn a_plan_that_ends_with_no_answer_says_what_is_missing_and_what_to_do() {
    let crashing = with(echo(json!([1])), json!({"command": ["false"]}));
    let open = Lab::with_contract(json!({"evidence": crashing})).run().code(3);
    open.says("tests did not settle the hypothesis; see why with `inquest explain`");
    let falsified =
        Lab::with_contract(json!({"completion": "repair", "evidence": echo(json!([1, 20]))})).run().code(3);
    falsified.says("no repair of it is supported; add a [[claim]]");
}
