//! One document of a patch, of either kind, on the objects that it picks.

use std::sync::Arc;

use serde_json::Value;

use super::select::{self, Selection};
use super::{Build, Rewrite, Touch, operation, strategic};
use crate::k8s::apis;
use crate::kustomize::sheet::{At, SheetId, Sheets};
use crate::model::Fields;

impl Build {
    /// `at` is the entry, and `sheet` is where the body is written.
    pub(super) fn patch(&mut self, at: &At, body: &Value, sheet: SheetId, position: usize, sheets: &Sheets) {
        let entry = sheets.get(at);
        if entry.is_null() || body.is_null() {
            return;
        }
        let picked = if entry["target"].is_object() {
            let target = Selection::new(&entry["target"]);
            (0..self.items.len()).filter(|&index| target.picks(&self.items[index], false)).collect()
        } else {
            select::by_header(&self.items, body)
        };
        if !entry["target"].is_object() && picked.len() != 1 {
            self.faults.push(At::root(sheet));
        }
        for index in picked {
            let item = &mut self.items[index];
            let before = item.value.clone();
            if body.is_array() || entry["options"].is_object() {
                item.remember_name();
            }
            let after = match body {
                Value::Array(operations) => operations.iter().try_fold((*before).clone(), operation::apply),
                fragment => Some(strategic::apply(&before, fragment, entry)),
            };
            match after {
                Some(after) => item.value = Arc::new(after),
                None => item.unknown_effect = Some(At::root(sheet)),
            }
            let rewrite = Rewrite { entry: at.clone(), step: Some(position), before, after: item.value.clone() };
            item.touches.push(Touch::Patch(rewrite, sheet));
        }
    }

    /// The user's schema may merge a list under an old version and replace it under the new one, or the reverse.
    pub(super) fn mark_merged_lists(&mut self, sheets: &Sheets) {
        let Some(schema) = &self.schema else { return };
        let merges_a_list = |touch: &Touch| matches!(touch, Touch::Patch(_, body) if has_a_list(sheets.value(*body)));
        for item in self.items.iter_mut().filter(|item| apis::is_prerelease(item.value["apiVersion"].text())) {
            if item.touches.iter().any(merges_a_list) {
                item.unknown_effect = Some(schema.clone());
            }
        }
    }
}

fn has_a_list(map: &Value) -> bool {
    map.fields().any(|(_, field)| field.is_array() || has_a_list(field))
}
