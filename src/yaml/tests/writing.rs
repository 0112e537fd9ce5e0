//! Exact text for edits whose look matters.

use super::{parse_with_spans, read};
use crate::engine::Moves;
use crate::yaml::{rewrite, style_of};

fn edited(text: &str, wanted: &str, moved: &[(&'static str, &'static str)]) -> String {
    let mut moves = Moves::default();
    moved
        .iter()
        .for_each(|(from, to)| moves.record_copy(&(*from).into(), &(*to).into()));
    let parsed = parse_with_spans(text).unwrap();
    let written = rewrite(
        text,
        &parsed,
        &read(wanted).unwrap(),
        &moves,
        &style_of(text, &parsed, "\n"),
    )
    .unwrap();
    assert!(!written.reprinted, "{}", written.text);
    written.text
}

#[test]
fn edits_look_like_the_text_around_them() {
    let table = [
        ("a: 'x'  # why\n", "{a: z}", "a: 'z'  # why\n"),
        ("a: x\n", "{a: 'on'}", "a: \"on\"\n"),
        (
            "a:\n    b: 1\n",
            "{a: {b: 1, c: {d: 2}}}",
            "a:\n    b: 1\n    c:\n        d: 2\n",
        ),
        ("a:\n- 1\n", "{a: [1], b: [2]}", "a:\n- 1\nb:\n- 2\n"),
        (
            "a:\n  -   b: 1\n",
            "{a: [{b: 1}, {b: 2}]}",
            "a:\n  -   b: 1\n  -   b: 2\n",
        ),
        ("a:\n- b: 1\n  c: 2\n", "{a: [{c: 2}]}", "a:\n- c: 2\n"),
        (
            "a:\n- {b: [\"x\"]}\n",
            "{a: [{b: [x]}, {b: [z]}]}",
            "a:\n- {b: [\"x\"]}\n- {b: [\"z\"]}\n",
        ),
        (
            "- {g: [\"\"], v: [get]}\n",
            "[{g: [''], v: [get]}, {g: [x]}]",
            "- {g: [\"\"], v: [get]}\n- {g: [x]}\n",
        ),
        ("a: { b: 1 }\n", "{a: {b: 1, c: {d: 2}}}", "a: { b: 1, c: { d: 2 } }\n"),
        ("a: [1, 2, 3]\n", "{a: [2]}", "a: [2]\n"),
        ("a: []  # none\n", "{a: [1]}", "a:  # none\n- 1\n"),
        ("a: 1\r\nb: 2", "{a: 1, b: 2, c: 3}", "a: 1\r\nb: 2\r\nc: 3"),
        ("{\"a\":1}", "{a: 1, b: [x, 2]}", "{\"a\":1,\"b\":[\"x\",2]}"),
        (
            "{\n\t\"a\": 1\n}\n",
            "{a: 1, b: {c: x}}",
            "{\n\t\"a\": 1,\n\t\"b\": {\n\t\t\"c\": \"x\"\n\t}\n}\n",
        ),
        ("a: 1 # gone\nb: 2\n", "{b: 2}", "# gone\nb: 2\n"),
        (
            "a: |  # ini\n    x\n    z\nb: 1\n",
            "{a: \"x\\nw\\n\", b: 1}",
            "a: |  # ini\n    x\n    w\nb: 1\n",
        ),
        (
            "a: |+\n  x\nb: 1\n\nc: 2\n",
            "{a: \"x\\n\", c: 2}",
            "a: |+\n  x\nc: 2\n",
        ),
        (
            "l:\n# one\n- 1\n# two\n- 2\n",
            "{l: [2, 1]}",
            "l:\n# two\n- 2\n# one\n- 1\n",
        ),
    ];
    for (text, wanted, expected) in table {
        assert_eq!(edited(text, wanted, &[]), expected);
    }
}

#[test]
fn an_alias_stays_only_while_its_anchor_still_fits() {
    let text = "a: &x {b: 1}\nc: *x\nd:\n  <<: *x\n  e: 2\n";
    let all_change = edited(text, "{a: {b: 3}, c: {b: 3}, d: {b: 3, e: 2}}", &[]);
    assert_eq!(all_change, "a: &x {b: 3}\nc: *x\nd:\n  <<: *x\n  e: 2\n");
    let anchor_goes = edited(text, "{c: {b: 1}, d: {e: 2}}", &[]);
    assert_eq!(anchor_goes, "c:\n  b: 1\nd:\n  e: 2\n");
    let one_changes = edited(text, "{a: {b: 3}, c: {b: 1}, d: {b: 1, e: 2}}", &[]);
    assert_eq!(one_changes, "a: &x {b: 3}\nc:\n  b: 1\nd:\n  <<: *x\n  e: 2\n  b: 1\n");
}

#[test]
fn a_moved_field_takes_its_comments_and_spelling_along() {
    let text = "b:\n  # above\n  name: 'web'  # kpt-set: ${name}\n  port: 0120\nz: 1\n";
    let moved = [("b", "d"), ("d.name", "d.s.name"), ("d.port", "d.s.port")];
    assert_eq!(
        edited(text, "{d: {s: {name: web, port: 80}}, z: 1}", &moved),
        "d:\n  s:\n    # above\n    name: 'web'  # kpt-set: ${name}\n    port: 0120\nz: 1\n"
    );
    assert_eq!(
        edited("p: 80 # web\n", "{p: {num: 80}}", &[("p", "p.num")]),
        "p:\n  num: 80 # web\n"
    );
}

#[test]
fn odd_line_breaks_stay_where_they_were() {
    let table = [
        ("# one\rd:\n e: 1\n", "{d: {e: 2}}", "# one\rd:\n e: 2\n"),
        (
            "a: 1\u{2028}\nb: 2\u{85}c: 3\n",
            "{a: 4, d: 5, b: 2, c: 3}",
            "a: 4\u{2028}\nd: 5\nb: 2\u{85}c: 3\n",
        ),
        ("a: 1\r\r\nb: 2\r\r\n", "{a: 3, b: 2}", "a: 3\r\r\nb: 2\r\r\n"),
        // kubectl would not see a `---` after the carriage return alone.
        ("a: 1\rb: 2\n", "{a: 1}", "a: 1\r\n"),
    ];
    for (text, wanted, expected) in table {
        assert_eq!(edited(text, wanted, &[]), expected);
    }
}

#[test]
fn a_tab_line_loses_its_tab_only_with_the_plain_scalar_above_it() {
    let text = "a:\n  b: 1\n   \t\n  c: 2\n   \t# why\n  d: 3\n";
    assert_eq!(edited(text, "{a: {b: 4, c: 2, d: 3}}", &[]), text.replace('1', "4"));
    assert_eq!(
        edited(text, "{a: {c: 2, d: 3}}", &[]),
        "a:\n    \n  c: 2\n   \t# why\n  d: 3\n"
    );
    assert_eq!(
        edited(text, "{a: {b: 1, c: '', d: 3}}", &[]),
        "a:\n  b: 1\n   \t\n  c: \"\"\n    # why\n  d: 3\n"
    );
}
