//! What must hold between the trace, the checks and `--against`, on the input of every case.

use std::fs;

use rayon::prelude::*;
use regex::Regex;
use serde_json::Value;

use crate::support::case::Case;
use crate::support::object::{items, text};
use crate::support::{self, command};

/// A guard is meant to stop a request, a client may use another port, and a rewrite is empty for one path.
const ON_PURPOSE_OR_IN_PART: [&str; 3] = ["refuses", "it has no port", "rewrites the path to nothing"];

fn json(args: &[&str], input: &str) -> Value {
    let run = command::run(command::lbfix().args(args).arg("--report-format=json"), input);
    serde_json::from_str(&run.stdout)
        .or_else(|_| serde_json::from_str(&run.stderr))
        .unwrap()
}

/// The page has the way of a request for each rule.
pub fn what_stops_a_rule_is_a_finding() {
    let stop = Regex::new(r#"(?s)<li class="breaks">.*?<li class="end stops">.*?</li>"#).unwrap();
    let code = Regex::new(r#"<span class="finding \w+"><b>([a-z-]+)</b>"#).unwrap();
    let mut inputs: Vec<(String, String)> = Vec::new();
    for case in Case::every().iter().chain(&Case::traces()) {
        let streams = case.files.iter().filter(|(name, _)| name.ends_with(".yaml"));
        inputs.extend(streams.map(|(name, text)| (format!("{} {name}", case.name), text.clone())));
    }
    inputs.retain(|(_, input)| {
        ["kind: Ingress", "Route\n", "VirtualService"]
            .iter()
            .any(|word| input.contains(word))
    });
    let of_input = |(name, input): &(String, String)| -> Vec<Option<String>> {
        let page = command::run(command::lbfix().args(["--routes", "--report-format=html"]), input).stdout;
        let fault = |stop: regex::Match| {
            let report = json(&["--check"], input);
            let is_found = |code: &str| items(&report["findings"]).iter().any(|one| one["code"] == code);
            let is_told = match code.captures_iter(stop.as_str()).last() {
                Some(last) => is_found(&last[1]),
                None => {
                    ON_PURPOSE_OR_IN_PART.iter().any(|words| stop.as_str().contains(words))
                        || items(&report["findings"])
                            .iter()
                            .any(|one| text(&one["code"]).starts_with("traffic-"))
                }
            };
            (!is_told).then(|| format!("{name}: no finding tells of {}", stop.as_str()))
        };
        stop.find_iter(&page).map(fault).collect()
    };
    let stops: Vec<Option<String>> = inputs.par_iter().flat_map(of_input).collect();
    assert!(stops.len() > 30, "only {} rules stop", stops.len());
    support::assert_no_faults(&stops.into_iter().flatten().collect::<Vec<_>>());
}

/// The conversion's own check shares the tables with `--against`, and not the way in which they are compared.
pub fn no_conversion_loses_a_guard() {
    let mut cases = Case::every();
    cases.retain(|case| {
        let args = case.value("args").unwrap_or_default();
        let accepts_a_loss = args.contains(".drop=") || case.findings().iter().any(|one| one.contains("balancer"));
        case.exit() == 0 && args.contains("gateway-api.className") && !args.contains("--check") && !accepts_a_loss
    });
    assert!(cases.len() > 50, "only {} cases convert", cases.len());
    let of_case = |case: &Case| -> Vec<String> {
        let args = [case.args(), vec!["--set=gateway-api.keepIngress=false".to_owned()]].concat();
        let folder = tempfile::tempdir().unwrap();
        let [old, new] = ["old.yaml", "new.yaml"].map(|name| folder.path().join(name).display().to_string());
        fs::write(&old, case.input()).unwrap();
        fs::write(&new, case.run(&args, case.input()).output()).unwrap();
        let report = json(&["--routes", "--against", &old, &new], "");
        let lost = items(&report["changes"])
            .iter()
            .filter(|change| change["kind"] == "loses-guard");
        lost.map(|change| format!("{}: {change}", case.name)).collect()
    };
    support::assert_no_faults(&cases.par_iter().flat_map(of_case).collect::<Vec<_>>());
}
