//! Entry points for the targets under fuzz/. They exist only in a fuzzing build, and panic on a fault.

use serde_json::{Value, json};

use crate::config::set;
use crate::controllers::nginx::syntax;
use crate::engine::Moves;
use crate::k8s::selector::Selector;
use crate::k8s::target::WholeRegex;
use crate::patch::ini::Ini;
use crate::patch::istio::{IstioPatch, PatchResult};
use crate::patch::source::SourceFile;
use crate::patch::ytt;
use crate::{Input, Origin, Settings, View, yaml};

const POD: &str = "apiVersion: v1
kind: Pod
metadata: {name: till, labels: {app: till}}
spec:
  containers:
  - name: main # serves
    args: [serve, --port=80, 30, [x]]
  - {name: logs, ports: [{port: 80}]}
";

/// Two documents, split at a NUL: the first is rewritten to mean the second.
pub fn writer(text: &str) {
    let (old, new) = text.split_once('\0').unwrap_or((text, text));
    let syntax = yaml::Syntax::of_opening(old);
    let read = |text: &str| {
        yaml::parse_with(text, syntax, yaml::Detail::Nothing)
            .ok()
            .map(|parsed| parsed.value)
    };
    let parsed = yaml::parse_with(old, syntax, yaml::Detail::Spans).ok();
    assert_eq!(
        read(old).as_ref(),
        parsed.as_ref().map(|p| &p.value),
        "spans changed the reading"
    );
    let (Some(parsed), Ok(new)) = (parsed, yaml::read(new)) else {
        return;
    };
    yaml::agreement::compare_proofs(old, &new);
    // A longer value may hold a key of over 1024 characters, which YAML cannot spell on one line.
    if parsed.value.is_object() && new.is_object() && new.to_string().len() < 300 {
        let written = yaml::rewrite(
            old,
            &parsed,
            &new,
            &Moves::default(),
            &yaml::style_of(old, &parsed, "\n"),
        )
        .expect("the document is unwritable");
        assert_eq!(read(&written.text), Some(new));
    }
}

/// A list whose items are written apart must come to mean what it does when it is written whole.
pub fn list(text: &str) {
    const OVERLAY: &str = r#"ytt.inline=#@ load("@ytt:overlay", "overlay")
#@overlay/match by=overlay.subset({"kind": "A"}), when="1+"
---
#@overlay/match missing_ok=True
added: {text: "one\ntwo\n"}
#@overlay/match by=overlay.subset({"kind": "B"}), when="1+"
#@overlay/remove
---
#@overlay/match by=overlay.subset({"kind": "C"}), when="1+"
#@overlay/insert before=True
---
{apiVersion: v1, kind: D, metadata: {name: d}}
"#;
    let syntax = yaml::Syntax::of_opening(text);
    let read = |text: &str| {
        yaml::parse_with(text, syntax, yaml::Detail::Nothing)
            .ok()
            .map(|parsed| parsed.value)
    };
    let repaired = |text: &str| {
        let settings = Settings {
            set: vec![OVERLAY.to_owned()],
            only: vec!["ytt".to_owned()],
            ..Settings::default()
        };
        let outcome = crate::run(
            vec![Input::new("list", Ok(text.into()), Origin::Named)],
            &settings,
            &|_| Ok(Vec::new()),
        );
        assert!(!outcome.report(View::default()).is_empty());
        let output = String::from_utf8(outcome.manifests().into_owned()).unwrap();
        (outcome.exit_code() == 0).then(|| read(&output).expect("the output is unreadable")["items"].clone())
    };
    let is_one_document = yaml::split::split(text).len() == 1 && !text.starts_with(['-', '\u{feff}']);
    let Some(value) = read(text).filter(|_| is_one_document && yaml::Items::cut(text, syntax).is_some()) else {
        return;
    };
    // A key that is written twice keeps the items together.
    let whole = match syntax {
        yaml::Syntax::Json => text.replacen('{', "{\"items\":[],", 1),
        _ => format!("\"items\": []\n{text}"),
    };
    if read(&whole) == Some(value)
        && let Some(expected) = repaired(&whole)
    {
        assert_eq!(repaired(text), Some(expected));
    }
}

