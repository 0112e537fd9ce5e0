//! What docs/releases.md promises beyond one run, judged by the real Helm.

use crate::harness::Sandbox;
use crate::support::case::Case;
use crate::{support, with_tools};

const MOVE: &str =
    "lbfix --write --render --set gateway-api.className=eg --set gateway-api.implementation=envoy-gateway";
const ALLOWLIST: &str = "nginx.ingress.kubernetes.io/allowlist-source-range";

/// Helm's own scaffold with these values, after a move.
fn moved_scaffold(values: &str) -> Sandbox {
    let sandbox = with_tools("clients", &[]);
    sandbox.run("git init -q; helm create shop").exits(0);
    sandbox.write("shop/values-prod.yaml", values);
    sandbox.run(&format!("{MOVE} .")).exits(0);
    sandbox
}

fn values(hosts: &[&str], annotations: &str) -> String {
    let host = |name: &&str| format!("  - {{host: {name}, paths: [{{path: /, pathType: Prefix}}]}}\n");
    let hosts: String = hosts.iter().map(host).collect();
    format!("ingress:\n  enabled: true\n  className: nginx\n  annotations: {{{annotations}}}\n  hosts:\n{hosts}")
}

const RENDER: &str = "helm template any shop -n web -f shop/values-prod.yaml -f more.yaml";

#[test]
#[ignore = "needs Helm"]
fn a_host_that_is_added_later_gets_its_route_under_the_same_guard() {
    let guard = format!("{ALLOWLIST}: 10.0.0.0/8");
    let sandbox = moved_scaffold(&values(&["a.example.com"], &guard));
    sandbox.write("more.yaml", values(&["a.example.com", "b.example.com"], &guard));
    let render = sandbox.run(RENDER).exits(0);
    let name = "any-shop-b.example.com";
    let (route, policy) = (render.object("HTTPRoute", name), render.object("SecurityPolicy", name));
    assert_eq!(route["spec"]["rules"][0]["backendRefs"][0]["name"], "any-shop");
    assert_eq!(
        route["spec"]["parentRefs"][0]["name"],
        render.object("Gateway", "any-gateway")["metadata"]["name"]
    );
    assert_eq!(policy["spec"]["targetRefs"][0]["name"], name);
    assert_eq!(policy["spec"]["authorization"]["defaultAction"], "Deny");

    sandbox.write("more.yaml", "ingress: {enabled: false}");
    sandbox.run(RENDER).exits(0).never_prints("kind: HTTPRoute");
}

#[test]
#[ignore = "needs Helm"]
fn values_that_would_leave_a_route_open_fail_the_render() {
    let sandbox = moved_scaffold(&values(&["a.example.com"], &format!("{ALLOWLIST}: 10.0.0.0/8")));
    for (more, key) in [
        (format!("annotations: {{{ALLOWLIST}: 10.1.0.0/16}}"), ALLOWLIST),
        (
            "annotations: {nginx.ingress.kubernetes.io/auth-url: 'https://a.example.com'}".to_owned(),
            "auth-url",
        ),
        (format!("annotations: {{{ALLOWLIST}: null}}"), ALLOWLIST),
        ("className: internal".to_owned(), "ingressClassName"),
    ] {
        sandbox.write("more.yaml", format!("ingress: {{{more}}}"));
        sandbox
            .run(RENDER)
            .fails(1)
            .says(&format!("{key} than its routes carry"));
    }
    sandbox.write("more.yaml", "ingress: {annotations: {example.com/team: shop}}");
    sandbox.run(RENDER).exits(0);
}

