//! The four report formats, and where they go.

use serde_json::{Value, json};

use crate::harness::samples::*;
use crate::harness::{Sandbox, documents};

/// Markup of every format, a terminal escape, a direction override and a line break, as a YAML string.
const HOSTILE: &str = r#""</code></details><img src=x> ```` @team [a](b) {0} \e[31m \u202e \n# title""#;

/// One change, and one warning at `port` on line 15.
fn repository() -> Sandbox {
    Sandbox::with(&[("my app/shop.yaml", OLD_INGRESS), ("my app/web.yaml", &service(81))])
}

/// The hostile text as a file name, as the name of a changed object and of one with a finding, and in a diff.
fn hostile_report(format: &str) -> String {
    let named = |text: &str, name: &str| text.replace(&format!("name: {name}"), &format!("name: {HOSTILE}"));
    let changed = named(OLD_INGRESS, "shop").replace("# Grüße", "# ````` <img src=x> \u{202e}");
    let sandbox = Sandbox::with(&[(
        "<img src=x>\x1b[31m`@team.yaml",
        &stream(&[&changed, &named(REMOVED_API, "restricted")]),
    )]);
    let report = sandbox
        .run(&format!("lbfix --report-format {format} ."))
        .fails(1)
        .says("img src=x")
        .stderr;
    assert!(
        !report.contains(['\x1b', '\u{202e}']) && !report.contains("\n# title"),
        "{report}"
    );
    report
}

#[test]
fn text_gives_the_code_the_place_the_line_and_the_way_out() {
    let run = repository()
        .run("lbfix .")
        .exits(0)
        .says("warning[traffic-backend-port]: Ingress");
    let run = run
        .says("--> my app/shop.yaml:15:")
        .says("15 |           servicePort: 80")
        .says("= help: ");
    assert_eq!(
        run.stderr.lines().last(),
        Some("lbfix: 2 objects read, 1 changed; 1 warning. For Kubernetes 1.34, as no --kube-version was given")
    );
}

#[test]
fn quiet_keeps_warnings_and_errors_only() {
    repository()
        .run("lbfix -q .")
        .exits(0)
        .says("warning[")
        .never_says("+apiVersion");
    assert_eq!(Sandbox::new().pipe(OLD_INGRESS, "lbfix -q").exits(0).stderr, "");
}

#[test]
fn colour_is_for_stderr_and_only_when_asked_for() {
    let sandbox = repository();
    sandbox.run("lbfix .").exits(0).never_says("\x1b");
    sandbox
        .run("lbfix --color always .")
        .exits(0)
        .says("\x1b[32m+apiVersion")
        .never_prints("\x1b");
    sandbox
        .run("lbfix --color always --report out.txt . > /dev/null; cat out.txt")
        .prints("+api")
        .never_prints("\x1b");
}

#[test]
fn json_is_versioned_and_complete() {
    let report = repository()
        .run("lbfix --check --report-format json .")
        .fails(1)
        .report();
    assert_eq!((&report["version"], &report["exitCode"]), (&json!(1), &json!(1)));
    let counts = json!({"objects": 2, "changed": 1, "added": 0, "removed": 0, "errors": 0, "warnings": 1, "notes": 0});
    counts
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(key, count)| assert_eq!(&report["summary"][key], count, "{key}"));
    assert_eq!(
        (&report["summary"]["files"], &report["findings"][0]["builds"]),
        (&json!(["my app/shop.yaml"]), &json!([]))
    );

    let (finding, change) = (&report["findings"][0], &report["changes"][0]);
    assert_eq!(
        [&finding["code"], &finding["severity"]],
        ["traffic-backend-port", "warning"]
    );
    assert_eq!(
        [&finding["overlay"], &finding["object"]["name"]],
        ["traffic-path", "shop"]
    );
    assert_eq!(
        (&finding["location"]["file"], &finding["location"]["line"]),
        (&json!("my app/shop.yaml"), &json!(15))
    );
    assert!(
        finding["field"]
            .as_str()
            .unwrap()
            .starts_with("spec.rules[0].http.paths[0].backend")
    );
    assert!(finding["message"].is_string() && finding["help"].is_string());
    assert_eq!(
        [&change["action"], &change["reasons"][0]["overlay"]],
        ["changed", "ingress-v1"]
    );
    assert!(
        change["diff"]
            .as_str()
            .unwrap()
            .contains("\n+apiVersion: networking.k8s.io/v1\n")
    );
}

