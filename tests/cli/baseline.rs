//! `--baseline FILE`: a check that fails only on what is new.

use crate::harness::Sandbox;
use crate::harness::samples::*;

const CHECK: &str = "lbfix --check --fail-on warning --baseline baseline.json .";

fn faults() -> String {
    stream(&[OLD_INGRESS, &service(81), REMOVED_API])
}

/// A repository with a change, a warning and an error, all of which the baseline has.
fn adopted() -> Sandbox {
    let sandbox = Sandbox::with(&[("dev/app.yaml", &faults())]);
    sandbox.run("lbfix --check --report baseline.json .").fails(1);
    sandbox
}

#[test]
fn what_it_has_passes_and_is_counted() {
    let run = adopted().run(CHECK).exits(0).prints_only("");
    run.says("nothing new to change; 3 more in the baseline")
        .never_says("[");
}

#[test]
fn lines_items_and_files_may_move() {
    let sandbox = adopted();
    let first_path = "      paths:\n      - {path: /a, backend: {serviceName: other, servicePort: 80}}\n";
    let ingress = OLD_INGRESS.replace("      paths:\n", first_path);
    sandbox.write(
        "dev/app.yaml",
        stream(&[DEPLOYMENT, REMOVED_API, &service(81), &ingress]),
    );
    sandbox.run(CHECK).exits(0);
    sandbox.run(&format!("mv dev/app.yaml dev/shop.yaml; {CHECK}")).exits(0);
}

#[test]
fn a_new_fault_fails_and_is_all_that_is_shown() {
    let sandbox = adopted();
    sandbox.write("dev/more.yaml", REMOVED_API.replace("restricted", "open"));
    sandbox
        .run(CHECK)
        .fails(1)
        .says("PodSecurityPolicy open")
        .never_says("restricted");
    sandbox.write(
        "dev/more.yaml",
        OLD_INGRESS.replace("shop", "blog").replace("web #", "blog #"),
    );
    sandbox
        .run(CHECK)
        .fails(1)
        .says("changed: Ingress blog")
        .never_says("Ingress shop");
}

#[test]
fn the_same_fault_is_new_in_a_second_place() {
    let sandbox = adopted();
    sandbox.write("prod/app.yaml", REMOVED_API);
    sandbox
        .run(CHECK)
        .fails(1)
        .says("prod/app.yaml")
        .never_says("dev/app.yaml");
    sandbox.write("dev/app.yaml", NEW_INGRESS);
    sandbox.run(CHECK).fails(1).says("prod/app.yaml");

    let twice = "      paths:\n      - {path: /a, backend: {serviceName: web, servicePort: 82}}\n";
    let sandbox = adopted();
    sandbox.write("dev/app.yaml", faults().replace("      paths:\n", twice));
    sandbox.run(CHECK).fails(1).says("warning[traffic-");
}

#[test]
fn a_stream_that_passes_is_handed_on_as_it_came() {
    let sandbox = Sandbox::new();
    sandbox.pipe(faults(), "lbfix --check --report baseline.json").fails(1);
    let run = sandbox.pipe(faults(), "lbfix --check --baseline baseline.json");
    run.exits(0).prints_only(faults());
}

#[test]
fn it_is_read_as_an_editor_saves_it() {
    let sandbox = adopted();
    let text = format!("\u{feff}{}", sandbox.read("baseline.json").replace('\n', "\r\n"));
    for bytes in [text.clone().into_bytes(), utf16(&text, u16::to_le_bytes)] {
        sandbox.write("baseline.json", bytes);
        sandbox.run(CHECK).exits(0);
    }
}

#[test]
fn a_wrong_use_is_refused() {
    let sandbox = adopted();
    let before = sandbox.files();
    sandbox
        .run("lbfix --baseline baseline.json .")
        .fails(2)
        .says("add --check");
    sandbox.run("lbfix --write --baseline baseline.json .").fails(2);
    sandbox
        .run("lbfix --check --baseline none.json .")
        .fails(2)
        .says("make it with");
    sandbox
        .run("lbfix --check --baseline dev/app.yaml dev")
        .fails(2)
        .says("is not JSON");
    sandbox
        .run(&format!("{CHECK} --report baseline.json"))
        .fails(2)
        .says("one of the inputs");
    assert_eq!(sandbox.files(), before);
    sandbox
        .run(&format!("echo '{{}}' > baseline.json; {CHECK}"))
        .fails(2)
        .says("no JSON report");
}

#[test]
fn the_same_fault_is_new_in_a_second_build() {
    let sandbox = Sandbox::with(&[
        ("base/kustomization.yaml", "resources: [a.yaml]\n"),
        ("base/a.yaml", NEW_INGRESS),
        ("dev/kustomization.yaml", "resources: [../base, service.yaml]\n"),
        ("dev/service.yaml", &service(81)),
        ("prod/kustomization.yaml", "resources: [../base, service.yaml]\n"),
        ("prod/service.yaml", &service(80)),
    ]);
    sandbox.run("lbfix --check --report baseline.json .").exits(0);
    sandbox.run(CHECK).exits(0).says("1 more in the baseline");
    sandbox.write("prod/service.yaml", service(81));
    sandbox.run(CHECK).fails(1).says("warning[traffic-backend-port]");
}
