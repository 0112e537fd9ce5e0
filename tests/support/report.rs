//! What a case requires of a text report.

use super::case::Case;
use super::command::Run;

/// For a run with `--diff --verbose` on a tree or a chart.
pub fn preview_faults(case: &Case, preview: Run) -> Vec<String> {
    let mut faults = report_faults(case, &preview.stderr);
    faults.extend(labels_fault(case, &preview.stderr));
    let expected = case.file("changes.diff").expect("the case states its changes");
    let got = preview.output();
    faults.extend((got != expected).then(|| format!("changes.diff differs:\n{}", super::diff(expected, &got))));
    faults
}

pub fn report_faults(case: &Case, report: &str) -> Vec<String> {
    let missing = case
        .values("stderr")
        .filter(|text| !report.to_lowercase().contains(&text.to_lowercase()));
    let shown = case.values("hidden").filter(|text| report.contains(text));
    missing
        .map(|text| format!("stderr lacks {text:?}"))
        .chain(shown.map(|text| format!("stderr has {text:?}")))
        .collect()
}

pub fn labels_fault(case: &Case, report: &str) -> Option<String> {
    let is_finding = |label: &&str| {
        ["error[", "warning[", "note["]
            .iter()
            .any(|start| label.starts_with(start))
    };
    let mut got: Vec<&str> = report
        .lines()
        .filter_map(|line| line.split(": ").next())
        .filter(is_finding)
        .collect();
    got.sort_unstable();
    let want = case.findings();
    (got != want).then(|| format!("the findings are {got:?}, want {want:?}:\n{report}"))
}
