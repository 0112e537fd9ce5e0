//! Random edits to random documents. `LBFIX_SEEDS` sets how many of each are tried.

use fastrand::Rng;
use serde_json::Value;

use super::generate::{Document, document, pick, random_value};
use super::parse_with_spans;
use crate::engine::Moves;
use crate::model::{Path, Step};
use crate::yaml::agreement::{compare_items, compare_proofs, compare_readers};
use crate::yaml::text::{is_blank, is_comment, line_start, next_line};
use crate::yaml::tree::Shape;
use crate::yaml::{rewrite, style_of};

pub fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("LBFIX_SEEDS").map_or(3000, |count| count.parse().unwrap())
}

fn paths(value: &Value, path: Path, found: &mut Vec<Path>) {
    match value {
        Value::Object(map) => map.iter().for_each(|(key, child)| paths(child, path.key(key), found)),
        Value::Array(items) => items
            .iter()
            .zip(0..)
            .for_each(|(item, index)| paths(item, path.index(index), found)),
        _ => {}
    }
    found.push(path);
}

/// Makes one edit and returns the path of the field or list that holds it.
pub fn edit(rng: &mut Rng, value: &mut Value, moves: &mut Moves) -> Path {
    let mut all = Vec::new();
    paths(value, Path::default(), &mut all);
    let path = all.swap_remove(rng.usize(..all.len()));
    let (fresh, name) = (random_value(rng, 2), format!("added{}", rng.u16(..)));
    let parent = path.split_last().map(|(parent, _)| parent);
    let is_field = matches!(path.0.last(), Some(Step::Key(_)));
    match (rng.usize(..6), path.find_mut(value).unwrap(), parent) {
        (0 | 1, Value::Object(map), _) | (_, Value::Object(map), None) => {
            map.shift_insert(rng.usize(..=map.len()), name.clone(), fresh);
            path.key(&name)
        }
        (0 | 1, Value::Array(items), _) => {
            items.insert(rng.usize(..=items.len()), fresh);
            path
        }
        (2, Value::Array(items), _) => {
            rng.shuffle(items);
            path
        }
        (2, Value::String(text), _) => {
            *text = text.replacen('a', pick(rng, &["b", "b\nc", "b\n\n  c"]), 1);
            path
        }
        (3, _, Some(parent)) if path.0.len() > 1 => {
            path.remove(value);
            if is_field { path } else { parent }
        }
        (4, _, Some(parent)) if is_field => {
            let (moved, nests) = (path.remove(value).unwrap(), rng.bool());
            let to = if nests {
                parent.key(&name).at("inner")
            } else {
                parent.key(&name)
            };
            parent.find_mut(value).unwrap()[&name] = if nests {
                serde_json::json!({"inner": moved})
            } else {
                moved
            };
            moves.record_copy(&path, &to);
            parent
        }
        (_, slot, _) => {
            *slot = fresh;
            path
        }
    }
}

fn second_opinion(text: &str) -> Value {
    let value: serde_yaml::Value =
        serde_yaml::from_str(&(text.to_owned() + if text.ends_with('\n') { "" } else { "\n" }))
            .unwrap_or_else(|error| panic!("serde_yaml: {error}\n{text}"));
    serde_json::to_value(value).unwrap()
}

/// Rewrites the document and checks what must hold after any edit. Returns the text, or nothing if it was reprinted.
fn rewritten(seed: u64, document: &Document, new: &Value, moves: &Moves) -> Option<String> {
    let context = format!("seed {seed}\n{}\nwanted {new}", document.text);
    let parsed = parse_with_spans(&document.text).unwrap_or_else(|error| panic!("{error:?}: {context}"));
    assert_eq!(parsed.value, document.value, "{context}");
    assert_eq!(parsed.spans.comments.len(), document.comments.len(), "{context}");
    let written = rewrite(
        &document.text,
        &parsed,
        new,
        moves,
        &style_of(&document.text, &parsed, "\n"),
    )
    .unwrap_or_else(|| panic!("unwritable: {context}"));
    let context = format!("{context}\ngot\n{}", written.text);
    if !document.needs_yaml_1_1 {
        assert_eq!(second_opinion(&written.text), *new, "{context}");
    }
    for comment in &document.comments {
        assert!(written.text.contains(comment), "{comment} was lost: {context}");
    }
    if document.text.contains("\r\n") {
        assert!(
            !written.text.replace("\r\n", "").contains('\n'),
            "line ends are mixed: {context}"
        );
    }
    if serde_json::from_str::<Value>(&document.text).is_ok() {
        assert_eq!(
            serde_json::from_str::<Value>(&written.text).ok().as_ref(),
            Some(new),
            "{context}"
        );
    }
    (!written.reprinted).then_some(written.text)
}

#[test]
fn any_edits_read_as_intended_and_keep_every_comment_without_a_reprint() {
    let is_reprinted = |&seed: &u64| {
        let mut rng = Rng::with_seed(seed);
        let document = document(&mut rng);
        let (mut new, mut moves) = (document.value.clone(), Moves::default());
        for _ in 0..rng.usize(1..5) {
            edit(&mut rng, &mut new, &mut moves);
        }
        rewritten(seed, &document, &new, &moves).is_none()
    };
    assert_eq!(
        seeds().filter(is_reprinted).collect::<Vec<_>>(),
        [0; 0],
        "these seeds needed the fallback"
    );
}

