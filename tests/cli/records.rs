//! A run that a released version wrote opens whole in this one. The stored runs are never written again.

use std::path::Path;

use crate::common::{Lab, REPO};

#[test]
fn a_run_of_format_1_opens_verifies_replays_and_forks() {
    let lab = Lab::new();
    lab.copy(Path::new(REPO).join("tests/records/v1"), "run");
    let status = lab.status();
    assert_eq!(status["headline"], "root falsified (pinned) · repair supported (reviewed)");
    assert_eq!(
        (status["warnings"].as_array().unwrap().len(), status["lineage"].as_array().unwrap().len()),
        (1, 1)
    );
    for verb in ["verify", "explain", "trials", "watch", "replay"] {
        lab.inquest(&[verb, "run"]).code(0);
    }
    lab.inquest(&["report", "run", "--html", "-"]).code(0).says("Case card: upheld");
    lab.inquest(&["fork", "run", "--at", "20", "--output", "child", "--no-run"]).code(0);
    lab.inquest(&["verify", "child"]).code(0);
}
