//! `# lbfix: skip NAMES`.

use crate::harness::Sandbox;
use crate::harness::samples::*;

const SKIP: &str = "# lbfix: skip ingress-v1\n";

fn named(name: &str) -> String {
    OLD_INGRESS.replace("name: shop", &format!("name: {name}"))
}

/// The names of the objects that would change.
#[track_caller]
fn changed(sandbox: &Sandbox, arguments: &str) -> Vec<String> {
    let report = sandbox
        .run(&format!("lbfix --check --report-format json {arguments}"))
        .report();
    assert_ne!(report["exitCode"], 2, "{report}");
    let changes = report["changes"].as_array().unwrap().iter();
    changes
        .map(|change| change["object"]["name"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn it_protects_the_object_of_its_document_and_no_other() {
    let (kept, other) = (named("kept"), named("other"));
    for text in [
        format!("{SKIP}{kept}---\n{other}"),
        format!("{SKIP}---\n{kept}---\n{other}"),
        format!("{other}--- {SKIP}{kept}"),
        format!("{other}---\n{kept}{SKIP}"),
        format!(
            "{other}---\n{}",
            kept.replace("kind: Ingress\n", &format!("kind: Ingress {SKIP}"))
        ),
        format!("{other}---\n#lbfix:skip rbac, ingress-v1 -- until the upgrade\n{kept}"),
        format!("{other}---\n# lbfix: skip rbac ingress-v1\n{kept}"),
        format!("{other}---\n# lbfix: skip\n{kept}"),
        format!("{other}---\n# lbfix: skip all\n{kept}").replace('\n', "\r\n"),
        list("List", &[&other, &format!("{kept}{SKIP}"), REMOVED_API]),
        list("List", &[&other, &kept]).replace(&list("List", &[&other]), &(list("List", &[&other]) + SKIP)),
        list("ResourceList", &[&other, &format!("{SKIP}{kept}")]),
    ] {
        assert_eq!(
            changed(&Sandbox::with(&[("a.yaml", &text)]), "a.yaml"),
            ["other"],
            "{text}"
        );
    }
}

#[test]
fn above_a_list_it_protects_each_item() {
    let text = format!("{SKIP}{}", list("List", &[&named("a"), &named("b")]));
    assert!(changed(&Sandbox::with(&[("a.yaml", &text)]), "a.yaml").is_empty());
}

#[test]
fn the_same_words_in_a_string_protect_nothing() {
    let annotated =
        |value: &str| OLD_INGRESS.replace("spec:\n", &format!("  annotations:\n    note: {value}\nspec:\n"));
    for value in ["|\n      # lbfix: skip all", "\"a # lbfix: skip all\""] {
        assert_eq!(
            changed(&Sandbox::with(&[("a.yaml", &annotated(value))]), "a.yaml"),
            ["shop"]
        );
        let both = format!("# lbfix: skip all\n{}", annotated(value));
        assert!(changed(&Sandbox::with(&[("a.yaml", &both)]), "a.yaml").is_empty());
    }
}

#[test]
fn it_outlasts_another_fix_of_its_object() {
    let input = |comment: &str| stream(&[&format!("{comment}{OLD_INGRESS}"), &service(81)]);
    Sandbox::new()
        .pipe(input(""), "lbfix")
        .exits(0)
        .says("warning[traffic-");
    let run = Sandbox::new().pipe(input("# lbfix: skip traffic-path\n"), "lbfix");
    run.exits(0).prints("networking.k8s.io/v1\n").never_says("warning[");
}

#[test]
fn a_misspelt_name_is_reported() {
    let run = Sandbox::new().pipe(format!("# lbfix: skip ingres-v1\n{OLD_INGRESS}"), "lbfix");
    run.says("warning[unknown-skip]")
        .says("the skip comment names `ingres-v1`");
}

#[test]
fn it_holds_in_each_build_and_cluster() {
    let files = |in_base: &str, in_patch: &str| {
        let patch = "apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {name: shop, labels: {a: b}}\n";
        let ingress = new_ingress_of_class_nginx();
        Sandbox::with(&[
            ("base/kustomization.yaml", "resources: [shop.yaml, old.yaml]\n"),
            ("base/shop.yaml", &format!("{in_base}{ingress}")),
            (
                "base/old.yaml",
                &format!("{SKIP}{}", named("old").replace("shop.", "old.")),
            ),
            (
                "prod/kustomization.yaml",
                "namePrefix: p-\nresources: [../base]\npatches: [{path: patch.yaml}]\n",
            ),
            ("prod/patch.yaml", &format!("{in_patch}{patch}")),
        ])
    };
    let comment = "# lbfix: skip gateway-api\n";
    let convert = "lbfix --diff --set gateway-api.className=edge .";
    assert!(changed(&files("", ""), ".").is_empty());
    files("", "").run(convert).exits(0).prints("+  - shop.example.com");
    files(comment, "")
        .run(convert)
        .exits(0)
        .never_prints("shop.example.com");
    files("", comment)
        .run(convert)
        .exits(0)
        .never_prints("shop.example.com");
}

#[test]
fn words_that_only_resemble_it_protect_nothing() {
    let folded = OLD_INGRESS.replace(
        "spec:\n",
        "  annotations:\n    note: >\n      a # lbfix: skip\n      b\nspec:\n",
    );
    for text in [
        format!("# Do not add \"# lbfix: skip\" here\n{OLD_INGRESS}"),
        format!("# # lbfix: skip\n{OLD_INGRESS}"),
        format!("# lbfix: skip\n# kind: Secret\n---\n{OLD_INGRESS}"),
        folded,
    ] {
        assert_eq!(
            changed(&Sandbox::with(&[("a.yaml", &text)]), "a.yaml"),
            ["shop"],
            "{text}"
        );
    }
    for rest in ["=rbac", "[rbac]", " \"rbac\"", "-file"] {
        let run = Sandbox::new().pipe(format!("# lbfix: skip{rest}\n{OLD_INGRESS}"), "lbfix");
        run.says("warning[unknown-skip]").prints("networking.k8s.io/v1\n");
    }
    let with_a_reason = format!("## lbfix: skip -- für später\n{OLD_INGRESS}");
    assert!(changed(&Sandbox::with(&[("a.yaml", &with_a_reason)]), "a.yaml").is_empty());
}

#[test]
fn it_holds_in_an_inline_patch() {
    let tree = |comment: &str| {
        let patch = format!(
            "{comment}apiVersion: networking.k8s.io/v1beta1\nkind: Ingress\nmetadata: {{name: shop, labels: {{a: b}}}}\n"
        );
        let patch: String = patch.lines().map(|line| format!("    {line}\n")).collect();
        let kustomization = format!("resources: [a.yaml]\npatches:\n- patch: |\n{patch}");
        Sandbox::with(&[("a.yaml", OLD_INGRESS), ("kustomization.yaml", &kustomization)])
    };
    assert!(changed(&tree(""), ".").contains(&"shop".to_owned()));
    assert!(changed(&tree(SKIP), ".").is_empty());
}

#[test]
fn no_new_object_comes_between_it_and_its_object() {
    let start = format!("# lbfix: skip route-tls-differs\n---\n{}", new_ingress_of_class_nginx());
    let sandbox = Sandbox::with(&[("a.yaml", &start)]);
    sandbox.run("lbfix --write --set gateway-api.className=edge .").exits(0);
    let written = sandbox.read("a.yaml");
    assert!(
        written.starts_with(&start) && written.contains("kind: Gateway\n"),
        "{written}"
    );
}