#[test]
fn sarif_has_a_rule_and_a_line_for_each_result() {
    let report = repository()
        .run("lbfix --check --report-format sarif .")
        .fails(1)
        .report();
    assert_eq!(report["version"], "2.1.0");
    let run = &report["runs"][0];
    let (rules, results) = (
        run["tool"]["driver"]["rules"].as_array().unwrap(),
        run["results"].as_array().unwrap(),
    );
    let summary = |result: &Value| {
        let rule = rules.iter().find(|rule| rule["id"] == result["ruleId"]).unwrap();
        assert_ne!(rule["shortDescription"]["text"].as_str().unwrap(), "");
        let place = &result["locations"][0]["physicalLocation"];
        json!([
            result["ruleId"],
            result["level"],
            place["artifactLocation"]["uri"],
            place["region"]["startLine"]
        ])
    };
    let expected = json!([
        ["traffic-backend-port", "warning", "my%20app/shop.yaml", 15],
        ["ingress-v1", "error", "my%20app/shop.yaml", 1],
    ]);
    assert_eq!(results.iter().map(summary).collect::<Value>(), expected);
}

#[test]
fn markdown_fits_in_a_pull_request_comment() {
    let many: Vec<String> = (0..300)
        .map(|n| OLD_INGRESS.replace("name: shop", &format!("name: shop-{n}")))
        .collect();
    let input = stream(&[&many.join("---\n"), REMOVED_API]);
    let run = Sandbox::new().pipe(input, "lbfix --report-format markdown").fails(1);
    let run = run.says("`api-removed`").says("```diff\n").says("more did not fit");
    assert!(run.stderr.len() <= 65_536);
    assert_eq!(
        run.stderr.matches("<details>").count(),
        run.stderr.matches("</details>").count()
    );
}

#[test]
fn hostile_text_cannot_steer_a_terminal() {
    assert!(hostile_report("text").contains(r"\u{1b}[31m \u{202e} \n# title"));
}

#[test]
fn hostile_text_stays_a_string_in_json_and_sarif() {
    let report: Value = serde_json::from_str(&hostile_report("json")).unwrap();
    let name = report["changes"][0]["object"]["name"].as_str().unwrap();
    assert!(
        name.starts_with("</code></details><img src=x>") && !name.contains(char::is_control),
        "{name}"
    );

    let report: Value = serde_json::from_str(&hostile_report("sarif")).unwrap();
    let result = &report["runs"][0]["results"][0];
    let message = result["message"]["text"].as_str().unwrap();
    assert!(message.contains("{{0}}") && !message.contains("[a](b)"), "{message}");
    let uri = &result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"];
    assert_eq!(uri, "%3Cimg%20src%3Dx%3E%1B%5B31m%60%40team.yaml");
}

#[test]
fn hostile_text_is_never_markup_in_markdown() {
    let report = hostile_report("markdown");
    let (mut open_fence, mut prose) = (None, String::new());
    for line in report.lines() {
        let ticks = line.trim_start().chars().take_while(|&c| c == '`').count();
        match open_fence {
            Some(length) if ticks >= length && line.trim().len() == ticks => open_fence = None,
            Some(_) => {}
            None if ticks >= 3 => open_fence = Some(ticks),
            None => prose.push_str(line),
        }
    }
    assert_eq!(open_fence, None, "{report}");
    assert!(
        prose.contains("img src=x") && prose.matches("</details>").count() == 1,
        "{report}"
    );
    ["<img", "@team", "[a](b)", "````"]
        .iter()
        .for_each(|markup| assert!(!prose.contains(markup), "{markup}\n{report}"));
}

#[test]
fn a_report_file_leaves_only_warnings_and_errors_on_stderr() {
    let sandbox = repository();
    let on_stderr = sandbox.run("lbfix .").exits(0).stderr;
    sandbox
        .run("lbfix --report out.txt .")
        .exits(0)
        .says("warning[")
        .never_says("+apiVersion");
    assert_eq!(sandbox.read("out.txt"), on_stderr);
}

/// Helm 4 hides stderr, so the file is all that its user sees.
#[test]
fn a_report_file_tells_of_every_kind_of_failure() {
    let table = [
        (REMOVED_API, "", 1, "api-removed"),
        ("a: [", "", 2, "bad-yaml"),
        ("", "absent.yaml", 2, "io-error"),
        ("", "-c absent.yaml", 2, "absent.yaml"),
        ("", "--only ingres-v1", 2, "bad-config"),
        ("", "--set daemonset", 2, "bad-config"),
        ("", "--no-such-flag", 2, "--no-such-flag"),
        ("", "--fail-on sometimes", 2, "sometimes"),
        ("", "--write", 2, "--write"),
    ];
    for (input, arguments, code, cause) in table {
        let sandbox = Sandbox::with(&[("out.json", "stale")]);
        sandbox
            .pipe(
                input,
                &format!("lbfix {arguments} --report=out.json --report-format json"),
            )
            .fails(code)
            .says(cause);
        let report: Value = serde_json::from_str(&sandbox.read("out.json")).expect(arguments);
        assert_eq!(report["exitCode"], code);
        assert!(report["findings"].to_string().contains(cause), "{report}");
    }
}

