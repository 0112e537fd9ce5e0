//! As Helm 3's post-renderer, and as Helm 4's plugin from packaging/helm.

use crate::harness::samples::*;
use crate::harness::{Sandbox, documents, pages};
use crate::{tools, with_tools};

const TEMPLATE: &str = "helm template edge chart -n edge --post-renderer lbfix";

/// The same chart under Helm 3 and Helm 4.
fn charts(templates: &[(&str, &str)]) -> [Sandbox; 2] {
    let sandboxes = ["helm3", "clients"].map(|set| {
        let sandbox = with_tools(
            set,
            &[("chart/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n")],
        );
        templates
            .iter()
            .for_each(|(name, text)| sandbox.write(format!("chart/templates/{name}"), text));
        sandbox
    });
    sandboxes[0].run("helm version --short").prints("v3.");
    sandboxes[1]
        .run("helm version --short; helm plugin install \"$REPOSITORY/packaging/helm\"")
        .exits(0)
        .prints("v4.");
    sandboxes
}

#[test]
#[ignore = "needs Helm 3 and 4"]
fn a_chart_is_repaired_and_keeps_its_hooks_and_comments() {
    let hook =
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: setup\n  annotations:\n    helm.sh/hook: pre-install\n";
    let templated = OLD_INGRESS.replace("name: shop", "name: {{ .Chart.Name }}");
    for sandbox in charts(&[
        ("shop.yaml", &templated),
        ("hook.yaml", hook),
        ("none.yaml", "# switched off\n"),
    ]) {
        let run = sandbox.run(TEMPLATE).exits(0).prints("name: web # the storefront");
        assert_eq!(run.object("Ingress", "shop"), documents(NEW_INGRESS)[0]);
        assert_eq!(run.object("ConfigMap", "setup"), documents(hook)[0]);
    }
}

#[test]
#[ignore = "needs Helm 3 and 4"]
fn arguments_reach_lbfix() {
    for sandbox in charts(&[("edge.yaml", &stream(&[DEPLOYMENT, AUTOSCALER]))]) {
        let run = sandbox.run(&format!(
            "{TEMPLATE} --post-renderer-args=--set=daemonset.target.name=edge"
        ));
        run.exits(0)
            .prints("kind: DaemonSet")
            .never_prints("HorizontalPodAutoscaler");
    }
}

#[test]
#[ignore = "needs helmfile, with Helm 3 and 4"]
fn helmfile_passes_the_post_renderer_and_its_arguments_on() {
    for sandbox in charts(&[("shop.yaml", OLD_INGRESS)]) {
        sandbox.write("helmfile.yaml", pages::named("docs/plugins.md").file("helmfile.yaml"));
        assert_eq!(
            sandbox.run("helmfile template").exits(0).object("Ingress", "shop"),
            documents(NEW_INGRESS)[0]
        );
        assert!(sandbox.read("lbfix.txt").contains("changed: Ingress"));

        sandbox.write(
            "chart/templates/shop.yaml",
            "apiVersion: policy/v1beta1\nkind: PodSecurityPolicy\nmetadata: {name: a}\n",
        );
        sandbox.run("helmfile template").exits(1).never_prints("kind:");
        assert!(sandbox.read("lbfix.txt").contains("error["));
    }
}

/// Helm does not pass the release's namespace; only the binding's subject has it.
#[test]
#[ignore = "needs Helm 3 and 4"]
fn a_controller_without_a_namespace_gains_its_access_and_its_class() {
    let controller = CONTROLLER.replacen("  namespace: edge\n", "", 2);
    let templates = [
        ("gate.yaml", controller.as_str()),
        ("role.yaml", ROLE),
        ("shop.yaml", &ingress_of_class_nginx()),
    ];
    for sandbox in charts(&templates) {
        let run = sandbox
            .run(TEMPLATE)
            .exits(0)
            .prints("endpointslices")
            .prints("kind: IngressClass");
        run.never_prints("generated-by-postrender")
            .never_prints("postrender-filename");
    }
}

#[test]
#[ignore = "needs Helm 3 and 4"]
fn the_report_file_tells_what_helm_hides() {
    let command = format!("{TEMPLATE} --post-renderer-args=--report=report.txt");
    for sandbox in charts(&[("shop.yaml", OLD_INGRESS)]) {
        sandbox.run(&command).exits(0).never_says("changed");
        sandbox
            .run("cat report.txt")
            .prints("changed: Ingress")
            .prints("shop/templates/shop.yaml");

        sandbox.run(&format!("{command} --post-renderer-args=--wirte")).fails(1);
        sandbox.run("cat report.txt").prints("--wirte");

        sandbox.write("chart/templates/psp.yaml", REMOVED_API);
        sandbox.run(&command).fails(1);
        sandbox
            .run("cat report.txt")
            .prints("error[api-removed]")
            .prints("shop/templates/psp.yaml")
            .prints("help: ");
    }
}

#[test]
#[ignore = "needs Helm 3 and 4"]
fn check_lets_a_sound_chart_through() {
    for sandbox in charts(&[("shop.yaml", NEW_INGRESS)]) {
        let run = sandbox
            .run(&format!("{TEMPLATE} --post-renderer-args=--check"))
            .exits(0);
        assert_eq!(documents(&run.text()), documents(NEW_INGRESS));
    }
}

#[test]
#[ignore = "needs Helm 3 and 4"]
fn a_chart_that_renders_nothing_passes() {
    for sandbox in charts(&[("shop.yaml", "{{ if false }}kind: Ingress{{ end }}")]) {
        sandbox.run(TEMPLATE).exits(0).never_prints("kind");
    }
}

/// Runs the manual's recipe. The server has no beta Ingress, so the stored manifest is made old after the install.
#[test]
#[ignore = "needs Helm 3 and 4, jq and an API server"]
fn a_release_with_a_removed_api_can_be_upgraded_as_the_manual_says() {
    let page = pages::all()
        .into_iter()
        .find(|page| page.name == "docs/plugins.md")
        .unwrap();
    let recipe = page
        .blocks()
        .into_iter()
        .find(|block| block.text.contains("owner=helm"))
        .unwrap()
        .text;
    for sandbox in charts(&[("shop.yaml", OLD_INGRESS)]) {
        let script = format!(
            r#"export LBFIX_TOOLS={tools:?} KUBECONFIG PATH=$PATH:{tools:?}/clients/bin
            trap '"$REPOSITORY/scripts/kube-sandbox" stop cluster' EXIT
            KUBECONFIG=$("$REPOSITORY/scripts/kube-sandbox" start cluster)
            helm install shop chart -n shop --create-namespace --post-renderer lbfix
            kubectl get secret -n shop sh.helm.release.v1.shop.v1 -o jsonpath='{{.data.release}}' |
                base64 -d | base64 -d | gunzip | jq --rawfile old chart/templates/shop.yaml '.manifest = $old' |
                gzip | base64 -w0 | jq -R '{{stringData: {{release: .}}}}' > old.json
            kubectl patch secret -n shop sh.helm.release.v1.shop.v1 --patch-file old.json
            helm upgrade shop chart -n shop --post-renderer lbfix || true
            {recipe}"#,
            tools = tools()
        );
        sandbox
            .run(&script)
            .exits(0)
            .says("current release manifest")
            .prints("has been upgraded");
    }
}
