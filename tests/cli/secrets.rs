//! A Secret's values reach stdout and `--diff`, and no report.

use crate::harness::samples::*;
use crate::harness::{Sandbox, documents};

/// Every value that must stay hidden holds `hunter`, plain or as the base64 `aHVudGVy`.
const SECRET: &str = r#"apiVersion: v1
kind: Secret
metadata:
  name: login
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"v1","kind":"Secret","stringData":{"password":"hunter-earlier"}}
data:
  token: aHVudGVyMg==
stringData:
  password: hunter-old # was hunter-comment
"#;

#[track_caller]
fn assert_hidden(sandbox: &Sandbox, input: &str, arguments: &str, code: i32, shown: &str) {
    for format in ["text", "json", "markdown", "sarif"] {
        let run = sandbox
            .pipe(input, &format!("lbfix {arguments} --report-format {format}"))
            .exits(code);
        let run = run.says(shown).never_says("hunter").never_says("aHVudGVy");
        if run.text().contains("ResourceList") {
            let results = documents(&run.text())[0]["results"].to_string();
            assert!(
                results.contains("message") && !results.contains("hunter") && !results.contains("aHVudGVy"),
                "{results}"
            );
        }
    }
}

fn patching(edit: &str) -> Sandbox {
    let spec = format!("overlays:\n  patch:\n    target: {{kind: Secret}}\n    {edit}");
    Sandbox::with(&[("lbfix.yaml", &config(&spec))])
}

/// The documents as a stream, as both kinds of list, and as JSON on one line.
fn shapes(items: &[&str]) -> [String; 5] {
    let sequence = documents(&stream(items)).iter().map(ToString::to_string).collect();
    let line = documents(&list("List", items))[0].to_string();
    [
        stream(items),
        list("List", items),
        list("ResourceList", items),
        sequence,
        line,
    ]
}

#[test]
fn old_and_new_values_of_a_changed_secret() {
    let sandbox = patching("mergePatch: {stringData: {password: hunter-new}, metadata: {labels: {a: b}}}");
    for input in shapes(&[SECRET]) {
        assert_hidden(&sandbox, &input, "-c lbfix.yaml", 0, "login");
        sandbox
            .pipe(&input, "lbfix -c lbfix.yaml")
            .prints("hunter-new")
            .says("*** (after)");
    }
    sandbox
        .pipe(SECRET, "lbfix -c lbfix.yaml --diff")
        .exits(0)
        .prints("+  password: hunter-new");
}

#[test]
fn a_secret_beside_a_change_or_a_finding() {
    for input in shapes(&[SECRET, OLD_INGRESS, SECRET, REMOVED_API, SECRET]) {
        assert_hidden(&Sandbox::new(), &input, "--fail-on never", 0, "api-removed");
    }
}

#[test]
fn a_secret_that_a_missing_separator_joins_to_the_next_object() {
    let arguments = "--set daemonset.target.name=edge";
    assert_hidden(
        &Sandbox::new(),
        &format!("{SECRET}{DEPLOYMENT}"),
        arguments,
        0,
        "daemonset",
    );
}

#[test]
fn a_finding_on_the_line_of_a_value() {
    assert_hidden(
        &Sandbox::new(),
        &format!("{SECRET}  password: hunter-twice\n"),
        "",
        0,
        "duplicate-key",
    );
    assert_hidden(&Sandbox::new(), &format!("{SECRET}  other: “hunter”\n"), "", 0, "login");
}

#[test]
fn a_failed_patch() {
    let sandbox = patching("jsonPatch: [{op: test, path: /stringData/password, value: hunter-guess}]");
    assert_hidden(&sandbox, SECRET, "-c lbfix.yaml", 1, "patch-failed");
    let sandbox = patching("jsonPath: $.stringData.password\n    append: x");
    assert_hidden(&sandbox, SECRET, "-c lbfix.yaml", 1, "login");
}

#[test]
fn a_secret_that_does_not_parse() {
    for line in [
        "  other: \"hunter\n",
        "  other: hunter: two\n",
        "  other: *hunter\n",
        "  other: !!int hunter\n",
    ] {
        assert_hidden(&Sandbox::new(), &format!("{SECRET}{line}"), "", 2, "bad-yaml");
    }
}

/// Each of these holds a Secret's values without being one.
const HOLDERS: [&str; 7] = [
    "objects:\n- {kind: Secret, data: {password: aHVudGVyMg==}} # was hunter-comment\n",
    "spec: {forProvider: {manifest: {apiVersion: v1, kind: Secret, stringData: {pin: hunter}}}, note: is hunter}\n",
    "secretGenerator:\n- {name: db, literals: [password=hunter2]}\n",
    "spec: {generator: {kind: SecretGenerator, literals: [password=hunter2]}}\n",
    "data:\n  secret.yaml: |\n    kind: Secret\n    data: {password: aHVudGVyMg==}\n",
    "data: {copy: '{\"kind\":\"Secret\",\"stringData\":{\"password\":\"hunter2\"}}'}\n",
    "patches:\n- {target: {kind: Secret}, patch: '[{op: add, path: /data/a, value: aHVudGVyMg==}]'}\n",
];

#[test]
fn a_secret_inside_another_object() {
    let label = "--set patch.target.kind=Holder --set patch.mergePatch.metadata.labels.tier=edge";
    for fields in HOLDERS {
        let holder = format!("apiVersion: example.com/v1\nkind: Holder\nmetadata: {{name: login}}\n{fields}");
        for input in shapes(&[&holder]) {
            assert_hidden(&Sandbox::new(), &input, label, 0, "login");
            Sandbox::new()
                .pipe(&input, &format!("lbfix {label}"))
                .says("tier: edge");
        }
        let key = fields.split(':').next().unwrap();
        let test =
            format!("--set patch.target.kind=Holder --set 'patch.jsonPatch=[{{op: test, path: /{key}, value: []}}]'");
        assert_hidden(&Sandbox::new(), &holder, &test, 1, "patch-failed");
        assert_hidden(
            &Sandbox::new(),
            &format!("{}: a: b\n", holder.trim_end()),
            "",
            if fields.contains(['|', '#']) { 0 } else { 2 },
            "",
        );
    }
}

#[test]
fn a_reference_to_a_secret_hides_nothing() {
    let gateway =
        "apiVersion: example.com/v1\nkind: Gateway\nmetadata: {name: a} # shown\nrefs: [{kind: Secret, name: tls}]\n";
    let run = Sandbox::new().pipe(gateway, "lbfix --set patch.target.name=a --set patch.mergePatch.more=x");
    run.exits(0).says("# shown").says("name: tls");
}

#[test]
fn a_credential_in_a_url_or_a_snippet_is_masked_in_every_format() {
    for annotation in [
        "auth-url: https://user:hunter2@auth.example.com/verify",
        "auth-url: https://auth.example.com/verify?token=hunter2",
        "configuration-snippet: proxy_set_header X-Key hunter2;",
        "server-snippet: |\n      set $key hunter2;",
    ] {
        let annotations =
            format!("  annotations:\n    nginx.ingress.kubernetes.io/{annotation}\nspec:\n  ingressClassName: nginx\n");
        let input = OLD_INGRESS.replace("spec:\n", &annotations);
        for format in ["text", "json", "markdown", "sarif"] {
            let command = format!("lbfix -v --enable gateway-api --fail-on never --report-format {format}");
            Sandbox::new()
                .pipe(&input, &command)
                .exits(0)
                .prints("hunter2")
                .says("route-")
                .never_says("hunter2");
        }
    }
}
