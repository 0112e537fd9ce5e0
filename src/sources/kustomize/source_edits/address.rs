//! Entries that name an object's type or a field of it: targets, replacements, vars, field specs and `replicas`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::fix::BuiltFix;
use super::subject::following;
use crate::k8s::target::WholeRegex;
use crate::model::{Fields, Path, Step};
use crate::sources::kustomize::BuildGoal;
use crate::sources::kustomize::build::select::{TYPE_KEYS, part_of_type};
use crate::sources::kustomize::build::{Spelling, Touch, field_path, field_spec};
use crate::sources::kustomize::document::{At, Author, SourceDocuments};

/// What one selector has to pick after the fixes.
struct Picked<'a> {
    /// The list item that holds the selector, if it can be copied.
    list_item: Option<&'a At>,
    objects: Vec<&'a Value>,
    /// The position of the first fixed object, for whose sake the selector might change.
    first_fixed: Option<usize>,
}

pub fn all(goal: &BuildGoal, fixes: &BTreeMap<usize, BuiltFix>, documents: &mut SourceDocuments) {
    let mut by_selector = BTreeMap::<&At, Picked>::new();
    for (position, item) in goal.old.items.iter().enumerate() {
        let fix = fixes.get(&position);
        let wanted = goal.wanted().result(position, &item.value);
        for touch in &item.touches {
            match touch {
                Touch::Replicas(entry) if fix.is_some() => {
                    let reasons = following(item, fix, documents);
                    replicas(
                        entry,
                        &item.value,
                        wanted,
                        &Author {
                            source: item.source,
                            reasons: &reasons,
                        },
                        documents,
                    );
                }
                Touch::Address(address) => {
                    let mut is_of_use = !wanted.is_null();
                    if let (Some((at, spelling, found)), Some(fix)) = (&address.path, fix) {
                        let mut moved = found.iter().flat_map(|path| fix.relocation.places_of(path));
                        is_of_use &= found.is_empty() || moved.any(|path| path.find(wanted).is_some());
                        let reasons = following(item, Some(fix), documents);
                        respell(
                            at,
                            *spelling,
                            found,
                            fix,
                            &Author {
                                source: item.source,
                                reasons: &reasons,
                            },
                            documents,
                        );
                    }
                    if is_of_use {
                        let new = Picked {
                            list_item: address.item.as_ref(),
                            objects: Vec::new(),
                            first_fixed: None,
                        };
                        let picked = by_selector.entry(&address.selector).or_insert(new);
                        picked.objects.push(wanted);
                        if fix.is_some() {
                            picked.first_fixed.get_or_insert(position);
                        }
                    }
                }
                _ => {}
            }
        }
    }
    for (
        selector,
        Picked {
            list_item,
            objects,
            first_fixed,
        },
    ) in by_selector
    {
        let Some(position) = first_fixed else { continue };
        let item = &goal.old.items[position];
        let reasons = following(item, fixes.get(&position), documents);
        one_for_each_type(
            selector,
            list_item,
            &objects,
            &Author {
                source: item.source,
                reasons: &reasons,
            },
            documents,
        );
    }
}

/// Only a patch's target takes `a|b` in every release of kustomize, so any other entry is copied for a second type.
fn one_for_each_type(
    selector: &At,
    list_item: Option<&At>,
    objects: &[&Value],
    author: &Author,
    documents: &mut SourceDocuments,
) {
    let old = documents.get(selector).clone();
    let mut forms: Vec<Value> = Vec::new();
    for form in objects.iter().map(|object| retargeted(&old, &[object])) {
        if !forms.contains(&form) {
            forms.push(form);
        }
    }
    forms.sort_by_key(|form| *form != old);
    let mut forms = forms.into_iter();
    if let Some(first) = forms.next() {
        documents.set(selector, first, author);
    }
    let Some(item) = list_item else { return };
    for form in forms {
        let mut copy = documents.get(item).clone();
        Path(selector.path.0[item.path.0.len()..].to_vec()).put(&mut copy, form);
        append_beside(item, copy, author, documents);
    }
}

