//! An earlier JSON report, whose changes and findings a check no longer reports.
//!
//! An entry is known by what it says and of which object, and never by a line or the position of an item. Each entry
//! of the baseline accounts for one of this run, so a second fault of the same kind is new.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::{Change, json};
use crate::model::{Fields, Finding, code};
use crate::patch::source::SourceFile;

/// By what they say, and then by their file: how many entries are not yet accounted for.
pub struct Baseline(HashMap<String, HashMap<Option<String>, usize>>);

impl Baseline {
    pub const HOW_TO_MAKE: &str =
        "make it with `lbfix --check --report FILE --report-format json` and the same paths and flags";

    /// An entry of a file that is gone may turn up in any other, as when the file was renamed.
    pub fn read(source: &SourceFile, is_there: impl Fn(&str) -> bool) -> Result<Self, Finding> {
        let refusal = |problem: String| {
            let finding = Finding::new(code::BAD_CONFIG, format!("the baseline {problem}"));
            finding.help(Self::HOW_TO_MAKE).in_file(&source.name)
        };
        let report: Value =
            serde_json::from_str(&source.text).map_err(|error| refusal(format!("is not JSON: {error}")))?;
        if report["version"] != json::VERSION || !report["findings"].is_array() || !report["changes"].is_array() {
            return Err(refusal("is no JSON report of lbfix".to_owned()));
        }
        let entries = report["findings"].items().iter().chain(report["changes"].items());
        let files: HashSet<&str> = entries.clone().map(file_of).collect();
        let present: HashSet<&str> = files.into_iter().filter(|file| is_there(file)).collect();
        let mut baseline = Self(HashMap::new());
        for entry in entries {
            let file = present.get(file_of(entry)).map(|&file| file.to_owned());
            for gist in gists(entry) {
                *baseline.0.entry(gist).or_default().entry(file.clone()).or_default() += 1;
            }
        }
        Ok(baseline)
    }

    /// Leaves only what is new, and returns how much it has taken out.
    pub fn sift(mut self, changes: &mut Vec<Change>, findings: &mut Vec<Finding>) -> usize {
        let before = changes.len() + findings.len();
        changes.retain(|change| !self.accounts_for(&json::change_without_diff(change)));
        findings.retain(|finding| !self.accounts_for(&json::finding(finding)));
        before - changes.len() - findings.len()
    }

    fn accounts_for(&mut self, entry: &Value) -> bool {
        let files = [Some(file_of(entry).to_owned()), None];
        let take = |gist: &String| {
            let Some(by_file) = self.0.get_mut(gist) else {
                return false;
            };
            let file = files
                .iter()
                .find(|file| by_file.get(file).is_some_and(|&left| left > 0));
            file.and_then(|file| by_file.get_mut(file))
                .map(|left| *left -= 1)
                .is_some()
        };
        let gists = gists(entry);
        !gists.is_empty() && gists.iter().all(take)
    }
}

fn file_of(entry: &Value) -> &str {
    entry["location"]["file"].text()
}

/// What a finding says for each of its builds, or a change for each of its reasons. The object's version may change,
/// as its migration is the likeliest edit of all.
fn gists(entry: &Value) -> Vec<String> {
    let object = ["kind", "namespace", "name"].map(|key| &entry["object"][key]);
    let gist = |what: Value| without_positions(&json!([object, what]).to_string());
    match entry.get("reasons") {
        Some(reasons) => {
            let of_reason = |reason: &Value| gist(json!([entry["action"], reason["overlay"], reason["why"]]));
            reasons.items().iter().map(of_reason).collect()
        }
        None => {
            let what = ["code", "severity", "field", "message"].map(|key| &entry[key]);
            let builds = entry["builds"].items();
            let builds = builds.iter().chain(builds.is_empty().then_some(&Value::Null));
            builds.map(|build| gist(json!([what, build]))).collect()
        }
    }
}

/// A message may name the line of a file, or an item of a list.
fn without_positions(text: &str) -> String {
    static POSITION: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(\.(?:ya?ml|json|tpl|gotmpl)|\bline)(?:[: ][0-9]+)(?::[0-9]+)?|\[[0-9]+\]").ok());
    POSITION
        .as_ref()
        .map_or(text.into(), |position| position.replace_all(text, "$1"))
        .into_owned()
}
