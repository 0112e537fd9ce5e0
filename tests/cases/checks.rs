//! Runs the binary on every case in testdata/cases. The README there describes the checks.

mod support;

use rayon::prelude::*;
use serde_json::{Value, json};
use support::case::Case;
use support::object::{self, kind, label};
use support::{grants, yaml};

#[test]
fn every_case_passes() {
    let failure = |case: &Case| {
        let faults = faults(case);
        (!faults.is_empty()).then(|| format!("{}:\n{}", case.name, faults.join("\n")))
    };
    support::assert_no_faults(&Case::all().par_iter().filter_map(failure).collect::<Vec<_>>());
}

fn faults(case: &Case) -> Vec<String> {
    let mut args = case.args();
    let mut run = case.run(&args, case.input());
    if run.code != Some(case.exit()) {
        return vec![format!("exit {:?}, want {}:\n{}", run.code, case.exit(), run.stderr)];
    }
    let mut faults = report_faults(case, &run.stderr);
    if !run.is_ok() {
        if !run.stdout.is_empty() && !is_resource_list(case.input()) {
            faults.push("the run failed, yet stdout is not empty".into());
        }
        if case.exit() == 2 || args.iter().any(|arg| arg == "--check" || arg == "--fail-on") {
            return faults;
        }
        args.extend(["--fail-on".into(), "never".into()]);
        run = case.run(&args, case.input());
        if !run.is_ok() {
            faults.push(format!("exit {:?} under --fail-on never:\n{}", run.code, run.stderr));
            return faults;
        }
    }
    faults.extend(output_faults(case, &run.stdout));
    if !case.is_once() {
        faults.extend(second_run_fault(case, &args, &run.stdout));
    }
    faults
}

fn report_faults(case: &Case, report: &str) -> Vec<String> {
    let missing = case.values("stderr").filter(|text| !report.to_lowercase().contains(&text.to_lowercase()));
    let shown = case.values("hidden").filter(|text| report.contains(text));
    missing
        .map(|text| format!("stderr lacks {text:?}"))
        .chain(shown.map(|text| format!("stderr has {text:?}")))
        .collect()
}

fn output_faults(case: &Case, output: &str) -> Vec<String> {
    let mut faults = Vec::new();
    faults.extend(case.values("contains").filter(|t| !output.contains(t)).map(|t| format!("stdout lacks {t:?}")));
    faults.extend(case.values("lacks").filter(|t| output.contains(t)).map(|t| format!("stdout has {t:?}")));
    if case.value("unchanged").is_some() && output != case.input() {
        faults.push(format!("stdout differs from the input:\n{}", support::diff(case.input(), output)));
    }
    if let Err(error) = yaml::try_documents(output) {
        faults.push(format!("stdout is not YAML: {error}"));
        return faults;
    }

    let (got, objects) = (data(output), object::parse(output));
    if let Some(expected) = case.file("expected.yaml").map(data).filter(|expected| *expected != got) {
        faults.push(format!("stdout differs from expected.yaml:\n{}", object::diff(&expected, &got)));
    }
    let subsets = yaml::documents(case.file("subset.yaml").unwrap_or_default());
    faults.extend(subsets.iter().filter_map(|subset| subset_fault(subset, &objects)));
    let grants = grants::parse(case.file("grants.txt").unwrap_or_default());
    let broken = grants.iter().filter(|grant| grant.is_allowed_by(&objects) != grant.must_allow);
    faults.extend(broken.map(|grant| format!("grant does not hold: {}", grant.line)));
    if case.value("comments") != Some("may-drop") {
        let lost = yaml::comments(case.input()).into_iter().filter(|comment| !output.contains(comment));
        faults.extend(lost.map(|comment| format!("comment lost: {comment}")));
    }
    faults
}

fn second_run_fault(case: &Case, args: &[String], output: &str) -> Option<String> {
    let again = case.run(args, output);
    if !again.is_ok() {
        return Some(format!("a second run exits {:?}:\n{}", again.code, again.stderr));
    }
    let is_same = if is_resource_list(output) { data(&again.stdout) == data(output) } else { again.stdout == output };
    (!is_same).then(|| format!("a second run changes the output:\n{}", support::diff(output, &again.stdout)))
}