#[test]
#[ignore = "needs Helm"]
fn a_second_ingress_that_is_switched_on_fails_the_render() {
    let sandbox = with_tools("clients", &[]);
    let second = "git init -q; helm create shop
        sed 's/if .Values.ingress.enabled/if .Values.admin/' shop/templates/ingress.yaml > shop/templates/ingress.admin.yaml";
    sandbox.run(second).exits(0);
    sandbox.write("shop/values-prod.yaml", values(&["a.example.com"], ""));
    sandbox.run(&format!("{MOVE} .")).exits(0);
    sandbox.write("more.yaml", "admin: false");
    sandbox.run(RENDER).exits(0).prints("kind: HTTPRoute");
    sandbox.write("more.yaml", "admin: true");
    sandbox
        .run(RENDER)
        .fails(1)
        .says("ingress.admin.yaml makes an Ingress that has no routes");
}

/// The charts from elsewhere are in `../remote`.
fn repository(name: &str) -> Sandbox {
    let case = Case::clusters().into_iter().find(|case| case.name == name).unwrap();
    let sandbox = with_tools("clients", &[]);
    for (name, text) in case.files.iter().filter(|(name, _)| *name != "hosts.txt") {
        let outside = if name.starts_with("remote/") { "../" } else { "" };
        sandbox.write(format!("{outside}{name}"), text);
    }
    sandbox.run("git init -q").exits(0);
    sandbox
}

#[test]
#[ignore = "needs Helm and kustomize"]
fn a_password_made_at_random_is_no_change() {
    let sandbox = repository("release-has-its-values-as-text");
    let secret = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: {{ .Release.Name }}\nstringData:\n  key: a{{ randAlphaNum 20 }}\n";
    sandbox.write("../remote/site-1.0.0/templates/secret.yaml", secret);
    sandbox.run(&format!("{MOVE} --charts ../remote .")).exits(0);
    assert!(sandbox.read("argo/shop.yaml").contains("httpRoute:"));
}

#[test]
#[ignore = "needs Helm and kustomize"]
fn each_distinct_release_is_rendered_once() {
    let sandbox = repository("release-has-its-values-as-text");
    let counting = "mkdir ../counting; printf '#!/bin/sh\\necho >> %s/../renders\\nexec %s \"$@\"\\n' \"$PWD\" \"$(command -v helm)\" > ../counting/helm
        chmod +x ../counting/helm; PATH=$PWD/../counting:$PATH";
    sandbox.run(&format!("{counting} {MOVE} --charts ../remote .")).exits(0);
    assert_eq!(
        sandbox.read("../renders").len(),
        4,
        "two releases, each before and after"
    );
}

#[test]
#[ignore = "needs Helm"]
fn a_gateway_in_a_template_gains_the_listener_of_a_host_that_moves_later() {
    let sandbox = repository("release-umbrella-charts");
    // The Applications lie outside the paths, so nothing but the charts can take a file.
    let run = format!("{MOVE} --charts ../remote apps");
    let photos = sandbox.read("apps/photos/values.yaml");
    sandbox.write("apps/photos/values.yaml", "board: {}\n");
    sandbox.run(&run).exits(0);
    sandbox.write(
        "apps/photos/values.yaml",
        photos.replace(
            "    enabled: true\n    hostname",
            "    enabled: true\n    tlsSecret: photos-tls\n    hostname",
        ),
    );
    sandbox
        .run(&run)
        .exits(0)
        .never_says("the routes need this of the Gateway");
    assert!(
        sandbox
            .read("apps/notes/templates/gateway.yaml")
            .contains("hostname: photos.example.com")
    );
}

#[test]
#[ignore = "needs Helm"]
fn values_keep_the_way_they_are_saved() {
    let clean = values(&["a.example.com"], "");
    let wanted = moved_scaffold(&clean).read("shop/values-prod.yaml");
    assert!(wanted.contains("gatewayRoutes:"));
    let savers: [fn(&str) -> String; 3] = [
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}{text}"),
        |text| text.trim_end().to_owned(),
    ];
    for saved in savers {
        assert_eq!(
            moved_scaffold(&saved(&clean)).read("shop/values-prod.yaml"),
            saved(&wanted)
        );
    }
}

