//! The archive that the release workflow has packaging/build-release make.

use crate::harness::Sandbox;
use crate::{STATIC_BINARY, assert_does_the_main_job, build};

fn pack(version: &str) -> String {
    format!(
        r#"CARGO_TARGET_DIR=$PWD/build "$REPOSITORY/packaging/build-release" here {version} '{}'"#,
        *STATIC_BINARY
    )
}

#[test]
#[ignore = "compiles lbfix again"]
fn the_archive_has_a_binary_that_works_with_the_configs_and_the_licences() {
    let sandbox = Sandbox::new();
    build(&sandbox, &pack(env!("CARGO_PKG_VERSION")));
    let listing = sandbox.run("tar -xzf build/dist/here.tar.gz; find here -type f -not -path 'here/licenses/*' | sort");
    listing.prints_only("here/LICENSE\nhere/helm/plugin.yaml\nhere/lbfix\nhere/plugin.yaml\n");
    let licences = sandbox.run("cd here/licenses; find . -type f -size +0");
    let linked = [
        "/regex-",
        "/ring-",
        "/mimalloc/LICENSE",
        "/rust/COPYRIGHT",
        "/glibc/LGPL",
    ];
    let licences = linked.iter().fold(licences, |listing, part| listing.prints(part));
    licences.never_prints("/serde_yaml").never_prints("/syn-");
    assert_does_the_main_job(&sandbox, "here/lbfix");
}

#[test]
#[ignore = "compiles lbfix again"]
fn a_tag_for_another_version_makes_no_archive() {
    let sandbox = Sandbox::new();
    sandbox.run(&pack("9.9.9")).exits(1).says("not 9.9.9");
    sandbox.run("ls build/dist").prints_only("");
}
