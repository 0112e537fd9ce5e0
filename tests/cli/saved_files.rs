//! Files as people save them give the result of a clean one, in their own form, or a message with the cause.

use serde_json::json;

use crate::harness::samples::*;
use crate::harness::{Sandbox, documents};

/// Turns a clean text into the bytes that were saved.
type Form = (&'static str, fn(&str) -> Vec<u8>);

const FORMS: [Form; 11] = [
    ("a byte-order mark", |text| format!("\u{feff}{text}").into()),
    ("a PowerShell redirect", |text| {
        utf16(&format!("\u{feff}{}", text.replace('\n', "\r\n")), u16::to_le_bytes)
    }),
    ("UTF-16, big-endian", |text| {
        utf16(&format!("\u{feff}{text}"), u16::to_be_bytes)
    }),
    ("UTF-16 without a mark", |text| utf16(text, u16::to_le_bytes)),
    ("CRLF", |text| text.replace('\n', "\r\n").into()),
    ("CR", |text| text.replace('\n', "\r").into()),
    ("no final newline", |text| text.trim_end().into()),
    ("empty documents", |text| {
        format!("---\n---\n# nothing\n---\n{text}---\n\n---\n").into()
    }),
    ("an end marker", |text| format!("{text}...\n").into()),
    ("Helm's source lines", |text| {
        format!("---\n# Source: shop/templates/all.yaml\n{text}").into()
    }),
    ("an OCI chart", |text| {
        format!("Pulled: registry.example.com/shop:1.0.0\nDigest: sha256:0123abcd\n---\n{text}").into()
    }),
];

/// Changes, an addition and a removal, with a change on the last line.
fn bundle() -> String {
    stream(&[DEPLOYMENT, AUTOSCALER, CONTROLLER, ROLE, &ingress_of_class_nginx()])
}

const COMMAND: &str = "lbfix --set daemonset.target.name=edge";

#[test]
fn the_output_keeps_the_form_of_the_input() {
    let sandbox = Sandbox::new();
    for input in [OLD_INGRESS.to_owned(), bundle()] {
        let command = if input == OLD_INGRESS { "lbfix" } else { COMMAND };
        let clean = sandbox.pipe(&input, command).exits(0).prints("number: 80").text();
        for (name, save) in FORMS {
            sandbox
                .pipe(save(&input), &format!("{command} # {name}"))
                .exits(0)
                .prints_only(save(&clean));
            sandbox.write("k8s/a.yaml", save(&input));
            sandbox
                .run(&format!("{command} --write k8s; cat k8s/a.yaml # {name}"))
                .exits(0)
                .prints_only(save(&clean));
        }
    }
}

#[test]
fn each_document_keeps_its_own_line_ends() {
    let mixed = |text: &str| stream(&[text, &text.replace('\n', "\r\n"), text]);
    Sandbox::new()
        .pipe(mixed(OLD_INGRESS), "lbfix")
        .exits(0)
        .prints_only(mixed(NEW_INGRESS));
}

#[test]
fn untidy_lines_give_the_same_data_and_stay_as_they_are() {
    let sandbox = Sandbox::new();
    let clean = documents(&sandbox.pipe(bundle(), COMMAND).exits(0).text());
    for ends in [["  \n", "\t\n"], ["\r\n", "\n"], ["\n\n", "\n \n"]] {
        let input: String = bundle()
            .lines()
            .zip(ends.iter().cycle())
            .flat_map(|(line, end)| [line, end])
            .collect();
        let run = sandbox.pipe(&input, COMMAND).exits(0).never_says("document-reprinted");
        assert_eq!(documents(&run.text()), clean, "{ends:?}");
        run.prints(&input[input.find("kind: ServiceAccount").unwrap()..input.find("roleRef").unwrap()]);
    }
}

#[test]
fn concatenated_files_may_each_have_a_byte_order_mark() {
    let joined = |text: &str| format!("\u{feff}{text}---\n\u{feff}{text}");
    Sandbox::new()
        .pipe(joined(OLD_INGRESS), "lbfix")
        .exits(0)
        .prints_only(joined(NEW_INGRESS));
}

#[test]
fn json_keeps_its_indentation() {
    for indent in ["\t", "  ", "    "] {
        let as_json = |yaml: &str| format!("{:#}\n", documents(yaml)[0]).replace("  ", indent);
        Sandbox::new()
            .pipe(as_json(OLD_INGRESS), "lbfix")
            .exits(0)
            .prints_only(as_json(NEW_INGRESS));
    }
}

#[test]
fn a_kubectl_export_stays_a_list() {
    let server_fields = "  name: shop\n  creationTimestamp: \"2020-01-02T03:04:05Z\"\n  resourceVersion: \"812\"\n";
    let export = |text: &str| {
        let item = text.replace("  name: shop\n", server_fields) + "status:\n  loadBalancer: {}\n";
        list("List", &[&item, &service(80)]) + "metadata:\n  resourceVersion: \"\"\n"
    };
    Sandbox::new()
        .pipe(export(OLD_INGRESS), "lbfix")
        .exits(0)
        .prints_only(export(NEW_INGRESS));
}

#[test]
fn an_ambiguous_file_gets_its_cause_and_line() {
    let with = |old: &str, new: &str| OLD_INGRESS.replace(old, new).into_bytes();
    let table = [
        (with("  name: shop", "\tname: shop"), 5, "a tab"),
        (with("  name: shop", "\u{a0}\u{a0}name: shop"), 5, "non-breaking space"),
        (with("kind: Ingress", "kind:\u{a0}Ingress"), 3, "non-breaking space"),
        (with("path: /", "path: “/: a”"), 11, "typographic quotes"),
        (with("path: /", "path: “/”"), 11, "typographic quotes"),
        (with("kind: Ingress", "kind: “Ingress”"), 3, "typographic quotes"),
        (
            format!("{DEPLOYMENT}\u{feff}---\n{OLD_INGRESS}").into(),
            18,
            "byte-order mark",
        ),
        ([DEPLOYMENT.as_bytes(), b"# Gr\xfc\xdfe\n"].concat(), 18, "code page"),
    ];
    for (bytes, line, cause) in table {
        let sandbox = Sandbox::new();
        sandbox.write("a.yaml", bytes);
        for path in ["a.yaml", "."] {
            let run = sandbox
                .run(&format!("lbfix --fail-on warning --report-format json {path}"))
                .prints_only("");
            let report = run.report();
            let mut findings = report["findings"].as_array().unwrap().iter();
            let named = findings.find(|finding| finding["message"].as_str().unwrap().contains(cause));
            assert_eq!(
                named.map(|finding| &finding["location"]["line"]),
                Some(&json!(line)),
                "{cause}\n{run}"
            );
        }
    }
}

/// kubectl 1.34.3 reads only the first of two JSON objects after a `---`, and refuses a `---` after two.
#[test]
fn documents_that_kubectl_does_not_tell_apart_are_reported() {
    let (sandbox, json) = (Sandbox::new(), format!("{}\n", documents(DEPLOYMENT)[0]));
    for (input, place) in [
        (format!("---\n{json}{json}"), "<stdin>:3"),
        (format!("{json}{json}---\n{ROLE}"), "<stdin>:2"),
        (stream(&[DEPLOYMENT, ROLE]).replace('\n', "\r"), "<stdin>:18"),
    ] {
        sandbox
            .pipe(&input, "lbfix")
            .exits(0)
            .prints_only(&input)
            .says("warning[unseparated-documents]")
            .says(place);
    }
    for input in [
        format!("{json}{json}"),
        stream(&[&json, &json, ROLE]),
        DEPLOYMENT.replace('\n', "\r"),
    ] {
        sandbox.pipe(&input, "lbfix --fail-on warning").exits(0);
    }
}
