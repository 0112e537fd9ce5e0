//! The built-in help.

use rayon::prelude::*;
use regex::Regex;
use serde_json::Value;

use crate::harness::explained::{Example, listed};
use crate::harness::{Sandbox, documents, pages};

#[test]
fn help_has_examples_and_exit_codes() {
    Sandbox::new()
        .run("lbfix --help")
        .exits(0)
        .prints("Examples:")
        .prints("lbfix --write k8s/")
        .prints("Exit codes:");
}

#[test]
fn every_overlay_and_code_is_explained_in_the_manuals_words() {
    let [overlays, codes] = listed();
    assert!(overlays.contains(&"ingress-v1".to_owned()) && codes.contains(&"bad-yaml".to_owned()));
    let manual: String = pages::all().into_iter().map(|page| page.text).collect();
    let sandbox = Sandbox::new();
    for name in overlays.iter().chain(&codes) {
        let text = sandbox
            .run(&format!("lbfix --explain {name}"))
            .exits(0)
            .prints(&format!("# {name}"))
            .text();
        let first_line = text.lines().nth(2).unwrap();
        assert!(!first_line.is_empty() && manual.contains(first_line), "{text}");
    }
}

/// Those that need Helm or kustomize run in tests/hosts/docs.rs.
#[test]
fn each_code_is_in_its_example_before_the_mend_and_not_after() {
    let examples = Example::all(false);
    assert!(examples.len() > 100);
    examples.par_iter().for_each(|example| example.check(Sandbox::new));
}

#[test]
fn a_misspelt_name_gets_the_nearest_one() {
    Sandbox::new()
        .run("lbfix --explain ingres-v1")
        .fails(2)
        .says("ingress-v1");
    Sandbox::new().run("lbfix --wirte .").fails(2).says("--write");
}

#[test]
fn the_schema_describes_every_overlay() {
    let schema: Value = serde_json::from_slice(&Sandbox::new().run("lbfix --schema").exits(0).stdout).unwrap();
    let described = schema["properties"]["spec"]["properties"]["overlays"]["properties"]
        .as_object()
        .unwrap();
    assert_eq!(described.keys().cloned().collect::<Vec<_>>(), listed()[0]);
    for reference in Regex::new(r##""\$ref":"#([^"]*)""##)
        .unwrap()
        .captures_iter(&schema.to_string())
    {
        assert!(
            schema.pointer(&reference[1]).is_some(),
            "{} leads nowhere",
            &reference[0]
        );
    }
}

#[test]
fn completions_offer_the_flags() {
    let sandbox = Sandbox::new();
    for shell in ["zsh", "fish", "powershell", "elvish"] {
        sandbox
            .run(&format!("lbfix --completions {shell}"))
            .exits(0)
            .prints("kube-version");
    }
    let complete = r#"lbfix --completions bash > lbfix.bash; set +eu; source lbfix.bash
        COMP_WORDS=(lbfix --ku); COMP_CWORD=1; _lbfix lbfix --ku lbfix; echo "${COMPREPLY[@]}""#;
    sandbox.run(complete).prints_only("--kube-version\n");
}

#[test]
fn the_binary_and_the_helm_plugin_have_the_crates_version() {
    let version = env!("CARGO_PKG_VERSION");
    Sandbox::new()
        .run("lbfix --version")
        .exits(0)
        .prints_only(format!("lbfix {version}\n"));
    assert_eq!(
        documents(include_str!("../../packaging/helm/plugin.yaml"))[0]["version"],
        version
    );
}

#[test]
fn explain_finds_a_page_by_its_words() {
    let sandbox = Sandbox::new();
    for words in ["vmss", "'Not a VMSS instance'"] {
        let page = sandbox.run(&format!("lbfix --explain {words}")).exits(0).text();
        assert!(page.starts_with("# azure-vmtype\n"), "{page}");
    }
    let several = sandbox.run("lbfix --explain ingress").exits(0);
    several
        .prints("Several pages")
        .prints("  ingress-v1 ")
        .prints("  gateway-api ");
    for words in ["mss", "''"] {
        sandbox
            .run(&format!("lbfix --explain {words}"))
            .fails(2)
            .says("no page with those words");
    }
}
