//! The rules of the language on single values. Whole streams are covered by testdata/cases/ytt.

use std::borrow::Cow;

use serde_json::Value;

use super::starlark::LOAD;
use super::{DocumentOrigin, Program, YttDocument, parse};
use crate::model::Finding;
use crate::patch::source::SourceFile;
use crate::yaml;

/// The overlay's own lines start on line 4.
fn program(body: &str) -> Result<Program, Finding> {
    let text = format!("{LOAD}\n#@overlay/match by=overlay.all\n---\n{body}\n");
    parse(&SourceFile {
        name: "overlay.yaml".to_owned(),
        text,
    })
}

fn object(fields: &str) -> Value {
    yaml::read(&format!("apiVersion: v1\nkind: Test\n{fields}")).unwrap()
}

fn run(fields: &str, body: &str) -> Result<Value, Finding> {
    let mut documents = vec![YttDocument {
        value: Cow::Owned(object(fields)),
        origin: DocumentOrigin::Last,
        is_protected: false,
    }];
    program(body).unwrap().run(&mut documents)?;
    Ok(documents.remove(0).value.into_owned())
}

fn assert_fails(finding: Option<Finding>, body: &str, line: usize, words: &str) {
    let finding = finding.unwrap_or_else(|| panic!("this passed:\n{body}"));
    assert!(finding.message.contains(words), "{body}\n{}", finding.message);
    assert_eq!(finding.location.as_ref().unwrap().line, line, "{body}");
}

#[test]
fn operations_give_ytts_results() {
    let table = [
        ("a: {b: 1}\nc: [1]", "a: {}\nc: []", "a: {b: 1}\nc: [1]"),
        ("a: {b: 1}\nc: [1]", "a: no\nc:", "a: false\nc: null"),
        ("a:", "a:\n  #@overlay/remove\n  b: 1", "a: {b: 1}"),
        (
            "a: 1",
            "#@overlay/match missing_ok=True\nb:\n  #@overlay/append\n  c: 2",
            "a: 1\nb: {c: 2}",
        ),
        ("a: 1", "b: 2 #@overlay/match missing_ok=True", "a: 1\nb: 2"),
        ("a: 1", "#@overlay/match when=1\nb: 2", "a: 1"),
        ("a: 1", "#@overlay/match expects=[0, '2+']\nb: 2", "a: 1\nb: 2"),
        (
            "a: 1",
            "#@overlay/match missing_ok=True\n#@overlay/replace\nb: 2",
            "a: 1",
        ),
        (
            "a: 1",
            "#@overlay/match missing_ok=True\n#@overlay/replace or_add=True\nb: 2",
            "a: 1\nb: 2",
        ),
        (
            "a: {b: 1, c: 1, d: 2}",
            "a:\n  #@overlay/match by=overlay.subset(1), expects=2\n  _: 0",
            "a: {b: 0, c: 0, d: 2}",
        ),
        (
            "a: {b: 1}",
            "a:\n  #@overlay/match by=overlay.all\n  #@overlay/replace\n  c: 2",
            "a: {c: 2}",
        ),
        (
            "a: [1]",
            "a:\n#@overlay/remove\n- 1\n#@overlay/insert before=True\n- 2\n#@overlay/assert\n- 3",
            "a: [1]",
        ),
        (
            "a: [1]",
            "a:\n#@overlay/match by=overlay.index(9)\n#@overlay/append\n- 1",
            "a: [1, 1]",
        ),
        (
            "a: [1]",
            "a:\n#@overlay/match by=overlay.all\n#@overlay/insert before=True, after=True\n- 0",
            "a: [0, 1, 0]",
        ),
        (
            "a: [1, '1', 1.5]",
            "a:\n#@overlay/match by=overlay.subset('1')\n#@overlay/remove\n-",
            "a: [1, 1.5]",
        ),
        (
            "a: [[1, 2], [2, 1]]",
            "a:\n#@overlay/match by=overlay.subset([2])\n- [3]",
            "a: [[1, 2], [2, 1, 3]]",
        ),
        ("a: [1, 2]", "#@overlay/assert\na: [1]", "a: [1, 2, 1]"),
        (
            "a: [x]",
            "a:\n#@overlay/match by=overlay.or_op(overlay.all, overlay.map_key('k'))\n- z",
            "a: [z]",
        ),
        (
            "a: [\"'\\tA\\\\.\"]",
            "a:\n#@overlay/match by=overlay.subset('\\'\\t\\x41\\.') #! odd\n- z",
            "a: [z]",
        ),
        (
            "a: 1",
            "a: |\n  #@overlay/remove\n  # text",
            "a: \"#@overlay/remove\\n# text\\n\"",
        ),
        (
            "a: {b: 1}\nc: {b: 1}",
            "a: &same {b: 2}\nc: *same",
            "a: {b: 2}\nc: {b: 2}",
        ),
        (
            "a: {b: {}}",
            "#@overlay/match-child-defaults missing_ok=False\na:\n  #@overlay/match-child-defaults missing_ok=True\n  b:\n    c: 1",
            "a: {b: {c: 1}}",
        ),
    ];
    for (before, body, after) in table {
        assert_eq!(run(before, body).unwrap(), object(after), "{body}");
    }
}

