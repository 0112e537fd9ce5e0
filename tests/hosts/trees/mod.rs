//! `--write` on kustomize trees, with and without `--render`.

mod flux;
mod generate;
mod judge;

use rayon::prelude::*;

use crate::harness::samples::{NEW_INGRESS, OLD_INGRESS};
use crate::support;
use crate::support::case::Case;
use crate::verdict::Verdict;
use crate::with_tools;

#[test]
#[ignore = "needs the real kustomize: scripts/test-real"]
fn every_tree_keeps_the_promise() {
    let faults_of = |(case, flags): (&Case, &[&str])| {
        let Verdict {
            mut faults,
            left,
            builds,
            report,
            ..
        } = judge::verdict(case, flags);
        let allowed: Vec<&str> = case.values("may-leave").flat_map(str::split_whitespace).collect();
        faults.extend(
            left.iter()
                .filter(|kind| !allowed.contains(&kind.as_str()))
                .map(|kind| format!("{kind} was left")),
        );
        let is_followed = !report.contains("[kustomize-not-followed]");
        faults.extend((is_followed && builds == 0).then(|| "nothing builds".to_owned()));
        faults.extend((is_followed && report.contains("[kustomize-unproven]")).then_some(report));
        faults
            .into_iter()
            .map(|fault| format!("{} {flags:?}: {fault}", case.name))
            .collect::<Vec<_>>()
    };
    let cases = Case::trees();
    let runs: Vec<(&Case, &[&str])> = cases
        .iter()
        .flat_map(|case| [(case, &[][..]), (case, &["--render"])])
        .collect();
    support::assert_no_faults(&runs.into_par_iter().flat_map(faults_of).collect::<Vec<_>>());
}

/// Adds what it takes to repeat a generated tree to each of its faults.
fn with_seed(mut verdict: Verdict, seed: u64, tree: &str) -> Verdict {
    let kustomizations = tree.split("-- base/objects.yaml").next().unwrap();
    verdict
        .faults
        .iter_mut()
        .for_each(|fault| *fault = format!("seed {seed}: {fault}\n{kustomizations}"));
    verdict
}

/// Fails on any fault. Returns how many builds there are, need a fix, and are fully fixed.
fn totals_without_faults(verdicts: &[Verdict]) -> [usize; 3] {
    let sum = |count: fn(&Verdict) -> usize| verdicts.iter().map(count).sum::<usize>();
    let (builds, needed, fixed) = (sum(|one| one.builds), sum(|one| one.needed), sum(|one| one.fixed));
    support::note(&format!(
        "{} trees: {builds} builds, {needed} need a fix, {fixed} are fully fixed",
        verdicts.len()
    ));
    support::assert_no_faults(
        &verdicts
            .iter()
            .flat_map(|verdict| verdict.faults.clone())
            .collect::<Vec<_>>(),
    );
    [builds, needed, fixed]
}

/// `LBFIX_SEEDS` sets how many.
#[test]
#[ignore = "needs the real kustomize: scripts/test-real"]
fn generated_trees_keep_the_promise() {
    let judged = |seed| {
        let (case, text) = generate::tree(seed);
        with_seed(judge::verdict(&case, &[]), seed, &text)
    };
    let verdicts: Vec<Verdict> = (0..support::number_from_env("LBFIX_SEEDS", 60))
        .into_par_iter()
        .map(judged)
        .collect();
    let [builds, needed, fixed] = totals_without_faults(&verdicts);
    assert!(
        builds > verdicts.len() * 3 && fixed * 10 > needed * 9,
        "{builds} builds, {fixed} of {needed} fixed"
    );
}

#[test]
#[ignore = "needs the real kustomize: scripts/test-real"]
fn kubectl_stands_in_for_kustomize_and_a_fix_that_only_a_build_shows_wrong_is_dropped() {
    // lbfix does not read a generator's `files`, so only the build shows a host that v1 refuses.
    let kustomization = "\
resources: [ingress.yaml]
configMapGenerator: [{name: site, files: [host]}]
replacements:
- source: {kind: ConfigMap, fieldPath: data.host}
  targets: [{select: {kind: Ingress}, fieldPaths: [spec.rules.0.host]}]
";
    let sandbox = with_tools(
        "clients",
        &[
            ("odd/kustomization.yaml", kustomization),
            ("odd/ingress.yaml", OLD_INGRESS),
            ("odd/host", "Shop.Example.com"),
            ("plain/kustomization.yaml", "resources: [ingress.yaml]\n"),
            ("plain/ingress.yaml", OLD_INGRESS),
        ],
    );
    let script = "mkdir .bin; ln -s \"$(command -v kubectl)\" \"$(command -v lbfix)\" .bin; PATH=$PWD/.bin lbfix --write --render .";
    sandbox
        .run(script)
        .exits(0)
        .says("kustomize builds Ingress shop in odd otherwise")
        .never_says("unproven");
    assert_eq!(
        [sandbox.read("odd/ingress.yaml"), sandbox.read("plain/ingress.yaml")],
        [OLD_INGRESS, NEW_INGRESS]
    );
}

#[test]
#[ignore = "needs the real kustomize: scripts/test-real"]
fn a_flux_kustomization_that_is_itself_built_may_follow() {
    let case = Case::trees()
        .into_iter()
        .find(|case| case.name == "flux-patch-follows")
        .unwrap();
    let files: Vec<_> = case
        .files
        .iter()
        .map(|(name, text)| (name.as_str(), text.as_str()))
        .collect();
    let sandbox = with_tools("clients", &files);
    sandbox.write("prod/kustomization.yaml", "resources: [flux.yaml, ingress.yaml]\n");
    sandbox.write("prod/ingress.yaml", OLD_INGRESS);
    sandbox
        .run("lbfix --write --render --fail-on warning .")
        .exits(0)
        .says("3 changed");
}
