//! References across files: the nearest namesake counts, and a tie changes nothing.

use crate::harness::Sandbox;
use crate::harness::samples::*;

#[test]
fn the_nearest_service_is_the_one_that_is_checked() {
    let nearest_first = [
        "apps/dev/ingress.yaml",
        "apps/dev/web.yaml",
        "apps/web.yaml",
        "other/web.yaml",
    ];
    for (index, nearest) in nearest_first.iter().enumerate() {
        for (near_port, far_port) in [(80, 81), (81, 80)] {
            let sandbox = Sandbox::with(&[(nearest_first[0], NEW_INGRESS)]);
            nearest_first[index + 1..]
                .iter()
                .for_each(|path| sandbox.write(path, service(far_port)));
            sandbox.write(
                nearest,
                stream(&[if index == 0 { NEW_INGRESS } else { "" }, &service(near_port)]),
            );
            let run = sandbox.run("lbfix --check .").exits(0).never_says("ambiguous");
            assert_eq!(
                run.stderr.contains("[traffic-backend-port]"),
                near_port != 80,
                "{nearest}\n{run}"
            );
        }
    }
}

#[test]
fn a_controller_gains_access_through_the_role_of_its_own_environment() {
    let sandbox = Sandbox::with(&[
        ("dev/controller.yaml", CONTROLLER),
        ("dev/role.yaml", ROLE),
        ("prod/role.yaml", ROLE),
    ]);
    sandbox.run("lbfix --write --only rbac .").exits(0);
    assert!(sandbox.read("dev/role.yaml").contains("endpointslices"));
    assert_eq!(sandbox.read("prod/role.yaml"), ROLE);
}

#[test]
fn twin_environments_each_get_what_one_alone_would() {
    let ingress = ingress_of_class_nginx();
    let sandbox = Sandbox::new();
    for folder in ["alone", "both/dev", "both/prod"] {
        for (name, text) in [("controller", CONTROLLER), ("role", ROLE), ("ingress", &ingress)] {
            sandbox.write(format!("{folder}/{name}.yaml"), text);
        }
    }
    sandbox
        .run("lbfix --write alone; lbfix --write both")
        .exits(0)
        .never_says("ambiguous");
    sandbox
        .run("cat alone/*")
        .exits(0)
        .prints("endpointslices")
        .prints("kind: IngressClass");
    sandbox
        .run("diff -ru alone both/dev; diff -ru alone both/prod")
        .exits(0);
}

#[test]
fn two_equally_near_roles_are_reported_and_neither_changes() {
    let sandbox = Sandbox::with(&[
        ("base/controller.yaml", CONTROLLER),
        ("dev/role.yaml", ROLE),
        ("prod/role.yaml", ROLE),
    ]);
    let before = sandbox.files();
    sandbox
        .run("lbfix --write --only rbac .")
        .exits(0)
        .says("[ambiguous-reference]")
        .says("base/controller.yaml:");
    assert_eq!(sandbox.files(), before);
}

#[test]
fn only_the_autoscaler_of_the_converted_deployment_is_removed() {
    let protected = DEPLOYMENT.replacen("  name: edge\n", "  name: edge\n  labels: {stage: prod}\n", 1);
    let sandbox = Sandbox::with(&[
        ("dev/edge.yaml", DEPLOYMENT),
        ("dev/scale.yaml", AUTOSCALER),
        ("prod/edge.yaml", &protected),
        ("prod/scale.yaml", AUTOSCALER),
    ]);
    let target = "--set daemonset.target.name=edge --set daemonset.target.labelSelector=stage!=prod";
    sandbox.run(&format!("lbfix --write {target} .")).exits(0);
    assert!(sandbox.read("dev/edge.yaml").contains("kind: DaemonSet"));
    assert_eq!(sandbox.read("dev/scale.yaml"), "");
    assert_eq!(
        [sandbox.read("prod/edge.yaml"), sandbox.read("prod/scale.yaml")],
        [&protected, AUTOSCALER]
    );
}