#[test]
fn a_failure_names_its_line() {
    let table = [
        ("a: 1", "a: {b: 1}", 4, "a is a number, so a map cannot be merged"),
        ("a: {}", "a: [1]", 4, "a is a map, so a list"),
        (
            "a: 1",
            "#@overlay/match-child-defaults missing_ok=True\nb: 1",
            5,
            "for the key `b`",
        ),
        (
            "a: 1",
            "#@overlay/match missing_ok=True, expects=1\na: 1",
            4,
            "exclude each other",
        ),
        (
            "a: {}",
            "#@overlay/match-child-defaults missing_ok=True\na:\n  #@overlay/match when=1\n  b: 1",
            6,
            "exclude",
        ),
        ("a: [1]", "#@overlay/append\na: [2]", 5, "`a` is a map key"),
        ("a: [1]", "a:\n#@overlay/match missing_ok=True\n- 2", 5, "has no `by`"),
        (
            "a: [{k: 1}, {}]",
            "a:\n#@overlay/match by='k'\n- k: 1",
            5,
            "candidate lacks",
        ),
        (
            "a: [1]",
            "a:\n#@overlay/match by=overlay.index(-1)\n- 2",
            5,
            "expected 1 match among the items of a, but found 0",
        ),
        (
            "a: [1, 2]",
            "a:\n#@overlay/match by=overlay.all, missing_ok=True\n- 2",
            5,
            "expected 0 or 1 matches",
        ),
        ("a: {b: 1}", "#@overlay/assert\na: {b: '1'}", 5, "a.b is 1, not \"1\""),
        ("a: 1", "#@overlay/remove\nkind:", 2, "without an apiVersion or a kind"),
    ];
    for (before, body, line, words) in table {
        assert_fails(run(before, body).err(), body, line, words);
    }
}

#[test]
fn a_malformed_file_is_refused_by_line() {
    let deep = format!("#@overlay/match by=overlay.subset({}\na: 1", "[".repeat(10_000));
    let table = [
        ("a: 1\n# note", 5, "plain `#` comment"),
        ("a: #@ 1 + 1", 4, "Starlark code"),
        ("#@ if True:\na: 1\n#@ end", 4, "Starlark code"),
        ("#@ load(\"@ytt:data\")", 4, "`load` is malformed"),
        (
            "#@ load(\"@ytt:data\", \"data\")\na: #@ data.values.a",
            5,
            "Starlark code",
        ),
        (
            "#@ load(\"lib.star\", f=\"g\")\n#@overlay/match by=f\na:",
            5,
            "`f` is Starlark",
        ),
        ("#@ overlay/remove\na:", 4, "the space after"),
        ("#@overlay/delete\na:", 4, "no annotation `#@overlay/delete`"),
        ("#@overlay/match missing=True\na:", 4, "no argument `missing`"),
        ("#@overlay/match missing_ok=true\na:", 4, "no `true`"),
        ("#@overlay/match expects='1'\na:", 4, "`expects` cannot"),
        ("#@overlay/match by=lambda i, l, r: True\na:", 4, "`lambda` is Starlark"),
        ("#@overlay/match by='a' + 'b'\na:", 4, "expected `,`"),
        ("#@overlay/match by=overlay.all()\na:", 4, "wrong arguments"),
        ("#@overlay/match by=overlay.not_op('name')\na:", 4, "wrong arguments"),
        ("#@overlay/match by='name\na:", 4, "not closed"),
        ("a:\n#@overlay/insert\n- 1", 5, "does not say where"),
        ("#@overlay/remove\n#@overlay/replace\na:", 5, "already has an operation"),
        ("a: 1\n#@overlay/remove", 5, "nothing follows"),
        ("a: 1\na: 2", 5, "given twice"),
        ("a: 1\n---\nb: 1", 6, "not an overlay"),
        (&deep, 4, "nests deeper"),
    ];
    for (body, line, words) in table {
        assert_fails(program(body).err(), body, line, words);
    }
}

#[test]
fn a_matcher_needs_the_load() {
    for first in [
        "#! none",
        r#"#@ load("@ytt:data", "data")"#,
        r#"#@ load("@ytt:overlay", o="overlay")"#,
    ] {
        let text = format!("{first}\n#@overlay/match by=overlay.all\n---\na: 1\n");
        assert_fails(
            parse(&SourceFile {
                name: String::new(),
                text: text.clone(),
            })
            .err(),
            &text,
            2,
            "not loaded",
        );
    }
}

#[test]
fn a_list_that_keeps_doubling_is_stopped() {
    let doubling = "#@overlay/match by=overlay.all, expects='1+'\n#@overlay/insert after=True\n- 0\n";
    let finding = run("a: [0]", &format!("a:\n{}", doubling.repeat(60))).unwrap_err();
    assert!(finding.message.contains("too many nodes"), "{}", finding.message);
}
