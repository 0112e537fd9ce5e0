//! What docs/clusters.md promises, judged by the real flux, kustomize, Helm and helmfile.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};

use crate::harness::Sandbox;
use crate::support::case::Case;
use crate::support::{self, command};
use crate::with_tools;

fn compare(lbfix: &str, cases: PathBuf) -> command::Run {
    let script = support::repository().join("scripts/cluster-compare");
    command::run(Command::new(script).arg(lbfix).arg(cases), "")
}

#[test]
#[ignore = "needs flux, kustomize, Helm and helmfile"]
fn every_cluster_keeps_its_hosts_and_guards() {
    let run = compare(
        env!("CARGO_BIN_EXE_lbfix"),
        support::repository().join("testdata/clusters"),
    );
    assert!(run.is_ok(), "{}{}", run.stdout, run.stderr);
    support::note(&run.stdout);
}

#[test]
#[ignore = "needs flux, kustomize, Helm and helmfile"]
fn the_comparison_sees_a_lost_guard() {
    let careless = format!(
        "#!/bin/sh\nexec '{}' \"$@\" --set gateway-api.drop=whitelist-source-range\n",
        env!("CARGO_BIN_EXE_lbfix")
    );
    let sandbox = Sandbox::with(&[("careless", &careless)]);
    sandbox.run("chmod +x careless").exits(0);
    let case = support::repository().join("testdata/clusters/controller-allowlist-in-another-build.txtar");
    let run = compare(&sandbox.path("careless").to_string_lossy(), case);
    assert!(
        !run.is_ok() && run.stdout.contains("which nginx refused"),
        "{}{}",
        run.stdout,
        run.stderr
    );
}

/// A release of the chart `site` from this Helm repository, whose host only a render shows. The chart is in `../remote`.
fn with_release(url: &str) -> Sandbox {
    let case = Case::clusters()
        .into_iter()
        .find(|case| case.name == "release-names-its-host-only-when-rendered")
        .unwrap();
    let sandbox = with_tools("clients", &[]);
    for (name, text) in &case.files {
        let outside = if name.starts_with("remote/") { "../" } else { "" };
        sandbox.write(format!("{outside}{name}"), text.replace("1.x", "1.2.0"));
    }
    let head = "apiVersion: source.toolkit.fluxcd.io/v1\nkind: HelmRepository\nmetadata: {name: vendor, namespace: flux-system}";
    sandbox.write("apps/vendor.yaml", format!("{head}\nspec: {{url: '{url}'}}\n"));
    sandbox
}

/// Serves a folder until the tests end. Returns the paths that were asked for.
fn serve(listener: TcpListener, folder: PathBuf) -> Arc<Mutex<Vec<String>>> {
    let asked = Arc::new(Mutex::new(Vec::new()));
    let log = asked.clone();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let path = head[0].split(' ').nth(1).unwrap().to_owned();
            let body = std::fs::read(folder.join(&path[1..]));
            log.lock().unwrap().push(path);
            let (status, body) = body.map_or(("404 Not Found", Vec::new()), |body| ("200 OK", body));
            let head = format!(
                "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                body.len()
            );
            _ = stream.write_all(&[head.into_bytes(), body].concat());
        }
    });
    asked
}

#[test]
#[ignore = "needs Helm"]
fn only_pull_fetches_a_chart_and_only_once() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let sandbox = with_release(&url);
    sandbox
        .run("helm package ../remote/site-1.2.0 -d ../served && helm repo index ../served")
        .exits(0);
    let asked = serve(listener, sandbox.path("../served"));

    let advice = format!("helm pull site --repo {url} --version 1.2.0 --destination charts");
    sandbox
        .run("lbfix --routes --render .")
        .exits(0)
        .says("[release-not-rendered]")
        .says(&advice)
        .never_prints("shop.example.com");
    assert!(asked.lock().unwrap().is_empty());

    let before = sandbox.files();
    for flags in ["", "", "--charts ../store"] {
        let script = format!("XDG_CACHE_HOME=$PWD/../cache lbfix --routes --render --pull {flags} .");
        sandbox
            .run(&script)
            .exits(0)
            .prints("/ -> web/shop:80, guarded by auth-url");
    }
    let fetched = asked
        .lock()
        .unwrap()
        .iter()
        .filter(|path| path.ends_with(".tgz"))
        .count();
    assert_eq!((fetched, sandbox.files()), (2, before));
    assert!(sandbox.path("../store/site-1.2.0.tgz").is_file());
}

#[test]
#[ignore = "needs Helm"]
fn a_chart_of_the_store_is_only_read_and_one_that_fails_holds_up_only_itself() {
    let sandbox = with_release("https://charts.example.com");
    let old = "apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: {name: a}\nspec: {selector: {matchLabels: {a: b}}}\n";
    sandbox.write("../remote/site-1.2.0/templates/budget.yaml", old);
    sandbox.run("cp -r ../remote store").exits(0);
    for store in ["../remote", "store"] {
        let routes = sandbox.run(&format!("lbfix --routes --render --charts {store} ."));
        routes
            .exits(0)
            .prints("cluster prod: 2 hosts")
            .never_prints("cluster other");
    }
    sandbox.run("lbfix --write --render --charts store .").exits(0);
    assert_eq!(sandbox.read("store/site-1.2.0/templates/budget.yaml"), old);

    sandbox.write(
        "store/site-1.2.0/templates/budget.yaml",
        "{{ required \"a size\" .Values.size }}",
    );
    sandbox
        .run("lbfix --write --render --charts store --set gateway-api.className=edge .")
        .exits(0)
        .says("Not examined: the charts and values of 1 HelmRelease");
    assert!(sandbox.read("apps/blog-httproute.yaml").contains("kind: HTTPRoute"));
}
