use serde_json::Value;

use super::{parse_with_spans, read};
use crate::yaml::json::as_yaml;
use crate::yaml::split::split;
use crate::yaml::{Cause, Detail, Oddity, Syntax, encoding, parse_with};

fn read_file(text: &str) -> Option<Value> {
    let (text, _) = encoding::decode(text.as_bytes().to_vec()).ok()?;
    let with_spans = parse_with_spans(&text).ok().map(|parsed| parsed.value);
    assert_eq!(read(&text).ok(), with_spans, "spans changed the reading of {text:?}");
    with_spans
}

/// The rows hold what sigs.k8s.io/yaml makes of each text. Those that differ are the ones the manual lists.
#[test]
fn agrees_with_kubernetes_except_where_the_manual_says() {
    let rows = include_str!("../../../testdata/yaml-reading.jsonl").lines();
    let rows: Vec<Value> = rows.map(|row| serde_json::from_str(row).unwrap()).collect();
    let differs = |row: &&Value| read_file(row["yaml"].as_str().unwrap()).as_ref() != row.get("reads_as");
    let differing: Vec<&str> = rows
        .iter()
        .filter(differs)
        .map(|row| row["name"].as_str().unwrap())
        .collect();

    let manual = include_str!("../../../docs/yaml.md")
        .split("## Differences from kubectl")
        .nth(1)
        .unwrap();
    let listed: Vec<&str> = manual
        .lines()
        .filter_map(|line| line.strip_prefix("| `")?.split('`').next())
        .collect();
    assert_eq!(differing, listed);
}

#[test]
fn names_the_cause_and_the_line() {
    let table = [
        ("a:\n\tb: 1\n", 2, "tab"),
        ("a: [1]\nb:\n\tc: 1\n", 3, "tab"),
        ("a:\n\u{a0}\u{a0}b: 1\n", 2, "non-breaking space"),
        ("a: 1\nb:\u{a0}2\nc: 3\n", 2, "non-breaking space"),
        ("a:\n  -\u{a0}b\n", 2, "non-breaking space"),
        ("a: 1\n\u{201c}b\u{201d}: 2\n", 2, "typographic"),
        ("a: 1\nb: \u{201c}x: y\u{201d}\n", 2, "typographic"),
        ("a: 1\nb: {{ .Values.b }}\n", 2, "template"),
        ("a: 1\nb: {{ .Values.b }}-x\n", 2, "template"),
        ("{{- if .Values.on }}\na: 1\n{{- end }}\n", 1, "template"),
        ("a:\n  b: 1\n{{ include \"x\" . | indent 2 }}\nc: 1\n", 3, "template"),
        ("a: \"{{ include \"x\" . }}\"\n", 1, "template"),
        ("a:\n  b: 1\n  c: two\u{2028}words\n  d: 1\n", 3, "U+2028"),
        ("a:\n   \t\n  b: 1\n", 2, "tab"),
        ("a: 1\n...\nb: 2\n", 3, "`...`"),
        ("a: \"\u{1b}\"\n", 1, "U+001B"),
    ];
    for (text, line, cause) in table {
        let error = read(text).expect_err(text);
        assert!(error.message.contains(cause), "{text:?}: {error:?}");
        assert_eq!(text[..error.at].matches('\n').count() + 1, line, "{text:?}");
    }
}

#[test]
fn prose_may_hold_odd_spaces_and_quotes() {
    let parsed = parse_with_spans("a: Prix\u{a0}: 10\u{a0}€\n".replace(": 10", ":10").as_str()).unwrap();
    assert!(parsed.remarks.is_empty());
    let parsed = parse_with_spans("a: [{b: \u{201c}80\u{201d}}]\n").unwrap();
    assert_eq!(parsed.remarks[0].oddity, Oddity::TypographicQuotes);
    assert_eq!(parsed.remarks[0].path.to_string(), "a[0].b");
}

#[test]
fn depth_is_limited_to_256() {
    let nested = |depth: usize| "[".repeat(depth) + &"]".repeat(depth);
    let check = move || {
        assert!(read(&nested(256)).is_ok());
        assert_eq!(read(&nested(257)).unwrap_err().cause, Cause::Limit);
        let through_alias = format!("a: &a {}\nb: {}*a{}\n", nested(200), "[".repeat(100), "]".repeat(100));
        assert_eq!(read(&through_alias).unwrap_err().cause, Cause::Limit);
    };
    std::thread::Builder::new()
        .stack_size(32 << 20)
        .spawn(check)
        .unwrap()
        .join()
        .unwrap();
}

#[test]
fn alias_growth_is_limited_in_nodes_and_in_bytes() {
    let mut bomb = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n".to_owned();
    for level in 1..9 {
        bomb += &format!(
            "a{level}: &a{level} [{}]\n",
            vec![format!("*a{}", level - 1); 10].join(", ")
        );
    }
    assert_eq!(read(&bomb).unwrap_err().cause, Cause::Limit);
    let long_string = format!("a: &a {}\nb: [{}]\n", "x".repeat(1 << 20), vec!["*a"; 5000].join(","));
    assert_eq!(read(&long_string).unwrap_err().cause, Cause::Limit);
}

#[test]
fn json_has_its_own_rules_only_at_the_start_of_a_stream() {
    let json = "{\"a\": \"\\/ \\ud83d\\ude00 \\ud83d \u{85}\u{7f}\"}";
    let meant = serde_json::json!({"a": "/ \u{1f600} \u{fffd} \u{85}\u{7f}"});
    let stream = format!("{json}\n---\n{json}\n");
    let syntaxes: Vec<Syntax> = split(&stream).iter().map(|piece| piece.syntax).collect();
    assert_eq!(syntaxes, [Syntax::Json, Syntax::Yaml]);
    assert_eq!(read(json).unwrap(), meant);
    assert!(parse_with(json, Syntax::Yaml, Detail::Nothing).is_err());
    assert_eq!(
        parse_with(&as_yaml(json), Syntax::Yaml, Detail::Nothing).unwrap().value,
        meant
    );
}

/// kubectl never reads a config, so its rules must not close one that opened before.
#[test]
fn a_config_may_have_what_only_kubectl_refuses() {
    let text = "a: &x.y b\u{2028}c\nd:\n  \t\n  e: *x.y\n";
    assert!(read(text).is_err());
    assert_eq!(
        crate::yaml::read(text).unwrap(),
        serde_json::json!({"a": "b\u{2028}c", "d": {"e": "b\u{2028}c"}})
    );
}
