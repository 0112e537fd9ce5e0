//! Tests of the cases and their checks themselves.

use std::collections::BTreeSet;

use serde_json::json;

use crate::checks::{faults, output_faults, second_run_fault};
use crate::support::case::Case;
use crate::support::{command, yaml};

/// A case passes only if it produces the findings that it lists, so listing a code is producing it.
pub fn every_finding_code_has_a_case() {
    let list = command::run(command::lbfix().arg("--list"), "").output();
    let (_, table) = list.split_once("Finding codes:\n").unwrap();
    let codes: Vec<&str> = table.lines().map_while(|line| line.split_whitespace().next()).collect();
    assert!(codes.contains(&"bad-yaml"), "the codes were not found in:\n{list}");

    let cases: Vec<Case> = Case::every()
        .into_iter()
        .chain(Case::trees())
        .chain(Case::charts())
        .chain(Case::clusters())
        .collect();
    let labels = cases.iter().flat_map(Case::findings);
    let produced: BTreeSet<&str> = labels.filter_map(|label| label.split(['[', ']']).nth(1)).collect();
    // It takes a renderer, which these tests supply.
    let of_render = [include_str!("../cli/render.rs"), include_str!("../hosts/clusters.rs")].concat();
    let is_tested = |code: &&str| produced.contains(code) || of_render.contains(&format!("[{code}]\")"));
    let untested: Vec<&str> = codes.into_iter().filter(|code| !is_tested(code)).collect();
    assert!(untested.is_empty(), "no case produces {untested:?}");
}

/// A check that cannot fail would let every case pass.
pub fn each_check_can_fail() {
    let input = "-- input.yaml --\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a} # kept\ndata: {k: 'on'}\n";
    let faults_of = |head: &str, files: &str| faults(&Case::parse("probe", &format!("{head}\n{input}{files}")));
    assert_eq!(faults_of("unchanged: true", ""), [""; 0]);
    for (head, files, fault) in [
        ("exit: 1", "", "want 1"),
        ("stderr: no such text", "", "stderr lacks"),
        ("args: --no-such-flag\nexit: 2\nhidden: no-such-flag", "", "stderr has"),
        ("findings: note[files-left-alone]", "", "the findings are []"),
        (
            "args: --set daemonset.maxSurge=1",
            "",
            "the findings are [\"warning[target-unmatched]",
        ),
        (
            "args: --set daemonset.maxSurge=1\nfindings: error[target-unmatched]",
            "",
            "the findings are",
        ),
        (
            "args: --set daemonset.maxSurge=1 --report-format json",
            "",
            "the findings are",
        ),
        (
            "",
            "-- output.yaml --\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {k: 'on'}}\n",
            "output.yaml",
        ),
        ("contains: Secret", "", "stdout lacks"),
        ("lacks: ConfigMap", "", "stdout has"),
        (
            "",
            "-- expected.yaml --\nkind: ConfigMap\n",
            "differs from expected.yaml",
        ),
        (
            "",
            "-- subset.yaml --\n{kind: ConfigMap, metadata: {name: a}, data: {k: on}}\n",
            "want true",
        ),
        (
            "",
            "-- subset.yaml --\n{kind: ConfigMap, metadata: {name: a}, data: null}\n",
            "want null",
        ),
        (
            "",
            "-- subset.yaml --\n{kind: ConfigMap, metadata: {name: b}}\n",
            "not in the output",
        ),
        (
            "",
            "-- grants.txt --\n+ edge/gate list core pods\n",
            "grant does not hold",
        ),
    ] {
        let faults = faults_of(head, files);
        assert!(
            faults.iter().any(|found| found.contains(fault)),
            "{fault:?} is not among {faults:?}"
        );
    }

    let tree = "-- kustomization.yaml --\nresources: [a.yaml]\n-- changes.diff --\n+a\n";
    let faults = crate::trees::faults(&Case::parse("probe", tree));
    assert!(
        matches!(&faults[..], [findings, changes] if findings.contains("not-followed") && changes.contains("changes.diff"))
    );

    let case = Case::parse("probe", &format!("unchanged: true\n{input}"));
    let faults = output_faults(&case, &case.input().replace(" # kept", ""));
    assert!(matches!(&faults[..], [bytes, comment] if bytes.contains("differs") && comment.ends_with("lost: # kept")));
    let beta = "apiVersion: extensions/v1beta1\nkind: Ingress\nmetadata: {name: a}\n\
                spec: {backend: {serviceName: a, servicePort: 80}}\n";
    assert!(second_run_fault(&case, &[], beta).is_some_and(|fault| fault.contains("changes the output")));
}

pub fn the_second_reader_reads_as_kubectl_does() {
    let text = "a: [on, 'on', 0644, \"0644\", 1_000, 089, 1:30]\nb: {x: 1, <<: {x: 2, z: 3}, z: 4}\nc: 1\nc: 2\n";
    let expected = json!({"a": [true, "on", 420, "0644", 1000, 89, "1:30"], "b": {"x": 2, "z": 4}, "c": 2});
    assert_eq!(yaml::documents(text), [expected]);
    assert_eq!(
        yaml::comments("# one\na: 'b # c' # two\nd: | # three\n  # data\n"),
        ["# one", "# two", "# three"]
    );
}