#[test]
fn a_report_replaces_an_earlier_one_but_never_a_manifest() {
    let sandbox = Sandbox::with(&[
        ("a.yaml", OLD_INGRESS),
        ("b.json", &documents(DEPLOYMENT)[0].to_string()),
    ]);
    let before = sandbox.files();
    for arguments in ["--report a.yaml", "--report b.json ."] {
        sandbox
            .run(&format!("lbfix {arguments}"))
            .fails(2)
            .says("it holds a manifest");
    }
    sandbox.run("lbfix --report a.yaml --no-such-flag").fails(2);
    assert_eq!(sandbox.files(), before);
    for format in ["text", "json", "markdown", "sarif"] {
        sandbox
            .run(&format!(
                "for run in 1 2; do lbfix --report out.{format} --report-format {format} .; done"
            ))
            .exits(0);
    }
}

#[test]
fn a_finding_names_the_helm_template_it_came_from() {
    let input = format!("---\n# Source: shop/templates/psp.yaml\n{REMOVED_API}");
    Sandbox::new()
        .pipe(input, "lbfix")
        .fails(1)
        .says("<stdin>:3:")
        .says("shop/templates/psp.yaml");
}

/// GitHub refuses a whole SARIF file if one result has no location.
#[test]
fn sarif_places_even_a_finding_about_the_run_as_a_whole() {
    let sandbox = Sandbox::with(&[
        ("a.yaml", DEPLOYMENT),
        ("values.yaml", "a: 1"),
        ("lbfix.conf", &config("check: true")),
    ]);
    for (arguments, rule, file) in [
        (".", "files-left-alone", "values.yaml"),
        ("a.yaml --set daemonset.target.name=other", "target-unmatched", "a.yaml"),
        (
            "a.yaml -c lbfix.conf --set daemonset.target.name=other",
            "target-unmatched",
            "lbfix.conf",
        ),
        ("a.yaml --no-such-flag", "bad-config", "%3Carguments%3E"),
    ] {
        sandbox.run(&format!("lbfix --report out.sarif --report-format sarif {arguments}"));
        let report: Value = serde_json::from_str(&sandbox.read("out.sarif")).unwrap();
        let result = &report["runs"][0]["results"][0];
        let place = &result["locations"][0]["physicalLocation"];
        let found = json!([
            result["ruleId"],
            place["artifactLocation"]["uri"],
            place["region"]["startLine"]
        ]);
        assert_eq!(found, json!([rule, file, 1]));
    }
}

#[test]
fn a_krm_result_has_its_documents_index_and_no_nameless_reference() {
    let result = |metadata: &str| {
        let item = format!("apiVersion: rbac.authorization.k8s.io/v1beta1\nkind: Role\nmetadata: {metadata}\n");
        documents(
            &Sandbox::new()
                .pipe(list("ResourceList", &[&item]), "lbfix")
                .exits(0)
                .text(),
        )[0]["results"][0]
            .clone()
    };
    for (index, expected) in [
        ("internal.config.kubernetes.io/index: '2'", json!(2)),
        ("internal.config.kubernetes.io/index: 2", json!(2)),
        ("config.kubernetes.io/index: '3'", json!(3)),
        ("other: x", Value::Null),
    ] {
        let result = result(&format!(
            "{{name: a, annotations: {{config.kubernetes.io/path: roles.yaml, {index}}}}}"
        ));
        assert_eq!(
            json!([
                result["resourceRef"]["name"],
                result["file"]["path"],
                result["file"]["index"]
            ]),
            json!(["a", "roles.yaml", expected])
        );
    }
    let nameless = result("{generateName: reader-}");
    assert_eq!(nameless.get("resourceRef"), None);
    assert!(
        nameless["message"].as_str().unwrap().starts_with("Role: changed"),
        "{nameless}"
    );
}

/// A terminal gives 商 and an emoji two columns, a combining accent none, and a joined family two in all.
#[test]
fn carets_stand_under_their_text_after_wide_characters() {
    for (name, columns) in [
        ("shop", 4),
        ("商店", 4),
        ("🛒", 2),
        ("e\u{301}", 1),
        ("👨\u{200d}👩\u{200d}👧", 2),
    ] {
        let input = format!("apiVersion: v1\nkind: Namespace\nmetadata: {{name: {name}, naem: {name}}}\n");
        let indent = " ".repeat("metadata: {name: , naem: ".len() + columns);
        Sandbox::new()
            .pipe(input, "lbfix")
            .exits(0)
            .says(&format!("\n   | {indent}{}\n", "^".repeat(columns)));
    }
}

#[test]
fn a_path_after_color_is_a_path() {
    let sandbox = Sandbox::with(&[("a.yaml", OLD_INGRESS)]);
    for arguments in [
        "--color a.yaml",
        "a.yaml --color",
        "--color always a.yaml",
        "--color -v a.yaml",
    ] {
        sandbox
            .run(&format!("lbfix {arguments}"))
            .prints_only(NEW_INGRESS)
            .says("\x1b[");
    }
    sandbox.run("lbfix --color never a.yaml").exits(0).never_says("\x1b[");
}
