//! lbfix's model of Flux, judged by `flux build` on generated trees.

use std::path::Path;
use std::process::Command;

use rayon::prelude::*;
use serde_json::{Value, json};

use super::{generate, judge, totals_without_faults, with_seed};
use crate::support::object::items;
use crate::support::{self, command, yaml};

/// What Flux applies for the Kustomization, whose path counts from `root`.
pub fn build(root: &Path, object: &Value) -> Option<String> {
    let mut object = object.clone();
    object["apiVersion"] = "kustomize.toolkit.fluxcd.io/v1".into();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, object.to_string()).unwrap();
    let mut flux = Command::new(crate::tools().join("clients/bin/flux"));
    flux.args([
        "build",
        "kustomization",
        "--dry-run",
        object["metadata"]["name"].as_str()?,
    ])
    .args(["-n", object["metadata"]["namespace"].as_str().unwrap_or("flux-system")])
    .arg("--path")
    .arg(root.join(object["spec"]["path"].as_str()?))
    .arg("--kustomization-file")
    .arg(file.path());
    let built = Some(command::run(&mut flux, "")).filter(command::Run::is_ok)?;
    Some(yaml::documents(&built.stdout).into_iter().map(without_owner).collect())
}

/// Flux marks all that it applies as its own. lbfix does not model that, so a beta workload that has no labels but
/// these still gets those of its pods.
fn without_owner(mut object: Value) -> String {
    let metadata = object["metadata"].as_object_mut().unwrap();
    let labels = metadata["labels"].as_object_mut().unwrap();
    labels.retain(|key, _| !key.starts_with("kustomize.toolkit.fluxcd.io/"));
    if labels.is_empty() {
        metadata.remove("labels");
    }
    format!("---\n{}", serde_yaml::to_string(&object).unwrap())
}

/// The hosts of the first cluster, without the places where they are written.
fn hosts(lbfix: &mut Command, input: &str) -> Value {
    let listed = command::run(
        lbfix.args(["--routes", "--report-format", "json", "--fail-on", "never"]),
        input,
    )
    .output();
    let listed: Value = serde_json::from_str(&listed).unwrap();
    let path = |path: &Value| json!([path["path"], path["backends"], path["guards"]]);
    let host = |host: &Value| {
        json!([
            host["host"],
            host["class"],
            items(&host["paths"]).iter().map(path).collect::<Value>()
        ])
    };
    items(&listed["clusters"][0]["hosts"]).iter().map(host).collect()
}

/// `LBFIX_SEEDS` sets how many.
#[test]
#[ignore = "needs the real flux: scripts/test-real"]
fn generated_deployments_are_read_and_fixed_as_flux_builds_them() {
    let judged = |seed| {
        let (case, text) = generate::deployed_tree(seed);
        let folder = case.unpack();
        let object = yaml::documents(case.file(generate::DEPLOYER).unwrap()).remove(0);
        let wanted = hosts(&mut command::lbfix(), &build(folder.path(), &object)?);
        let got = hosts(command::lbfix().arg(".").current_dir(&folder), "");
        let mut verdict = judge::verdict(&case, &[]);
        verdict
            .faults
            .extend((got != wanted).then(|| format!("the hosts are {got}, and Flux gives {wanted}")));
        Some(with_seed(verdict, seed, &text))
    };
    let count = support::number_from_env("LBFIX_SEEDS", 60);
    let verdicts: Vec<_> = (0..count).into_par_iter().filter_map(judged).collect();
    let [_, needed, fixed] = totals_without_faults(&verdicts);
    assert!(
        verdicts.len() as u64 * 3 > count * 2 && fixed * 10 > needed * 8,
        "{fixed} of {needed} fixed"
    );
}
