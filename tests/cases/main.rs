//! Runs the binary on the cases in testdata/cases, trees, charts, clusters and traces, each as a test of its own.

mod charts;
mod checks;
mod clusters;
mod lists;
mod own;
#[path = "../support/mod.rs"]
mod support;
mod traces;
mod traffic;
mod trees;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use support::case::Case;

const OWN_TESTS: [(&str, fn()); 7] = [
    (
        "what_stops_a_rule_is_a_finding",
        traffic::what_stops_a_rule_is_a_finding,
    ),
    ("no_conversion_loses_a_guard", traffic::no_conversion_loses_a_guard),
    (
        "traces_give_the_answers_of_nginx",
        traces::traces_give_the_answers_of_nginx,
    ),
    (
        "lists_change_as_streams_do",
        lists::the_items_of_a_list_change_as_the_documents_of_a_stream_do,
    ),
    ("every_finding_code_has_a_case", own::every_finding_code_has_a_case),
    ("each_check_can_fail", own::each_check_can_fail),
    (
        "the_second_reader_reads_as_kubectl_does",
        own::the_second_reader_reads_as_kubectl_does,
    ),
];

fn main() -> ExitCode {
    if let Some(code) = charts::act_as_helm() {
        return code;
    }
    let mut trials = Vec::new();
    let mut add = |name: String, case: Case, faults: fn(&Case) -> Vec<String>| {
        trials.push(Trial::test(name, move || {
            let faults = faults(&case);
            if faults.is_empty() {
                Ok(())
            } else {
                Err(faults.join("\n").into())
            }
        }));
    };
    Case::all()
        .into_iter()
        .for_each(|case| add(case.name.clone(), case, checks::faults));
    Case::trees()
        .into_iter()
        .for_each(|case| add(format!("trees/{}", case.name), case, trees::faults));
    Case::charts()
        .into_iter()
        .for_each(|case| add(format!("charts/{}", case.name), case, charts::faults));
    Case::clusters()
        .into_iter()
        .for_each(|case| add(format!("clusters/{}", case.name), case, clusters::faults));
    Case::traces()
        .into_iter()
        .for_each(|case| add(format!("traces/{}", case.name), case, traces::faults));
    for (name, test) in OWN_TESTS {
        trials.push(Trial::test(name, move || {
            test();
            Ok(())
        }));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