fn is_resource_list(text: &str) -> bool {
    yaml::try_documents(text).is_ok_and(|documents| documents.iter().any(|document| kind(document) == "ResourceList"))
}

/// The documents, with a ResourceList reduced to its items: its results are free-form.
fn data(text: &str) -> Vec<Value> {
    let reduce = |document: Value| match kind(&document) {
        "ResourceList" => json!({"items": document["items"]}),
        _ => document,
    };
    yaml::documents(text).into_iter().map(reduce).collect()
}

fn subset_fault(subset: &Value, objects: &[Value]) -> Option<String> {
    let namesakes = objects.iter().filter(|object| label(object) == label(subset));
    let mismatches = namesakes.map(|object| mismatch(subset, object, &label(subset))).collect::<Option<Vec<_>>>()?;
    mismatches.into_iter().next().or_else(|| Some(format!("{} is not in the output", label(subset))))
}

/// Where `want` is not a subset of `got`. A null in `want` asks for the field to be absent.
fn mismatch(want: &Value, got: &Value, path: &str) -> Option<String> {
    match (want, got) {
        (Value::Object(fields), _) if got.is_object() || (got.is_null() && !fields.is_empty()) => {
            fields.iter().find_map(|(key, want)| mismatch(want, &got[key], &format!("{path}.{key}")))
        }
        (Value::Array(wants), Value::Array(gots)) if wants.len() == gots.len() => {
            (0..wants.len()).find_map(|index| mismatch(&wants[index], &gots[index], &format!("{path}[{index}]")))
        }
        _ => (want != got).then(|| format!("{path}: want {want}, got {got}")),
    }
}

/// A check that cannot fail would let every case pass.
#[test]
fn each_check_can_fail() {
    let input = "-- input.yaml --\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a} # kept\ndata: {k: 'on'}\n";
    let faults_of = |head: &str, files: &str| faults(&Case::parse("probe", &format!("{head}\n{input}{files}")));
    assert_eq!(faults_of("unchanged: true", ""), [""; 0]);
    for (head, files, fault) in [
        ("exit: 1", "", "want 1"),
        ("stderr: no such text", "", "stderr lacks"),
        ("args: --no-such-flag\nexit: 2\nhidden: no-such-flag", "", "stderr has"),
        ("contains: Secret", "", "stdout lacks"),
        ("lacks: ConfigMap", "", "stdout has"),
        ("", "-- expected.yaml --\nkind: ConfigMap\n", "differs from expected.yaml"),
        ("", "-- subset.yaml --\n{kind: ConfigMap, metadata: {name: a}, data: {k: on}}\n", "want true"),
        ("", "-- subset.yaml --\n{kind: ConfigMap, metadata: {name: a}, data: null}\n", "want null"),
        ("", "-- subset.yaml --\n{kind: ConfigMap, metadata: {name: b}}\n", "not in the output"),
        ("", "-- grants.txt --\n+ edge/gate list core pods\n", "grant does not hold"),
    ] {
        let faults = faults_of(head, files);
        assert!(faults.iter().any(|found| found.contains(fault)), "{fault:?} is not among {faults:?}");
    }

    let case = Case::parse("probe", &format!("unchanged: true\n{input}"));
    let faults = output_faults(&case, &case.input().replace(" # kept", ""));
    assert!(matches!(&faults[..], [bytes, comment] if bytes.contains("differs") && comment.ends_with("lost: # kept")));
    let beta = "apiVersion: extensions/v1beta1\nkind: Ingress\nmetadata: {name: a}\n\
                spec: {backend: {serviceName: a, servicePort: 80}}\n";
    assert!(second_run_fault(&case, &[], beta).is_some_and(|fault| fault.contains("changes the output")));
}

#[test]
fn the_second_reader_reads_as_kubectl_does() {
    let text = "a: [on, 'on', 0644, \"0644\", 1_000, 089, 1:30]\nb: {x: 1, <<: {x: 2, z: 3}, z: 4}\nc: 1\nc: 2\n";
    let expected = json!({"a": [true, "on", 420, "0644", 1000, 89, "1:30"], "b": {"x": 2, "z": 4}, "c": 2});
    assert_eq!(yaml::documents(text), [expected]);
    assert_eq!(yaml::comments("# one\na: 'b # c' # two\nd: | # three\n  # data\n"), ["# one", "# two", "# three"]);
}
