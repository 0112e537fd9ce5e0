//! One document of a patch, of either kind, on the objects that it picks.

use std::sync::Arc;

use serde_json::{Value, json};

use super::select::ObjectSelector;
use super::weight::{OF_A_TOUCH, weight};
use super::{Build, ObjectRewrite, Touch, operation, strategic};
use crate::k8s::apis;
use crate::model::{Fields, compact_copy};
use crate::sources::kustomize::document::{At, DocumentId, SourceDocuments};

impl Build {
    /// `at` is the entry, and `document` is where the body is written.
    pub(super) fn patch(
        &mut self,
        at: &At,
        body: &Value,
        document: DocumentId,
        position: usize,
        documents: &SourceDocuments,
    ) {
        let entry = documents.get(at);
        if entry.is_null() || body.is_null() {
            return;
        }
        let picked = self.patched_by(at, entry, body, document);
        for index in picked {
            let item = &mut self.items[index];
            let before = item.value.clone();
            if let Some(names) = documents.read[document.0]
                .skip_comment
                .as_ref()
                .filter(|_| body.is_object())
            {
                item.skip_comment.get_or_insert_default().extend([",", names]);
            }
            if body.is_array() || entry["options"].is_object() {
                item.remember_name();
            }
            let after = match body {
                Value::Array(operations) => operations.iter().try_fold(compact_copy(&before), operation::apply),
                fragment => Some(strategic::apply(&before, fragment, entry)),
            };
            match after {
                Some(after) => item.value = Arc::new(after),
                None => {
                    self.note_misfit(At::root(document), index);
                    self.items[index].unknown_effect = Some(At::root(document));
                }
            }
            self.index.note([index]);
            let item = &mut self.items[index];
            let rewrite = ObjectRewrite {
                entry: at.clone(),
                step: Some(position),
                before,
                after: item.value.clone(),
            };
            item.touches.push(Touch::Patch(rewrite, document));
            if !self.room.take(OF_A_TOUCH + weight(&item.value)) {
                return;
            }
        }
    }

    fn patched_by(&mut self, at: &At, entry: &Value, body: &Value, document: DocumentId) -> Vec<usize> {
        if entry["target"].is_object() {
            let target = ObjectSelector::new(&entry["target"]);
            let picked = self.picked_by(&target, false);
            if !target.is_understood() {
                self.mark_unknown(&at.at("target"), &target);
            } else if picked.is_empty() {
                self.note_unmatched(at.at("target"), at, &entry["target"]);
            }
            return picked;
        }
        let picked = self.named_in_header(body);
        if picked.len() != 1 {
            self.faults.push(At::root(document));
        }
        if picked.is_empty() {
            let name = regex::escape(body["metadata"]["name"].text());
            let header = json!({"apiVersion": body["apiVersion"], "kind": body["kind"], "name": name});
            self.note_unmatched(At::root(document), &At::root(document), &header);
        }
        picked
    }

    /// The user's schema may merge a list under an old version and replace it under the new one, or the reverse.
    pub(super) fn mark_merged_lists(&mut self, documents: &SourceDocuments) {
        let Some(schema) = &self.schema else { return };
        let merges_a_list =
            |touch: &Touch| matches!(touch, Touch::Patch(_, body) if has_a_list(documents.value(*body)));
        for item in self
            .items
            .iter_mut()
            .filter(|item| apis::is_prerelease(item.value["apiVersion"].text()))
        {
            if item.touches.iter().any(merges_a_list) {
                item.unknown_effect = Some(schema.clone());
            }
        }
    }
}

fn has_a_list(map: &Value) -> bool {
    map.fields().any(|(_, field)| field.is_array() || has_a_list(field))
}
