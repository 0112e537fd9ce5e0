//! The comment `# lbfix: skip NAMES`, which protects an object as the annotation does, and never reaches a cluster.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{Document, Loaded, Slot};
use crate::model::each_text;
use crate::yaml::text::{indentation, is_blank, is_comment};

/// The names end where anything else starts, such as `-- a reason`. The second group is the word that follows them.
static COMMENT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"#[ \t]*lbfix[ \t]*:[ \t]*skip(?-u:\b):?((?:[ \t,]+[[:word:]][[:word:]-]*)*)[ \t]*([[:graph:]]*)").ok()
});

/// What each seems to name. One within another comment is only spoken of, or is commented out with its object.
fn lookalikes(text: &str) -> impl Iterator<Item = [&str; 2]> {
    let lines = text.lines().filter(|line| may_have_one(line));
    lines.filter_map(|line| {
        let found = COMMENT.as_ref()?.captures(line)?;
        let before = line[..found.get(0)?.start()].trim_matches([' ', '\t', '#']);
        let is_inner = is_comment(line) && (!before.is_empty() || line.trim_start().starts_with("# #"));
        (!is_inner).then(|| found.extract().1)
    })
}

fn may_have_one(text: &str) -> bool {
    memchr::memmem::find(text.as_bytes(), b"lbfix").is_some()
}

/// What the comments in a text name, with commas between. `values` are what the text says: the same words inside a
/// string are no comment.
pub fn names_in<'v>(text: &str, values: impl IntoIterator<Item = &'v Value>) -> Option<String> {
    if !may_have_one(text) {
        return None;
    }
    let mut in_strings = HashMap::<&str, usize>::new();
    for value in values {
        each_text(value, &mut |string| {
            lookalikes(string).for_each(|[names, _]| *in_strings.entry(names).or_default() += 1)
        });
    }
    // A folded string joins the next line to its names.
    if lookalikes(text).count() <= in_strings.values().sum() {
        return None;
    }
    let mut all = Vec::new();
    for [names, next] in lookalikes(text) {
        match in_strings.get_mut(names) {
            Some(count @ 1..) => *count -= 1,
            _ if !names.is_empty() => all.extend(names.split([' ', '\t', ',']).filter(|name| !name.is_empty())),
            _ if next.is_empty() || next.starts_with("--") || next.starts_with('#') => all.push("all"),
            // As in `skip=rbac`. It is then reported as an unknown name.
            _ => all.push(next),
        }
    }
    (!all.is_empty()).then(|| all.join(","))
}

/// The same for each document of Helm's output, given as its template's name, its text and its value. A comment that is
/// a document by itself protects all the objects of its template, as Helm has sorted it away from them.
pub fn names_in_render(documents: &[(&str, &str, Value)]) -> Vec<Option<String>> {
    let alone = documents.iter().filter(|(.., value)| value.is_null());
    let of_templates: HashMap<&str, String> = alone
        .filter_map(|(template, text, _)| Some((*template, names_in(text, [])?)))
        .collect();
    let names = |(template, text, value): &(&str, &str, Value)| {
        let lists = [names_in(text, [value]), of_templates.get(template).cloned()];
        lists
            .into_iter()
            .flatten()
            .reduce(|own, shared| format!("{own},{shared}"))
    };
    documents.iter().map(names).collect()
}

impl Loaded {
    pub(super) fn note_skip_comments(&mut self, text: &str, documents: &[Document]) {
        if !may_have_one(text) {
            return;
        }
        let mut start = 0;
        for Document { piece, slot } in documents {
            // A comment that stands alone above a `---` is meant for what follows, unless its object is commented out.
            if matches!(slot, Slot::Other(value) if value.is_null()) {
                if text[piece.body.clone()].contains("kind:") {
                    start = piece.body.end;
                }
                continue;
            }
            let whole = std::mem::replace(&mut start, piece.body.end)..piece.body.end;
            match slot {
                Slot::List(list) if let Some(cut) = &list.cut => {
                    let body = &text[piece.body.clone()];
                    let ranges: Vec<_> = cut
                        .ranges
                        .iter()
                        .map(|range| with_comments_above(body, range))
                        .collect();
                    let (first, end) = (ranges[0].start, cut.span().end);
                    let around = [&text[whole.start..piece.body.start + first], &body[end..]].concat();
                    self.protect(slot, names_in(&around, [&list.shell]));
                    let ends = ranges[1..].iter().map(|next| next.start).chain([end]);
                    for ((item, range), end) in list.items.iter().zip(&ranges).zip(ends) {
                        self.protect_by(item, &body[range.start..end]);
                    }
                }
                _ => self.protect_by(slot, &text[whole]),
            }
        }
    }

    fn protect_by(&mut self, slot: &Slot, text: &str) {
        if may_have_one(text) {
            let values: Vec<_> = slot.ids().iter().map(|id| self.objects[id.0].body.shared()).collect();
            self.protect(slot, names_in(text, values.iter().map(|value| &**value)));
        }
    }

    fn protect(&mut self, slot: &Slot, names: Option<String>) {
        for id in slot.ids() {
            self.objects[id.0].body.add_skip_comment(names.as_deref());
        }
    }
}

/// An item of a list, with the comments that stand above its dash and no further in.
fn with_comments_above(list: &str, item: &Range<usize>) -> Range<usize> {
    let dash = indentation(&list[item.clone()]);
    let is_its = |line: &&str| is_blank(line) || (is_comment(line) && indentation(line) <= dash);
    let above = list[..item.start].split_inclusive('\n').rev().take_while(is_its);
    item.start - above.map(str::len).sum::<usize>()..item.end
}