pub fn scanner(text: &str) {
    yaml::agreement::compare_readers(text);
    yaml::agreement::compare_items(text);
    if yaml::broken_limit(text, &yaml::AliasBudget::for_input_of(text.len())).is_some() {
        assert!(yaml::read(text).is_err(), "readable text was refused for a limit");
    }
}

/// A path, and after a line break its value.
pub fn istio_path(text: &str) {
    let (path, value) = text.split_once('\n').unwrap_or((text, ""));
    let (patch, mut object) = (
        IstioPatch::new(path, &yaml::read(value).unwrap_or_default()),
        yaml::read(POD).unwrap(),
    );
    let before = object.clone();
    if matches!(patch.apply(&mut object), Ok(PatchResult::AlreadyDone)) {
        assert_eq!(object, before, "a patch that was done already changed the object");
    }
}

pub fn ytt_overlay(text: &str) {
    if ytt::parse(&SourceFile {
        name: "overlay.yaml".to_owned(),
        text: text.to_owned(),
    })
    .is_ok()
    {
        let settings = Settings {
            set: vec![format!("ytt.inline={text}")],
            only: vec!["ytt".to_owned()],
            ..Settings::default()
        };
        let outcome = crate::run(
            vec![Input::new("pod.yaml", Ok(POD.into()), Origin::Named)],
            &settings,
            &|_| Ok(Vec::new()),
        );
        assert!(!outcome.report(View::default()).is_empty());
        assert_eq!(outcome.manifests().is_empty(), outcome.exit_code() != 0);
    }
}

pub fn selector(text: &str) {
    if let Ok(pattern) = WholeRegex::try_from(text.to_owned()) {
        pattern.matches("till");
    }
    let labels = json!({"app": "till", "n": "5"});
    if let (Ok(once), Ok(twice)) = (
        Selector::try_from(text.to_owned()),
        Selector::try_from(format!("{text},{text}")),
    ) {
        assert_eq!(once.matches(&labels), twice.matches(&labels));
    }
}

/// One assignment a line.
pub fn set_flag(text: &str) {
    let mut spec: Value = json!({"overlays": {"patch": [{}], "rbac": [{}, {}]}});
    for (key, value) in text.lines().filter_map(|line| line.split_once('=')).take(4) {
        if let Ok(path) = set::assign(&mut spec, key, value, true) {
            assert!(path.find(&spec).is_some(), "{key} was not set");
        }
    }
}

pub fn gce_conf(text: &str) {
    let mut ini = Ini::parse(text);
    assert_eq!(ini.text(), text);
    ini.remove("api-endpoint");
    ini.set("local-zone", "b");
    let reread = Ini::parse(&ini.text());
    assert_eq!(
        (reread.get("local-zone"), reread.get("api-endpoint")),
        (Some("b"), None)
    );
}

/// A snippet that nginx's syntax takes is still taken with a comment and a directive after it.
pub fn snippet(text: &str) {
    if let Ok(directives) = syntax::parse(text) {
        let longer =
            syntax::parse(&format!("{text}\n# }}\nreturn 403;")).expect("the snippet ended between directives");
        assert_eq!(longer[..longer.len() - 1], directives);
    }
    let annotations = json!({
        "nginx.ingress.kubernetes.io/configuration-snippet": text,
        "nginx.ingress.kubernetes.io/server-snippet": text,
    });
    let ingress = json!({
        "apiVersion": "networking.k8s.io/v1",
        "kind": "Ingress",
        "metadata": {"name": "till", "annotations": annotations},
        "spec": {"ingressClassName": "nginx", "rules": [{"host": "till.example.com"}]},
    });
    let settings = Settings {
        set: ["className=eg", "implementation=envoy-gateway"]
            .map(|option| format!("gateway-api.{option}"))
            .into(),
        only: vec!["gateway-api".to_owned()],
        ..Settings::default()
    };
    let input = Input::new("ingress.json", Ok(ingress.to_string().into()), Origin::Named);
    assert!(
        !crate::run(vec![input], &settings, &|_| Ok(Vec::new()))
            .report(View::default())
            .is_empty()
    );
}
