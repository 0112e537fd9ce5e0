//! What a kustomize tree requires of a run. tests/hosts/trees has the real kustomize judge the same trees.

use crate::support::case::Case;
use crate::support::command;
use crate::support::report::preview_faults;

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
    let mut faults = preview_faults(case, run(&["--diff", "--verbose"]));
    run(&["--write"]).output();
    let again = run(&["--diff"]).output();
    faults.extend((!again.is_empty()).then(|| format!("a second run changes more:\n{again}")));
    faults
}
