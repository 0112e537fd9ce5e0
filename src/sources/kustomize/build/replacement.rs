//! `replacements`, which copy a value from one object into others.

use serde_json::Value;

use super::field_path::Access;
use super::select::ObjectSelector;
use super::weight::{OF_A_TOUCH, weight};
use super::{Address, Build, Touch};
use crate::model::Fields;
use crate::patch::size;
use crate::sources::kustomize::document::{At, SourceDocuments};
use crate::yaml::MAX_DEPTH;

/// Stands for a value that is out of sight, such as a Secret's. The overlays take it for a placeholder.
const UNKNOWN: &str = "$(unknown)";
/// Longer than any object that a cluster stores.
const LONGEST_TEXT: usize = 2 << 20;

impl Build {
    /// The one object that a source or an `objref` names.
    pub(super) fn only(&mut self, selector: &At, documents: &SourceDocuments) -> Option<usize> {
        let picked = self.picked_by(&ObjectSelector::exact(documents.get(selector)), true);
        if picked.len() != 1 {
            self.faults.push(selector.clone());
        }
        if picked.is_empty() {
            self.note_unmatched(selector.clone(), selector, documents.get(selector));
        }
        picked.first().copied()
    }

    pub(super) fn value_of(
        &mut self,
        item: usize,
        selector: At,
        path_at: At,
        documents: &SourceDocuments,
    ) -> Option<Value> {
        let found = self.items[item].address(selector.clone(), path_at.clone(), None, Access::Read, documents);
        if found.is_none() {
            self.note_misfit(path_at, item);
            self.faults.push(selector);
        }
        found?.first().map(|path| path.get(&self.items[item].value).clone())
    }

    pub(super) fn replace(&mut self, at: &At, documents: &SourceDocuments) {
        let (entry, source) = (documents.get(at), at.at("source"));
        let value = entry.get("sourceValue").cloned().or_else(|| {
            let item = self.only(&source, documents)?;
            let value = self.value_of(item, source.clone(), source.at("fieldPath"), documents)?;
            let options = &entry["source"]["options"];
            match options["delimiter"].text() {
                "" => Some(value),
                delimiter => value
                    .printed()
                    .split(delimiter)
                    .nth(options["index"].printed().parse().unwrap_or(0))
                    .map(Value::from),
            }
        });
        let value = value.unwrap_or(UNKNOWN.into());
        (0..entry["targets"].items().len())
            .for_each(|index| self.copy_to(&at.at("targets").index(index), &value, documents));
    }

    fn copy_to(&mut self, at: &At, value: &Value, documents: &SourceDocuments) {
        let target = documents.get(at);
        let selection = ObjectSelector::new(&target["select"]);
        let rejects = target["reject"].items().iter().enumerate();
        let rejections: Vec<(usize, ObjectSelector)> = rejects
            .flat_map(|(index, reject)| ObjectSelector::rejections(reject).map(move |part| (index, part)))
            .collect();
        if !selection.is_understood() || !rejections.iter().all(|(_, rejection)| rejection.is_understood()) {
            return self.mark_unknown(at, &selection);
        }
        let picked = self.picked_by(&selection, true);
        if picked.is_empty() {
            self.note_unmatched(at.at("select"), &at.at("select"), &target["select"]);
        }
        for position in picked {
            let item = &mut self.items[position];
            match rejections.iter().find(|(_, rejection)| rejection.picks(item, true)) {
                Some((index, _)) => {
                    let selector = at.at("reject").index(*index);
                    item.touches.push(Touch::Address(Address {
                        item: Some(selector.clone()),
                        selector,
                        path: None,
                    }));
                }
                None => self.write_fields(position, at, value, documents),
            }
            if !self.room.take(OF_A_TOUCH) {
                return;
            }
        }
    }

    fn write_fields(&mut self, position: usize, at: &At, value: &Value, documents: &SourceDocuments) {
        let target = documents.get(at);
        let access = if target["options"]["create"] == true {
            Access::Create
        } else {
            Access::Write
        };
        self.index.note([position]);
        for path_at in (0..target["fieldPaths"].items().len().max(1)).map(|index| at.at("fieldPaths").index(index)) {
            let found =
                self.items[position].address(at.at("select"), path_at.clone(), Some(at.clone()), access, documents);
            if found.is_none() {
                self.faults.push(at.at("select"));
                self.note_misfit(path_at, position);
            }
            let item = &mut self.items[position];
            for path in found.into_iter().flatten() {
                let new = replaced(path.get(&item.value), value, &target["options"]);
                let is_nested = new.is_object() || new.is_array();
                let is_too_large = new.text().len() > LONGEST_TEXT
                    || (is_nested
                        && (size::nodes(&item.value) + size::nodes(&new) > size::MAX_NODES
                            || path.0.len() + size::depth(&new) > MAX_DEPTH));
                if is_too_large || !self.room.take(OF_A_TOUCH + weight(&new)) {
                    item.unknown_effect = Some(at.clone());
                    break;
                }
                path.put(item.edit(), new);
            }
        }
    }
}

/// A scalar keeps the type of the field, and takes only the text of the value.
fn replaced(old: &Value, value: &Value, options: &Value) -> Value {
    if value.is_object() || value.is_array() {
        return value.clone();
    }
    let mut text = value.printed();
    if let Some(delimiter) = options["delimiter"].as_str().filter(|delimiter| !delimiter.is_empty()) {
        let whole = if old.is_null() { String::new() } else { old.printed() };
        let mut parts: Vec<&str> = whole.split(delimiter).collect();
        match usize::try_from(options["index"].as_i64().unwrap_or(0)) {
            Ok(index) if index < parts.len() => parts[index] = &text,
            Ok(_) => parts.push(&text),
            Err(_) => parts.insert(0, &text),
        }
        text = parts.join(delimiter);
    }
    let typed = serde_json::from_str::<Value>(&text)
        .ok()
        .filter(|typed| typed.is_number() || typed.is_boolean());
    typed.filter(|_| !old.is_string()).unwrap_or(text.into())
}