#[test]
#[ignore = "needs Helm and kustomize"]
fn the_example_of_a_flux_repository_is_true() {
    let folder = support::repository().join("examples/flux-repository");
    let readme = support::read(folder.join("README.md"));
    let script: String = readme
        .split("```sh\n")
        .skip(1)
        .filter_map(|rest| rest.split("```").next())
        .collect();
    let sandbox = with_tools("clients", &[]);
    sandbox
        .run(&format!("cp -R \"$REPOSITORY/examples\" .\n{script}"))
        .exits(0);
    let outdated = |name: &str| support::outdated(&folder.join(name), &sandbox.read(name));
    let files = ["routes.txt", "move.diff", "report.txt", "cut-over.diff"];
    support::assert_no_faults(&files.into_iter().filter_map(outdated).collect::<Vec<_>>());
}

#[test]
#[ignore = "needs Helm"]
fn a_host_that_is_added_later_gets_its_listener_from_the_next_run() {
    let with_tls = |hosts: &[&str]| {
        format!(
            "{}  tls: [{{secretName: shop-tls, hosts: {hosts:?}}}]\n",
            values(hosts, "")
        )
    };
    let (one, two) = (
        with_tls(&["a.example.com"]),
        with_tls(&["a.example.com", "b.example.com"]),
    );
    let sandbox = moved_scaffold(&one);
    let written = sandbox.read("shop/values-prod.yaml");
    let (start, _) = one.split_once("  tls:").unwrap();
    let (_, rest) = written
        .split_once("\ngateway")
        .filter(|_| written.starts_with(start))
        .unwrap();
    sandbox.write("shop/values-prod.yaml", format!("{two}gateway{rest}"));
    sandbox.run(&format!("{MOVE} .; echo > more.yaml")).exits(0);
    let gateway = sandbox.run(RENDER).exits(0).object("Gateway", "any-gateway");
    assert_eq!(gateway["spec"]["listeners"][2]["hostname"], "b.example.com");
}

#[test]
#[ignore = "needs Helm"]
fn no_route_goes_past_what_other_values_put_in_front_of_the_backend() {
    const NAME: &str = "                name: {{ include \"shop.fullname\" $ }}\n";
    const BACKEND: &str = "            backend:\n";
    let printed = format!(
        "{BACKEND}              {{{{- with $.Values.proxy }}}}\n              {{{{- toYaml . | nindent 14 }}}}\n              {{{{- end }}}}\n"
    );
    let assigned = format!(
        "{{{{- $name := \"shop\" }}}}{{{{ if $.Values.proxy }}}}{{{{ $name = \"proxy\" }}}}{{{{ end }}}}\n{}",
        "                name: {{ $name }}\n"
    );
    for (old, new) in [(BACKEND, printed), (NAME, assigned)] {
        let sandbox = with_tools("clients", &[]);
        sandbox.run("git init -q; helm create shop").exits(0);
        let template = sandbox.read("shop/templates/ingress.yaml");
        assert!(template.contains(old));
        sandbox.write("shop/templates/ingress.yaml", template.replace(old, &new));
        sandbox.write("shop/values-prod.yaml", values(&["a.example.com"], ""));
        sandbox.run(&format!("{MOVE} .")).exits(0).says("can write no template");
    }
}

#[test]
#[ignore = "needs Helm"]
fn a_skip_comment_in_a_template_keeps_its_hosts() {
    let sandbox = with_tools("clients", &[]);
    sandbox.run("git init -q; helm create shop").exits(0);
    sandbox.write("shop/values-prod.yaml", values(&["a.example.com"], ""));
    sandbox
        .run("sed -i 's/^kind: Ingress/& # lbfix: skip gateway-api/' shop/templates/ingress.yaml")
        .exits(0);
    let before = sandbox.files();
    sandbox.run(&format!("{MOVE} .")).exits(0);
    assert_eq!(sandbox.files(), before);
}
