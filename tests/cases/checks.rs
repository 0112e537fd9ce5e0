//! What a case requires of a run. testdata/cases/README.md describes each check.

use serde_json::{Value, json};

use crate::support::case::Case;
use crate::support::object::{self, kind, label};
use crate::support::report::{labels_fault, report_faults};
use crate::support::{self, grants, yaml};

pub fn faults(case: &Case) -> Vec<String> {
    let mut args = case.args();
    let mut run = case.run(&args, case.input());
    if run.code != Some(case.exit()) {
        return vec![format!("exit {:?}, want {}:\n{}", run.code, case.exit(), run.stderr)];
    }
    let mut faults = report_faults(case, &run.stderr);
    faults.extend(findings_fault(case));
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

fn findings_fault(case: &Case) -> Option<String> {
    let mut args = case.args();
    args.extend(["--report-format", "text", "--verbose"].map(String::from));
    labels_fault(case, &case.run(&args, case.input()).stderr)
}

pub fn output_faults(case: &Case, output: &str) -> Vec<String> {
    let mut faults = Vec::new();
    faults.extend(
        case.values("contains")
            .filter(|t| !output.contains(t))
            .map(|t| format!("stdout lacks {t:?}")),
    );
    faults.extend(
        case.values("lacks")
            .filter(|t| output.contains(t))
            .map(|t| format!("stdout has {t:?}")),
    );
    if case.value("unchanged").is_some() && output != case.input() {
        faults.push(format!(
            "stdout differs from the input:\n{}",
            support::diff(case.input(), output)
        ));
    }
    if let Some(expected) = case.file("output.yaml").filter(|expected| *expected != output) {
        faults.push(format!(
            "stdout differs from output.yaml:\n{}",
            support::diff(expected, output)
        ));
    }
    if let Err(error) = yaml::try_documents(output) {
        faults.push(format!("stdout is not YAML: {error}"));
        return faults;
    }

    let (got, objects) = (data(output), object::parse(output));
    if let Some(expected) = case.file("expected.yaml").map(data).filter(|expected| *expected != got) {
        faults.push(format!(
            "stdout differs from expected.yaml:\n{}",
            object::diff(&expected, &got)
        ));
    }
    let subsets = yaml::documents(case.file("subset.yaml").unwrap_or_default());
    faults.extend(subsets.iter().filter_map(|subset| subset_fault(subset, &objects)));
    let grants = grants::parse(case.file("grants.txt").unwrap_or_default());
    let broken = grants
        .iter()
        .filter(|grant| grant.is_allowed_by(&objects) != grant.must_allow);
    faults.extend(broken.map(|grant| format!("grant does not hold: {}", grant.line)));
    if case.value("comments") != Some("may-drop") {
        let lost = yaml::comments(case.input())
            .into_iter()
            .filter(|comment| !output.contains(comment));
        faults.extend(lost.map(|comment| format!("comment lost: {comment}")));
    }
    faults
}

pub fn second_run_fault(case: &Case, args: &[String], output: &str) -> Option<String> {
    let again = case.run(args, output);
    if !again.is_ok() {
        return Some(format!("a second run exits {:?}:\n{}", again.code, again.stderr));
    }
    let is_same = if is_resource_list(output) {
        data(&again.stdout) == data(output)
    } else {
        again.stdout == output
    };
    (!is_same).then(|| {
        format!(
            "a second run changes the output:\n{}",
            support::diff(output, &again.stdout)
        )
    })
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
    let mismatches = namesakes
        .map(|object| mismatch(subset, object, &label(subset)))
        .collect::<Option<Vec<_>>>()?;
    mismatches
        .into_iter()
        .next()
        .or_else(|| Some(format!("{} is not in the output", label(subset))))
}

/// Where `want` is not a subset of `got`. A null in `want` asks for the field to be absent.
fn mismatch(want: &Value, got: &Value, path: &str) -> Option<String> {
    match (want, got) {
        (Value::Object(fields), _) if got.is_object() || (got.is_null() && !fields.is_empty()) => fields
            .iter()
            .find_map(|(key, want)| mismatch(want, &got[key], &format!("{path}.{key}"))),
        (Value::Array(wants), Value::Array(gots)) if wants.len() == gots.len() => {
            (0..wants.len()).find_map(|index| mismatch(&wants[index], &gots[index], &format!("{path}[{index}]")))
        }
        _ => (want != got).then(|| format!("{path}: want {want}, got {got}")),
    }
}