/// Adds an item to the list that holds `item`, unless it is there.
fn append_beside(item: &At, new: Value, author: &Author, documents: &mut SourceDocuments) {
    let Some((path, Step::Index(_))) = item.path.split_last() else {
        return;
    };
    let list = At {
        document: item.document,
        path,
    };
    let items = documents.get(&list).items();
    if !items.contains(&new) {
        documents.set(&list.index(items.len()), new, author);
    }
}

fn replicas(entry: &At, built: &Value, wanted: &Value, author: &Author, documents: &mut SourceDocuments) {
    let count = &wanted["spec"]["replicas"];
    // Only a list can lose an entry.
    let is_listed = matches!(entry.path.0.last(), Some(Step::Index(_)));
    if count.is_null() && is_listed {
        documents.set(entry, Value::Null, author);
    } else if count.is_number() && *count != built["spec"]["replicas"] {
        documents.set(&entry.at("count"), count.clone(), author);
    }
}

/// The selector with each part of the type that it states made to fit all these objects.
pub fn retargeted(selector: &Value, objects: &[&Value]) -> Value {
    let mut new = selector.clone();
    for key in TYPE_KEYS.into_iter().filter(|key| !selector[key].text().is_empty()) {
        let needed: BTreeSet<&str> = objects.iter().map(|object| part_of_type(object, key)).collect();
        let pattern = WholeRegex::try_from(selector[key].text().to_owned());
        if pattern.is_ok_and(|pattern| !needed.iter().all(|part| pattern.matches(part))) {
            Path::from(key).put(&mut new, needed.into_iter().collect::<Vec<_>>().join("|").into());
        }
    }
    new
}

/// Keeps the path as it is written up to where the field has moved.
fn respell(
    at: &At,
    spelling: Spelling,
    found: &[Path],
    fix: &BuiltFix,
    author: &Author,
    documents: &mut SourceDocuments,
) {
    let written = documents.as_read(at).text();
    let mut spelt: Vec<String> = Vec::new();
    for old in found {
        for new in fix.relocation.places_of(old).into_iter().filter(|new| new != old) {
            let shared = old.0.iter().zip(&new.0).take_while(|(old, new)| old == new).count();
            let text = match spelling {
                Spelling::Dotted => dotted(written, shared, &new),
                Spelling::Slashed => slashed(written, shared, &new),
            };
            if !spelt.contains(&text) {
                spelt.push(text);
            }
        }
    }
    let mut spelt = spelt.into_iter().map(Value::from);
    if let Some(first) = spelt.next() {
        documents.set(at, first, author);
    }
    spelt.for_each(|more| append_beside(at, more, author, documents));
}

fn dotted(written: &str, shared: usize, new: &Path) -> String {
    let last_kept = field_path::split(written)
        .into_iter()
        .take(shared)
        .next_back()
        .unwrap_or(&written[..0]);
    // The parts are slices of `written`, so this is where the last kept one ends.
    let end = last_kept.as_ptr().addr() - written.as_ptr().addr() + last_kept.len();
    let part = |step: &Step| match step {
        Step::Key(key) if key.contains('.') => format!("[{key}]"),
        Step::Key(key) => key.to_string(),
        Step::Index(index) => index.to_string(),
    };
    let kept = Some(written[..end].to_owned()).filter(|kept| !kept.is_empty());
    kept.into_iter()
        .chain(new.0[shared..].iter().map(part))
        .collect::<Vec<_>>()
        .join(".")
}

fn slashed(written: &str, shared: usize, new: &Path) -> String {
    let keys = |steps: &[Step]| -> Vec<String> {
        steps
            .iter()
            .filter_map(|step| {
                if let Step::Key(key) = step {
                    Some(key.to_string())
                } else {
                    None
                }
            })
            .collect()
    };
    let kept = field_spec::split(written)
        .into_iter()
        .take(keys(&new.0[..shared]).len());
    kept.chain(keys(&new.0[shared..]))
        .map(|key| key.replace('/', "\\/"))
        .collect::<Vec<_>>()
        .join("/")
}
