//! The recipes of docs/gitops.md that no shell block runs. Neither Argo CD nor GitHub takes part.

use serde_json::Value;

use crate::harness::samples::{NEW_INGRESS, OLD_INGRESS};
use crate::harness::{Run, documents, pages};
use crate::with_tools;

const WORKFLOW: &str = ".github/workflows/lbfix.yaml";

fn recipe(path: &str) -> String {
    pages::named("docs/gitops.md").file(path)
}

#[test]
#[ignore = "needs kustomize"]
fn the_argo_cd_plugin_prints_repaired_manifests_or_fails() {
    let generate = &documents(&recipe("argocd/plugin.yaml"))[0]["spec"]["generate"];
    let list = |key: &str| {
        generate[key]
            .as_array()
            .unwrap()
            .iter()
            .map(|word| word.as_str().unwrap())
    };
    let words: Vec<&str> = list("command").chain(list("args")).collect();
    let files = [
        ("ingress.yaml", OLD_INGRESS),
        ("kustomization.yaml", "resources: [ingress.yaml]\n"),
    ];
    let sandbox = with_tools("clients", &files);
    let run = |namespace: &str| {
        let mut command = sandbox.command(words[0]);
        command
            .args(&words[1..])
            .env("KUBE_VERSION", "1.33.4")
            .env("ARGOCD_APP_NAMESPACE", namespace);
        Run::of(&mut command, "the plugin")
    };
    for namespace in ["shop", ""] {
        assert_eq!(documents(&run(namespace).exits(0).text()), documents(NEW_INGRESS));
    }
    sandbox.write("kustomization.yaml", "resources: [missing.yaml]\n");
    run("shop").fails(1).says("missing.yaml");
}

#[test]
#[ignore = "needs actionlint"]
fn the_workflow_fails_with_both_reports_until_the_fix_is_in() {
    let workflow = recipe(WORKFLOW);
    let sandbox = with_tools("linters", &[(WORKFLOW, &workflow), ("k8s/ingress.yaml", OLD_INGRESS)]);
    sandbox.run(&format!("actionlint {WORKFLOW}")).exits(0);

    let steps = documents(&workflow)[0]["jobs"]["check"]["steps"]
        .as_array()
        .unwrap()
        .clone();
    let scripts = steps
        .iter()
        .filter_map(|step| step["run"].as_str())
        .filter(|script| script.starts_with("lbfix "));
    let run_steps = |code: i32| {
        sandbox.write("../summary", "");
        for script in scripts.clone() {
            sandbox
                .run(&format!("GITHUB_STEP_SUMMARY=../summary\n{script}"))
                .exits(code);
        }
        let uploaded = steps.last().unwrap()["with"]["sarif_file"].as_str().unwrap();
        let sarif: Value = serde_json::from_str(&sandbox.read(uploaded)).unwrap();
        (
            sandbox.read("../summary"),
            sarif["runs"][0]["results"].as_array().unwrap().clone(),
        )
    };
    let (summary, results) = run_steps(1);
    assert!(summary.contains("+apiVersion: networking.k8s.io/v1\n"), "{summary}");
    assert_eq!(
        results[0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "k8s/ingress.yaml"
    );

    sandbox.run("lbfix --write .").exits(0);
    let (summary, results) = run_steps(0);
    assert!(
        summary.contains("nothing to change") && results.is_empty(),
        "{summary}{results:?}"
    );
}

#[test]
#[ignore = "needs actionlint"]
fn the_traffic_workflow_fails_with_a_comment_if_traffic_changes() {
    const TRAFFIC: &str = ".github/workflows/traffic.yaml";
    let workflow = recipe(TRAFFIC);
    let [old, new] = ["old", "new"].map(|name| pages::named(&format!("examples/pull-request/{name}.yaml")).text);
    let sandbox = with_tools(
        "linters",
        &[
            (TRAFFIC, &workflow),
            ("old/k8s/app.yaml", &old),
            ("new/k8s/app.yaml", &new),
        ],
    );
    sandbox.run(&format!("actionlint {TRAFFIC}")).exits(0);

    let steps = &documents(&workflow)[0]["jobs"]["compare"]["steps"];
    let [compare, summarise] = [3, 4].map(|index| steps[index]["run"].as_str().unwrap());
    for (manifests, code, words) in [(&new, 1, "**loses a guard**"), (&old, 0, "No change to traffic")] {
        sandbox.write("new/k8s/app.yaml", manifests);
        sandbox.run(compare).exits(code);
        sandbox
            .run(&format!("GITHUB_STEP_SUMMARY=summary{code}\n{summarise}"))
            .exits(0);
        assert!(sandbox.read(&format!("summary{code}")).contains(words));
    }
}
