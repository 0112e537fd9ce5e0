//! The manual's commands that need a host program.

use crate::harness::explained::Example;
use crate::harness::pages;
use crate::with_tools;

#[test]
#[ignore = "needs kustomize, kubectl, kpt and Helm"]
fn commands_run() {
    let count: usize = pages::all()
        .iter()
        .map(|page| page.run(&with_tools("clients", &[]), true))
        .sum();
    assert!(count > 0);
}

#[test]
#[ignore = "needs kustomize and Helm"]
fn each_code_is_in_its_example_before_the_mend_and_not_after() {
    let examples = Example::all(true);
    assert!(!examples.is_empty());
    examples
        .iter()
        .for_each(|example| example.check(|| with_tools("clients", &[])));
}
