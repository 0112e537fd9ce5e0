//! What a kustomize tree requires of a run. tests/hosts/trees has the real kustomize judge the same trees.

use crate::support::case::Case;
use crate::support::report::{labels_fault, report_faults};
use crate::support::{self, command};

pub fn faults(case: &Case) -> Vec<String> {
    let folder = case.unpack();
    let run = |flags: &[&str]| {
        let mut lbfix = command::lbfix();
        command::run(
            lbfix
                .args(case.args())
                .args(flags)
                .args(["--fail-on", "never", "."])
                .current_dir(&folder),
            "",
        )
    };
    let preview = run(&["--diff", "--verbose"]);
    let mut faults = report_faults(case, &preview.stderr);
    faults.extend(labels_fault(case, &preview.stderr));
    let (expected, got) = (
        case.file("changes.diff").expect("a tree states its changes"),
        preview.output(),
    );
    if got != expected {
        faults.push(format!(
            "the changes differ from changes.diff:\n{}",
            support::diff(expected, &got)
        ));
    }
    run(&["--write"]).output();
    let again = run(&["--diff"]).output();
    faults.extend((!again.is_empty()).then(|| format!("a second run changes more:\n{again}")));
    faults
}
