//! What a repository requires of a run with no `--render`. scripts/cluster-compare has the real deployers judge the same.

use crate::support::case::Case;
use crate::support::report::labels_fault;
use crate::support::{self, command};

pub fn faults(case: &Case) -> Vec<String> {
    let folder = case.unpack();
    // So that the repository has a root.
    std::fs::create_dir(folder.path().join(".git")).unwrap();
    _ = std::fs::remove_dir_all(folder.path().join("remote"));
    let run = |flag: &str| {
        let mut lbfix = command::lbfix();
        lbfix
            .args(case.args())
            .args(["--only", "gateway-api", "--fail-on", "never", flag]);
        let paths = case.value("paths").unwrap_or(".").split_whitespace();
        command::run(lbfix.args(paths).current_dir(&folder), "")
    };
    let expected = case.file("hosts.txt").expect("the case states its hosts");
    let table = run("--routes").output();
    let mut faults = Vec::from_iter(
        (table.trim_end() != expected.trim_end())
            .then(|| format!("hosts.txt differs:\n{}", support::diff(expected, &table))),
    );
    let report = run("--write");
    assert!(report.is_ok(), "{}", report.stderr);
    // The notes of a conversion have cases of their own.
    let lines = report.stderr.lines().filter(|line| !line.starts_with("note[route-"));
    faults.extend(labels_fault(case, &lines.collect::<Vec<_>>().join("\n")));
    let again = run("--diff").output();
    faults.extend((!again.is_empty()).then(|| format!("a second run changes more:\n{again}")));
    faults
}
