//! Runs the example that `--explain CODE` prints. docs/findings.md describes their form.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

use super::{Run, Sandbox};

/// The overlays and the finding codes of `--list`.
pub fn listed() -> [Vec<String>; 2] {
    let list = Sandbox::new().run("lbfix --list").exits(0).text();
    let (overlays, codes) = list.split_once("Finding codes").unwrap();
    let name = Regex::new(r"(?m)^  [* ] (\S+)").unwrap();
    [overlays, codes].map(|part| name.captures_iter(part).map(|found| found[1].to_owned()).collect())
}

pub struct Example {
    code: String,
    severity: String,
    diff: String,
}

impl Example {
    /// Those that need Helm or kustomize, or else those that need neither.
    pub fn all(with_hosts: bool) -> Vec<Self> {
        let form = Regex::new(r"(?s)^# \S+ \((\w+)\)\n\n.+\n\nMend: .+\n```diff\n(.+)```\n$").unwrap();
        let sandbox = Sandbox::new();
        let example = |code: String| {
            let text = sandbox.run(&format!("lbfix --explain {code}")).exits(0).text();
            let parts = form
                .captures(&text)
                .unwrap_or_else(|| panic!("{code} lacks its reason, mend or example"));
            Self {
                severity: parts[1].to_owned(),
                diff: parts[2].to_owned(),
                code,
            }
        };
        let [_, codes] = listed();
        codes
            .into_iter()
            .map(example)
            .filter(|example| example.diff.contains("--render") == with_hosts)
            .collect()
    }

    /// The mend must end the finding, and bring no other warning or error.
    pub fn check(&self, sandbox: impl Fn() -> Sandbox) {
        let label = format!("{}[{}]", self.severity, self.code);
        let before = self.run(&sandbox(), "+").says(&label);
        let after = self
            .run(&sandbox(), "-")
            .exits(0)
            .never_says(&format!("[{}]", self.code));
        assert!(
            faults(&after).is_subset(&faults(&before)),
            "the mend of {} brings a new fault:\n{after}",
            self.code
        );
    }

    /// One side of the diff, which is without the lines that have this mark.
    fn run(&self, sandbox: &Sandbox, other_mark: &str) -> Run {
        let mut script = format!("# {}\n", self.code);
        let mut files = BTreeMap::<&str, String>::new();
        let mut path = None;
        for line in self.diff.lines().filter(|line| !line.starts_with(other_mark)) {
            let line = line.get(1..).unwrap_or_default();
            if let Some(command) = line.strip_prefix("$ ") {
                script += &format!("{command}\n");
            } else if let Some(next) = line.strip_prefix("# file: ") {
                path = Some(next);
            } else {
                *files.entry(path.expect("an example starts with a file")).or_default() += &format!("{line}\n");
            }
        }
        files.iter().for_each(|(path, text)| sandbox.write(path, text));
        sandbox.run(&script)
    }
}

fn faults(run: &Run) -> BTreeSet<&str> {
    let labels = run.stderr.lines().filter_map(|line| Some(line.split_once("]: ")?.0));
    labels
        .filter(|label| label.starts_with("warning[") || label.starts_with("error["))
        .collect()
}
