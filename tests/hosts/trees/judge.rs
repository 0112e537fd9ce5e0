//! The promise for kustomize trees, judged by what the real kustomize builds before and after `--write`.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::case::Case;
use crate::support::object::{items, kind, text};
use crate::support::{command, yaml};
use crate::verdict::Verdict;

fn build(root: &Path, folder: &Path) -> Option<String> {
    let mut kustomize = Command::new(crate::tools().join("clients/bin/kustomize"));
    kustomize
        .args(["build", "--load-restrictor", "LoadRestrictionsNone"])
        .arg(root.join(folder));
    Some(command::run(&mut kustomize, ""))
        .filter(command::Run::is_ok)
        .map(|run| run.stdout)
}

/// Stands in for Argo CD, and for an old Flux, in the forms that the trees use.
fn wrapper(case: &Case, object: &Value) -> Option<Value> {
    let (path, settings) = match kind(object) {
        "Kustomization" => (object["spec"]["path"].as_str()?, &object["spec"]),
        "Application" => (
            object["spec"]["source"]["path"].as_str()?,
            &object["spec"]["source"]["kustomize"],
        ),
        _ => return None,
    };
    let path = path.trim_start_matches("./");
    let resources: Vec<String> = match case.file(&format!("{path}/kustomization.yaml")) {
        Some(_) => vec![format!("../{path}")],
        None => case
            .files
            .keys()
            .filter(|name| name.starts_with(path))
            .map(|name| format!("../{name}"))
            .collect(),
    };
    let image = |entry: &Value| {
        text(entry)
            .split_once(':')
            .map_or(entry.clone(), |(name, tag)| json!({"name": name, "newTag": tag}))
    };
    let as_text = |entry: &Value| json!({"target": entry["target"], "patch": entry["patch"].to_string()});
    Some(json!({
        "resources": resources,
        "patches": items(&settings["patches"]),
        "patchesJson6902": items(&settings["patchesJson6902"]).iter().map(as_text).collect::<Value>(),
        "images": items(&settings["images"]).iter().map(image).collect::<Value>(),
    }))
}

fn builds(case: &Case, root: &Path) -> BTreeMap<String, Option<String>> {
    let mut builds = BTreeMap::new();
    for (name, contents) in &case.files {
        if name.ends_with("kustomization.yaml") && !contents.contains("kind: Component") {
            // Nothing may be fetched.
            let built = (!contents.contains("://"))
                .then(|| build(root, Path::new(name).parent().unwrap()))
                .flatten();
            builds.insert(name.clone(), built);
        } else if contents.contains("fluxcd.io") || contents.contains("argoproj.io") {
            let object = yaml::documents(&std::fs::read_to_string(root.join(name)).unwrap()).remove(0);
            if kind(&object) == "Kustomization" && object["spec"]["patchesJson6902"].is_null() {
                builds.insert(name.clone(), super::flux::build(root, &object));
                continue;
            }
            let Some(wrapper) = wrapper(case, &object) else {
                continue;
            };
            let folder = tempfile::tempdir_in(root).unwrap();
            std::fs::write(folder.path().join("kustomization.yaml"), wrapper.to_string()).unwrap();
            builds.insert(name.clone(), build(root, folder.path()));
        }
    }
    builds
}

pub fn verdict(case: &Case, flags: &[&str]) -> Verdict {
    let folder = case.unpack();
    let before = builds(case, folder.path());
    let mut lbfix = command::lbfix();
    lbfix
        .args(case.args())
        .args(flags)
        .args(["--write", "--fail-on", "never", "."]);
    let run = command::run(
        lbfix
            .current_dir(&folder)
            .env("PATH", crate::tools().join("clients/bin")),
        "",
    );
    assert!(run.is_ok(), "{}: {}", case.name, run.stderr);
    let mut verdict = Verdict {
        report: run.stderr,
        ..Verdict::default()
    };
    for ((name, before), (_, after)) in before.into_iter().zip(builds(case, folder.path())) {
        if let Some(before) = before {
            verdict.add(&name, &before, after.as_deref(), &case.args());
        }
    }
    if !verdict.left.is_empty()
        && !["[kustomize-fix-left]", "error["]
            .iter()
            .any(|label| verdict.report.contains(label))
    {
        verdict
            .faults
            .push(format!("{:?} was left, and no finding says so", verdict.left));
    }
    verdict
}
