//! The oracle gives the answers that the cases were written with, so each checks the other.

use crate::sandbox;

#[test]
#[ignore = "needs nginx: scripts/test-real"]
fn nginx_gives_the_answers_of_the_cases() {
    let mut script = sandbox::script("traffic-sandbox");
    script.arg("--oracle");
    // TLS is passed through by a proxy in the controller, in front of nginx.
    for case in sandbox::cases().iter().filter(|case| !case.ends_with("16-passthrough")) {
        script.args([case.join("input.yaml"), case.join("requests")]);
    }
    sandbox::assert_passes(&mut script);
}

#[test]
#[ignore = "needs nginx: scripts/test-real"]
fn the_judge_faults_what_no_finding_names() {
    sandbox::assert_passes(sandbox::script("traffic/isolate").arg("traffic.compare.test_judge"));
}