fn damage(rng: &mut Rng, text: &mut String) {
    let at = text.floor_char_boundary(rng.usize(..=text.len()));
    let end = text.ceil_char_boundary(at + rng.usize(..3));
    text.replace_range(
        at..end,
        pick(
            rng,
            &["", " ", "\n", "\r\n", "- ", ": ", "#", ",", "]", "'", "|\n", "-", ":"],
        ),
    );
}

#[test]
fn the_quick_scanner_reads_crlf() {
    let text = "# top\na: |\n  x\n\n  z\nb:\n- c: 'd' # why\n  e:\n-\n- [1, {f: g}]\n".replace('\n', "\r\n");
    assert!(compare_readers(&text));
    assert_eq!(
        super::read(&text).unwrap(),
        serde_json::json!({"a": "x\n\nz\n", "b": [{"c": "d", "e": null}, null, [1, {"f": "g"}]]})
    );
}

#[test]
fn the_quick_proof_passes_no_text_for_another_value() {
    for seed in seeds() {
        let mut rng = Rng::with_seed(seed);
        let Document { mut text, value, .. } = document(&mut rng);
        let mut other = value.clone();
        edit(&mut rng, &mut other, &mut Moves::default());
        compare_proofs(&text, &other);
        damage(&mut rng, &mut text);
        compare_proofs(&text, &value);
    }
}

#[test]
fn a_list_read_item_by_item_is_the_list_read_whole_also_when_damaged() {
    let mut read_by_items = 0;
    for seed in seeds() {
        let mut rng = Rng::with_seed(seed);
        let margin = pick(&mut rng, &["", "  "]);
        let mut text = "kind: List\nitems:\n".to_owned();
        for _ in 0..3 {
            let item = document(&mut rng)
                .text
                .trim_end()
                .replace('\n', &format!("\n{margin}  "));
            text += &format!("{margin}- {item}\n");
        }
        text += pick(&mut rng, &["", "# end\n", "after: [1]\n", "items: []\n"]);
        for _ in 0..4 {
            read_by_items += u64::from(compare_items(&text));
            damage(&mut rng, &mut text);
        }
    }
    assert!(
        read_by_items > seeds().end / 4,
        "only {read_by_items} were read item by item"
    );
}

#[test]
fn the_quick_scanner_agrees_with_the_full_parser_also_on_damaged_text() {
    let mut read_quickly = 0;
    for seed in seeds() {
        let mut rng = Rng::with_seed(seed);
        let mut text = document(&mut rng).text;
        for _ in 0..8 {
            read_quickly += u64::from(compare_readers(&text));
            damage(&mut rng, &mut text);
        }
    }
    assert!(
        read_quickly > seeds().end / 10,
        "the quick scanner read only {read_quickly}"
    );
}

#[test]
fn no_edit_changes_no_byte() {
    for seed in seeds() {
        let document = document(&mut Rng::with_seed(seed));
        let written = rewritten(seed, &document, &document.value, &Moves::default());
        assert_eq!(written.as_deref(), Some(document.text.as_str()), "seed {seed}");
    }
}

/// The edit may touch its own field's lines and the comments below them. In a flow collection, or when a map
/// gains its first field or loses its last, it may touch the entry around it.
#[test]
fn bytes_outside_the_edit_stay_the_same() {
    for seed in seeds() {
        let mut rng = Rng::with_seed(seed);
        let document = document(&mut rng);
        let (text, mut new, mut moves) = (&document.text, document.value.clone(), Moves::default());
        let path = edit(&mut rng, &mut new, &mut moves);
        if document.has_aliases || document.needs_yaml_1_1 || path.is_root() {
            continue;
        }
        let written = rewritten(seed, &document, &new, &moves).unwrap();

        let root = parse_with_spans(text).unwrap().spans.root;
        let (mut node, mut allowed) = (&root, 0..text.len());
        for (depth, step) in path.0.iter().enumerate() {
            let is_edge = depth + 1 == path.0.len() && (node.entries.len() == 1 || node.is_flow());
            let Some(entry) = node.child(step).filter(|_| !is_edge) else {
                break;
            };
            // Removing the field on a dash's line pulls the next one up.
            let leads_item = !is_blank(&text[line_start(text, entry.start)..entry.start]) && !node.is_flow();
            if leads_item && path.find(&new).is_none() {
                break;
            }
            allowed = if node.is_flow() {
                entry.start..entry.value.end
            } else {
                line_start(text, entry.start)..entry.value.end
            };
            if !node.is_flow() {
                allowed.end = next_line(text, allowed.end);
                let trivia = text[allowed.end..]
                    .split_inclusive('\n')
                    .take_while(|l| is_blank(l) || is_comment(l));
                allowed.end += trivia.map(str::len).sum::<usize>();
            }
            node = &entry.value;
        }
        let context = format!("seed {seed}, {path}\n{text}\ngot\n{written}");
        assert!(written.starts_with(text[..allowed.start].trim_end()), "{context}");
        assert!(written.ends_with(&text[allowed.end..]), "{context}");
        if matches!(node.shape, Shape::Map { flow: false }) && path.find(&document.value).is_none() {
            let mut remaining = written.split_whitespace();
            assert!(
                text.split_whitespace().all(|word| remaining.any(|other| other == word)),
                "{context}"
            );
        }
    }
}
