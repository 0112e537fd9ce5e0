//! The image from packaging/build-image, under podman. Each test has a store of its own that starts empty.

use crate::harness::{Sandbox, pages, tools};
use crate::{STATIC_BINARY, assert_does_the_main_job};

/// The tag that docs/image.md uses.
const IMAGE: &str = "localhost/lbfix:dev";
/// podman's defaults fail on a host with hybrid cgroups or a low limit on open files.
const SETTINGS: &str = r#"[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
"#;

fn with_podman() -> Sandbox {
    let sandbox = Sandbox::new().with_programs(tools().join("clients/bin"));
    let [settings, store] = ["containers.conf", "storage.conf"].map(|name| sandbox.path("..").join(name));
    let [data, state] = ["data", "state"].map(|name| sandbox.path("..").join(name).display().to_string());
    sandbox.write(&settings, SETTINGS);
    // vfs mounts nothing, so the store goes with the sandbox.
    sandbox.write(
        &store,
        format!("[storage]\ndriver = 'vfs'\ngraphroot = '{data}'\nrunroot = '{state}'\n"),
    );
    sandbox
        .with_variable("CONTAINERS_CONF", settings)
        .with_variable("CONTAINERS_STORAGE_CONF", store)
}

fn build_image(binary: &str) -> String {
    // The files must be readable in the image, whatever the builder's umask.
    format!(r#"umask 077; "$REPOSITORY/packaging/build-image" {IMAGE} '{binary}'"#)
}

fn with_image() -> Sandbox {
    let sandbox = with_podman();
    sandbox.run(&build_image(&STATIC_BINARY)).exits(0);
    sandbox
}

#[test]
#[ignore = "needs podman, and compiles lbfix again"]
fn it_runs_with_no_network_as_a_user_who_can_write_nothing() {
    let sandbox = with_image();
    for user in ["", "--user nobody"] {
        let run = format!("podman run --rm -i --network none --cap-drop all {user} {IMAGE}");
        assert_does_the_main_job(&sandbox, &run);
        for path in ["/report.txt", "/etc/report.txt"] {
            sandbox
                .run(&format!("{run} --report {path}"))
                .exits(2)
                .says("Permission denied");
        }
    }
    sandbox
        .run("podman images --format '{{.Repository}}:{{.Tag}}'")
        .prints_only(format!("{IMAGE}\n"));
}

#[test]
#[ignore = "needs podman, kpt, kustomize and kubectl, and compiles lbfix again"]
fn the_commands_of_the_manual_run_it_in_kpt_and_kustomize() {
    assert_eq!(pages::named(pages::OF_THE_IMAGE).run_all(&with_image()), 5);
}

#[test]
#[ignore = "needs podman"]
fn a_binary_that_is_not_static_is_refused() {
    with_podman()
        .run(&build_image(env!("CARGO_BIN_EXE_lbfix")))
        .exits(2)
        .says("must be static");
}
